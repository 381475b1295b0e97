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
    void *state;             /* the engine's */
    struct swi_parts *parts; /* that same state if the dataset is in parts; or NULL */
    swi_reading reading;
    bool is_far;                /* each request to its storage takes long */
    _Atomic uint64_t variables; /* arrays and series that the caller has open */
    _Atomic bool saw_close;     /* the last refresh found that the writer had closed */
    struct swi_late_entries *_Atomic late_entries; /* of attributes.c; or NULL */
    _Atomic uint64_t no_late_at; /* the stamp at which it found that there are none */
};

/* Every call that may allocate or touch a file starts with this. */
#define SWI_READING(reader) SWI_SCOPE((swi_scope){(reader)->opened.meter, SW_MEMORY_CACHES, false})

static inline const sw_reader_ops *swi_ops(const sw_reader *reader) {
    return &reader->opened.engine.reader;
}

static inline bool swi_has_corrections(const sw_reader *reader) {
    return swi_ops(reader)->has_corrections && swi_ops(reader)->has_corrections(reader->state);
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
bool swi_pause_until(double deadline, bool is_far, double *pause);

sw_status swi_check_kept(const sw_reader *reader, uint64_t step, sw_error *error);

/* The step to ask an engine for the dataset's newest attributes: SW_NEWEST, but for step_limit. */
uint64_t swi_newest_attributes(const sw_reader *reader);

/* Checks a step's number, and turns SW_NEWEST into one. */
sw_status swi_resolve_step(const sw_reader *reader, uint64_t *step, sw_error *error);

/* ---- fields.c ---- */

/* Makes an array that has just been opened one of its fields. It stays open after a failure. */
sw_status swi_narrow(sw_array *array, const char *path, sw_error *error);

/* The same for each of some paths, which end in NULs. */
sw_status swi_narrow_by_all(sw_array *array, sw_string paths, sw_error *error);

/* Room for an array as one of another type. Its two buffers start as zero. */
typedef struct swi_array_view {
    swi_bytes map, fill;
    sw_array array;
} swi_array_view;

static inline void swi_array_view_free(swi_array_view *view) {
    swi_bytes_free(&view->map);
    swi_bytes_free(&view->fill);
}

/* Changes *array to one that can be read into a buffer of `type`, by the rules of sw_get. */
sw_status swi_view_as(const sw_array **array, sw_type type, swi_array_view *room, sw_error *error);

/* ---- Arrays ---- */

static inline void swi_close_array(sw_array *array) {
    swi_ops(array->reader)->array_close(array->state);
    if (array->info.type == array->stored.type)
        return;
    swi_bytes_free(&array->paths);
    swi_free(array->own_fill);
}

/* Opens an array in the caller's memory: by name, or if that is NULL by index. */
static inline sw_status swi_open_array(sw_reader *reader, uint64_t step, const char *name,
                                       uint64_t index, sw_array *array, sw_error *error) {
    sw_array_info *info = &array->info;
    array->reader = reader;
    array->reading = &reader->reading;
    array->by_name = array->range_is_exact = false;
    array->paths = (swi_bytes){0};
    array->own_fill = NULL;
    *info = (sw_array_info){0};
    SW_TRY(
        swi_ops(reader)->array_open(reader->state, step, name, index, &array->state, info, error));
    array->stored = (__typeof__(array->stored)){.type = info->type, .ndim = info->ndim};
    sw_status status = info->shown_field ? swi_narrow(array, info->shown_field, error) : SW_OK;
    if (status != SW_OK)
        swi_close_array(array);
    return status;
}

/* In search.c. The first gives the error for a name that no step before `end` contains. The others
 * are newest_step and visit_steps of sw_reader_ops, for any engine. */
sw_status swi_name_not_found(const sw_reader *reader, uint64_t end, sw_error *error);
sw_status swi_find_newest(sw_reader *reader, const char *name, uint64_t *step, sw_error *error);
sw_status swi_find_steps(sw_reader *reader, const char *name, uint64_t from, uint64_t end,
                         sw_interval_visitor visit, void *context, sw_error *error);

/* As swi_find_steps and swi_resolve_step, but they also take the dropped steps that the name has
 * outlived. */
sw_status swi_find_steps_and_kept(sw_reader *reader, const char *name, uint64_t from, uint64_t end,
                                  sw_interval_visitor visit, void *context, sw_error *error);
sw_status swi_resolve_step_of(sw_reader *reader, const char *name, uint64_t *step, sw_error *error);

sw_status swi_step_holds(sw_reader *reader, uint64_t step, const char *name, bool *found,
                         sw_error *error);

/* ---- corrections.c ---- */

typedef struct swi_removal_found {
    uint64_t step;       /* of the last removal; or SW_NEWEST */
    uint64_t shown_from; /* the name's values in earlier steps are gone */
} swi_removal_found;

/* Looks in the steps from `from` to before `end`. */
sw_status swi_find_removal(sw_reader *reader, const char *name, uint64_t from, uint64_t end,
                           swi_removal_found *found, sw_error *error);
sw_status swi_refuse_removed(uint64_t step, sw_error *error);

/* As swi_find_newest, but it fails for a name that is removed. */
sw_status swi_find_shown(sw_reader *reader, const char *name, uint64_t *step, sw_error *error);

/* Visits the attributes that corrections in those steps have given a name, the oldest first. */
sw_status swi_visit_relabels(sw_reader *reader, const char *name, uint64_t from, uint64_t end,
                             sw_attribute_visitor visit, void *context, sw_error *error);

/* Of the engine's `variables` in a step, those from index `first` to before `end` are markers. */
typedef struct swi_markers {
    uint64_t variables, first, end;
} swi_markers;

sw_status swi_find_markers(sw_reader *reader, uint64_t step, swi_markers *markers, sw_error *error);

/* ---- Reading values ---- */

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

/* The block that the caller got last, or NULL. Returns what sw_engine_put's `stored` takes, or NULL
 * if it cannot be copied so. */
void *swi_last_stored(sw_blocks *blocks, const sw_array_info **array, const sw_block_info **block);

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
