/* Finds the steps that contain a name. An engine without names_open has no index of names, at most
 * a way to skip some steps. If searches on such an engine take long, the reader builds a name
 * table. */
#include <inttypes.h>

#include "api/read/reader.h"
#include "base/interval.h"
#include "base/system.h"
#include "sort/name_table.h"

/* This many steps are simply looked through. */
#define FEW_STEPS 16
/* An engine's own search can be measured only by the clock. Adding a name to the table is taken to
 * cost this much. */
#define SECONDS_PER_NAME 2e-6

typedef struct names_memo {
    swi_memo memo;
    sw_reader *reader;
    /* A file of another program may have names that its steps do not list, so no table is used for
     * it. */
    bool is_own, is_foreign;
    swi_name_table table;
} names_memo;

static sw_status read_step(names_memo *self, uint64_t step, swi_name_visitor visit, void *context,
                           sw_error *error) {
    uint64_t count;
    SW_TRY(swi_ops(self->reader)->variable_count(self->reader->state, step, &count, error));
    for (uint64_t index = 0; index < count && !self->is_foreign; index++) {
        sw_array array;
        SW_TRY(swi_open_array(self->reader, step, NULL, index, &array, error));
        self->is_own = array.info.ranges_stored;
        self->is_foreign = !self->is_own;
        sw_status status =
            visit(context, swi_string(array.info.name), (sw_interval){step, 1, 1}, error);
        swi_close_array(&array);
        SW_TRY(status);
    }
    return SW_OK;
}

static sw_status read_names(void *memo, uint64_t *from, uint64_t end, uint64_t allowance,
                            swi_name_visitor visit, void *context, sw_error *error) {
    names_memo *self = memo;
    double deadline = swi_now() + (double)allowance * SECONDS_PER_NAME;
    while (*from < end && !self->is_foreign && swi_now() < deadline)
        SW_TRY(read_step(self, (*from)++, visit, context, error));
    return SW_OK;
}

static void release_memo(swi_memo *memo) {
    swi_name_table_clear(&((names_memo *)memo)->table);
}

typedef struct search {
    sw_reader *reader;
    const char *name;
    names_memo *memo; /* NULL if the engine needs no help */
    uint64_t known;   /* the table answers for the steps before this */
    double started;
} search;

static search begin_search(sw_reader *reader, const char *name, uint64_t from, uint64_t end) {
    search self = {reader, name, .known = from};
    if (swi_ops(reader)->names_open || end - swi_min(from, end) <= FEW_STEPS ||
        !(reader->opened.engine.capabilities & SW_CAN_SEEK) || from < sw_first_step(reader))
        return self;
    self.memo = swi_memo_take(&reader->reading.memos, SW_NEWEST, "");
    if (!self.memo && !(self.memo = swi_memo_new(sizeof *self.memo, SW_NEWEST, "", release_memo)))
        return self;
    self.memo->reader = reader;
    swi_name_table_update(&self.memo->table, sw_first_step(reader), end, read_names, self.memo);
    if (self.memo->is_own && self.memo->table.from <= from)
        self.known = swi_max(from, swi_min(end, self.memo->table.end));
    self.started = swi_now();
    return self;
}

/* `steps` is how many steps the search went through that a table could have answered for. */
static void end_search(search *self, uint64_t steps) {
    if (!self->memo)
        return;
    swi_name_table *table = &self->memo->table;
    if (steps > FEW_STEPS && !self->memo->is_foreign)
        table->allowance += (uint64_t)((swi_now() - self->started) / SECONDS_PER_NAME);
    swi_memo_give(&self->reader->reading.memos, &self->memo->memo,
                  table->recent.capacity + swi_spool_weight(&table->sorted));
}

sw_status swi_step_holds(sw_reader *reader, uint64_t step, const char *name, bool *found,
                         sw_error *error) {
    sw_array array;
    sw_status status = swi_open_array(reader, step, name, 0, &array, error);
    *found = status == SW_OK;
    if (*found)
        swi_close_array(&array);
    return status == SW_E_NO_VARIABLE ? SW_OK : status;
}

static sw_status search_newest(const search *self, uint64_t end, uint64_t *step, sw_error *error) {
    sw_reader *reader = self->reader;
    if (swi_ops(reader)->newest_step && (!self->memo || end - self->known > FEW_STEPS))
        return swi_ops(reader)->newest_step(reader->state, self->name, end, step, error);
    for (bool found; end > swi_max(self->known, sw_first_step(reader)); end--) {
        SW_TRY(swi_step_holds(reader, end - 1, self->name, &found, error));
        if (found) {
            *step = end - 1;
            return SW_OK;
        }
    }
    if (self->memo && self->memo->is_own)
        SW_TRY(swi_name_table_newest(&self->memo->table, swi_string(self->name), end, step, error));
    return *step == SW_NEWEST ? SW_E_NO_VARIABLE : SW_OK;
}

sw_status swi_name_not_found(const sw_reader *reader, uint64_t end, sw_error *error) {
    uint64_t first = sw_first_step(reader);
    if (first == 0)
        return SW_FAIL(error, SW_E_NO_VARIABLE, "no step holds it");
    /* A search that has fallen so far behind knows nothing of the steps that are kept. */
    if (first >= end)
        return swi_dropped(first, error);
    return SW_FAIL(error, SW_E_NO_VARIABLE,
                   "no step from %" PRIu64 " on holds it, and those before were dropped", first);
}

static sw_status visit_kept(sw_reader *reader, const char *name, sw_interval_visitor visit,
                            void *context, sw_error *error) {
    return swi_ops(reader)->visit_kept && sw_first_step(reader) > 0
               ? swi_ops(reader)->visit_kept(reader->state, name, visit, context, error)
               : SW_OK;
}

sw_status swi_find_newest(sw_reader *reader, const char *name, uint64_t *step, sw_error *error) {
    uint64_t end = sw_step_count(reader);
    search self = {reader, name, .memo = NULL};
    if (!swi_ops(reader)->names_open)
        self = begin_search(reader, name, sw_first_step(reader), end);
    *step = SW_NEWEST;
    sw_status status = search_newest(&self, end, step, error);
    end_search(&self, end - swi_max(self.known, status == SW_OK ? *step : 0));
    bool missing = status == SW_E_NO_VARIABLE || status == SW_E_DROPPED;
    if (!missing)
        return status;
    *step = SW_NEWEST;
    if (sw_first_step(reader) < end)
        SW_TRY(visit_kept(reader, name, swi_note_last_step, step, error));
    return *step == SW_NEWEST ? swi_name_not_found(reader, end, error) : SW_OK;
}

typedef struct relay {
    sw_interval_visitor visit;
    void *context;
    bool stopped;
    uint64_t from, end; /* for pass_within */
} relay;

static bool pass_on(void *context, sw_interval steps) {
    relay *self = context;
    self->stopped = !self->visit(self->context, steps);
    return !self->stopped;
}

static sw_status search_steps(const search *self, uint64_t from, uint64_t end,
                              sw_interval_visitor visit, void *context, sw_error *error) {
    sw_reader *reader = self->reader;
    relay known = {.visit = visit, .context = context};
    if (self->memo && from < self->known)
        SW_TRY(swi_name_table_visit(&self->memo->table, swi_string(self->name), from, self->known,
                                    pass_on, &known, error));
    if (known.stopped)
        return SW_OK;
    if (swi_ops(reader)->visit_steps)
        return swi_ops(reader)->visit_steps(reader->state, self->name, self->known, end, visit,
                                            context, error);
    bool found;
    for (uint64_t step = self->known; step < end; step++) {
        SW_TRY(swi_step_holds(reader, step, self->name, &found, error));
        if (found && !visit(context, (sw_interval){step, 1, 1}))
            break;
    }
    return SW_OK;
}

sw_status swi_find_steps(sw_reader *reader, const char *name, uint64_t from, uint64_t end,
                         sw_interval_visitor visit, void *context, sw_error *error) {
    search self = begin_search(reader, name, from, end);
    sw_status status = search_steps(&self, from, end, visit, context, error);
    end_search(&self, end - self.known);
    return status;
}

static bool pass_within(void *context, sw_interval steps) {
    const relay *self = context;
    return steps.first < self->from || (steps.first < self->end && pass_on(context, steps));
}

sw_status swi_find_steps_and_kept(sw_reader *reader, const char *name, uint64_t from, uint64_t end,
                                  sw_interval_visitor visit, void *context, sw_error *error) {
    uint64_t first = swi_max(from, sw_first_step(reader));
    relay kept = {visit, context, false, from, swi_min(first, end)};
    if (from < first)
        SW_TRY(visit_kept(reader, name, pass_within, &kept, error));
    return kept.stopped || first >= end
               ? SW_OK
               : swi_find_steps(reader, name, first, end, visit, context, error);
}

sw_status swi_resolve_step_of(sw_reader *reader, const char *name, uint64_t *step,
                              sw_error *error) {
    uint64_t found = SW_NEWEST;
    if (name && *step < sw_first_step(reader))
        SW_TRY(swi_find_steps_and_kept(reader, name, *step, *step + 1, swi_note_first_step, &found,
                                       error));
    return found == SW_NEWEST ? swi_resolve_step(reader, step, error) : SW_OK;
}
