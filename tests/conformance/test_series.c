/* One variable across steps. */
#include "support.h"

/* "v" is the row 10 * step, 10 * step + 1 and so on, of these lengths; 0 leaves it out. */
static sw_reader *store_rows(const uint64_t *lengths, size_t steps) {
    sw_writer *writer = open_writer(SW_REPLACE, NULL);
    for (size_t step = 0; step < steps; step++) {
        sw_variable v = define(writer, ROW("v", lengths[step]));
        begin_step(writer);
        if (lengths[step])
            put_ramp(writer, v, 0, lengths[step], 10 * (int64_t)step);
        end_step(writer);
        undefine(writer, v);
    }
    close_writer(writer);
    return open_reader();
}

static int64_t values[32];

static sw_status try_series(const sw_series *series, uint64_t first, uint64_t count,
                            uint64_t stride, const sw_selection *selection) {
    memset(values, 0, sizeof values);
    return sw_get_series(series, first, count, stride, selection, SW_INT64, values, sizeof values,
                         &failure);
}

#define assert_values(...)                                                                         \
    assert_memory_equal(values, NUMBERS(__VA_ARGS__, 0), sizeof NUMBERS(__VA_ARGS__, 0))

TEST(positions_count_only_the_steps_that_hold_the_variable) {
    enum {
        STEPS = 120
    };
    uint64_t lengths[STEPS], found = 0, position = 0;
    prng random = {5};
    for (size_t step = 0; step < STEPS; step++) /* runs, even spacing and no pattern */
        lengths[step] = step < 30 ? step > 4 : step < 70 ? step % 3 == 1 : one_in(&random, 2);
    sw_reader *reader = store_rows(lengths, STEPS);
    sw_series *series = open_series(reader, "v");
    for (size_t step = 0; step < STEPS; step++) {
        assert_ok(sw_series_position(series, step, &found, &failure));
        assert_int_equal(found, position);
        if (lengths[step]) {
            assert_ok(sw_series_step(series, position++, &found, &failure));
            assert_int_equal(found, step);
        }
    }
    assert_int_equal(sw_series_length(series), position);
    assert_ok(sw_series_position(series, STEPS + 1000, &found, &failure));
    assert_int_equal(found, position);
    assert_fails(sw_series_step(series, position, &found, &failure), SW_E_BOUNDS, "\"v\"");
    sw_series_close(series);
    sw_reader_close(reader);
}

TEST(one_call_reads_a_selection_across_steps) {
    sw_reader *reader = store_rows(DIMS(0, 3, 3, 0, 3, 3, 0), 7);
    sw_series *series = open_series(reader, "v");
    assert_ok(try_series(series, 0, 4, 1, NULL));
    assert_values(10, 11, 12, 20, 21, 22, 40, 41, 42, 50, 51, 52);
    assert_ok(try_series(series, 1, 2, 2, SELECTION(.ndim = 1, .stride = DIMS(2))));
    assert_values(20, 22, 50, 52);
    assert_ok(
        try_series(series, 2, 2, 1, SELECTION(.ndim = 1, .start = DIMS(2), .in_block = true)));
    assert_values(42, 52);
    assert_ok(sw_get_series(series, 4, 0, 1, NULL, SW_INT64, NULL, 0, &failure));
    sw_series_close(series);
    sw_reader_close(reader);
}

TEST(a_change_of_shape_is_refused_and_its_step_named) {
    const sw_selection *first_element = SELECTION(.ndim = 1, .count = DIMS(1));
    sw_reader *reader = store_rows(DIMS(0, 0, 0, 0, 0, 2, 2, 3, 2), 9);
    sw_series *series = open_series(reader, "v");
    assert_fails(try_series(series, 0, 4, 1, NULL), SW_E_MISMATCH, "step 7", "(2,)", "(3,)");
    assert_fails(try_series(series, 0, 4, 1, first_element), SW_E_MISMATCH, "step 7");
    assert_ok(try_series(series, 1, 2, 2, NULL));
    assert_values(60, 61, 80, 81);
    sw_series_close(series);
    sw_reader_close(reader);
}

TEST(a_change_of_type_or_a_gap_is_refused_and_its_step_named) {
    sw_writer *writer = open_writer(SW_REPLACE, NULL);
    for (uint64_t step = 0; step < 3; step++) {
        sw_definition row = *ROW("v", 2);
        row.type = step == 2 ? SW_FLOAT64 : SW_INT64;
        uint64_t count = step == 1 ? 1 : 2;
        begin_step(writer);
        assert_ok(sw_write(writer, &row, SPAN(0, count), NUMBERS(5, 6), 8 * count, &failure));
        end_step(writer);
    }
    close_writer(writer);
    sw_reader *reader = open_reader();
    sw_series *series = open_series(reader, "v");
    assert_fails(try_series(series, 0, 2, 2, NULL), SW_E_TYPE, "step 2", "float64");
    assert_fails(try_series(series, 0, 2, 1, NULL), SW_E_GAP, "step 1");
    assert_ok(try_series(series, 0, 2, 1, SELECTION(.fill = NUMBERS(-1), .fill_size = 8)));
    assert_values(5, 6, 5, -1);
    sw_series_close(series);
    sw_reader_close(reader);
}

TEST(local_blocks_that_change_their_count_are_refused) {
    sw_writer *writer = open_writer(SW_REPLACE, NULL);
    sw_variable v =
        define(writer, DEFINITION(.name = "v", .type = SW_INT64, .layout = SW_LOCAL, .ndim = 1));
    for (int64_t step = 0; step < 3; step++) {
        uint64_t count = step < 2 ? 2 : 1;
        begin_step(writer);
        assert_ok(sw_put(writer, v, BLOCK(.ndim = 1, .count = &count), SW_INT64,
                         NUMBERS(step + 1, 9), 8 * count, &failure));
        end_step(writer);
    }
    close_writer(writer);
    sw_reader *reader = open_reader();
    sw_series *series = open_series(reader, "v");
    assert_ok(try_series(series, 0, 2, 1, SELECTION(.in_block = true)));
    assert_values(1, 9, 2, 9);
    assert_fails(try_series(series, 0, 3, 1, SELECTION(.in_block = true)), SW_E_MISMATCH, "step 2");
    sw_series_close(series);
    sw_reader_close(reader);
}

TEST(bad_positions_and_short_buffers_are_refused) {
    sw_reader *reader = store_rows(DIMS(2, 2, 2), 3);
    sw_series *series = open_series(reader, "v");
    assert_fails(try_series(series, 3, 1, 1, NULL), SW_E_BOUNDS, "\"v\"");
    assert_fails(try_series(series, 0, 4, 1, NULL), SW_E_BOUNDS, "\"v\"");
    assert_fails(try_series(series, 1, 2, 2, NULL), SW_E_BOUNDS, "\"v\"");
    assert_fails(try_series(series, 1, 2, UINT64_MAX, NULL), SW_E_BOUNDS, "\"v\"");
    assert_fails(try_series(series, 0, 2, 0, NULL), SW_E_ARGUMENT, "stride");
    assert_fails(sw_get_series(series, 0, 3, 1, NULL, SW_INT64, values, 47, &failure),
                 SW_E_ARGUMENT, "47");
    assert_int_equal(values[5], 0);
    sw_series_close(series);
    sw_reader_close(reader);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        scratch_test(positions_count_only_the_steps_that_hold_the_variable),
        scratch_test(one_call_reads_a_selection_across_steps),
        scratch_test(a_change_of_shape_is_refused_and_its_step_named),
        scratch_test(a_change_of_type_or_a_gap_is_refused_and_its_step_named),
        scratch_test(local_blocks_that_change_their_count_are_refused),
        scratch_test(bad_positions_and_short_buffers_are_refused),
    };
    choose_engine(argc, argv);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
