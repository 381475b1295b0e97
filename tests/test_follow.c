/* Reading a dataset while it is written. */
#include "support.h"

#include <unistd.h>

#define QUICK "{\"sync\": \"none\"}"
#define PATIENCE 50.0 /* seconds that no passing test waits for */

static sw_writer *writer_after(int64_t steps, sw_mode mode, const char *params) {
    sw_writer *writer = open_writer(mode, params);
    for (int64_t step = 0; step < steps; step++)
        commit_number(writer, "n", (int64_t)sw_writer_describe(writer)->step);
    return writer;
}

TEST(a_reader_sees_new_steps_only_when_it_asks) {
    sw_writer *writer = writer_after(0, SW_REPLACE, QUICK);
    sw_reader *reader = open_reader();
    assert_false(describe_dataset(reader).closed);
    commit_number(writer, "n", 0);
    assert_int_equal(sw_step_count(reader), 0);
    assert_absent(reader, SW_NEWEST, "n");
    assert_ok(sw_refresh(reader, &failure));
    sw_series *series = open_series(reader, "n");

    set_attribute(writer, NULL, "a", 1);
    commit_number(writer, "n", 1);
    commit_number(writer, "late", 2);
    assert_int_equal(read_number(reader, SW_NEWEST, "n"), 0);
    assert_int_equal(dataset_attribute(reader, SW_NEWEST, "a"), ABSENT);
    assert_names(reader, NULL, "n ");
    assert_ok(sw_wait_step(reader, 2, 0, &failure));
    assert_int_equal(read_number(reader, SW_NEWEST, "n"), 1);
    assert_names(reader, NULL, "late n ");
    assert_int_equal(sw_series_length(series), 1);

    set_attribute(writer, NULL, "a", 2);
    close_writer(writer);
    assert_ok(sw_refresh(reader, &failure));
    assert_true(describe_dataset(reader).closed);
    assert_int_equal(dataset_attribute(reader, SW_NEWEST, "a"), 2);
    sw_series_close(series);
    sw_reader_close(reader);
}

TEST(no_step_yet_is_a_timeout_and_no_more_steps_is_closed) {
    sw_writer *writer = writer_after(1, SW_REPLACE, QUICK);
    sw_reader *reader = open_reader();
    begin_step(writer);
    write_number(writer, "n", 1);
    assert_ok(sw_flush(writer, &failure));
    assert_fails(sw_wait_step(reader, 1, 0, &failure), SW_E_TIMEOUT, DATASET, "step 1");
    assert_fails(sw_wait_step(reader, 1, 0.03, &failure), SW_E_TIMEOUT, "step 1");
    end_step(writer);
    close_writer(writer);
    assert_fails(sw_wait_step(reader, 2, INFINITY, &failure), SW_E_CLOSED, "step 2");
    assert_ok(sw_wait_step(reader, 1, 0, &failure));
    assert_int_equal(read_number(reader, 1, "n"), 1);
    sw_reader_close(reader);
}

TEST(a_dataset_that_never_appears_is_a_timeout) {
    sw_reader *reader = NULL;
    assert_fails(sw_reader_open(DATASET, OPTIONS(.timeout = 0.03), &reader, &failure), SW_E_TIMEOUT,
                 DATASET);
}

#define RACED_STEPS 400

static void write_model(void *closes) {
    usleep(20000); /* so that the reader usually comes first */
    sw_writer *writer = open_writer(SW_REPLACE, QUICK);
    model_write((model){9, 1}, writer, RACED_STEPS);
    if (*(bool *)closes)
        close_writer(writer);
}

static void follow_model(bool writer_closes, sw_status ending) {
    int child = start_child(write_model, &writer_closes);
    sw_reader *reader = NULL;
    assert_ok(sw_reader_open(DATASET, OPTIONS(.timeout = PATIENCE), &reader, &failure));
    for (uint64_t step = 0; step < RACED_STEPS; step++) {
        assert_ok(sw_wait_step(reader, step, PATIENCE, &failure));
        model_check((model){9, 1}, reader, sw_step_count(reader) - 1, sw_step_count(reader));
    }
    assert_fails(sw_wait_step(reader, RACED_STEPS, PATIENCE, &failure), ending, DATASET);
    model_check_series((model){9, 1}, reader);
    sw_reader_close(reader);
    await_child(child);
}

TEST(a_follower_may_start_before_the_writer) {
    follow_model(true, SW_E_CLOSED);
}

TEST(a_writer_that_exits_without_closing_is_gone) {
    follow_model(false, SW_E_WRITER_GONE);
}

TEST(a_follower_goes_on_when_the_next_writer_appends) {
    sw_writer_abandon(writer_after(2, SW_REPLACE, QUICK));
    sw_reader *reader = open_reader();
    assert_fails(sw_wait_step(reader, 2, PATIENCE, &failure), SW_E_WRITER_GONE, DATASET);
    for (uint64_t step = 2; step < 4; step++) {
        sw_writer *writer = writer_after(1, SW_APPEND, QUICK);
        assert_ok(sw_wait_step(reader, step, 0, &failure));
        assert_int_equal(read_number(reader, step, "n"), step);
        assert_fails(sw_wait_step(reader, step + 1, 0, &failure), SW_E_TIMEOUT, DATASET);
        close_writer(writer);
        assert_fails(sw_wait_step(reader, step + 1, 0, &failure), SW_E_CLOSED, DATASET);
    }
    sw_reader_close(reader);
}

/* A reader has seen 3 steps when a writer opens like this and writes `steps`, with equal values. */
static void assert_rewound_by(sw_mode mode, const char *params, int64_t steps) {
    close_writer(writer_after(3, SW_REPLACE, QUICK));
    sw_reader *reader = open_reader();
    sw_writer *writer = writer_after(steps, mode, params);
    if (mode == SW_REPLACE && steps == 0) {
        assert_ok(sw_refresh(reader, &failure));
        assert_int_equal(read_number(reader, 2, "n"), 2);
    } else {
        assert_fails(sw_refresh(reader, &failure), SW_E_REWOUND, DATASET);
        assert_fails(sw_wait_step(reader, 3, PATIENCE, &failure), SW_E_REWOUND, DATASET);
    }
    close_writer(writer);
    assert_fails(sw_refresh(reader, &failure), SW_E_REWOUND, DATASET);
    sw_reader_close(reader);
}

TEST(a_restart_or_a_replacement_is_rewound_however_far_it_has_got) {
    for (int64_t steps = 0; steps < 6; steps++) {
        assert_rewound_by(SW_APPEND, "{\"restart_at\": 1, \"sync\": \"none\"}", steps);
        assert_rewound_by(SW_REPLACE, QUICK, steps);
    }
}

TEST(a_restart_past_what_the_reader_has_seen_is_no_rewind) {
    close_writer(writer_after(2, SW_REPLACE, QUICK));
    sw_reader *reader = open_reader();
    close_writer(writer_after(3, SW_APPEND, QUICK));
    sw_writer *writer = open_writer(SW_APPEND, "{\"restart_at\": 2}");
    commit_number(writer, "n", 20);
    close_writer(writer);
    assert_ok(sw_refresh(reader, &failure));
    assert_int_equal(sw_step_count(reader), 3);
    assert_int_equal(read_number(reader, 2, "n"), 20);
    sw_reader_close(reader);
}

TEST(a_reader_never_takes_a_new_step_for_the_one_it_replaced) {
    const sw_mode modes[] = {SW_APPEND, SW_REPLACE};
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        close_writer(writer_after(3, SW_REPLACE, QUICK));
        sw_reader *reader = open_reader();
        sw_writer *writer = open_writer(modes[i], i == 0 ? "{\"restart_at\": 0}" : NULL);
        for (int step = 0; step < 3; step++)
            commit_number(writer, "n", 100);
        close_writer(writer);
        int64_t value = 0;
        sw_status status = sw_read(reader, 1, "n", NULL, SW_INT64, &value, 8, &failure);
        if (status == SW_OK)
            assert_int_equal(value, 1);
        else
            assert_fails(status, SW_E_REWOUND, DATASET);
        sw_reader_close(reader);
    }
}

TEST(steps_that_were_read_ahead_and_then_dropped_are_never_shown) {
    sw_writer *writer = writer_after(8, SW_REPLACE, QUICK);
    sw_reader *reader = open_reader();
    commit_number(writer, "n", 8);
    close_writer(writer);
    for (uint64_t step = 0; step < 8; step++)
        assert_int_equal(read_number(reader, step, "n"), step);
    writer = open_writer(SW_APPEND, "{\"restart_at\": 8}");
    commit_number(writer, "n", 80);
    close_writer(writer);
    assert_ok(sw_refresh(reader, &failure));
    assert_int_equal(read_number(reader, 8, "n"), 80);
    sw_reader_close(reader);
}

TEST(a_reader_never_takes_the_new_name_index_for_that_of_its_steps) {
    for (int steps = 3; steps < 5; steps++) {
        close_writer(writer_after(3, SW_REPLACE, QUICK));
        sw_reader *reader = open_reader();
        sw_writer *writer = open_writer(SW_APPEND, "{\"restart_at\": 0}");
        for (int step = 0; step < steps; step++)
            commit_number(writer, "other", step);
        close_writer(writer);
        sw_array *array = NULL;
        sw_series *series = NULL;
        sw_names *names = NULL;
        const char *name = NULL;
        assert_fails(sw_array_open(reader, SW_NEWEST, "n", &array, &failure), SW_E_REWOUND,
                     DATASET);
        assert_fails(sw_series_open(reader, "other", &series, &failure), SW_E_REWOUND, DATASET);
        assert_ok(sw_names_open(reader, NULL, &names, &failure));
        assert_fails(sw_names_next(names, &name, &failure), SW_E_REWOUND, DATASET);
        sw_names_close(names);
        sw_reader_close(reader);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(a_reader_sees_new_steps_only_when_it_asks),
        scratch_test(no_step_yet_is_a_timeout_and_no_more_steps_is_closed),
        scratch_test(a_dataset_that_never_appears_is_a_timeout),
        scratch_test(a_follower_may_start_before_the_writer),
        scratch_test(a_writer_that_exits_without_closing_is_gone),
        scratch_test(a_follower_goes_on_when_the_next_writer_appends),
        scratch_test(a_restart_or_a_replacement_is_rewound_however_far_it_has_got),
        scratch_test(a_restart_past_what_the_reader_has_seen_is_no_rewind),
        scratch_test(a_reader_never_takes_a_new_step_for_the_one_it_replaced),
        scratch_test(steps_that_were_read_ahead_and_then_dropped_are_never_shown),
        scratch_test(a_reader_never_takes_the_new_name_index_for_that_of_its_steps),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
