/* The calls that a copy of a dataset needs. */
#include "support.h"

#include <stdio.h>
#include <stepwell_engine.h>

#define QUICK "{\"sync\": \"none\"}"

/* Returns the number that the row got. */
static uint64_t commit_row(sw_writer *writer, const char *name) {
    uint64_t row;
    begin_step(writer);
    assert_ok(sw_write(writer,
                       DEFINITION(.name = name, .type = SW_INT64, .layout = SW_JOINED, .ndim = 1,
                                  .shape = DIMS(0)),
                       BLOCK(.ndim = 1, .count = DIMS(1)), &(int64_t){0}, sizeof(int64_t),
                       &failure));
    end_step(writer);
    assert_ok(sw_first_row(writer, name, &row, &failure));
    return row;
}

TEST(following_attributes_takes_a_few_entries_for_each_change) {
    enum {
        STEPS = 2000
    };
    sw_writer *writer = open_writer(SW_REPLACE, QUICK);
    for (int step = 0; step < STEPS; step++) {
        set_attribute(writer, NULL, formatted("a%d", step).text, step);
        if (step % 10 == 9)
            assert_ok(sw_remove_attribute(writer, NULL, formatted("a%d", step - 5).text, &failure));
        commit_number(writer, "x", step);
    }
    close_writer(writer);
    sw_reader *reader = open_reader();
    size_t entries = 0;
    sw_attributes *list;
    for (int step = 1; step < STEPS; step++) {
        assert_ok(sw_attribute_changes(reader, NULL, step - 1, step, &list, &failure));
        if (list)
            assert_int_equal(sw_attributes_count(list), 1 + (step % 10 == 9));
        if (list && step % 10 == 9)
            assert_int_equal(sw_attributes_find(list, formatted("a%d", step - 5).text)->type, 0);
        if (!list)
            assert_ok(sw_reader_attributes(reader, step, &list, &failure));
        assert_int_equal(sw_attributes_find(list, formatted("a%d", step).text)->type, SW_INT64);
        entries += sw_attributes_count(list);
        sw_attributes_free(list);
    }
    assert_in_range(entries, STEPS, 30 * STEPS);
    assert_fails(sw_attribute_changes(reader, NULL, 2, 1, &list, &failure), SW_E_ARGUMENT, "later");
    assert_fails(sw_attribute_changes(reader, "y", 0, 1, &list, &failure), SW_E_NO_VARIABLE, "y");
    sw_reader_close(reader);
}

static sw_status note_end(void *ends, const sw_row_end *rows, sw_error *error) {
    (void)error;
    ((uint64_t *)ends)[rows->name ? rows->name[0] - 'a' : 3] = rows->end;
    return SW_OK;
}

TEST(reserved_rows_add_up_and_count_only_for_names_that_stopped) {
    sw_writer *writer = open_writer(SW_REPLACE, QUICK);
    commit_row(writer, "a");
    commit_row(writer, "b");
    sw_row_end ends[] = {{"a", 10}, {"b", 20}, {NULL, 5}};
    assert_fails(sw_reserve_rows(DATASET, 1, ends, 3, &failure), SW_E_LOCKED, DATASET);
    close_writer(writer);
    assert_fails(sw_reserve_rows(DATASET, 1, &(sw_row_end){"", 1}, 1, &failure), SW_E_ARGUMENT,
                 "name");
    assert_fails(sw_reserve_rows("absent", 1, ends, 3, &failure), SW_E_NO_DATASET, "absent");
    assert_ok(sw_reserve_rows(DATASET, 1, ends, 3, &failure));
    assert_ok(sw_reserve_rows(DATASET, 0, &(sw_row_end){"c", 2}, 1, &failure));

    uint64_t step = 0;
    uint64_t found[4] = {0};
    sw_reader *reader = open_reader();
    assert_ok(sw_used_rows(reader, &step, note_end, found, &failure));
    sw_reader_close(reader);
    assert_int_equal(step, 1);
    assert_memory_equal(found, DIMS(10, 20, 5, 5), sizeof found);

    writer = open_writer(SW_APPEND, QUICK);
    assert_int_equal(commit_row(writer, "a"), 10);
    assert_int_equal(commit_row(writer, "b"), 1);
    assert_int_equal(commit_row(writer, "d"), 5);
    close_writer(writer);
}

TEST(only_an_idle_dataset_is_replaced) {
    sw_writer *writer = open_writer(SW_REPLACE, QUICK);
    commit_number(writer, "x", 2);
    close_writer(writer);
    assert_int_equal(rename(DATASET, "new"), 0);
    writer = open_writer(SW_REPLACE, QUICK);
    commit_number(writer, "x", 1);
    assert_fails(sw_replace_dataset(DATASET, "new", &failure), SW_E_LOCKED, DATASET);
    close_writer(writer);
    assert_fails(sw_replace_dataset("new", "new", &failure), SW_E_ARGUMENT, "itself");
    write_text_file(DATASET "/notes", "mine");
    assert_fails(sw_replace_dataset(DATASET, "new", &failure), SW_E_EXISTS, "other files");
    assert_int_equal(remove(DATASET "/notes"), 0);
    assert_ok(sw_replace_dataset(DATASET, "new", &failure));
    sw_reader *reader = open_reader();
    assert_int_equal(read_number(reader, 0, "x"), 2);
    assert_ok(sw_verify_files(reader, NULL, NULL, &failure));
    sw_reader_close(reader);
    assert_int_equal(count_files("new/*"), 0);
}

static sw_status stop_copying(void *calls, const sw_copy_info *info, sw_error *error) {
    ++*(int *)calls;
    return info->sent_bytes > 0 ? sw_fail(error, SW_E_TIMEOUT, 0, "enough") : SW_OK;
}

TEST(a_copy_that_its_caller_stops_has_no_steps_until_it_is_run_again) {
    sw_writer *writer = open_writer(SW_REPLACE, QUICK);
    commit_row(writer, "row");
    int calls = 0;
    sw_copy_info info = {SW_SIZED(sw_copy_info)};
    sw_copy_options options = {SW_SIZED(sw_copy_options), .progress = stop_copying,
                               .context = &calls};
    assert_fails(sw_copy_dataset(DATASET, "copy", &options, NULL, &failure), SW_E_TIMEOUT,
                 "enough");
    assert_true(calls >= 2);
    sw_reader *reader;
    assert_ok(sw_reader_open("copy", NULL, &reader, &failure));
    assert_int_equal(sw_step_count(reader), 0);
    sw_reader_close(reader);
    for (uint64_t steps = 2; steps < 4; steps++) {
        commit_row(writer, "row");
        assert_ok(sw_copy_dataset(DATASET, "copy", NULL, &info, &failure));
        assert_int_equal(info.steps, steps);
        assert_int_equal(info.new_steps, steps == 2 ? 2 : 1);
        assert_int_equal(info.done, info.total);
        assert_false(info.was_closed);
    }
    assert_fails(sw_copy_dataset("copy", DATASET, NULL, NULL, &failure), SW_E_LOCKED, "writer");
    assert_fails(sw_copy_dataset(NULL, "copy", NULL, NULL, &failure), SW_E_ARGUMENT, "null");
    assert_ok(sw_writer_close(writer, &failure));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(following_attributes_takes_a_few_entries_for_each_change),
        scratch_test(reserved_rows_add_up_and_count_only_for_names_that_stopped),
        scratch_test(only_an_idle_dataset_is_replaced),
        scratch_test(a_copy_that_its_caller_stops_has_no_steps_until_it_is_run_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
