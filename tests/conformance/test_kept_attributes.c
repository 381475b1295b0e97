/* No attribute is dropped in silence: not one that comes after its variable's last step, nor one
 * from before an interrupted step, nor one that a later block contradicts. */
#include "support.h"

#define V DEFINITION(.name = "v", .type = SW_INT64)
#define BOX(layout_, key, value)                                                                   \
    DEFINITION(.name = "box", .type = SW_INT64, .layout = (layout_), .ndim = 1, .shape = DIMS(4),  \
               .attributes = NUMBER_ATTRIBUTE(key, value), .attribute_count = 1)

static int64_t stored(uint64_t step, const char *variable, const char *name) {
    sw_reader *reader = open_reader();
    int64_t value = variable ? variable_attribute(reader, step, variable, name)
                             : dataset_attribute(reader, step, name);
    sw_reader_close(reader);
    return value;
}

static size_t count_dataset_attributes(void) {
    sw_reader *reader = open_reader();
    sw_attributes *all = NULL;
    assert_ok(sw_reader_attributes(reader, SW_NEWEST, &all, &failure));
    size_t count = sw_attributes_count(all);
    sw_attributes_free(all);
    sw_reader_close(reader);
    return count;
}

/* ---- Late attributes ---- */

TEST(changes_after_the_last_step_show_by_name_and_not_in_the_step) {
    for (int way = 0; way < 4; way++) {
        sw_writer *writer = open_writer(SW_REPLACE, NULL);
        sw_variable v = define(writer, V);
        set_attribute(writer, &v, "kept", 1);
        set_attribute(writer, &v, "removed", 2);
        commit_number(writer, "v", 0);
        set_attribute(writer, &v, "added", 3);
        assert_ok(sw_remove_attribute(writer, &v, "removed", &failure));
        if (way & 1)
            undefine(writer, v);
        if (way & 2)
            commit_number(writer, "other", 0);
        close_writer(writer);
        assert_int_equal(stored(SW_NEWEST, "v", "kept"), 1);
        assert_int_equal(stored(SW_NEWEST, "v", "removed"), ABSENT);
        assert_int_equal(stored(SW_NEWEST, "v", "added"), 3);
        assert_int_equal(stored(0, "v", "removed"), 2);
        assert_int_equal(stored(0, "v", "added"), ABSENT);
    }
}

TEST(a_definition_that_no_step_held_leaves_nothing) {
    sw_writer *writer = open_writer(SW_REPLACE, NULL);
    commit_number(writer, "v", 0);
    for (int i = 0; i < 2; i++) {
        sw_variable v = define(writer, V);
        set_attribute(writer, &v, "a", 1);
        commit_number(writer, "other", 0);
        set_attribute(writer, &v, "b", 2);
        if (i == 0)
            undefine(writer, v);
    }
    close_writer(writer);
    assert_int_equal(count_dataset_attributes(), 0);
}

static void write_late_units(int64_t value) {
    sw_writer *writer = open_writer(SW_REPLACE, NULL);
    sw_variable v = define(writer, V);
    commit_number(writer, "v", 0);
    commit_number(writer, "other", 1);
    set_attribute(writer, &v, "units", value);
    commit_number(writer, "other", 2);
    commit_number(writer, "other", 3);
    set_attribute(writer, &v, "last", value);
    close_writer(writer);
}

TEST(they_survive_appends_until_a_step_holds_the_name) {
    require(CAN_APPEND);
    write_late_units(5);
    for (int steps = 0; steps < 2; steps++) {
        sw_writer *writer = open_writer(SW_APPEND, NULL);
        assert_int_equal(writer_attribute(writer, NULL, SW_LATE_PREFIX "v"), ABSENT);
        if (steps)
            commit_number(writer, "other", 0);
        close_writer(writer);
        assert_int_equal(stored(SW_NEWEST, "v", "units"), 5);
        assert_int_equal(stored(SW_NEWEST, "v", "last"), 5);
    }
    sw_writer *writer = open_writer(SW_APPEND, NULL);
    begin_step(writer);
    cancel_step(writer);
    commit_number(writer, "v", 0);
    close_writer(writer);
    assert_int_equal(stored(SW_NEWEST, "v", "units"), ABSENT);
    assert_int_equal(count_dataset_attributes(), 0);
}

TEST(a_restart_takes_back_those_that_came_after_its_steps) {
    require(CAN_APPEND);
    write_late_units(5);
    sw_writer *writer = open_writer(SW_APPEND, NULL);
    commit_number(writer, "v", 0);
    close_writer(writer);
    for (int step = 4; step >= 2; step--) {
        close_writer(open_writer(SW_APPEND, formatted("{\"restart_at\": %d}", step).text));
        assert_int_equal(stored(SW_NEWEST, "v", "units"), step > 2 ? 5 : ABSENT);
        assert_int_equal(stored(SW_NEWEST, "v", "last"), ABSENT);
    }
}

TEST(a_follower_sees_them_come_and_an_older_array_does_not) {
    require(CAN_FOLLOW);
    sw_writer *writer = open_writer(SW_REPLACE, NULL);
    sw_variable v = define(writer, V);
    commit_number(writer, "v", 0);
    sw_reader *reader = open_reader();
    sw_array *older = open_array(reader, SW_NEWEST, "v");
    commit_number(writer, "v", 1);
    assert_ok(sw_refresh(reader, &failure));
    assert_int_equal(variable_attribute(reader, SW_NEWEST, "v", "units"), ABSENT);
    set_attribute(writer, &v, "units", 5);
    close_writer(writer);
    assert_ok(sw_refresh(reader, &failure));
    assert_int_equal(variable_attribute(reader, SW_NEWEST, "v", "units"), 5);
    sw_attributes *list = NULL;
    assert_ok(sw_array_attributes(older, &list, &failure));
    assert_int_equal(sw_attributes_count(list), 0);
    sw_attributes_free(list);
    sw_array_close(older);
    sw_reader_close(reader);
}

TEST(names_at_the_limit_keep_theirs_apart) {
    char names[2][SW_MAX_NAME + 1] = {"x", "x"};
    sw_writer *writer = open_writer(SW_REPLACE, NULL);
    for (int i = 0; i < 2; i++) {
        for (size_t at = 1; at + 1 < SW_MAX_NAME; at += 2)
            memcpy(names[i] + at, "é", sizeof "é");
        names[i][SW_MAX_NAME - 1] = (char)('a' + i);
        sw_variable v = define(writer, DEFINITION(.name = names[i], .type = SW_INT64));
        commit_number(writer, names[i], 0);
        set_attribute(writer, &v, names[0], i);
    }
    close_writer(writer);
    for (int i = 0; i < 2; i++)
        assert_int_equal(stored(SW_NEWEST, names[i], names[0]), i);
}

TEST(values_of_every_type_end_with_their_definition) {
    sw_writer *writer = open_writer(SW_REPLACE, NULL);
    for (sw_type type = SW_BOOL; type <= SW_BYTES; type++) {
        void *data = random_elements(type, type, 6);
        const sw_attribute given = {"a", type, 2, DIMS(2, 3), data, 6 * sw_type_size(type)};
        sw_variable v = define(writer, V);
        set_attribute(writer, &v, "b", 1);
        assert_ok(sw_set_attribute(writer, &v, &given, &failure));
        commit_number(writer, "other", 0);
        undefine(writer, v);
        free(data);
    }
    sw_variable v = define(writer, V);
    set_attribute(writer, &v, "b", 1);
    commit_number(writer, "v", 0);
    close_writer(writer);
    assert_int_equal(stored(SW_NEWEST, "v", "a"), ABSENT);
}

TEST(an_attribute_that_only_has_the_prefix_changes_no_variable) {
    sw_writer *writer = open_writer(SW_REPLACE, NULL);
    commit_number(writer, "v", 0);
    set_attribute(writer, NULL, SW_LATE_PREFIX "v", 7);
    close_writer(writer);
    assert_int_equal(stored(SW_NEWEST, "v", "a"), ABSENT);
    assert_int_equal(stored(SW_NEWEST, NULL, SW_LATE_PREFIX "v"), 7);
}

/* ---- An interrupted step ---- */

TEST(a_close_inside_a_step_stores_what_was_set_before_it) {
    sw_writer *writer = open_writer(SW_REPLACE, NULL);
    sw_variable v = define(writer, V);
    const sw_variable *const owners[] = {NULL, &v};
    commit_number(writer, "v", 0);
    for (size_t i = 0; i < COUNT_OF(owners); i++)
        set_attribute(writer, owners[i], "before", 1);
    begin_step(writer);
    write_number(writer, "v", 1);
    for (size_t i = 0; i < COUNT_OF(owners); i++) {
        set_attribute(writer, owners[i], "before", 2);
        set_attribute(writer, owners[i], "inside", 3);
    }
    assert_fails(sw_writer_close(writer, &failure), SW_E_ORDER, "inside a step");
    for (int i = 0; i < 2; i++) {
        assert_int_equal(stored(SW_NEWEST, i ? "v" : NULL, "before"), 1);
        assert_int_equal(stored(SW_NEWEST, i ? "v" : NULL, "inside"), ABSENT);
    }
}

/* ---- Several blocks in one step ---- */

static sw_status write_box(sw_writer *writer, const sw_definition *box, uint64_t at) {
    const uint64_t *start = box->layout == SW_GLOBAL ? &at : NULL;
    return sw_write(writer, box, BLOCK(.ndim = 1, .start = start, .count = DIMS(1)), NUMBERS(0), 8,
                    &failure);
}

static sw_status define_put_and_undefine(sw_writer *writer, const sw_definition *box, uint64_t at) {
    const uint64_t *start = box->layout == SW_GLOBAL ? &at : NULL;
    sw_variable variable = define(writer, box);
    sw_status status = sw_put(writer, variable, BLOCK(.ndim = 1, .start = start, .count = DIMS(1)),
                              SW_INT64, NUMBERS(0), 8, &failure);
    assert_ok(sw_undefine(writer, variable, NULL));
    return status;
}

static void check_blocks(sw_layout layout, int way) {
    sw_status (*add)(sw_writer *, const sw_definition *, uint64_t) =
        way == 0 ? define_put_and_undefine : write_box;
    sw_writer *writer = open_writer(SW_REPLACE, NULL);
    if (way == 1)
        define(writer, BOX(layout, "lo", 9));
    for (int64_t step = 0; step < 2; step++) {
        begin_step(writer);
        assert_ok(add(writer, BOX(layout, "lo", step), 0));
        assert_fails(add(writer, BOX(layout, "lo", 5), 1), SW_E_MISMATCH, "\"box\"", "\"lo\"",
                     "as a variable");
        assert_ok(add(writer, BOX(layout, "lo", step), 2));
        assert_ok(add(writer, BOX(layout, "hi", 7), 3));
        end_step(writer);
    }
    close_writer(writer);
    sw_reader *reader = open_reader();
    for (uint64_t step = 0; step < 2; step++) {
        sw_array *array = open_array(reader, step, "box");
        assert_int_equal(sw_array_describe(array)->blocks, 3);
        sw_array_close(array);
        assert_int_equal(variable_attribute(reader, step, "box", "lo"), step);
        assert_int_equal(variable_attribute(reader, step, "box", "hi"), 7);
    }
    sw_reader_close(reader);
}

TEST(a_block_that_contradicts_an_earlier_one_is_refused_and_changes_nothing) {
    for (sw_layout layout = SW_GLOBAL; layout <= SW_JOINED; layout++)
        for (int way = 0; way < 3; way++)
            check_blocks(layout, way);
}

TEST(after_many_other_attributes_it_fails_the_step_instead) {
    sw_writer *writer = open_writer(SW_REPLACE, NULL);
    sw_variable box = define(writer, BOX(SW_LOCAL, "lo", 1));
    commit_number(writer, "n", 0);
    /* The first block has the value from an earlier step, and then from this one. */
    for (int way = 0; way < 2; way++) {
        begin_step(writer);
        assert_ok(write_box(writer, BOX(SW_LOCAL, way ? "lo" : "other", 1), 0));
        if (way == 0)
            undefine(writer, box);
        sw_variable wide = define(writer, V);
        for (int i = 0; i < 2000; i++)
            set_attribute(writer, &wide, formatted("%d", i).text, i);
        write_number(writer, "v", 0);
        undefine(writer, wide);
        assert_ok(write_box(writer, BOX(SW_LOCAL, "lo", 2), 0));
        assert_fails(sw_end_step(writer, &failure), SW_E_MISMATCH, "\"box\"", "\"lo\"",
                     "as a variable");
    }
    commit_number(writer, "n", 1);
    close_writer(writer);
    assert_history(0, 1);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        scratch_test(changes_after_the_last_step_show_by_name_and_not_in_the_step),
        scratch_test(a_definition_that_no_step_held_leaves_nothing),
        scratch_test(they_survive_appends_until_a_step_holds_the_name),
        scratch_test(a_restart_takes_back_those_that_came_after_its_steps),
        scratch_test(a_follower_sees_them_come_and_an_older_array_does_not),
        scratch_test(names_at_the_limit_keep_theirs_apart),
        scratch_test(values_of_every_type_end_with_their_definition),
        scratch_test(an_attribute_that_only_has_the_prefix_changes_no_variable),
        scratch_test(a_close_inside_a_step_stores_what_was_set_before_it),
        scratch_test(a_block_that_contradicts_an_earlier_one_is_refused_and_changes_nothing),
        scratch_test(after_many_other_attributes_it_fails_the_step_instead),
    };
    choose_engine(argc, argv);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
