#include "native/write/tally.h"

#include "native/names/lookup.h"
#include "native/read/array.h"
#include "native/write/retention.h"
#include "sort/merge.h"

#define SWEEP_WEIGHT (64 * SWI_KIB)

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
static void sweep(swi_tally *tally) {
    for (swi_map_node *node = swi_map_next(&tally->counts, NULL), *next; node; node = next) {
        row_count *count = (row_count *)node;
        next = swi_map_next(&tally->counts, node);
        if (count->step >= tally->committed_steps || count->step + 1 == tally->step)
            continue;
        tally->weight -= weight_of(count);
        swi_map_remove(&tally->counts, node);
        swi_free(count);
    }
    tally->kept_weight = tally->weight;
}

void swi_tally_begin(swi_tally *tally, uint64_t step, uint64_t committed_steps) {
    tally->step = step;
    tally->committed_steps = committed_steps;
    tally->names = 0;
    swi_bytes_reset(&tally->first_rows);
    if (tally->weight > 2 * tally->kept_weight + SWEEP_WEIGHT)
        sweep(tally);
}

/* Steps in which the name was not joined are passed over. */
static sw_status look_up(const swi_tally *tally, sw_string name, uint64_t *rows, sw_error *error) {
    SWI_SCOPE_KIND(SW_MEMORY_CACHES);
    *rows = 0;
    if (!tally->journal)
        return SW_OK;
    swi_dataset *history = swi_indexer_dataset(tally->journal->indexer);
    for (uint64_t step = tally->committed_steps; step > 0;) {
        void *array;
        sw_array_info info;
        sw_status status = swi_newest_step(history, name.data, step, &step, error);
        if (status == SW_E_NO_VARIABLE)
            break;
        SW_TRY(status);
        SW_TRY(swi_array_open(history, step, name.data, 0, &array, &info, error));
        *rows = info.joined ? info.first_row + info.shape[0] : 0;
        swi_free(array);
        if (info.joined)
            return SW_OK;
    }
    return swi_count_dropped_rows(tally->journal, name, rows, error);
}

static sw_status start_count(swi_tally *tally, sw_string name, row_count **result,
                             sw_error *error) {
    uint64_t rows;
    if (look_up(tally, name, &rows, error) != SW_OK)
        return swi_add_context(error, "variable %s: cannot find how many rows it has",
                               swi_quote(name.data).text);
    row_count *count = swi_map_add(&tally->counts, name, sizeof *count);
    if (!count)
        return SW_NO_MEMORY(error);
    count->rows = rows;
    tally->weight += weight_of(count);
    *result = count;
    return SW_OK;
}

sw_status swi_tally_add(swi_tally *tally, sw_string name, uint64_t rows, uint64_t *first_row,
                        sw_error *error) {
    if (++tally->names > SW_MAX_JOINED)
        return SW_FAIL(error, SW_E_ARGUMENT, "the ranks together join more than %d variables",
                       SW_MAX_JOINED);
    row_count *count = (row_count *)swi_map_find(&tally->counts, name);
    if (!count)
        SW_TRY(start_count(tally, name, &count, error));
    *first_row = swi_max(*first_row, count->rows);
    if (*first_row > INT64_MAX - rows)
        return SW_FAIL(error, SW_E_ARGUMENT, "variable %s would have 2^63 rows or more",
                       swi_quote(name.data).text);
    count->step = tally->step;
    count->next_rows = *first_row + rows;
    count->next_touched = tally->touched;
    tally->touched = count;
    swi_add_record(&tally->first_rows, name,
                   (sw_string){(const char *)first_row, sizeof *first_row});
    return swi_bytes_check(&tally->first_rows, error);
}

void swi_tally_conclude(swi_tally *tally, bool accepted) {
    for (row_count *count = tally->touched; count && accepted; count = count->next_touched)
        count->rows = count->next_rows;
    tally->touched = NULL;
}

void swi_tally_free(swi_tally *tally) {
    swi_map_free(&tally->counts, swi_free_node);
    swi_bytes_free(&tally->first_rows);
}
