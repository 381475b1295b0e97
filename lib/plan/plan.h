/* A plan: the requests for chunks that one call has to read, of any number of blocks and steps.
 *
 * Adding a region to it reads nothing. It finds the chunks that the region touches, and merges
 * neighbours into one request. Running it hands the requests to the executor, and scatters what
 * arrives to where it goes.
 *
 * A plan lives on its caller's stack, with room for a small read, which so takes no allocation. A
 * larger read gets one block of bounded size. A plan that is full runs early, and is filled again.
 */
#ifndef SWI_PLAN_H
#define SWI_PLAN_H

#include "exec/executor.h"
#include "plan/scatter.h"

#define SWI_FEW_REQUESTS 32
#define SWI_PLAN_BYTES (256 * SWI_KIB) /* of the larger block */

/* A region of a block that has no tiles. */
typedef struct swi_planned_region {
    swi_stored_block block;
    swi_scatter scatter;
} swi_planned_region;

struct sw_plan {
    unsigned threads;     /* at most */
    uint64_t failed_step; /* after a request has failed, that of its block; else SW_NEWEST */
    bool overlaps;        /* the caller sets it if the next region may overwrite an earlier one */

    const swi_chunk_source *source;
    swi_batch batch;
    size_t capacity;
    char *regions, *regions_end; /* the room that is left for them; each takes only what it needs */
    void *large;                 /* the allocated block, or NULL */
    swi_request few_requests[SWI_FEW_REQUESTS];
    swi_planned_region few_regions[4];
};

void swi_plan_init(sw_plan *plan, unsigned threads);

/* Adds a region of a block of numbers with that count. If the plan has to run early, it uses
 * `reader`. It also runs before a block of another source. */
sw_status swi_plan_region(sw_plan *plan, swi_chunk_reader *reader, const swi_stored_block *block,
                          int ndim, const uint64_t *count, const sw_region *region,
                          sw_error *error);

/* Runs the plan and frees it. `status` is that of the planning; a request's failure outranks it, as
 * it lies before where that stopped. Without a `reader` it borrows one. */
sw_status swi_plan_finish(sw_plan *plan, swi_chunk_reader *reader, sw_status status,
                          sw_error *error);

#endif
