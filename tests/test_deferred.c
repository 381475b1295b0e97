/* The parameters that trade for speed: io_path, async and commit_every. */
#include <errno.h>
#include <signal.h>
#include <sys/resource.h>

#include "support.h"

static uint64_t committed_steps(void) {
    sw_reader *reader = open_reader();
    uint64_t count = sw_step_count(reader);
    sw_reader_close(reader);
    return count;
}

TEST(commit_every_commits_steps_in_batches_and_the_rest_on_sync_and_close) {
    sw_writer *writer = open_writer(SW_REPLACE, "{\"commit_every\": 3}");
    for (int64_t step = 0; step < 7; step++) {
        commit_number(writer, "n", step);
        assert_int_equal(committed_steps(), (step + 1) / 3 * 3);
    }
    assert_ok(sw_sync(writer, &failure));
    assert_history(0, 1, 2, 3, 4, 5, 6);
    commit_number(writer, "n", 7);
    assert_int_equal(committed_steps(), 7);
    close_writer(writer);
    assert_history(0, 1, 2, 3, 4, 5, 6, 7);
}

TEST(async_commits_a_step_with_the_next_and_a_kill_loses_only_that_one) {
    sw_writer *writer = open_writer(SW_REPLACE, "{\"async\": true}");
    for (int64_t step = 0; step < 4; step++) {
        commit_number(writer, "n", step);
        assert_int_equal(committed_steps(), step);
    }
    sw_writer_abandon(writer);
    assert_history(0, 1, 2);
    writer = open_writer(SW_APPEND, "{\"async\": true, \"sync\": \"step\"}");
    commit_number(writer, "n", 9);
    assert_history(0, 1, 2, 9);
    close_writer(writer);
}

/* Sizes on both sides of each way that a block can take to the shard. */
static uint64_t length_in(int64_t step, int variable) {
    static const uint64_t lengths[] = {3, 9000, 20001, 140000, 0, 300007, 1100003};
    return lengths[(uint64_t)(step + 2 * (int64_t)variable) % COUNT_OF(lengths)];
}

static void put_rows(sw_writer *writer, int64_t step, int64_t value) {
    for (int i = 0; i < 3; i++) {
        sw_variable row = define(writer, ROW(formatted("v%d", i).text, length_in(step, i)));
        put_ramp(writer, row, 0, length_in(step, i), value + i);
        undefine(writer, row);
    }
}

static void write_and_check(const char *params) {
    const int64_t steps = 7;
    sw_writer *writer = open_writer(SW_REPLACE, params);
    for (int64_t step = 0; step < steps; step++) {
        if (step % 3 == 1) {
            begin_step(writer);
            put_rows(writer, step + 1, -1);
            cancel_step(writer);
        }
        begin_step(writer);
        put_rows(writer, step, 100 * step);
        end_step(writer);
    }
    close_writer(writer);
    close_writer(open_writer(SW_APPEND, params));
    sw_reader *reader = open_reader();
    assert_int_equal(sw_step_count(reader), steps);
    for (int64_t step = 0; step < steps; step++)
        for (int i = 0; i < 3; i++)
            assert_ramp(reader, (uint64_t)step, formatted("v%d", i).text, length_in(step, i),
                        100 * step + i);
    sw_reader_close(reader);
}

TEST(every_io_path_stores_the_same_values) {
    const char *paths[] = {"auto", "cached", "write_behind", "direct"};
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        write_and_check(formatted("{\"sync\": \"none\", \"io_path\": \"%s\"}", paths[i]).text);
}

TEST(waiting_steps_outlast_cancelled_ones_whatever_the_buffer) {
    const char *settings[] = {
        "\"async\": true, \"buffer_size\": \"1KiB\"", "\"async\": true, \"engine\": \"hold\"",
        "\"async\": true, \"commit_every\": 2, \"compression\": \"lz4\"", "\"commit_every\": 100"};
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        write_and_check(formatted("{\"sync\": \"none\", %s}", settings[i]).text);
}

static void outgrow_the_file_size_limit(void *context) {
    (void)context;
    const uint64_t length = MIB / 8;
    void *values = random_elements(1, SW_INT64, length);
    assert_true(signal(SIGXFSZ, SIG_IGN) != SIG_ERR);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){5 * MIB / 2, 5 * MIB / 2}), 0);
    sw_writer *writer = open_writer(SW_REPLACE, "{\"async\": true}");
    sw_status status = SW_OK;
    for (int64_t step = 0; step < 4 && status == SW_OK; step++) {
        begin_step(writer);
        write_number(writer, "n", step);
        (void)sw_write(writer, ROW("v", length), NULL, values, 8 * length, NULL);
        status = sw_end_step(writer, &failure);
    }
    assert_fails(status, SW_E_IO, "background", "shard.0");
    assert_int_equal(failure.os_errno, EFBIG);
    assert_fails(sw_begin_step(writer, &failure), SW_E_IO, "only be closed");
    assert_fails(sw_writer_close(writer, &failure), SW_E_IO, "shard.0");
    free(values);
}

TEST(a_failed_background_write_is_reported_and_its_step_never_commits) {
    run_in_child(outgrow_the_file_size_limit, NULL);
    sw_reader *reader = open_reader();
    assert_in_range(sw_step_count(reader), 1, 2);
    assert_ok(sw_verify(reader, 0, sw_step_count(reader), NULL, NULL, &failure));
    sw_reader_close(reader);
}

static void close_on_a_full_disk(void *inside_a_step) {
    sw_writer *writer = open_writer(SW_APPEND, "{\"commit_every\": 100}");
    for (int64_t step = 0; step < 5; step++)
        commit_number(writer, "n", step);
    if (*(bool *)inside_a_step)
        begin_step(writer);
    struct rlimit before;
    assert_true(signal(SIGXFSZ, SIG_IGN) != SIG_ERR);
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &before), 0);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){1, before.rlim_max}), 0);
    sw_status status = sw_writer_close(writer, &failure);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &before), 0);
    assert_fails(status, SW_E_IO, "shard.0", "5 earlier steps");
}

TEST(a_close_that_cannot_commit_the_waiting_steps_says_so) {
    run_in_child(close_on_a_full_disk, &(bool){true});
    run_in_child(close_on_a_full_disk, &(bool){false});
    assert_int_equal(committed_steps(), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(commit_every_commits_steps_in_batches_and_the_rest_on_sync_and_close),
        scratch_test(async_commits_a_step_with_the_next_and_a_kill_loses_only_that_one),
        scratch_test(every_io_path_stores_the_same_values),
        scratch_test(waiting_steps_outlast_cancelled_ones_whatever_the_buffer),
        scratch_test(a_failed_background_write_is_reported_and_its_step_never_commits),
        scratch_test(a_close_that_cannot_commit_the_waiting_steps_says_so),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
