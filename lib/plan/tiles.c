#include "plan/tiles.h"

#include "base/view.h"

#define ARRAYS 6

size_t swi_tiled_region_size(int ndim) {
    return sizeof(swi_tiled_region) + ARRAYS * (size_t)ndim * sizeof(uint64_t);
}

void swi_tiled_region_init(swi_tiled_region *self, const swi_stored_block *block,
                           const sw_region *region) {
    self->block = *block;
    self->region = *region;
    const uint64_t **arrays[ARRAYS] = {&self->block.grid.count, &self->block.grid.tile,
                                       &self->region.start,     &self->region.count,
                                       &self->region.stride,    &self->region.target_strides};
    size_t ndim = (size_t)block->grid.ndim;
    for (size_t i = 0; i < ARRAYS; i++)
        *arrays[i] = memcpy(self->numbers + i * ndim, *arrays[i], ndim * sizeof(uint64_t));
}

/* How many selected elements on an axis come before a place in the block. */
static uint64_t selected_before(const sw_region *region, int axis, uint64_t place) {
    uint64_t distance = place - swi_min(region->start[axis], place);
    return swi_min(swi_divide_up(distance, region->stride[axis]), region->count[axis]);
}

static uint64_t tile_on_axis(const swi_tiled_region *self, int axis, const uint64_t *first) {
    return (self->region.start[axis] + first[axis] * self->region.stride[axis]) /
           self->block.grid.tile[axis];
}

bool swi_next_tile(const swi_tiled_region *self, uint64_t *first) {
    for (int axis = self->block.grid.ndim - 1; axis >= 0; axis--) {
        uint64_t end = (tile_on_axis(self, axis, first) + 1) * self->block.grid.tile[axis];
        first[axis] = selected_before(&self->region, axis, end);
        if (first[axis] < self->region.count[axis])
            return true;
        first[axis] = 0;
    }
    return false;
}

uint64_t swi_tile_number(const swi_tiled_region *self, const uint64_t *first) {
    const swi_chunk_grid *grid = &self->block.grid;
    uint64_t number = 0;
    for (int axis = 0; axis < grid->ndim; axis++)
        number = number * swi_divide_up(grid->count[axis], grid->tile[axis]) +
                 tile_on_axis(self, axis, first);
    return number;
}

size_t swi_scatter_for_tile(const swi_tiled_region *self, uint64_t number, swi_scatter *scatter) {
    const swi_chunk_grid *grid = &self->block.grid;
    const sw_region *whole = &self->region;
    uint64_t origin[SW_MAX_DIMS], shape[SW_MAX_DIMS], start[SW_MAX_DIMS], count[SW_MAX_DIMS];
    size_t size = swi_tile_box(grid, number, origin, shape);
    sw_region part = {start, count, whole->stride, whole->target, whole->target_strides,
                      false, NULL};
    for (int axis = 0; axis < grid->ndim; axis++) {
        uint64_t first = selected_before(whole, axis, origin[axis]);
        count[axis] = selected_before(whole, axis, origin[axis] + shape[axis]) - first;
        start[axis] = whole->start[axis] + first * whole->stride[axis] - origin[axis];
        part.target += first * whole->target_strides[axis];
    }
    swi_scatter_init(scatter, grid->ndim, shape, sw_type_size(grid->type), &part);
    return size;
}
