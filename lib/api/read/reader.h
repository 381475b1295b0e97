/* The reader and its arrays, behind the public calls. */
#ifndef SWI_READER_H
#define SWI_READER_H

#include <stdatomic.h>

#include "api/checks.h"
#include "api/opened.h"
#include "api/read/memo.h"

struct sw_reader {
    swi_opened opened;
    void *state; /* the engine's */
    unsigned threads;
    _Atomic uint64_t variables; /* arrays and series that the caller has open */
    swi_memos memos;
    _Atomic bool saw_close; /* the last refresh found that the writer had closed */
    struct swi_late_entries *_Atomic late_entries; /* of attributes.c; or NULL */
};

struct sw_array {
    sw_reader *reader;
    void *state;
    sw_array_info info;
    bool by_name;        /* it was opened with SW_NEWEST, and not in a step */
    uint64_t steps_seen; /* then, how many steps there were */
    bool range_is_exact; /* see range.h; until then info.range is the engine's */
};

/* Every call that may allocate or touch a file starts with this. */
#define SWI_READING(reader) SWI_SCOPE((swi_scope){(reader)->opened.meter, SW_MEMORY_CACHES, false})

static inline const sw_reader_ops *swi_ops(const sw_reader *reader) {
    return &reader->opened.engine.reader;
}

/* How much memory one job may take that would like `wanted` bytes, but can do with fewer. */
static inline size_t swi_reader_budget(const sw_reader *reader, size_t wanted) {
    uint64_t limit = reader->opened.setup.settings->memory_limit;
    return limit ? swi_min(wanted, limit / 8) : wanted;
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
    array->by_name = array->range_is_exact = false;
    /* An engine of ABI 1 does not know these. */
    array->info.tiled = array->info.ranges_stored = false;
    return swi_ops(reader)->array_open(reader->state, step, name, index, &array->state,
                                       &array->info, error);
}

static inline void swi_close_array(const sw_array *array) {
    swi_ops(array->reader)->array_close(array->state);
}

/* In walk.c. Calls `visit` with each block that passes the filter, in order, until it sets *stop.
 * The filter has no values, and blocks outside its box may be visited too. */
typedef sw_status (*swi_block_visitor)(void *context, void *blocks, const sw_block_info *block,
                                       bool *stop, sw_error *error);
sw_status swi_each_block(const sw_array *array, const sw_block_filter *filter,
                         swi_block_visitor visit, void *context, sw_error *error);

/* The same for a filter with a box, in any order. The visitor cannot read, and a block has only its
 * index, start and count. */
sw_status swi_each_box(const sw_array *array, const sw_block_filter *filter,
                       swi_block_visitor visit, void *context, sw_error *error);

/* In search.c: the error for a name that is in no step before `end`; and as in sw_reader_ops, for
 * any engine. */
sw_status swi_no_step_holds(const sw_reader *reader, uint64_t end, sw_error *error);
sw_status swi_find_newest(sw_reader *reader, const char *name, uint64_t *step, sw_error *error);
sw_status swi_find_steps(sw_reader *reader, const char *name, uint64_t from, uint64_t end,
                         sw_interval_visitor visit, void *context, sw_error *error);

/* In attributes.c. */
void swi_free_late_entries(struct swi_late_entries *entries);

/* In get.c: sw_get without the place in its messages. *bytes gets how many it wrote. */
sw_status swi_get(const sw_array *array, const sw_selection *selection, sw_type type, void *data,
                  size_t size, uint64_t *bytes, sw_error *error);

#endif
