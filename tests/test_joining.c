/* Joined rows: how they are numbered, and found again. */
#include "support.h"

#include <stdio.h>

#define QUICK "{\"sync\": \"none\"}"
#define JOINED(joined_name, ...)                                                                   \
    DEFINITION(.name = (joined_name), .type = SW_INT64, .layout = SW_JOINED, .ndim = 1,            \
               .shape = DIMS(0), __VA_ARGS__)
#define IDS JOINED("ids", .first_row = 0)

/* Each row holds the number that it is expected to get. */
static void put_rows(sw_writer *writer, const sw_definition *definition, uint64_t first,
                     uint64_t count) {
    int64_t values[200];
    assert_in_range(count, 0, COUNT_OF(values));
    for (uint64_t i = 0; i < count; i++)
        values[i] = (int64_t)(first + i);
    assert_ok(sw_write(writer, definition, BLOCK(.ndim = 1, .count = &count), values,
                       count * sizeof *values, &failure));
}

static void commit_rows(sw_writer *writer, const sw_definition *definition, uint64_t first,
                        uint64_t count) {
    uint64_t row;
    begin_step(writer);
    put_rows(writer, definition, first, count / 2);
    put_rows(writer, definition, first + count / 2, count - count / 2);
    end_step(writer);
    assert_ok(sw_first_row(writer, definition->name, &row, &failure));
    assert_int_equal(row, first);
}

static void assert_rows(const sw_series *series, uint64_t first, uint64_t end) {
    uint64_t found[2];
    assert_ok(sw_series_rows(series, &found[0], &found[1], &failure));
    assert_int_equal(found[0], first);
    assert_int_equal(found[1], end);
}

static void assert_row_is_found(sw_reader *reader, const sw_series *series, uint64_t row) {
    uint64_t position, step;
    assert_ok(sw_series_find_row(series, row, &position, &failure));
    assert_ok(sw_series_step(series, position, &step, &failure));
    sw_array *array = open_array(reader, step, "ids");
    const sw_array_info *info = sw_array_describe(array);
    assert_true(info->joined && info->layout == SW_GLOBAL);
    assert_elements(array,
                    SELECTION(.ndim = 1, .start = DIMS(row - info->first_row), .count = DIMS(1)),
                    NUMBERS((int64_t)row), 1);
    sw_array_close(array);
}

TEST(rows_are_numbered_on_across_empty_steps_gaps_and_appends) {
    uint64_t rows = 0;
    for (uint64_t round = 0; round < 4; round++) {
        sw_writer *writer = open_writer(SW_APPEND, QUICK);
        for (uint64_t step = 0; step < 9; step++) {
            uint64_t count = (step * 7 + round) % 5;
            commit_rows(writer, IDS, rows, count);
            rows += count;
            if (step % 4 == 0)
                commit_number(writer, "other", 0);
        }
        close_writer(writer);
    }
    sw_reader *reader = open_reader();
    sw_series *series = open_series(reader, "ids");
    assert_rows(series, 0, rows);
    for (uint64_t row = 0; row < rows; row++)
        assert_row_is_found(reader, series, row);
    assert_fails(sw_series_find_row(series, rows, &rows, &failure), SW_E_BOUNDS, "\"ids\"");
    sw_series_close(series);
    series = open_series(reader, "other");
    assert_fails(sw_series_rows(series, &rows, &rows, &failure), SW_E_MISMATCH, "not joined");
    sw_series_close(series);
    sw_reader_close(reader);
}

TEST(first_row_skips_ahead_but_never_back) {
    sw_writer *writer = open_writer(SW_REPLACE, QUICK);
    commit_rows(writer, JOINED("ids", .first_row = 10), 10, 3);
    commit_rows(writer, JOINED("ids", .first_row = 5), 13, 2);
    commit_rows(writer, JOINED("ids", .first_row = 100), 100, 1);
    begin_step(writer);
    put_rows(writer, JOINED("ids", .first_row = INT64_MAX), 0, 1);
    assert_fails(sw_end_step(writer, &failure), SW_E_ARGUMENT, "2^63");
    commit_rows(writer, IDS, 101, 1);
    close_writer(writer);
    sw_reader *reader = open_reader();
    sw_series *series = open_series(reader, "ids");
    assert_rows(series, 10, 102);
    assert_row_is_found(reader, series, 14);
    assert_row_is_found(reader, series, 100);
    for (uint64_t row = 9; row < 100; row += 6)
        assert_fails(sw_series_find_row(series, row, &(uint64_t){0}, &failure), SW_E_BOUNDS, "row");
    sw_series_close(series);
    sw_reader_close(reader);
}

TEST(a_cancelled_step_uses_no_numbers_and_a_restart_takes_them_back) {
    uint64_t row;
    sw_writer *writer = open_writer(SW_REPLACE, "{\"sync\": \"none\", \"commit_every\": 3}");
    commit_rows(writer, IDS, 0, 4);
    begin_step(writer);
    put_rows(writer, IDS, 0, 50);
    assert_fails(sw_first_row(writer, "ids", &row, &failure), SW_E_ORDER, "step ends");
    assert_ok(sw_sync(writer, &failure));
    cancel_step(writer);
    assert_fails(sw_first_row(writer, "ids", &row, &failure), SW_E_NO_VARIABLE, "\"ids\"");
    commit_rows(writer, IDS, 4, 3);
    close_writer(writer);
    writer = open_writer(SW_APPEND, "{\"sync\": \"none\", \"restart_at\": 1}");
    commit_rows(writer, IDS, 4, 1);
    close_writer(writer);
}

TEST(names_that_left_the_writers_memory_go_on_where_they_were) {
    sw_writer *writer = open_writer(SW_REPLACE, "{\"sync\": \"none\", \"commit_every\": 7}");
    for (uint64_t round = 0; round < 3; round++)
        for (int i = 0; i < 700; i++)
            commit_rows(writer, JOINED(formatted("%0200d", i).text, .first_row = 0), 2 * round, 2);
    close_writer(writer);
}

TEST(a_block_must_be_whole_rows_with_no_start) {
    const sw_definition *pairs = DEFINITION(.name = "pairs", .type = SW_INT64, .layout = SW_JOINED,
                                            .ndim = 2, .shape = DIMS(0, 2));
    sw_writer *writer = open_writer(SW_REPLACE, QUICK);
    begin_step(writer);
    assert_fails(sw_write(writer, IDS, SPAN(0, 1), NUMBERS(0), 8, &failure), SW_E_ARGUMENT,
                 "start");
    assert_fails(sw_write(writer, IDS, NULL, NUMBERS(0), 8, &failure), SW_E_ARGUMENT, "count");
    assert_fails(
        sw_write(writer, pairs, BLOCK(.ndim = 2, .count = DIMS(1, 1)), NUMBERS(0), 8, &failure),
        SW_E_BOUNDS, "its rows have shape");
    end_step(writer);
    close_writer(writer);
}

TEST(an_open_series_finds_the_rows_that_a_drop_has_left) {
    sw_writer *writer = open_writer(SW_REPLACE, "{\"max_shard_size\": 4096}");
    for (uint64_t step = 0; step < 20; step++)
        commit_rows(writer, IDS, 100 * step, 100);
    close_writer(writer);
    sw_reader *reader = open_reader();
    sw_series *series = open_series(reader, "ids");
    close_writer(open_writer(SW_APPEND, "{\"max_shard_size\": 4096, \"retain_steps\": 3}"));
    assert_ok(sw_refresh(reader, &failure));
    assert_rows(series, 1700, 2000);
    assert_row_is_found(reader, series, 1700);
    assert_row_is_found(reader, series, 1999);
    sw_error untouched = {0};
    assert_ok(sw_series_rows(series, &(uint64_t){0}, &(uint64_t){0}, &untouched));
    assert_ok(sw_series_find_row(series, 1700, &(uint64_t){0}, &untouched));
    assert_int_equal(untouched.status, SW_OK);
    assert_fails(sw_series_find_row(series, 1699, &(uint64_t){0}, &failure), SW_E_DROPPED, "1700");
    sw_series_close(series);
    sw_reader_close(reader);
}

#define RETAINING "{\"max_shard_size\": 4096, \"retain_steps\": 1}"

/* Ends with a step that has no joined rows, and drops all others. */
static void close_and_drop(sw_writer *writer) {
    commit_number(writer, "other", 0);
    close_writer(writer);
}

TEST(a_name_whose_steps_were_all_dropped_goes_on_where_it_was) {
    for (uint64_t round = 0; round < 3; round++) {
        sw_writer *writer = open_writer(SW_APPEND, RETAINING);
        commit_rows(writer, JOINED(formatted("new %d", (int)round).text, .first_row = 0), 0, 9);
        commit_rows(writer, IDS, 5 * round, 2);
        commit_rows(writer, IDS, 5 * round + 2, 3);
        commit_number(writer, "ids", -1); /* the same name, but no rows */
        close_and_drop(writer);
    }
    sw_writer *writer = open_writer(SW_APPEND, QUICK);
    commit_rows(writer, JOINED("new 0", .first_row = 0), 9, 1);
    close_writer(writer);
    writer = open_writer(SW_REPLACE, QUICK);
    commit_rows(writer, IDS, 0, 1);
    close_writer(writer);
    assert_int_equal(count_files(DATASET "/rows*"), 0);
}

static void put_many_names(sw_writer *writer, const char *prefix, uint64_t rows) {
    begin_step(writer);
    for (int i = 0; i < 1024; i++)
        put_rows(writer, JOINED(formatted("%s%d", prefix, i).text, .first_row = 0), 0, rows);
    end_step(writer);
}

TEST(beyond_1024_dropped_names_the_others_skip_ahead) {
    const char *params = "{\"max_shard_size\": \"1MiB\", \"retain_steps\": 1}";
    sw_writer *writer = open_writer(SW_REPLACE, params);
    put_many_names(writer, "a", 2);
    close_and_drop(writer);
    uint64_t size = bytes_in_files(DATASET "/rows");
    writer = open_writer(SW_APPEND, params);
    put_many_names(writer, "b", 7);
    close_and_drop(writer);
    assert_int_equal(bytes_in_files(DATASET "/rows"), size);
    writer = open_writer(SW_APPEND, QUICK);
    commit_rows(writer, JOINED("a1023", .first_row = 0), 2, 1);
    commit_rows(writer, JOINED("b1023", .first_row = 0), 7, 1);
    commit_rows(writer, JOINED("never seen", .first_row = 0), 7, 1);
    close_writer(writer);
}

TEST(long_dropped_names_do_not_stop_drops_under_a_memory_limit) {
    const char *params =
        "{\"max_shard_size\": \"1MiB\", \"retain_steps\": 1, \"memory_limit\": \"8MiB\"}";
    char name[SW_MAX_NAME + 1];
    sw_writer *writer = open_writer(SW_REPLACE, params);
    for (int i = 0; i < 1024; i++) {
        (void)snprintf(name, sizeof name, "%0*d", SW_MAX_NAME, i);
        commit_rows(writer, JOINED(name, .first_row = 7), 7, 0);
    }
    close_and_drop(writer);
    sw_reader *reader = open_reader();
    assert_int_equal(sw_first_step(reader), 1024);
    sw_reader_close(reader);
    writer = open_writer(SW_APPEND, params);
    commit_rows(writer, JOINED(name, .first_row = 0), 7, 1);
    close_writer(writer);
}

TEST(lost_counts_of_dropped_rows_fail_only_the_steps_that_need_them) {
    sw_writer *writer = open_writer(SW_REPLACE, RETAINING);
    commit_rows(writer, IDS, 0, 2);
    commit_rows(writer, JOINED("kept", .first_row = 0), 0, 2);
    close_writer(writer);
    assert_int_equal(remove(DATASET "/rows"), 0);
    for (uint64_t round = 1; round < 3; round++) {
        writer = open_writer(SW_APPEND, RETAINING);
        begin_step(writer);
        put_rows(writer, IDS, 0, 1);
        assert_fails(sw_end_step(writer, &failure), SW_E_CORRUPT, "\"ids\"", "file \"rows\"");
        commit_rows(writer, JOINED("kept", .first_row = 0), 2 * round, 2);
        close_writer(writer);
        sw_reader *reader = open_reader();
        assert_int_equal(sw_first_step(reader), round + 1);
        assert_fails(sw_verify_files(reader, NULL, NULL, &failure), SW_E_CORRUPT, "\"rows\"");
        sw_reader_close(reader);
        write_text_file(DATASET "/rows", "longer than a checksum");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(rows_are_numbered_on_across_empty_steps_gaps_and_appends),
        scratch_test(first_row_skips_ahead_but_never_back),
        scratch_test(a_cancelled_step_uses_no_numbers_and_a_restart_takes_them_back),
        scratch_test(names_that_left_the_writers_memory_go_on_where_they_were),
        scratch_test(a_block_must_be_whole_rows_with_no_start),
        scratch_test(an_open_series_finds_the_rows_that_a_drop_has_left),
        scratch_test(a_name_whose_steps_were_all_dropped_goes_on_where_it_was),
        scratch_test(beyond_1024_dropped_names_the_others_skip_ahead),
        scratch_test(long_dropped_names_do_not_stop_drops_under_a_memory_limit),
        scratch_test(lost_counts_of_dropped_rows_fail_only_the_steps_that_need_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
