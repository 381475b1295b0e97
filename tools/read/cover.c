#include "read/cover.h"

#include "read/dataset.h"

/* A block is compared with at most so many later ones, or the time would grow with their square. */
#define MOST_COMPARED 1024

typedef struct comparison {
    const sw_block_info *block;
    int ndim;
    cover found;
} comparison;

static sw_status compare(void *context, const sw_block_info *later, sw_error *error) {
    (void)error;
    comparison *job = context;
    const sw_block_info *block = job->block;
    bool all = true;
    for (int axis = 0; axis < job->ndim; axis++) {
        uint64_t start = greatest(block->start[axis], later->start[axis]);
        uint64_t end =
            least(block->start[axis] + block->count[axis], later->start[axis] + later->count[axis]);
        if (start >= end)
            return SW_OK;
        all = all && end - start == block->count[axis];
    }
    if (job->found != ALL_COVERED)
        job->found = all ? ALL_COVERED : MAYBE_COVERED;
    return SW_OK;
}

sw_status find_cover(const sw_array *array, const sw_block_info *block, cover *found,
                     sw_error *error) {
    const sw_array_info *info = sw_array_describe(array);
    uint64_t later = info->blocks - block->index - 1;
    comparison job = {block, info->ndim, UNCOVERED};
    bool may_overlap = info->layout == SW_GLOBAL && !info->joined && !info->tiled && later > 0;
    if (may_overlap && later > MOST_COMPARED)
        job.found = MAYBE_COVERED;
    else if (may_overlap)
        TRY(visit_blocks(array, block->index + 1, later, compare, &job, error));
    *found = job.found;
    return SW_OK;
}
