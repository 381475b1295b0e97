#include "plan/plan.h"

#include "plan/tiles.h"

#define MANY_REQUESTS (SWI_PLAN_BYTES / 2 / sizeof(swi_request))

/* A row of up to this size costs less to copy from a buffer than to read in several parts. */
#define SHORT_ROW (32 * SWI_KIB)

static void scatter_request(const swi_request *request, const char *bytes) {
    const swi_chunk_range *chunks = &request->chunks;
    if (request->block->grid.tile) {
        swi_scatter scatter;
        size_t size = swi_scatter_for_tile((const void *)request->block, chunks->start, &scatter);
        swi_scatter_bytes(&scatter, 0, (sw_string){bytes, size});
        return;
    }
    swi_scatter_bytes(&((const swi_planned_region *)request->block)->scatter, chunks->start,
                      (sw_string){bytes, chunks->end - chunks->start});
}

static void forget_regions(sw_plan *plan) {
    plan->regions =
        plan->large ? (char *)plan->large + SWI_PLAN_BYTES / 2 : (char *)plan->few_regions;
    plan->regions_end =
        plan->regions + (plan->large ? SWI_PLAN_BYTES / 2 : sizeof plan->few_regions);
}

void swi_plan_init(sw_plan *plan, unsigned threads) {
    plan->threads = threads;
    plan->failed_step = SW_NEWEST;
    plan->overlaps = false;
    plan->batch = (swi_batch){plan->few_requests, .deliver = scatter_request};
    plan->capacity = SWI_FEW_REQUESTS;
    plan->large = NULL;
    forget_regions(plan);
}

static sw_status run(sw_plan *plan, swi_chunk_reader *reader, sw_error *error) {
    const swi_request *failed;
    sw_status status = swi_execute(&plan->batch, reader, plan->threads, &failed, error);
    if (status != SW_OK)
        plan->failed_step = failed->block->step + reader->source->step_offset;
    plan->batch.count = 0;
    return status;
}

/* More room only helps to keep several threads busy, so going without it is no failure. Small local
 * blocks mostly come from read-ahead, which is fastest on one thread. */
static bool grow(sw_plan *plan) {
    bool is_small = plan->batch.requests[plan->batch.count - 1].chunks.extent.size <= 4 * SWI_KIB &&
                    plan->source->requests_in_flight == 0;
    if (plan->large || (plan->threads == 1 && !plan->source->will_read) || is_small ||
        !(plan->large = swi_allocate(SWI_PLAN_BYTES)))
        return false;
    plan->batch.requests =
        memcpy(plan->large, plan->few_requests, plan->batch.count * sizeof(swi_request));
    plan->capacity = MANY_REQUESTS;
    forget_regions(plan);
    return true;
}

/* A whole extent is the cheapest to read, but one thread has to do all of it. */
static bool leaves_work_for_all(uint64_t extent_size, uint64_t row_size, unsigned threads) {
    return extent_size <= SWI_LEAST_PER_THREAD || row_size / extent_size >= threads;
}

/* Changes some chunks to those that can be read straight into the target, and returns that, or
 * NULL. They must lie within one row, which must be dense in both source and target. */
static char *choose_target(const swi_planned_region *region, const swi_element *at,
                           unsigned threads, swi_chunk_range *chunks) {
    const swi_chunk_grid *grid = &region->block.grid;
    const swi_scatter *scatter = &region->scatter;
    const swi_axis *row = &scatter->axes[scatter->ndim - 1];
    uint64_t chunk_size = (uint64_t)1 << grid->chunk_shift;
    uint64_t row_end = at->offset + (row->count - at->index[scatter->ndim - 1]) * scatter->unit;
    if (row->source != scatter->unit || row->target != scatter->unit)
        return NULL;
    /* A long row takes only its ragged first chunk through the buffer. */
    if (at->offset != chunks->start) {
        if (row_end - at->offset > SWI_MOST_PER_READ)
            chunks->end = swi_min(chunks->end, chunks->start + chunk_size);
        return NULL;
    }
    uint64_t extent_end = swi_extent_end(grid, at->offset);
    if (!grid->codec && swi_starts_extent(grid, at->offset) && extent_end <= row_end &&
        leaves_work_for_all(extent_end - at->offset, row->count * scatter->unit, threads))
        chunks->end = extent_end;
    uint64_t whole = (row_end - at->offset) & ~(chunk_size - 1);
    if (row_end < chunks->end && whole <= SHORT_ROW)
        return NULL;
    if (row_end < chunks->end)
        chunks->end = at->offset + whole;
    return at->target;
}

/* The next request starts at element *at. It goes on over all that is selected with no whole chunk
 * in between, or no more than the storage would rather read than skip. */
static swi_request next_request(const sw_plan *plan, const swi_planned_region *region,
                                swi_extent_cursor *extents, swi_element *at) {
    const swi_stored_block *block = &region->block;
    uint64_t gap = ((uint64_t)1 << block->grid.chunk_shift) +
                   swi_min(plan->source->merge_gap, SWI_MOST_PER_READ);
    swi_chunk_range chunks = swi_chunks_between(block, extents, at->offset,
                                                swi_scatter_reach(&region->scatter, at, gap));
    char *target = choose_target(region, at, plan->source->will_read ? 1 : plan->threads, &chunks);
    if (chunks.end == block->grid.end)
        at->offset = UINT64_MAX;
    else
        swi_scatter_seek(&region->scatter, chunks.end, at);
    return (swi_request){block, chunks, target, false};
}

static sw_status make_room(sw_plan *plan, swi_chunk_reader *reader, sw_error *error) {
    return plan->batch.count < plan->capacity || grow(plan) ? SW_OK : run(plan, reader, error);
}

/* Where a tile goes if it is wanted whole and as it is; or NULL. */
static char *target_of_tile(const swi_tiled_region *region, uint64_t number) {
    swi_scatter scatter;
    size_t size = swi_scatter_for_tile(region, number, &scatter);
    const swi_axis *row = scatter.axes;
    return scatter.ndim == 1 && row->count * scatter.unit == size && row->target == scatter.unit
               ? scatter.target
               : NULL;
}

static sw_status plan_tiles(sw_plan *plan, swi_chunk_reader *reader, const swi_stored_block *block,
                            const sw_region *region, sw_error *error) {
    swi_tiled_region *planned = (swi_tiled_region *)plan->regions;
    swi_tiled_region_init(planned, block, region);
    plan->regions += swi_tiled_region_size(block->grid.ndim);
    swi_extent_cursor extents = {0};
    uint64_t first[SW_MAX_DIMS] = {0};
    do {
        SW_TRY(make_room(plan, reader, error));
        uint64_t number = swi_tile_number(planned, first);
        plan->batch.requests[plan->batch.count++] =
            (swi_request){&planned->block, swi_chunks_between(block, &extents, number, number + 1),
                          target_of_tile(planned, number), false};
    } while (swi_next_tile(planned, first));
    return SW_OK;
}

static sw_status run_with_any(sw_plan *plan, swi_chunk_reader *reader, sw_error *error) {
    if (reader)
        return run(plan, reader, error);
    SW_TRY(plan->source->take(plan->source->context, &reader, error));
    sw_status status = run(plan, reader, error);
    plan->source->give(reader);
    return status;
}

sw_status swi_plan_region(sw_plan *plan, swi_chunk_reader *reader, const swi_stored_block *block,
                          int ndim, const uint64_t *count, const sw_region *region,
                          sw_error *error) {
    size_t size = block->grid.tile ? swi_tiled_region_size(ndim) : sizeof(swi_planned_region);
    bool is_full = (size_t)(plan->regions_end - plan->regions) < size;
    bool changes_source = plan->batch.count > 0 && plan->source != reader->source;
    if (changes_source || plan->overlaps || (is_full && !grow(plan))) {
        SW_TRY(run_with_any(plan, changes_source ? NULL : reader, error));
        plan->overlaps = false;
        forget_regions(plan);
    }
    plan->source = reader->source;
    if (block->grid.tile)
        return plan_tiles(plan, reader, block, region, error);
    swi_planned_region *planned = (swi_planned_region *)plan->regions;
    planned->block = *block;
    swi_scatter_init(&planned->scatter, ndim, count, sw_type_size(block->grid.type), region);
    plan->regions = (char *)&planned->scatter.axes[planned->scatter.ndim];

    swi_extent_cursor extents = {0};
    swi_element at;
    swi_scatter_seek(&planned->scatter, 0, &at);
    while (at.offset != UINT64_MAX) {
        SW_TRY(make_room(plan, reader, error));
        plan->batch.requests[plan->batch.count++] = next_request(plan, planned, &extents, &at);
    }
    return SW_OK;
}

sw_status swi_plan_finish(sw_plan *plan, swi_chunk_reader *reader, sw_status status,
                          sw_error *error) {
    sw_error earlier;
    sw_status ran = plan->batch.count > 0 ? run_with_any(plan, reader, &earlier) : SW_OK;
    if (ran != SW_OK)
        *error = earlier;
    swi_free(plan->large);
    return ran == SW_OK ? status : ran;
}
