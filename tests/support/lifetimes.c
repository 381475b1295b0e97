/* Every rank plays the calls of all ranks on the model, and makes only its own on the writer. */
#include "lifetimes.h"

#include "random.h"
#include "shortcuts.h"

#define VALUES 3
#define MOST_CALLS 6
#define UNCHANGED (ABSENT + 1)

/* Ranks can differ only on the first, so it is the one that a failed step forgets. */
static const char *const keys[LIFETIME_KEYS] = {"a", "b", "c"};
static const tags none = {false, {ABSENT, ABSENT, ABSENT}};
static const tags unchanged = {false, {UNCHANGED, UNCHANGED, UNCHANGED}};

typedef struct definition {
    sw_variable handle;
    tags committed, pending, staged; /* a failed step undoes the last */
    bool set_in_step[LIFETIME_KEYS];
    bool is_live, is_put, made_in_step, ended_in_step;
    bool is_old;      /* a step has been committed since it was made */
    bool is_held;     /* it has described a committed step */
    bool made_inside; /* an attempt at the present step */
} definition;

/* One rank's definitions, in order, since the last step ended. */
typedef struct rank {
    definition made[2 * MOST_CALLS + 2];
    size_t count;
    bool has_put;
} rank;

typedef struct play {
    sw_writer *writer;
    int own_rank, ranks;
    prng random;
    uint64_t seed, step, busyness;
    bool in_step;
    rank of[LIFETIME_RANKS];

    uint64_t clock, set_at[LIFETIME_KEYS][VALUES], removed_at[LIFETIME_KEYS];
    lifetimes expected;
} play;

static int64_t change_of(const definition *it, size_t key) {
    return it->staged.values[key] != UNCHANGED ? it->staged.values[key] : it->pending.values[key];
}

static int64_t value_of(const definition *it, size_t key) {
    return change_of(it, key) != UNCHANGED ? change_of(it, key) : it->committed.values[key];
}

static definition *live_one(rank *on) {
    return on->count > 0 && on->made[on->count - 1].is_live ? &on->made[on->count - 1] : NULL;
}

/* ---- Local calls ---- */

static bool differs_from_ended(const rank *on, size_t key, int64_t value) {
    for (const definition *it = on->made; it < on->made + on->count; it++) {
        bool states = change_of(it, key) != UNCHANGED || value_of(it, key) != ABSENT;
        if (it->is_put && !it->is_live && states && value_of(it, key) != value)
            return true;
    }
    return false;
}

static void note_change(const play *self, definition *it, size_t key, int64_t value) {
    (self->in_step && !it->made_in_step ? &it->staged : &it->pending)->values[key] = value;
    it->set_in_step[key] = self->in_step;
}

static int64_t pick_value(play *self, size_t key) {
    prng shared = {self->seed * 1000 + self->step * LIFETIME_KEYS + key};
    prng *source = key == 0 && one_in(&self->random, 3) ? &self->random : &shared;
    uint64_t value = random_below(source, VALUES + 1);
    return value == VALUES ? ABSENT : (int64_t)value;
}

static void check_call(sw_status status, bool refused) {
    if (refused)
        assert_fails(status, SW_E_MISMATCH, "\"v\"", "as a variable");
    else
        assert_ok(status);
}

static bool refuses_write(rank *on, bool gives, size_t given_key, int64_t value) {
    const definition *live = live_one(on);
    if (gives && differs_from_ended(on, given_key, value))
        return true;
    if (live && live->is_put)
        return gives && live->set_in_step[given_key] && value_of(live, given_key) != value;
    for (size_t key = 0; key < LIFETIME_KEYS; key++)
        if (live && change_of(live, key) != UNCHANGED &&
            differs_from_ended(on, key, change_of(live, key)))
            return true;
    return false;
}

/* Defines or writes the name, with or without an attribute. */
static void name_it(play *self, rank *on, sw_writer *writer, bool writes) {
    size_t key = random_below(&self->random, LIFETIME_KEYS);
    int64_t value = pick_value(self, key);
    bool gives = one_in(&self->random, 2) && value != ABSENT;
    bool refused = writes && refuses_write(on, gives, key, value);
    const sw_definition *given =
        DEFINITION(.name = "v", .type = SW_INT64, .attributes = NUMBER_ATTRIBUTE(keys[key], value),
                   .attribute_count = gives);
    if (writes && writer)
        check_call(sw_write(writer, given, NULL, NUMBERS(0), 8, &failure), refused);
    if (refused)
        return;
    definition *it = live_one(on);
    if (!it) {
        it = &on->made[on->count++];
        *it = (definition){.committed = none,
                           .pending = unchanged,
                           .staged = unchanged,
                           .is_live = !writes,
                           .ended_in_step = writes,
                           .made_in_step = self->in_step,
                           .made_inside = self->in_step};
    }
    if (!writes && writer)
        it->handle = define(writer, given);
    if (gives)
        note_change(self, it, key, value);
    it->is_put |= writes;
    on->has_put |= writes;
}

static void change_attribute(play *self, rank *on, sw_writer *writer) {
    definition *it = live_one(on);
    size_t key = random_below(&self->random, LIFETIME_KEYS);
    int64_t value = pick_value(self, key);
    bool refused = it->is_put && differs_from_ended(on, key, value);
    if (writer && value == ABSENT)
        check_call(sw_remove_attribute(writer, &it->handle, keys[key], &failure), refused);
    else if (writer)
        check_call(
            sw_set_attribute(writer, &it->handle, NUMBER_ATTRIBUTE(keys[key], value), &failure),
            refused);
    if (!refused)
        note_change(self, it, key, value);
}

static void make_call(play *self, rank *on, sw_writer *writer, bool may_put) {
    definition *live = live_one(on);
    if (may_put && one_in(&self->random, 3)) {
        name_it(self, on, writer, true);
    } else if (!live) {
        name_it(self, on, writer, false);
    } else if (one_in(&self->random, 3)) {
        if (writer)
            undefine(writer, live->handle);
        live->is_live = false;
        live->ended_in_step = self->in_step;
    } else {
        change_attribute(self, on, writer);
    }
}

static void make_calls(play *self) {
    bool may_put = self->in_step && !one_in(&self->random, 3);
    for (int number = 0; number < self->ranks; number++) {
        sw_writer *writer = number == self->own_rank ? self->writer : NULL;
        rank *on = &self->of[number];
        uint64_t most = self->in_step ? self->busyness : self->busyness / 2;
        for (uint64_t calls = random_below(&self->random, most + 1); calls > 0; calls--)
            make_call(self, on, writer, may_put);
        definition *live = live_one(on);
        for (size_t key = 0; writer && live && key < LIFETIME_KEYS; key++)
            assert_int_equal(writer_attribute(writer, &live->handle, keys[key]),
                             value_of(live, key));
    }
}

/* ---- Rounds ---- */

typedef struct outcome {
    tags of_step, of_next, of_old, late; /* changes */
    bool is_held, replaced, differ_now, differ_late;
} outcome;

static bool describes(const rank *on, const definition *it) {
    if (on->has_put)
        return it->is_put;
    if (it->is_live || it->is_old || !it->ended_in_step)
        return it->is_live;
    return it == &on->made[on->count - 1];
}

/* Returns whether a change differs from one that is there. */
static bool gather(tags *changes, const definition *it) {
    bool differs = false;
    for (size_t key = 0; key < LIFETIME_KEYS; key++) {
        if (change_of(it, key) == UNCHANGED)
            continue;
        differs |= changes->values[key] != UNCHANGED && changes->values[key] != change_of(it, key);
        changes->values[key] = change_of(it, key);
    }
    return differs;
}

static outcome survey(const play *self) {
    outcome found = {unchanged, unchanged, unchanged, .late = unchanged};
    for (const rank *on = self->of; on < self->of + self->ranks; on++) {
        found.is_held |= on->has_put;
        for (const definition *it = on->made; it < on->made + on->count; it++) {
            bool replaces = it->is_live && !describes(on, it);
            found.replaced |= replaces;
            if (replaces || describes(on, it))
                found.differ_now |= gather(replaces ? &found.of_next : &found.of_step, it);
            if (it->is_old && !on->has_put)
                found.differ_late |= gather(&found.of_old, it);
            if (it->is_held)
                gather(&found.late, it);
        }
    }
    return found;
}

static void apply(tags *to, const tags *changes) {
    for (size_t key = 0; key < LIFETIME_KEYS; key++)
        if (changes->values[key] != UNCHANGED)
            to->values[key] = changes->values[key];
}

static void note_times(play *self, const tags *changes) {
    self->clock++;
    for (size_t key = 0; key < LIFETIME_KEYS; key++) {
        int64_t value = changes->values[key];
        if (value != UNCHANGED)
            *(value == ABSENT ? &self->removed_at[key] : &self->set_at[key][value]) = self->clock;
    }
}

/* The value that was set last, of those that the step's definitions have. */
static int64_t newest_value(const play *self, size_t key) {
    int64_t newest = ABSENT;
    uint64_t time = self->removed_at[key];
    for (const rank *on = self->of; on < self->of + self->ranks; on++)
        for (const definition *it = on->made; it < on->made + on->count; it++) {
            int64_t value = value_of(it, key);
            if (describes(on, it) && value != ABSENT && self->set_at[key][value] > time) {
                newest = value;
                time = self->set_at[key][value];
            }
        }
    return newest;
}

/* An ended definition stays, with its changes, until a step is committed. */
static void leave_step(play *self, bool committed) {
    for (rank *on = self->of; on < self->of + self->ranks; on++) {
        size_t kept = 0;
        for (size_t i = 0; i < on->count; i++) {
            definition it = on->made[i];
            it.staged = unchanged;
            it.is_put = it.made_in_step = it.ended_in_step = false;
            for (size_t key = 0; key < LIFETIME_KEYS; key++)
                it.set_in_step[key] = false;
            if (it.is_live || (it.is_old && !committed))
                on->made[kept++] = it;
        }
        on->count = kept;
        on->has_put = false;
    }
    self->in_step = false;
}

static void forget_first_key(play *self) {
    for (rank *on = self->of; on < self->of + self->ranks; on++)
        for (size_t i = 0; i < on->count; i++)
            on->made[i].pending.values[0] = UNCHANGED;
}

static void commit(play *self, const outcome *found) {
    tags *of_step = &self->expected.steps[self->step++];
    note_times(self, &found->of_step);
    of_step->exist = found->is_held;
    for (size_t key = 0; key < LIFETIME_KEYS; key++)
        of_step->values[key] = newest_value(self, key);
    note_times(self, &found->of_next);
    if (found->is_held)
        self->expected.by_name = *of_step;
    else
        apply(&self->expected.by_name, &found->late);
    for (rank *on = self->of; on < self->of + self->ranks; on++) {
        definition *it = live_one(on);
        if (!it)
            continue;
        bool is_doubtful = found->replaced && it->made_inside && !it->is_put;
        it->is_held |= found->is_held && describes(on, it) && !is_doubtful;
        for (size_t key = 0; key < LIFETIME_KEYS; key++)
            it->committed.values[key] = value_of(it, key);
        it->pending = unchanged;
        it->is_old = true;
        it->made_inside = false;
    }
}

static void finish_step(play *self) {
    outcome found = survey(self);
    bool cancels = one_in(&self->random, 5);
    bool fails = !cancels && (found.differ_now || found.differ_late);
    if (self->writer && cancels)
        cancel_step(self->writer);
    else if (self->writer)
        check_call(sw_end_step(self->writer, &failure), fails);
    if (fails)
        forget_first_key(self);
    else if (!cancels)
        commit(self, &found);
    leave_step(self, !cancels && !fails);
}

static void begin(play *self) {
    if (self->writer)
        begin_step(self->writer);
    self->in_step = true;
    make_calls(self);
}

static void finish_dataset(play *self) {
    bool interrupts = one_in(&self->random, 3);
    make_calls(self);
    if (interrupts)
        begin(self);
    leave_step(self, false);
    bool differ = survey(self).differ_late;
    if (self->writer && interrupts)
        assert_fails(sw_writer_close(self->writer, &failure), SW_E_ORDER, "inside a step");
    else if (self->writer)
        check_call(sw_writer_close(self->writer, &failure), differ);
    if (differ)
        forget_first_key(self);
    outcome found = survey(self);
    apply(&self->expected.by_name, &found.late);
}

static lifetimes run(play *self) {
    assert_in_range(self->ranks, 1, LIFETIME_RANKS);
    self->random = (prng){self->seed};
    self->busyness = 2 + random_below(&self->random, MOST_CALLS - 1);
    while (self->step < LIFETIME_STEPS) {
        make_calls(self);
        begin(self);
        finish_step(self);
    }
    finish_dataset(self);
    return self->expected;
}

lifetimes lifetimes_write(uint64_t seed, sw_writer *writer) {
    const sw_writer_info *info = sw_writer_describe(writer);
    return run(&(play){writer, info->rank, info->ranks, .seed = seed});
}

lifetimes lifetimes_expect(uint64_t seed, int ranks) {
    return run(&(play){.ranks = ranks, .seed = seed});
}

static void check_view(const tags *expected, sw_reader *reader, uint64_t step) {
    for (size_t key = 0; expected->exist && key < LIFETIME_KEYS; key++)
        assert_int_equal(variable_attribute(reader, step, "v", keys[key]), expected->values[key]);
}

void lifetimes_check_steps(const lifetimes *expected, sw_reader *reader) {
    for (uint64_t step = 0; step < LIFETIME_STEPS; step++) {
        assert_ok(sw_wait_step(reader, step, 60, &failure));
        assert_int_equal(count_variables(reader, step), expected->steps[step].exist);
        check_view(&expected->steps[step], reader, step);
    }
}

void lifetimes_check(const lifetimes *expected, sw_reader *reader) {
    lifetimes_check_steps(expected, reader);
    check_view(&expected->by_name, reader, SW_NEWEST);
    sw_reader_close(reader);
}
