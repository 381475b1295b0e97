/* An open array of any engine, and walks over its blocks. */
#ifndef SWI_PLAN_ARRAY_H
#define SWI_PLAN_ARRAY_H

#include "plan/memo.h"

/* What the arrays of one reader share. */
typedef struct swi_reading {
    const sw_reader_ops *ops;
    bool plans;                /* the engine has SW_CAN_PLAN */
    unsigned threads;          /* the most for one read */
    unsigned threads_for_disk; /* and for a batch that waits for a disk */
    swi_memos memos;
} swi_reading;

struct sw_array {
    sw_reader *reader;
    swi_reading *reading; /* the reader's */
    void *state;          /* the engine's */
    sw_array_info info;
    bool by_name;        /* it was opened with SW_NEWEST, and not in a step */
    uint64_t steps_seen; /* then, how many steps there were */
    bool range_is_exact; /* see api/read/reader.h; until then info.range is the engine's */

    /* What the engine has. Where that is another type than info's, the array shows only some
     * fields, and its column i is the engine's first_column + i, or first_column + map[i]. */
    struct {
        sw_type type;
        int ndim;
        size_t first_column;
        const size_t *map;
    } stored;
    swi_bytes paths;             /* to its field, as sw_array_field got them; each ends in a NUL */
    void *own_fill;              /* the field's, or NULL */
    uint64_t shape[SW_MAX_DIMS]; /* with the field's axes, which a local array has too */
};

/* Calls `visit` with each block that passes the filter, in order, until it sets *stop. The filter
 * has no values, and blocks outside its box may be visited too. */
typedef sw_status (*swi_block_visitor)(void *context, void *blocks, const sw_block_info *block,
                                       bool *stop, sw_error *error);
sw_status swi_each_block(const sw_array *array, const sw_block_filter *filter,
                         swi_block_visitor visit, void *context, sw_error *error);

/* The same for a filter with a box, in any order. The visitor cannot read, and a block has only its
 * index, start and count. */
sw_status swi_each_box(const sw_array *array, const sw_block_filter *filter,
                       swi_block_visitor visit, void *context, sw_error *error);

#endif
