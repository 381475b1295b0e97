#include "api/read/positions.h"

#include "base/interval.h"

#define MOST_MARKS 4096
/* Fewer intervals are as quickly found again as remembered. */
#define WORTH_A_MEMO 64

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
    self->visits++;
    if (self->growing.count == 0 || !swi_interval_join(&self->growing, steps)) {
        end_interval(self);
        self->growing = steps;
    }
    return true;
}

/* Takes in the steps that have come since the last search, or all if some were dropped. */
static sw_status catch_up(swi_positions *self, sw_error *error) {
    sw_status status;
    uint64_t known_first;
    /* A live writer may drop steps in the midst of the search. */
    do {
        uint64_t first = sw_first_step(self->reader);
        uint64_t end = sw_step_count(self->reader);
        swi_removal_found removal;
        known_first = first;
        status = swi_find_removal(self->reader, self->name, first, end, &removal, error);
        if (status != SW_OK)
            continue;
        self->removed_in = removal.step;
        first = swi_max(first, removal.shown_from);
        if (self->spacing == 0 || self->first != first) {
            self->marks.size = self->length = self->intervals = self->growing.count = 0;
            self->spacing = 1;
            self->first = self->end = first;
        }
        uint64_t from = self->end;
        self->end = swi_max(from, end);
        status = from == self->end ? SW_OK
                                   : swi_find_steps(self->reader, self->name, from, self->end,
                                                    take_interval, self, error);
    } while (status == SW_E_DROPPED && sw_first_step(self->reader) > known_first);
    return status == SW_OK ? swi_bytes_check(&self->marks, error) : status;
}

/* The state of a search before its last interval was ended, so that it can go on. */
typedef struct positions_memo {
    swi_memo memo;
    swi_positions positions;
} positions_memo;

static void release_memo(swi_memo *memo) {
    swi_bytes_free(&((positions_memo *)memo)->positions.marks);
}

static bool copy_positions(swi_positions *target, const swi_positions *source) {
    swi_positions copy = *source;
    copy.name = target->name;
    copy.marks = target->marks;
    (void)swi_bytes_assign(&copy.marks, swi_bytes_view(&source->marks), &(sw_error){0});
    *target = copy;
    return !copy.marks.failed;
}

sw_status swi_positions_load(swi_positions *self, sw_error *error) {
    positions_memo *memo = swi_memo_take(&self->reader->reading.memos, SW_NEWEST, self->name);
    sw_status status;
    bool keep;
    if (memo) {
        memo->positions.name = memo->memo.name;
        status = catch_up(&memo->positions, error);
        keep = status == SW_OK && copy_positions(self, &memo->positions);
    } else {
        status = catch_up(self, error);
        if (status == SW_OK && self->visits >= WORTH_A_MEMO)
            memo = swi_memo_new(sizeof *memo, SW_NEWEST, self->name, release_memo);
        keep = memo && copy_positions(&memo->positions, self);
    }
    if (keep)
        swi_memo_give(&self->reader->reading.memos, &memo->memo, memo->positions.marks.capacity);
    else if (memo)
        swi_memo_free(&memo->memo);
    SW_TRY(status);
    if (self->growing.count == 0 && self->removed_in == SW_NEWEST && self->first > 0) {
        /* No kept step holds it, but it may have outlived a dropped one. */
        SW_TRY(swi_find_shown(self->reader, self->name, &self->growing.first, error));
        self->growing.count = self->growing.stride = 1;
    }
    end_interval(self);
    SW_TRY(swi_bytes_check(&self->marks, error));
    if (self->length > 0)
        return SW_OK;
    return self->removed_in == SW_NEWEST ? swi_name_not_found(self->reader, self->end, error)
                                         : swi_refuse_removed(self->removed_in, error);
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
