#include "api/read/positions.h"

#include "base/interval.h"

#define MOST_MARKS 4096

typedef struct mark {
    uint64_t position;
    sw_interval steps;
} mark;

static mark *marks_of(const swi_positions *positions) {
    return (mark *)positions->marks.data;
}

static size_t mark_count(const swi_positions *positions) {
    return positions->marks.size / sizeof(mark);
}

static void end_interval(swi_positions *self) {
    if (self->growing.count == 0)
        return;
    if (mark_count(self) == MOST_MARKS) {
        for (size_t i = 0; i < MOST_MARKS / 2; i++)
            marks_of(self)[i] = marks_of(self)[2 * i];
        self->marks.size /= 2;
        self->spacing *= 2;
    }
    if (self->intervals++ % self->spacing == 0)
        swi_add(&self->marks, &(mark){self->length, self->growing}, sizeof(mark));
    self->length += self->growing.count;
}

static bool take_interval(void *context, sw_interval steps) {
    swi_positions *self = context;
    if (self->growing.count == 0 || !swi_interval_join(&self->growing, steps)) {
        end_interval(self);
        self->growing = steps;
    }
    return true;
}

sw_status swi_positions_load(swi_positions *self, sw_error *error) {
    sw_status status;
    uint64_t from;
    /* A live writer may drop steps in the midst of the search. */
    do {
        from = sw_first_step(self->reader);
        self->end = sw_step_count(self->reader);
        self->marks.size = self->length = self->intervals = self->growing.count = 0;
        self->spacing = 1;
        status =
            swi_find_steps(self->reader, self->name, from, self->end, take_interval, self, error);
    } while (status == SW_E_DROPPED && sw_first_step(self->reader) > from);
    SW_TRY(status);
    end_interval(self);
    SW_TRY(swi_bytes_check(&self->marks, error));
    return self->length > 0 ? SW_OK : swi_no_step_holds(self->reader, self->end, error);
}

/* The last mark that starts at or before a position or a step; or the first. */
static const mark *find_mark(const swi_positions *self, bool by_step, uint64_t wanted) {
    const mark *marks = marks_of(self);
    size_t low = 0;
    for (size_t high = mark_count(self) - 1; low < high;) {
        size_t middle = (low + high + 1) / 2;
        if ((by_step ? marks[middle].steps.first : marks[middle].position) <= wanted)
            low = middle;
        else
            high = middle - 1;
    }
    return &marks[low];
}

typedef struct picking {
    uint64_t position; /* of the next interval */
    uint64_t wanted, left, stride;
    uint64_t *steps;
} picking;

static bool pick(void *context, sw_interval steps) {
    picking *self = context;
    for (; self->left > 0 && self->wanted - self->position < steps.count; self->left--) {
        *self->steps++ = steps.first + (self->wanted - self->position) * steps.stride;
        self->wanted += self->stride;
    }
    self->position += steps.count;
    return self->left > 0;
}

sw_status swi_positions_steps(const swi_positions *self, uint64_t first, uint64_t count,
                              uint64_t stride, uint64_t *steps, sw_error *error) {
    picking state = {0, first, count, stride, NULL};
    state.steps = steps;
    while (state.left > 0) {
        const mark *from = find_mark(self, false, state.wanted);
        uint64_t end =
            from + 1 < marks_of(self) + mark_count(self) ? from[1].steps.first : self->end;
        uint64_t left = state.left;
        state.position = from->position;
        if (pick(&state, from->steps) && self->spacing > 1)
            SW_TRY(swi_find_steps(self->reader, self->name, swi_interval_last(from->steps) + 1, end,
                                  pick, &state, error));
        if (state.left == left)
            return SW_FAIL(error, SW_E_REWOUND, "its steps have changed; open the dataset again");
    }
    return SW_OK;
}

static bool count_steps(void *position, sw_interval steps) {
    *(uint64_t *)position += steps.count;
    return true;
}

sw_status swi_positions_before(const swi_positions *self, uint64_t step, uint64_t *position,
                               sw_error *error) {
    const mark *from = find_mark(self, true, step);
    uint64_t next = swi_interval_last(from->steps) + 1;
    uint64_t end = swi_min(step, self->end);
    *position = from->position + swi_interval_before(from->steps, step);
    if (self->spacing == 1 || next >= end)
        return SW_OK;
    return swi_find_steps(self->reader, self->name, next, end, count_steps, position, error);
}
