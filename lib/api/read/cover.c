#include "api/read/cover.h"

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
    swi_add(&cover->boxes, box, cover->complete ? 0 : box_size(cover));
    return swi_bytes_check(&cover->boxes, error);
}

typedef struct search {
    swi_cover *cover;
    edges region[SW_MAX_DIMS];
    uint64_t random;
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

/* Cuts the region at an edge of a box picked at random, which keeps the depth logarithmic whatever
 * their order. If there is a gap, the region is left as that. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static bool has_gap(search *self, size_t count) {
    bool covered;
    count = keep_meeting(self, count, &covered);
    if (covered || count == 0)
        return !covered;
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
    if (has_gap(self, count))
        return true;
    *region = (edges){cut, whole.end};
    if (has_gap(self, count))
        return true;
    *region = whole;
    return false;
}

bool swi_cover_find_gap(swi_cover *cover, uint64_t *start, uint64_t *count) {
    if (cover->complete)
        return false;
    search self = {.cover = cover};
    for (int axis = 0; axis < cover->ndim; axis++)
        self.region[axis] = (edges){0, cover->count[axis]};
    if (!has_gap(&self, cover->boxes.size ? cover->boxes.size / box_size(cover) : 0))
        return false;
    for (int axis = 0; axis < cover->ndim; axis++) {
        start[axis] = self.region[axis].start;
        count[axis] = self.region[axis].end - start[axis];
    }
    return true;
}
