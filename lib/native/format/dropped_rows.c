#include "native/format/dropped_rows.h"

/* An endless run may use endless names, and neither memory nor the disk may grow with them. */
#define MOST_NAMES 1024
/* Dropping steps takes a few copies of the names, which must fit in the lowest memory_limit. */
#define MOST_NAME_BYTES (256 * SWI_KIB)

/* The rows skipped for an unreadable step: more than a step is likely to have, and few enough that
 * the numbers after them are exact in a float64. */
#define UNREADABLE_ROWS ((uint64_t)1 << 40)
/* Skips stop here, which leaves as many numbers again to be used. */
#define MOST_SKIPPED_ROWS ((uint64_t)1 << 62)

uint64_t swi_skip_rows(uint64_t end, uint64_t unreadable_steps) {
    uint64_t steps = swi_min(unreadable_steps, MOST_SKIPPED_ROWS / UNREADABLE_ROWS);
    uint64_t skipped = swi_min(end + steps * UNREADABLE_ROWS, MOST_SKIPPED_ROWS);
    return swi_min(swi_max(skipped, end + (steps > 0) * UNREADABLE_ROWS), INT64_MAX);
}

uint64_t swi_dropped_rows_end(const swi_dropped_rows *rows, sw_string name) {
    const swi_named_end *found = (const swi_named_end *)swi_map_find(&rows->ends, name);
    return found ? found->end : rows->others;
}

sw_status swi_dropped_rows_note(swi_dropped_rows *rows, sw_string name, uint64_t end,
                                sw_error *error) {
    swi_named_end *own = (swi_named_end *)swi_map_find(&rows->ends, name);
    if (!own && name.size > 0 && rows->ends.count < MOST_NAMES &&
        rows->name_bytes + name.size <= MOST_NAME_BYTES) {
        if (!(own = swi_map_add(&rows->ends, name, sizeof *own)))
            return SW_NO_MEMORY(error);
        rows->name_bytes += name.size;
    }
    uint64_t *known = own ? &own->end : &rows->others;
    rows->changed |= end > *known;
    *known = swi_max(*known, end);
    return SW_OK;
}

void swi_dropped_rows_skip(swi_dropped_rows *rows, uint64_t unreadable_steps) {
    for (swi_map_node *node = NULL; (node = swi_map_next(&rows->ends, node));) {
        swi_named_end *own = (swi_named_end *)node;
        own->end = swi_skip_rows(own->end, unreadable_steps);
    }
    rows->others = swi_skip_rows(rows->others, unreadable_steps);
    rows->changed |= unreadable_steps > 0;
}

static sw_status decode(sw_string contents, swi_dropped_rows *rows, sw_error *error) {
    swi_parser parser = swi_parse(contents);
    rows->others = swi_take_at_most(&parser, INT64_MAX);
    swi_parser ends = swi_parse(swi_take_blob(&parser));
    while (ends.left > 0) {
        sw_string name = swi_take_blob(&ends);
        SW_TRY(swi_dropped_rows_note(rows, name, swi_take_at_most(&ends, INT64_MAX), error));
    }
    rows->step = parser.left > 0 ? swi_take_at_most(&parser, INT64_MAX) : 0;
    rows->changed = false;
    rows->stored = true;
    return parser.failed || ends.failed ? SWI_MALFORMED(error, "file \"" SWI_ROWS_NAME "\"")
                                        : SW_OK;
}

sw_status swi_dropped_rows_read(const sw_file *folder, uint64_t seed, swi_dropped_rows *rows,
                                sw_error *error) {
    SWI_AUTO(swi_bytes_free) swi_bytes bytes = {0};
    sw_string contents;
    SW_TRY(swi_small_file_read(folder, SWI_ROWS_NAME, seed, &bytes, &contents, error));
    sw_status status = decode(contents, rows, error);
    if (status != SW_OK)
        swi_dropped_rows_free(rows);
    return status;
}

sw_status swi_dropped_rows_write(const sw_file *folder, uint64_t seed, swi_dropped_rows *rows,
                                 sw_error *error) {
    SWI_AUTO(swi_bytes_free) swi_bytes ends = {0};
    for (const swi_map_node *node = NULL; (node = swi_map_next(&rows->ends, node));) {
        swi_add_blob(&ends, node->key);
        swi_add_varint(&ends, ((const swi_named_end *)node)->end);
    }
    SWI_AUTO(swi_bytes_free) swi_bytes contents = {.failed = ends.failed};
    swi_add_varint(&contents, rows->others);
    swi_add_blob(&contents, swi_bytes_view(&ends));
    if (rows->step > 0)
        swi_add_varint(&contents, rows->step);
    sw_status status = swi_small_file_write(folder, SWI_ROWS_NAME, seed, &contents, true, error);
    rows->changed = status != SW_OK;
    rows->stored |= status == SW_OK;
    return status;
}

void swi_dropped_rows_free(swi_dropped_rows *rows) {
    swi_map_free(&rows->ends, swi_free_node);
    *rows = (swi_dropped_rows){0};
}
