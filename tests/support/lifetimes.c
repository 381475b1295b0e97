#include "lifetimes.h"

#include "random.h"
#include "shortcuts.h"

static const char *const keys[LIFETIME_KEYS] = {"a", "b", "c"};
static const tags none = {false, {ABSENT, ABSENT, ABSENT}};

typedef struct play {
    sw_writer *writer;
    prng random;
    sw_variable handle;
    tags defined;
    tags after_cancel;
    tags of_step; /* those of the definition that was put last */
    bool defined_in_step, is_put;
} play;

static bool in_step(const play *self) {
    return sw_writer_describe(self->writer)->in_step;
}

static void note_change(play *self, size_t key, int64_t value) {
    self->defined.values[key] = value;
    if (!in_step(self) || self->defined_in_step)
        self->after_cancel = self->defined;
    if (self->is_put)
        self->of_step = self->defined;
}

static void start_definition(play *self) {
    self->defined = none;
    self->defined.exist = true;
    self->after_cancel = self->defined;
    self->defined_in_step = in_step(self);
}

static void end_definition(play *self) {
    self->defined = self->after_cancel = none;
    self->is_put = false;
}

/* Defines or writes the name, with or without an attribute. */
static void name_it(play *self, bool writes) {
    size_t key = random_below(&self->random, LIFETIME_KEYS);
    int64_t value = (int64_t)random_below(&self->random, 3);
    const sw_definition *definition =
        DEFINITION(.name = "v", .type = SW_INT64, .attributes = NUMBER_ATTRIBUTE(keys[key], value),
                   .attribute_count = one_in(&self->random, 2));
    bool lasts = self->defined.exist || !writes;
    if (!self->defined.exist)
        start_definition(self);
    if (writes) {
        assert_ok(sw_write(self->writer, definition, NULL, NUMBERS(0), 8, &failure));
        self->is_put = true;
        self->of_step = self->defined;
    } else {
        self->handle = define(self->writer, definition);
    }
    if (definition->attribute_count)
        note_change(self, key, value);
    if (!lasts)
        end_definition(self);
}

static void change_attribute(play *self) {
    size_t key = random_below(&self->random, LIFETIME_KEYS);
    int64_t value = one_in(&self->random, 4) ? ABSENT : (int64_t)random_below(&self->random, 3);
    if (value == ABSENT)
        assert_ok(sw_remove_attribute(self->writer, &self->handle, keys[key], &failure));
    else
        set_attribute(self->writer, &self->handle, keys[key], value);
    note_change(self, key, value);
}

static void make_calls(play *self) {
    for (uint64_t calls = random_below(&self->random, in_step(self) ? 7 : 3); calls > 0; calls--) {
        if (in_step(self) && one_in(&self->random, 3)) {
            name_it(self, true);
        } else if (!self->defined.exist) {
            name_it(self, false);
        } else if (one_in(&self->random, 3)) {
            undefine(self->writer, self->handle);
            end_definition(self);
        } else {
            change_attribute(self);
        }
    }
    for (size_t key = 0; self->defined.exist && key < LIFETIME_KEYS; key++)
        assert_int_equal(writer_attribute(self->writer, &self->handle, keys[key]),
                         self->defined.values[key]);
}

lifetimes lifetimes_write(uint64_t seed, sw_writer *writer) {
    lifetimes expected;
    play self = {writer, {seed}, .defined = none, .after_cancel = none};
    for (size_t step = 0; step < LIFETIME_STEPS;) {
        self.of_step = none;
        self.defined_in_step = self.is_put = false;
        make_calls(&self);
        begin_step(writer);
        make_calls(&self);
        if (one_in(&self.random, 4)) {
            cancel_step(writer);
            self.defined = self.after_cancel;
        } else {
            end_step(writer);
            self.after_cancel = self.defined;
            expected.steps[step++] = self.of_step;
        }
    }
    close_writer(writer);
    return expected;
}

void lifetimes_check(const lifetimes *expected, sw_reader *reader) {
    for (size_t step = 0; step < LIFETIME_STEPS; step++) {
        const tags *of_step = &expected->steps[step];
        assert_int_equal(count_variables(reader, step), of_step->exist);
        for (size_t key = 0; of_step->exist && key < LIFETIME_KEYS; key++)
            assert_int_equal(variable_attribute(reader, step, "v", keys[key]),
                             of_step->values[key]);
    }
    sw_reader_close(reader);
}
