#include "native/read/rows.h"

#include "base/utf8.h"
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
    SW_TRY(swi_cache_load_step(cache, step, error));
    swi_table table = swi_step_table(cache);
    swi_cursor cursor;
    SW_TRY(swi_table_seek(&table, name, &cursor, error));
    return cursor.valid && swi_equal(cursor.key, name) ? rows_at(&cursor, joined, end, error)
                                                       : SW_OK;
}

/* A walk back through the streaks, whose last step speaks for all of it. */
typedef struct counting {
    swi_dropped_rows *rows;
    uint64_t earlier_others; /* as the walk found them */
    uint64_t unreadable_steps;
} counting;

static sw_status count_step(counting *self, swi_cache *cache, uint64_t step, sw_error *error) {
    SW_TRY(swi_cache_load_step(cache, step, error));
    swi_table table = swi_step_table(cache);
    swi_cursor cursor;
    SW_TRY(swi_table_at(&table, 0, &cursor, error));
    while (cursor.valid) {
        bool joined = false;
        uint64_t end;
        SW_TRY(rows_at(&cursor, &joined, &end, error));
        /* A name that is about to be listed takes along what was reserved for the others. */
        if (joined && step < self->rows->step && !swi_map_find(&self->rows->ends, cursor.key))
            end = swi_max(end, self->earlier_others);
        if (joined)
            SW_TRY(swi_dropped_rows_note(self->rows, cursor.key, end, error));
        SW_TRY(swi_table_next(&table, &cursor, error));
    }
    return SW_OK;
}

static sw_status count_steps(counting *self, swi_cache *cache, uint64_t first, uint64_t end,
                             sw_error *error) {
    /* The step at `end` speaks for the unreadable ones of its own streak. */
    uint64_t spoken_for = end;
    if (end > first && (cache->dataset->for_writer || end < cache->dataset->steps) &&
        swi_cache_load_step(cache, end, error) == SW_OK)
        spoken_for = cache->step.same_since;
    while (end > first) {
        sw_status status = count_step(self, cache, end - 1, error);
        if (status != SW_OK && !swi_is_unreadable(cache->dataset, status, error))
            return status;
        self->unreadable_steps += status != SW_OK && end <= spoken_for;
        end = status == SW_OK ? cache->step.same_since : end - 1;
    }
    return SW_OK;
}

/* An unreadable step may have joined any name, so all of them skip. */
sw_status swi_count_rows(swi_cache *cache, uint64_t first, uint64_t end, swi_dropped_rows *rows,
                         sw_error *error) {
    counting self = {rows, rows->others, 0};
    SW_TRY(count_steps(&self, cache, first, end, error));
    swi_dropped_rows_skip(rows, self.unreadable_steps);
    return SW_OK;
}

/* Only a header can tell that a missing file should be there. A lost one may have spoken of every
 * dropped step, or in a copy, which drops none, of steps after its last. */
static sw_status load_earlier(swi_dataset *dataset, swi_dropped_rows *rows, sw_error *error) {
    swi_header header;
    sw_file folder;
    uint64_t size = 0;
    SW_TRY(swi_files_folder(&dataset->files, &folder, error));
    sw_status status = swi_dataset_header(dataset, &header, error);
    if (status != SW_OK && dataset->found_steps.storage)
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
    swi_cache *cache;
    swi_dropped_rows rows = {0};
    SW_TRY(swi_cache_take(dataset, &cache, error));
    sw_status status = count_before(cache, step, &rows, error);
    swi_cache_give(cache);
    if (status == SW_OK)
        status = visit_ends(&rows, visit, context, error);
    swi_dropped_rows_free(&rows);
    return status;
}
