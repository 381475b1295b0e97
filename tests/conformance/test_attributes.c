/* The rules for attributes: whose they are, from when on they count, and what drops them. */
#include "support.h"

#define TAGGED(value)                                                                              \
    DEFINITION(.name = "v", .type = SW_INT64, .attributes = NUMBER_ATTRIBUTE("a", value),          \
               .attribute_count = 1)

/* An attribute's value in each step of the dataset. A variable must be in all of them. */
#define assert_timeline(variable, name, ...)                                                       \
    assert_timeline_is(variable, name, NUMBERS(__VA_ARGS__), COUNT_OF(NUMBERS(__VA_ARGS__)))

static void assert_timeline_is(const char *variable, const char *name, const int64_t *values,
                               size_t count) {
    sw_reader *reader = open_reader();
    assert_int_equal(sw_step_count(reader), count);
    for (size_t step = 0; step < count; step++)
        assert_int_equal(variable ? variable_attribute(reader, step, variable, name)
                                  : dataset_attribute(reader, step, name),
                         values[step]);
    sw_reader_close(reader);
}

static int64_t newest_attribute(const char *name) {
    sw_reader *reader = open_reader();
    int64_t value = dataset_attribute(reader, SW_NEWEST, name);
    sw_reader_close(reader);
    return value;
}

static void remove_attribute(sw_writer *writer, const sw_variable *variable, const char *name) {
    assert_ok(sw_remove_attribute(writer, variable, name, &failure));
}

/* The rules that hold alike for a variable's attributes and the dataset's run for each owner. */
typedef struct owner {
    sw_writer *writer;
    sw_variable handle;
    const sw_variable *variable; /* NULL for the dataset, like the name */
    const char *name;
} owner;

static void for_both_owners(void (*check)(const owner *)) {
    for (int of_variable = 0; of_variable < 2; of_variable++) {
        owner it = {.writer = open_writer(SW_REPLACE, NULL), .name = of_variable ? "v" : NULL};
        it.handle = define(it.writer, DEFINITION(.name = "v", .type = SW_INT64));
        it.variable = of_variable ? &it.handle : NULL;
        check(&it);
    }
}

static void commit(const owner *it) {
    commit_number(it->writer, "v", 0);
}

static void check_changes(const owner *it) {
    commit(it);
    set_attribute(it->writer, it->variable, "a", 1);
    set_attribute(it->writer, it->variable, "other", 7);
    commit(it);
    commit(it);
    begin_step(it->writer);
    set_attribute(it->writer, it->variable, "a", 99);
    write_number(it->writer, "v", 0);
    set_attribute(it->writer, it->variable, "a", 2);
    end_step(it->writer);
    commit(it);
    assert_int_equal(writer_attribute(it->writer, it->variable, "a"), 2);
    close_writer(it->writer);
    assert_timeline(it->name, "a", ABSENT, 1, 1, 2, 2);
    assert_timeline(it->name, "other", ABSENT, 7, 7, 7, 7);
}

TEST(a_change_counts_from_the_open_or_next_step_on) {
    for_both_owners(check_changes);
}

static void check_removal(const owner *it) {
    set_attribute(it->writer, it->variable, "a", 1);
    set_attribute(it->writer, it->variable, "kept", 5);
    set_attribute(it->writer, it->variable, "brief", 6);
    remove_attribute(it->writer, it->variable, "brief");
    commit(it);
    remove_attribute(it->writer, it->variable, "a");
    assert_int_equal(writer_attribute(it->writer, it->variable, "a"), ABSENT);
    commit(it);
    commit(it);
    set_attribute(it->writer, it->variable, "a", 1);
    commit(it);
    remove_attribute(it->writer, it->variable, "a");
    set_attribute(it->writer, it->variable, "a", 3);
    commit(it);
    close_writer(it->writer);
    assert_timeline(it->name, "a", 1, ABSENT, ABSENT, 1, 3);
    assert_timeline(it->name, "kept", 5, 5, 5, 5, 5);
    assert_timeline(it->name, "brief", ABSENT, ABSENT, ABSENT, ABSENT, ABSENT);
}

TEST(a_removal_counts_likewise) {
    for_both_owners(check_removal);
}

static void check_failed_step(const owner *it) {
    set_attribute(it->writer, it->variable, "changed", 1);
    set_attribute(it->writer, it->variable, "removed", 2);
    commit(it);
    set_attribute(it->writer, it->variable, "early", 3);
    begin_step(it->writer);
    set_attribute(it->writer, it->variable, "changed", 10);
    set_attribute(it->writer, it->variable, "changed", 11);
    set_attribute(it->writer, it->variable, "early", 12);
    set_attribute(it->writer, it->variable, "added", 13);
    remove_attribute(it->writer, it->variable, "removed");
    write_number(it->writer, "v", 0);
    cancel_step(it->writer);
    assert_int_equal(writer_attribute(it->writer, it->variable, "changed"), 1);
    assert_int_equal(writer_attribute(it->writer, it->variable, "removed"), 2);
    assert_int_equal(writer_attribute(it->writer, it->variable, "added"), ABSENT);
    commit(it);
    close_writer(it->writer);
    assert_timeline(it->name, "changed", 1, 1);
    assert_timeline(it->name, "removed", 2, 2);
    assert_timeline(it->name, "early", ABSENT, 3);
    assert_timeline(it->name, "added", ABSENT, ABSENT);
}

TEST(a_failed_step_takes_only_the_changes_made_inside_it) {
    for_both_owners(check_failed_step);
}

static void check_stored_once(const owner *it) {
    const size_t size = 40 * KIB;
    void *table = random_elements(1, SW_UINT8, size);
    const sw_attribute large = {"table", SW_UINT8, 1, DIMS(size), table, size};
    for (int step = 0; step < 100; step++) {
        assert_ok(sw_set_attribute(it->writer, it->variable, &large, &failure));
        set_attribute(it->writer, it->variable, "step", step);
        commit(it);
    }
    close_writer(it->writer);
    free(table);
    if (!it->variable || engine_can(CAN_SHARE_ATTRIBUTES))
        assert_in_range(dataset_bytes(), size, 25 * size);
    assert_int_equal(newest_attribute("step"), it->variable ? ABSENT : 99);
}

TEST(an_attribute_is_stored_once_per_change) {
    for_both_owners(check_stored_once);
}

static void assert_attribute_equal(const sw_attribute *actual, const sw_attribute *expected) {
    assert_non_null(actual);
    assert_string_equal(actual->name, expected->name);
    assert_int_equal(actual->type, expected->type);
    assert_int_equal(actual->ndim, expected->ndim);
    assert_memory_equal(actual->shape, expected->shape, 8 * expected->ndim);
    assert_int_equal(actual->size, expected->size);
    if (expected->type < SW_STRING) {
        assert_memory_equal(actual->data, expected->data, expected->size);
        return;
    }
    const sw_string *got = actual->data, *wanted = expected->data;
    for (size_t i = 0; i < expected->size / sizeof *got; i++) {
        assert_int_equal(got[i].size, wanted[i].size);
        assert_memory_equal(got[i].data, wanted[i].data, wanted[i].size);
        assert_int_equal(got[i].data[got[i].size], '\0');
    }
}

/* The owner's attributes in step 0, from a reader that is closed by now. */
static sw_attributes *close_and_list(const owner *it) {
    close_writer(it->writer);
    sw_reader *reader = open_reader();
    sw_array *array = open_array(reader, 0, "v");
    sw_attributes *list = NULL;
    assert_ok(it->variable ? sw_array_attributes(array, &list, &failure)
                           : sw_reader_attributes(reader, 0, &list, &failure));
    sw_array_close(array);
    sw_reader_close(reader);
    return list;
}

static void check_types(const owner *it) {
    static const uint64_t shapes[][2] = {{0}, {0}, {2, 3}};
    enum {
        COUNT = 3 * SW_BYTES
    };
    sw_attribute expected[COUNT];
    short_text names[COUNT];
    for (int i = COUNT - 1; i >= 0; i--) {
        sw_type type = (sw_type)(SW_BOOL + i / 3);
        size_t count = element_count(i % 3, shapes[i % 3]);
        names[i] = formatted("%02d/é", i);
        expected[i] = (sw_attribute){names[i].text,
                                     type,
                                     i % 3,
                                     shapes[i % 3],
                                     random_elements(i, type, count),
                                     count * sw_type_size(type)};
        assert_ok(sw_set_attribute(it->writer, it->variable, &expected[i], &failure));
    }
    commit(it);
    sw_attributes *list = close_and_list(it);
    assert_int_equal(sw_attributes_count(list), COUNT);
    for (size_t i = 0; i < COUNT; i++) {
        assert_attribute_equal(sw_attributes_at(list, i), &expected[i]);
        assert_ptr_equal(sw_attributes_find(list, names[i].text), sw_attributes_at(list, i));
        free((void *)expected[i].data);
    }
    assert_null(sw_attributes_at(list, COUNT));
    assert_null(sw_attributes_find(list, "00"));
    sw_attributes_free(list);
}

TEST(every_type_and_shape_comes_back_in_a_sorted_list_that_outlives_the_reader) {
    for_both_owners(check_types);
}

static void check_large(const owner *it) {
    const size_t size = 3 * MIB;
    void *data = random_elements(2, SW_UINT8, size);
    const sw_attribute large = {"large", SW_UINT8, 1, DIMS(size), data, size};
    assert_ok(sw_set_attribute(it->writer, it->variable, &large, &failure));
    for (int i = 0; i < 2000; i++)
        set_attribute(it->writer, it->variable, formatted("n%d", i).text, i);
    commit(it);
    sw_attributes *list = close_and_list(it);
    assert_int_equal(sw_attributes_count(list), 2001);
    assert_attribute_equal(sw_attributes_find(list, "large"), &large);
    assert_attribute_equal(sw_attributes_find(list, "n1999"), NUMBER_ATTRIBUTE("n1999", 1999));
    sw_attributes_free(list);
    free(data);
}

TEST(attributes_may_be_large_and_many) {
    for_both_owners(check_large);
}

TEST(a_variable_defined_inside_a_failed_step_keeps_its_attributes) {
    sw_writer *writer = open_writer(SW_REPLACE, NULL);
    begin_step(writer);
    sw_variable v = define(writer, TAGGED(1));
    set_attribute(writer, &v, "b", 2);
    write_number(writer, "v", 0);
    cancel_step(writer);
    begin_step(writer);
    set_attribute(writer, &v, "b", 3);
    cancel_step(writer);
    commit_number(writer, "v", 0);
    close_writer(writer);
    assert_timeline("v", "a", 1);
    assert_timeline("v", "b", 2);
}

TEST(a_name_defined_anew_starts_with_no_attributes) {
    sw_writer *writer = open_writer(SW_REPLACE, NULL);
    sw_variable v = define(writer, TAGGED(1));
    commit_number(writer, "v", 0);
    undefine(writer, v);
    v = define(writer, DEFINITION(.name = "v", .type = SW_INT64));
    assert_int_equal(writer_attribute(writer, &v, "a"), ABSENT);
    set_attribute(writer, &v, "b", 2);
    commit_number(writer, "v", 0);
    undefine(writer, v);
    commit_number(writer, "v", 0);
    define(writer, TAGGED(1));
    commit_number(writer, "v", 0);
    close_writer(writer);
    assert_timeline("v", "a", 1, ABSENT, ABSENT, 1);
    assert_timeline("v", "b", ABSENT, 2, ABSENT, ABSENT);
}

TEST(a_definition_dropped_inside_a_failed_step_stays_dropped) {
    sw_writer *writer = open_writer(SW_REPLACE, NULL);
    sw_variable v = define(writer, TAGGED(1));
    commit_number(writer, "v", 0);
    begin_step(writer);
    undefine(writer, v);
    cancel_step(writer);
    commit_number(writer, "v", 0);
    close_writer(writer);
    assert_timeline("v", "a", 1, ABSENT);
}

TEST(a_definition_dropped_before_any_put_leaves_nothing_to_its_successor) {
    sw_writer *writer = open_writer(SW_REPLACE, NULL);
    sw_variable v = define(writer, TAGGED(1));
    commit_number(writer, "v", 0);
    begin_step(writer);
    set_attribute(writer, &v, "b", 2);
    undefine(writer, v);
    write_number(writer, "v", 0);
    end_step(writer);
    close_writer(writer);
    assert_timeline("v", "a", 1, ABSENT);
    assert_timeline("v", "b", ABSENT, ABSENT);
}

TEST(undefining_after_a_put_leaves_the_step_its_attributes) {
    sw_writer *writer = open_writer(SW_REPLACE, NULL);
    sw_variable v = define(writer, TAGGED(1));
    commit_number(writer, "v", 0);
    begin_step(writer);
    write_number(writer, "v", 0);
    set_attribute(writer, &v, "b", 2);
    undefine(writer, v);
    end_step(writer);
    commit_number(writer, "v", 0);
    close_writer(writer);
    assert_timeline("v", "a", 1, 1, ABSENT);
    assert_timeline("v", "b", ABSENT, 2, ABSENT);
}

TEST(changes_to_an_idle_variable_show_when_it_is_next_put) {
    sw_writer *writer = open_writer(SW_REPLACE, NULL);
    sw_variable v = define(writer, TAGGED(1));
    commit_number(writer, "other", 0);
    commit_number(writer, "v", 0);
    set_attribute(writer, &v, "b", 2);
    commit_number(writer, "other", 0);
    remove_attribute(writer, &v, "a");
    commit_number(writer, "other", 0);
    begin_step(writer);
    write_number(writer, "v", 0);
    sw_reader *reader = finish_and_read(writer);
    assert_absent(reader, 0, "v");
    assert_absent(reader, 2, "v");
    assert_int_equal(variable_attribute(reader, 1, "v", "a"), 1);
    assert_int_equal(variable_attribute(reader, 1, "v", "b"), ABSENT);
    assert_int_equal(variable_attribute(reader, 4, "v", "a"), ABSENT);
    assert_int_equal(variable_attribute(reader, 4, "v", "b"), 2);
    assert_int_equal(variable_attribute(reader, 3, "other", "b"), ABSENT);
    assert_int_equal(dataset_attribute(reader, 4, "b"), ABSENT);
    sw_reader_close(reader);
}

TEST(a_write_sets_attributes_for_as_long_as_the_definition_lasts) {
    sw_writer *writer = open_writer(SW_REPLACE, NULL);
    for (int defined = 0; defined < 2; defined++) {
        if (defined)
            define(writer, DEFINITION(.name = "v", .type = SW_INT64));
        begin_step(writer);
        assert_ok(sw_write(writer, TAGGED(defined), NULL, NUMBERS(0), 8, &failure));
        end_step(writer);
        commit_number(writer, "v", 0);
    }
    close_writer(writer);
    assert_timeline("v", "a", 0, ABSENT, 1, 1);
}

TEST(what_is_set_after_the_last_step_shows_only_as_the_newest) {
    sw_writer *writer = open_writer(SW_REPLACE, NULL);
    sw_variable v = define(writer, TAGGED(1));
    set_attribute(writer, NULL, "changed", 1);
    set_attribute(writer, NULL, "removed", 2);
    commit_number(writer, "v", 0);
    set_attribute(writer, NULL, "changed", 3);
    remove_attribute(writer, NULL, "removed");
    set_attribute(writer, &v, "a", 4);
    close_writer(writer);
    assert_timeline(NULL, "changed", 1);
    assert_timeline(NULL, "removed", 2);
    assert_timeline("v", "a", 1);
    assert_int_equal(newest_attribute("changed"), 3);
    assert_int_equal(newest_attribute("removed"), ABSENT);
}

TEST(a_dataset_without_steps_keeps_its_attributes) {
    sw_writer *writer = open_writer(SW_REPLACE, NULL);
    set_attribute(writer, NULL, "a", 1);
    close_writer(writer);
    assert_int_equal(newest_attribute("a"), 1);
}

/* Long chains of changes make an engine fold them, which the short cases above never do. */
static void check_random_changes(const owner *it) {
    enum {
        STEPS = 150,
        KEYS = 5
    };
    int64_t timelines[KEYS][STEPS], now[KEYS] = {ABSENT, ABSENT, ABSENT, ABSENT, ABSENT};
    prng random = {11};
    for (size_t step = 0; step < STEPS;) {
        bool inside = one_in(&random, 2), cancelled = one_in(&random, 4);
        if (inside)
            begin_step(it->writer);
        for (int key = 0; key < KEYS; key++) {
            if (!one_in(&random, 1 + 3 * key))
                continue;
            int64_t value = now[key] != ABSENT && one_in(&random, 3) ? ABSENT : (int64_t)step % 7;
            if (value == ABSENT)
                remove_attribute(it->writer, it->variable, formatted("%d", key).text);
            else
                set_attribute(it->writer, it->variable, formatted("%d", key).text, value);
            now[key] = inside && cancelled ? now[key] : value;
        }
        if (!inside)
            begin_step(it->writer);
        write_number(it->writer, "v", 0);
        (cancelled ? cancel_step : end_step)(it->writer);
        for (int key = 0; key < KEYS; key++)
            timelines[key][step] = now[key];
        step += !cancelled;
    }
    close_writer(it->writer);
    for (int key = 0; key < KEYS; key++)
        assert_timeline_is(it->name, formatted("%d", key).text, timelines[key], STEPS);
}

TEST(random_changes_match_a_plain_table) {
    for_both_owners(check_random_changes);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        scratch_test(a_change_counts_from_the_open_or_next_step_on),
        scratch_test(a_removal_counts_likewise),
        scratch_test(a_failed_step_takes_only_the_changes_made_inside_it),
        scratch_test(an_attribute_is_stored_once_per_change),
        scratch_test(every_type_and_shape_comes_back_in_a_sorted_list_that_outlives_the_reader),
        scratch_test(attributes_may_be_large_and_many),
        scratch_test(a_variable_defined_inside_a_failed_step_keeps_its_attributes),
        scratch_test(a_name_defined_anew_starts_with_no_attributes),
        scratch_test(a_definition_dropped_inside_a_failed_step_stays_dropped),
        scratch_test(a_definition_dropped_before_any_put_leaves_nothing_to_its_successor),
        scratch_test(undefining_after_a_put_leaves_the_step_its_attributes),
        scratch_test(changes_to_an_idle_variable_show_when_it_is_next_put),
        scratch_test(a_write_sets_attributes_for_as_long_as_the_definition_lasts),
        scratch_test(what_is_set_after_the_last_step_shows_only_as_the_newest),
        scratch_test(a_dataset_without_steps_keeps_its_attributes),
        scratch_test(random_changes_match_a_plain_table),
    };
    choose_engine(argc, argv);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
