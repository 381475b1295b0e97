/* The reader behind the public calls. Each call checks its arguments here, and then asks the
 * engine. What an engine lacks, such as an index of names, is made up for here. Threads may share a
 * reader, which takes no lock. */
#ifndef SWI_READER_H
#define SWI_READER_H

#include <stdatomic.h>

#include "api/checks.h"
#include "api/opened.h"
#include "plan/selection.h"

struct sw_reader {
    swi_opened opened;
    void *state; /* the engine's */
    swi_reading reading;
    _Atomic uint64_t variables; /* arrays and series that the caller has open */
    _Atomic bool saw_close;     /* the last refresh found that the writer had closed */
    struct swi_late_entries *_Atomic late_entries; /* of attributes.c; or NULL */
};

/* Every call that may allocate or touch a file starts with this. */
#define SWI_READING(reader) SWI_SCOPE((swi_scope){(reader)->opened.meter, SW_MEMORY_CACHES, false})

static inline const sw_reader_ops *swi_ops(const sw_reader *reader) {
    return &reader->opened.engine.reader;
}

static inline sw_status swi_reader_report(const sw_reader *reader, sw_status status,
                                          const sw_error *cause, uint64_t step, const char *name,
                                          sw_error *error) {
    return status == SW_OK ? SW_OK
                           : swi_report(status, cause, reader->opened.path, step, name, error);
}

static inline sw_status swi_array_report(const sw_array *array, sw_status status,
                                         const sw_error *cause, sw_error *error) {
    return swi_reader_report(array->reader, status, cause, array->info.step, array->info.name,
                             error);
}

/* Sleeps, each time a little longer, unless the deadline has passed. *pause starts at 0. */
bool swi_pause_until(double deadline, double *pause);

sw_status swi_check_kept(const sw_reader *reader, uint64_t step, sw_error *error);

/* Checks a step's number, and turns SW_NEWEST into one. */
sw_status swi_resolve_step(const sw_reader *reader, uint64_t *step, sw_error *error);

/* Opens an array in the caller's memory: by name, or if that is NULL by index. */
static inline sw_status swi_open_array(sw_reader *reader, uint64_t step, const char *name,
                                       uint64_t index, sw_array *array, sw_error *error) {
    array->reader = reader;
    array->reading = &reader->reading;
    array->by_name = array->range_is_exact = false;
    /* An engine may leave these alone. */
    array->info.tiled = array->info.ranges_stored = false;
    return swi_ops(reader)->array_open(reader->state, step, name, index, &array->state,
                                       &array->info, error);
}

static inline void swi_close_array(const sw_array *array) {
    swi_ops(array->reader)->array_close(array->state);
}

/* In search.c. The first gives the error for a name that no step before `end` contains. The others
 * are newest_step and visit_steps of sw_reader_ops, for any engine. */
sw_status swi_name_not_found(const sw_reader *reader, uint64_t end, sw_error *error);
sw_status swi_find_newest(sw_reader *reader, const char *name, uint64_t *step, sw_error *error);
sw_status swi_find_steps(sw_reader *reader, const char *name, uint64_t from, uint64_t end,
                         sw_interval_visitor visit, void *context, sw_error *error);

/* In select.c. The selection has been through SWI_READ_SIZED. */
sw_status swi_select(const sw_array *array, const sw_selection *selection, swi_selected *selected,
                     sw_error *error);

/* In get.c. Checks a read of numbers, and adds it to a plan. *bytes gets the size of the dense
 * array that takes the result. */
sw_status swi_plan_get(const sw_array *array, const sw_selection *selection, sw_type type,
                       void *data, size_t size, sw_plan *plan, uint64_t *bytes, sw_error *error);

/* Reads the caller's selection from an array, on up to so many threads. */
sw_status swi_get(const sw_array *array, const sw_read_item *item, unsigned threads,
                  sw_error *error);

/* In array.c. The same for the item's name, and it reports a failure. */
sw_status swi_read_by_name(sw_reader *reader, uint64_t step, const sw_read_item *item,
                           unsigned threads, sw_error *error);

/* In attributes.c. */
void swi_free_late_entries(struct swi_late_entries *entries);

/* ---- range.c and blocks.c ---- */

/* Makes info.range of a newly opened array exact if that is cheap, and otherwise marks it
 * unknown. */
void swi_refine_range(sw_array *array);

/* Widens `range` to include the array's values. */
sw_status swi_include_range(const sw_array *array, sw_range *range, sw_error *error);

/* The range of the fill value alone. It is not known if no read can return a fill value. */
sw_range swi_fill_range(const sw_array *array);

/* Whether `values` meets the range of the part of a block that later blocks leave visible. */
sw_status swi_block_may_contain(const sw_array *array, const sw_block_info *block,
                                const sw_range *values, bool *can, sw_error *error);

/* Whether sw_blocks_open with these values would give any block. The array must not have been
 * through swi_refine_range. */
sw_status swi_array_may_contain(const sw_array *array, const sw_range *values, bool *can,
                                sw_error *error);

#endif
