/* Finds names among the parts. At first each part is asked in turn. Once that has cost about as
 * much as listing them all would, one table of their names is made, which all threads then share.
 */
#include <unistd.h>

#include "api/read/listing.h"
#include "api/read/parts.h"
#include "base/interval.h"

/* Asking a part in vain costs about as much as adding the names of this many steps to the table. */
#define STEPS_PER_MISS 16
/* Fewer parts than this stay in the caches together, so asking them is as quick as the table. */
#define FEW_PARTS 4
#define ROWS_MEMO (SW_NEWEST - 1)

typedef sw_status (*name_visitor)(void *context, const char *name, uint64_t step, sw_error *error);

static sw_status list_part(swi_part_reader *part, const char *prefix, uint64_t end,
                           name_visitor visit, void *context, sw_error *error) {
    SWI_AUTO(swi_listing_free) swi_listing names = {0};
    SW_TRY(swi_listing_open(&names, &part->reader, prefix, swi_min(end, part->end) - part->offset,
                            error));
    for (;;) {
        SW_TRY(swi_listing_next(&names, error));
        if (!names.name)
            return SW_OK;
        SW_TRY(visit(context, names.name, names.step + part->offset, error));
    }
}

static sw_status list_parts(swi_parts *parts, const char *prefix, uint64_t end, name_visitor visit,
                            void *context, sw_error *error) {
    for (swi_part_reader *part = parts->at; part < parts->at + parts->count && part->first < end;
         part++)
        SW_TRY(swi_from_part(part, list_part(part, prefix, end, visit, context, error), error));
    return SW_OK;
}

/* ---- The table ---- */

typedef struct relay {
    swi_name_visitor add;
    sw_interval_visitor visit;
    void *context;
    uint64_t offset;
    bool stopped;
} relay;

static sw_status add_to_table(void *context, const char *name, uint64_t step, sw_error *error) {
    const relay *self = context;
    return self->add(self->context, swi_string(name), (sw_interval){step, 1, 1}, error);
}

static sw_status read_names(void *parts, uint64_t *from, uint64_t end, uint64_t allowance,
                            swi_name_visitor visit, void *context, sw_error *error) {
    (void)allowance;
    *from = end;
    return list_parts(parts, "", end, add_to_table, &(relay){.add = visit, .context = context},
                      error);
}

/* A forked child lacks the thread that was making the table, and so makes its own. */
static void count_miss(swi_parts *parts) {
    uint64_t steps = parts->at[parts->count - 1].end;
    if (parts->count < FEW_PARTS || ++parts->misses < 2 * parts->count + steps / STEPS_PER_MISS ||
        atomic_exchange(&parts->builder, getpid()) == getpid())
        return;
    swi_name_table *table = parts->table ? NULL : swi_allocate_zeroed(1, sizeof *table);
    if (table) {
        table->allowance = UINT64_MAX;
        swi_name_table_update(table, 0, steps, read_names, parts);
    }
    if (table && table->end == steps)
        parts->table = table;
    else
        swi_free(table);
    parts->misses = 0;
    parts->builder = 0;
}

/* ---- Searching ---- */

static bool pass_on(void *context, sw_interval steps) {
    relay *self = context;
    steps.first += self->offset;
    self->stopped = !self->visit(self->context, steps);
    return !self->stopped;
}

static sw_status visit_part(swi_part_reader *part, const char *name, uint64_t from, uint64_t end,
                            relay *to, sw_error *error) {
    from = swi_max(from, part->first);
    end = swi_min(end, part->end);
    to->offset = part->offset;
    return from >= end ? SW_OK
                       : swi_from_part(part,
                                       swi_find_steps(&part->reader, name, from - part->offset,
                                                      end - part->offset, pass_on, to, error),
                                       error);
}

/* Leaves *step as it is if the part lacks the name before `end`. */
static sw_status newest_in_part(swi_part_reader *part, const char *name, uint64_t end,
                                uint64_t *step, sw_error *error) {
    uint64_t own;
    if (end < part->end)
        return visit_part(part, name, 0, end,
                          &(relay){.visit = swi_note_last_step, .context = step}, error);
    sw_status status = swi_find_newest(&part->reader, name, &own, error);
    if (status == SW_OK)
        *step = own + part->offset;
    return status == SW_E_NO_VARIABLE ? SW_OK : swi_from_part(part, status, error);
}

sw_status swi_parts_newest(void *state, const char *name, uint64_t end, uint64_t *step,
                           sw_error *error) {
    swi_parts *parts = state;
    for (*step = SW_NEWEST; end > 0 && *step == SW_NEWEST;) {
        swi_part_reader *part = swi_part_of(parts, end - 1);
        const swi_name_table *table = parts->table;
        if (table && end == part->end) {
            SW_TRY(swi_name_table_newest(table, swi_string(name), end, step, error));
            break;
        }
        SW_TRY(newest_in_part(part, name, end, step, error));
        if (*step == SW_NEWEST && !table)
            count_miss(parts);
        end = part->first;
    }
    return *step == SW_NEWEST ? SW_E_NO_VARIABLE : SW_OK;
}

sw_status swi_parts_visit(void *state, const char *name, uint64_t from, uint64_t end,
                          sw_interval_visitor visit, void *context, sw_error *error) {
    swi_parts *parts = state;
    relay to = {.visit = visit, .context = context};
    while (from < end && !to.stopped) {
        const swi_name_table *table = parts->table;
        uint64_t next = table ? SW_NEWEST : from;
        if (table)
            SW_TRY(swi_name_table_visit(table, swi_string(name), from, table->end,
                                        swi_note_first_step, &next, error));
        else
            count_miss(parts);
        if (next == SW_NEWEST)
            break;
        swi_part_reader *part = swi_part_of(parts, next);
        SW_TRY(visit_part(part, name, from, end, &to, error));
        from = part->end;
    }
    return SW_OK;
}

/* ---- Listing: one part at a time, since each open listing holds a cache ---- */

static sw_status add_to_listing(void *names, const char *name, uint64_t step, sw_error *error) {
    return swi_listing_add(names, name, step, error);
}

sw_status swi_parts_names_open(void *parts, const char *prefix, uint64_t end, void **result,
                               sw_error *error) {
    swi_listing *names = swi_allocate_zeroed(1, sizeof *names);
    if (!names)
        return SW_NO_MEMORY(error);
    sw_status status = list_parts(parts, prefix, end, add_to_listing, names, error);
    if (status == SW_OK)
        *result = names;
    else
        swi_parts_names_close(names);
    return status;
}

sw_status swi_parts_names_next(void *names, const char **name, sw_error *error) {
    SW_TRY(swi_listing_next(names, error));
    *name = ((swi_listing *)names)->name;
    return SW_OK;
}

uint64_t swi_parts_names_step(const void *names) {
    return ((const swi_listing *)names)->step;
}

void swi_parts_names_close(void *names) {
    swi_listing_free(names);
    swi_free(names);
}

/* ---- Joined rows ---- */

typedef struct rows_memo {
    swi_memo memo;
    size_t known;
    uint64_t before[]; /* for each part; the first `known` + 1 are set */
} rows_memo;

static void release_memo(swi_memo *memo) {
    (void)memo;
}

/* Where the rows end in the part's newest step that joins the name; or 0. */
static sw_status rows_in_part(swi_part_reader *part, const char *name, uint64_t *rows,
                              sw_error *error) {
    *rows = 0;
    for (uint64_t end = part->end, step; end > part->first; end = step) {
        sw_array array;
        step = SW_NEWEST;
        SW_TRY(newest_in_part(part, name, end, &step, error));
        if (step == SW_NEWEST)
            break;
        SW_TRY(swi_from_part(
            part, swi_open_array(&part->reader, step - part->offset, name, 0, &array, error),
            error));
        if (array.info.joined) {
            *rows = array.info.first_row + array.info.shape[0];
            step = part->first;
        }
        swi_close_array(&array);
    }
    return SW_OK;
}

static sw_status count_rows(swi_parts *parts, rows_memo *memo, size_t index, sw_error *error) {
    for (uint64_t rows; memo->known < index; memo->known++) {
        SW_TRY(rows_in_part(&parts->at[memo->known], memo->memo.name, &rows, error));
        memo->before[memo->known + 1] = swi_min(memo->before[memo->known] + rows, INT64_MAX);
    }
    return SW_OK;
}

sw_status swi_rows_before(swi_parts *parts, const swi_part_reader *part, const char *name,
                          uint64_t *rows, sw_error *error) {
    swi_memos *memos = &parts->whole->reading.memos;
    size_t index = (size_t)(part - parts->at), size = parts->count * sizeof(uint64_t);
    rows_memo *memo = swi_memo_take(memos, ROWS_MEMO, name);
    if (!memo && !(memo = swi_memo_new(sizeof *memo + size, ROWS_MEMO, name, release_memo)))
        return SW_NO_MEMORY(error);
    sw_status status = count_rows(parts, memo, index, error);
    *rows = memo->before[index];
    swi_memo_give(memos, &memo->memo, 0);
    return status;
}
