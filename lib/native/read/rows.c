#include "native/read/rows.h"

#include "base/types.h"
#include "native/format/variable.h"
#include "native/read/table.h"

static sw_status rows_at(const swi_cursor *cursor, bool *joined, uint64_t *end, sw_error *error) {
    swi_parser entry = swi_parse(cursor->value);
    if (!swi_is_joined(swi_take_blob(&entry)))
        return SW_OK;
    swi_variable variable;
    sw_array_info info;
    SW_TRY(swi_parse_variable(cursor->value, &variable, &info, error));
    *joined = true;
    *end = swi_min(info.first_row + info.shape[0], INT64_MAX);
    return SW_OK;
}

sw_status swi_rows_in_step(swi_cache *cache, uint64_t step, sw_string name, bool *joined,
                           uint64_t *end, sw_error *error) {
    swi_cursor cursor;
    SW_TRY(swi_find_variable(cache, step, name, &cursor, error));
    return cursor.valid ? rows_at(&cursor, joined, end, error) : SW_OK;
}

static sw_status count_step(swi_cache *cache, uint64_t step, swi_dropped_rows *rows,
                            uint64_t earlier_others, sw_error *error) {
    SW_TRY(swi_cache_load_step(cache, step, error));
    swi_table table = swi_step_table(cache);
    swi_cursor cursor;
    SW_TRY(swi_table_at(&table, 0, &cursor, error));
    while (cursor.valid) {
        bool joined = false;
        uint64_t end;
        SW_TRY(rows_at(&cursor, &joined, &end, error));
        /* A name that gets an entry of its own keeps what was reserved for the unlisted names. */
        if (joined && step < rows->step && !swi_map_find(&rows->ends, cursor.key))
            end = swi_max(end, earlier_others);
        if (joined)
            SW_TRY(swi_dropped_rows_note(rows, cursor.key, end, error));
        SW_TRY(swi_table_next(&table, &cursor, error));
    }
    return SW_OK;
}

/* Goes back through the streaks, and reads only the last step of each. An unreadable step may have
 * joined any name, so all names skip rows for it. */
sw_status swi_count_rows(swi_cache *cache, uint64_t first, uint64_t end, swi_dropped_rows *rows,
                         sw_error *error) {
    uint64_t earlier_others = rows->others;
    uint64_t unreadable_steps = 0;
    /* The step at `end` has later rows of every name that the steps of its own streak join. */
    uint64_t last_streak = end;
    if (end > first && (cache->dataset->for_writer || end < cache->dataset->steps) &&
        swi_cache_load_step(cache, end, error) == SW_OK)
        last_streak = cache->step.same_since;
    while (end > first) {
        sw_status status = count_step(cache, end - 1, rows, earlier_others, error);
        if (status != SW_OK && !swi_is_unreadable(cache->dataset, status, error))
            return status;
        unreadable_steps += status != SW_OK && end <= last_streak;
        end = status == SW_OK ? cache->step.same_since : end - 1;
    }
    swi_dropped_rows_skip(rows, unreadable_steps);
    return SW_OK;
}

/* Loads the file `rows`. Only the header tells whether it should exist. If it is lost, rows are
 * skipped for all the steps that it may have covered: every dropped one, or in a copy, which drops
 * none, steps after the last. */
static sw_status load_earlier(swi_dataset *dataset, swi_dropped_rows *rows, sw_error *error) {
    swi_header header;
    sw_file folder;
    uint64_t size = 0;
    SW_TRY(swi_files_folder(&dataset->files, &folder, error));
    sw_status status = swi_dataset_header(dataset, &header, error);
    if (status != SW_OK && dataset->salvaged_index.storage)
        SW_TRY(swi_size_of(&folder, SWI_ROWS_NAME, &size, error));
    else
        SW_TRY(status);
    if (status == SW_OK ? !header.has_dropped_rows : size == 0)
        return SW_OK;
    status = swi_dropped_rows_read(&folder, dataset->seed, rows, error);
    if (!swi_is_unreadable(dataset, status, error))
        return status;
    rows->step = dataset->first_step > 0 ? 0 : dataset->steps;
    swi_dropped_rows_skip(rows, dataset->first_step + 1);
    return SW_OK;
}

/* A writer may drop steps meanwhile, and has then counted them in the file. */
static sw_status count_before(swi_cache *cache, uint64_t *step, swi_dropped_rows *rows,
                              sw_error *error) {
    swi_dataset *dataset = cache->dataset;
    for (;;) {
        uint64_t first = dataset->first_step;
        SW_TRY(load_earlier(dataset, rows, error));
        *step = swi_min(swi_max(*step, rows->step), dataset->steps);
        sw_status status = swi_count_rows(cache, first, *step, rows, error);
        if (status != SW_E_DROPPED || dataset->first_step == first)
            return status;
        swi_dropped_rows_free(rows);
    }
}

static sw_status visit_ends(const swi_dropped_rows *rows, sw_row_end_visitor visit, void *context,
                            sw_error *error) {
    for (const swi_map_node *node = NULL; (node = swi_map_next(&rows->ends, node));) {
        char name[SW_MAX_NAME + 1];
        if (!swi_is_name(node->key.data, node->key.size))
            return SWI_MALFORMED(error, "the name of a joined variable");
        *swi_put(name, node->key.data, node->key.size) = '\0';
        SW_TRY(visit(context, &(sw_row_end){name, ((const swi_named_end *)node)->end}, error));
    }
    return rows->others > 0 ? visit(context, &(sw_row_end){NULL, rows->others}, error) : SW_OK;
}

sw_status swi_used_rows(void *dataset, uint64_t *step, sw_row_end_visitor visit, void *context,
                        sw_error *error) {
    SWI_AUTO(swi_cache_give) swi_cache *cache = NULL;
    SWI_AUTO(swi_dropped_rows_free) swi_dropped_rows rows = {0};
    SW_TRY(swi_cache_take(dataset, &cache, error));
    SW_TRY(count_before(cache, step, &rows, error));
    return visit_ends(&rows, visit, context, error);
}
