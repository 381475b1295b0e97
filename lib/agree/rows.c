#include "agree/rows.h"

#include "base/system.h"

/* ---- Rank 0 ---- */

#define LEAST_TO_FORGET (64 * SWI_KIB)

typedef struct swi_row_count {
    swi_map_node node;
    uint64_t rows, next_rows;
    uint64_t step; /* the last that tried to add any */
    struct swi_row_count *next_touched;
} row_count;

static size_t weight_of(const row_count *count) {
    return sizeof *count + count->node.key.size;
}

/* Only a committed step can be looked up again, and the last one's names are likely to recur. */
static void forget_old_counts(swi_row_counter *counter) {
    for (swi_map_node *node = swi_map_next(&counter->counts, NULL), *next; node; node = next) {
        row_count *count = (row_count *)node;
        next = swi_map_next(&counter->counts, node);
        if (count->step >= counter->committed_steps || count->step + 1 == counter->step)
            continue;
        counter->weight -= weight_of(count);
        swi_map_remove(&counter->counts, node);
        swi_free(count);
    }
    counter->kept_weight = counter->weight;
}

void swi_begin_counting(swi_row_counter *counter, uint64_t step, uint64_t committed_steps) {
    counter->step = step;
    counter->committed_steps = committed_steps;
    counter->names = 0;
    swi_bytes_reset(&counter->first_rows);
    if (counter->weight > 2 * counter->kept_weight + LEAST_TO_FORGET)
        forget_old_counts(counter);
}

static sw_status start_count(swi_row_counter *counter, sw_string name, swi_row_lookup look_up,
                             void *context, row_count **result, sw_error *error) {
    uint64_t rows = 0;
    if (look_up && look_up(context, name, &rows, error) != SW_OK)
        return swi_add_context(error, "variable %s: cannot find how many rows it has",
                               swi_quote(name.data).text);
    row_count *count = swi_map_add(&counter->counts, name, sizeof *count);
    if (!count)
        return SW_NO_MEMORY(error);
    count->rows = rows;
    counter->weight += weight_of(count);
    *result = count;
    return SW_OK;
}

sw_status swi_count_joined(swi_row_counter *counter, sw_string name, uint64_t rows,
                           uint64_t *first_row, swi_row_lookup look_up, void *context,
                           sw_error *error) {
    if (++counter->names > SW_MAX_JOINED)
        return SW_FAIL(error, SW_E_ARGUMENT, "the ranks together join more than %d variables",
                       SW_MAX_JOINED);
    row_count *count = (row_count *)swi_map_find(&counter->counts, name);
    if (!count)
        SW_TRY(start_count(counter, name, look_up, context, &count, error));
    *first_row = swi_max(*first_row, count->rows);
    if (*first_row > INT64_MAX - rows)
        return SW_FAIL(error, SW_E_ARGUMENT, "variable %s would have 2^63 rows or more",
                       swi_quote(name.data).text);
    count->step = counter->step;
    count->next_rows = *first_row + rows;
    count->next_touched = counter->touched;
    counter->touched = count;
    swi_add_record(&counter->first_rows, name,
                   (sw_string){(const char *)first_row, sizeof *first_row});
    return swi_bytes_check(&counter->first_rows, error);
}

void swi_conclude_counting(swi_row_counter *counter, bool accepted) {
    for (row_count *count = counter->touched; count && accepted; count = count->next_touched)
        count->rows = count->next_rows;
    counter->touched = NULL;
}

void swi_free_row_counter(swi_row_counter *counter) {
    swi_map_free(&counter->counts, swi_free_node);
    swi_bytes_free(&counter->first_rows);
}

/* ---- Every rank ---- */

typedef struct put_rows {
    swi_map_node node;
    uint64_t rows;
} put_rows;

sw_status swi_add_own_rows(swi_own_rows *own, sw_string name, uint64_t rows, sw_error *error) {
    put_rows *found = (put_rows *)swi_map_find(&own->open, name);
    if (!found && own->open.count == SW_MAX_JOINED)
        return SW_FAIL(error, SW_E_ARGUMENT, "a step holds at most %d joined variables",
                       SW_MAX_JOINED);
    if (!found && !(found = swi_map_add(&own->open, name, sizeof *found)))
        return SW_NO_MEMORY(error);
    found->rows += rows;
    return SW_OK;
}

static sw_status number_name(swi_own_rows *own, sw_comm *world, swi_parser *first_rows,
                             sw_error *error) {
    char name[SW_MAX_NAME];
    uint64_t head[2] = {0}; /* the size of the name, and the first row */
    if (world->rank == 0) {
        sw_string given = swi_take_blob(first_rows);
        memcpy(name, given.data, head[0] = given.size);
        head[1] = swi_load_u64(swi_take_blob(first_rows).data);
    }
    SW_TRY(world->broadcast(world, 0, head, sizeof head, error));
    SW_TRY(world->broadcast(world, 0, name, head[0], error));
    const put_rows *found = (const put_rows *)swi_map_find(&own->open, (sw_string){name, head[0]});
    uint64_t row;
    SW_TRY(world->sum(world, found ? found->rows : 0, &row, &(uint64_t){0}, error));
    row += head[1];
    swi_add_record(&own->first_rows, (sw_string){name, head[0]}, SWI_BYTES_OF(row));
    return SW_OK;
}

sw_status swi_share_first_rows(swi_own_rows *own, sw_comm *world, uint32_t names,
                               const swi_row_counter *counter, sw_error *error) {
    double start = swi_now();
    swi_parser parser = swi_parse(counter ? swi_bytes_view(&counter->first_rows) : (sw_string){0});
    for (uint32_t i = 0; i < names; i++)
        SW_TRY(number_name(own, world, &parser, error));
    swi_count_since(SW_COUNT_WAIT_NANOSECONDS, start);
    return SW_OK;
}

sw_status swi_own_first_row(const swi_own_rows *own, sw_string name, uint64_t *row,
                            sw_error *error) {
    SW_TRY(swi_bytes_check(&own->first_rows, error));
    for (swi_parser parser = swi_parse(swi_bytes_view(&own->first_rows)); parser.left > 0;) {
        bool matches = swi_equal(swi_take_blob(&parser), name);
        sw_string body = swi_take_blob(&parser);
        if (matches) {
            *row = swi_load_u64(body.data);
            return SW_OK;
        }
    }
    return SW_E_NO_VARIABLE;
}

void swi_clear_own_rows(swi_own_rows *own) {
    if (own->open.capacity > 0)
        swi_map_free(&own->open, swi_free_node);
}

void swi_free_own_rows(swi_own_rows *own) {
    swi_map_free(&own->open, swi_free_node);
    swi_bytes_free(&own->first_rows);
}
