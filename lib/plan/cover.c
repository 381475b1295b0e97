#include "plan/cover.h"

#include "base/types.h"

/* A box is the start and the end on each axis in turn. */
typedef struct edges {
    uint64_t start, end;
} edges;

static size_t box_size(const swi_cover *cover) {
    return (size_t)cover->ndim * sizeof(edges);
}

static edges *box_at(const swi_cover *cover, size_t index) {
    return (edges *)(cover->boxes.data + index * box_size(cover));
}

/* Two boxes make one if they differ on a single axis and touch there. */
static bool absorb(int ndim, edges *box, const edges *other) {
    int differing = -1;
    for (int axis = 0; axis < ndim; axis++) {
        if (box[axis].start == other[axis].start && box[axis].end == other[axis].end)
            continue;
        if (differing >= 0 || box[axis].start > other[axis].end ||
            other[axis].start > box[axis].end)
            return false;
        differing = axis;
    }
    if (differing >= 0)
        box[differing] = (edges){swi_min(box[differing].start, other[differing].start),
                                 swi_max(box[differing].end, other[differing].end)};
    return true;
}

static size_t box_count(const swi_cover *cover) {
    return cover->boxes.size ? cover->boxes.size / box_size(cover) : 0;
}

static void unpack(int ndim, const edges *box, uint64_t *start, uint64_t *count) {
    for (int axis = 0; axis < ndim; axis++) {
        start[axis] = box[axis].start;
        count[axis] = box[axis].end - box[axis].start;
    }
}

static uint64_t tiling_of_boxes(const swi_cover *cover) {
    uint64_t start[SW_MAX_DIMS];
    uint64_t count[SW_MAX_DIMS];
    uint64_t sum = 0;
    for (size_t i = 0, boxes = box_count(cover); i < boxes; i++) {
        unpack(cover->ndim, box_at(cover, i), start, count);
        sum = sw_tiling_add(sum, cover->ndim, cover->count, start, count);
    }
    return sum;
}

/* The caller will split the box in two. The best axis for that is the one on which the boxes are
 * thinnest, so that few lie in both halves. */
static void overflow(swi_cover *cover) {
    double thinnest = 0;
    for (int axis = 0, seen = 0; axis < cover->ndim; axis++) {
        double thickness = 0;
        for (size_t i = 0, boxes = box_count(cover); i < boxes; i++)
            thickness += (double)(box_at(cover, i)[axis].end - box_at(cover, i)[axis].start);
        thickness /= (double)cover->count[axis];
        if (cover->count[axis] > 1 && (seen++ == 0 || thickness < thinnest)) {
            thinnest = thickness;
            cover->axis_to_split = axis;
        }
    }
    cover->tiling = tiling_of_boxes(cover);
    cover->overflowed = true;
    swi_bytes_free(&cover->boxes);
}

sw_status swi_cover_add(swi_cover *cover, const uint64_t *start, const uint64_t *count,
                        sw_error *error) {
    edges box[SW_MAX_DIMS];
    if (cover->complete)
        return SW_OK;
    for (int axis = 0; axis < cover->ndim; axis++)
        box[axis] = (edges){start[axis], start[axis] + count[axis]};
    while (cover->boxes.size > 0 &&
           absorb(cover->ndim, box, box_at(cover, cover->boxes.size / box_size(cover) - 1)))
        cover->boxes.size -= box_size(cover);
    cover->complete = true;
    for (int axis = 0; axis < cover->ndim; axis++)
        cover->complete &= box[axis].end - box[axis].start == cover->count[axis];
    if (cover->complete)
        return SW_OK;
    if (cover->overflowed) {
        cover->tiling = sw_tiling_add(cover->tiling, cover->ndim, cover->count, start, count);
        return SW_OK;
    }
    swi_add(&cover->boxes, box, box_size(cover));
    if (!cover->boxes.failed && cover->boxes.size + box_size(cover) > cover->most_bytes)
        overflow(cover);
    return swi_bytes_check(&cover->boxes, error);
}

typedef struct search {
    swi_cover *cover;
    edges region[SW_MAX_DIMS];
    uint64_t random;
    swi_gap_visitor visit;
    void *context;
    bool *stop;
} search;

/* Moves the boxes that meet the region to the front, and counts them. */
static size_t keep_meeting(search *self, size_t count, bool *covered) {
    const swi_cover *cover = self->cover;
    size_t kept = 0;
    *covered = false;
    for (size_t i = 0; i < count && !*covered; i++) {
        edges *box = box_at(cover, i);
        bool meets = true;
        *covered = true;
        for (int axis = 0; axis < cover->ndim; axis++) {
            edges region = self->region[axis];
            meets &= box[axis].start < region.end && region.start < box[axis].end;
            *covered &= box[axis].start <= region.start && region.end <= box[axis].end;
        }
        for (int axis = 0; meets && axis < cover->ndim; axis++) {
            edges moved = box[axis];
            box[axis] = box_at(cover, kept)[axis];
            box_at(cover, kept)[axis] = moved;
        }
        kept += meets;
    }
    return kept;
}

static sw_status visit_region(search *self, sw_error *error) {
    uint64_t start[SW_MAX_DIMS];
    uint64_t count[SW_MAX_DIMS];
    unpack(self->cover->ndim, self->region, start, count);
    return self->visit(self->context, start, count, self->stop, error);
}

/* Cuts the region at an edge of a box picked at random, which keeps the depth logarithmic whatever
 * their order. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static sw_status visit_gaps(search *self, size_t count, sw_error *error) {
    bool covered;
    count = keep_meeting(self, count, &covered);
    if (covered || count == 0)
        return covered ? SW_OK : visit_region(self, error);
    self->random = self->random * 6364136223846793005U + 1442695040888963407U;
    const edges *box = box_at(self->cover, (self->random >> 16) % count);
    edges *region = self->region;
    while (box->start <= region->start && region->end <= box->end) {
        box++;
        region++;
    }
    edges whole = *region;
    uint64_t cut = box->start > whole.start ? box->start : box->end;
    *region = (edges){whole.start, cut};
    SW_TRY(visit_gaps(self, count, error));
    *region = (edges){cut, whole.end};
    if (!*self->stop)
        SW_TRY(visit_gaps(self, count, error));
    *region = whole;
    return SW_OK;
}

sw_status swi_cover_each_gap(swi_cover *cover, swi_gap_visitor visit, void *context, bool *stop,
                             bool *too_large, sw_error *error) {
    *too_large = false;
    if (cover->complete || (cover->overflowed ? cover->tiling : tiling_of_boxes(cover)) == SW_TILED)
        return SW_OK;
    *too_large = cover->overflowed;
    search self = {.cover = cover, .visit = visit, .context = context};
    self.stop = stop;
    for (int axis = 0; axis < cover->ndim; axis++)
        self.region[axis] = (edges){0, cover->count[axis]};
    return *too_large ? SW_OK : visit_gaps(&self, box_count(cover), error);
}
