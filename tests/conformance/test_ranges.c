/* Stored ranges are exact, and queries on them miss nothing. */
#include "support.h"

#define SIGNED(value) ((sw_number){SW_INT64, {.int64 = (value)}})
#define UNSIGNED(value) ((sw_number){SW_UINT64, {.uint64 = (value)}})
#define REAL(value) ((sw_number){SW_FLOAT64, {.float64 = (value)}})
#define RANGE(low, high) (&(sw_range){true, low, high})
#define UNKNOWN (&(sw_range){.known = false})

static void assert_number_equal(sw_number actual, sw_number expected) {
    assert_int_equal(actual.type, expected.type);
    if (expected.type == SW_FLOAT64)
        assert_true(actual.as.float64 == expected.as.float64);
    else
        assert_int_equal(actual.as.uint64, expected.as.uint64);
}

static void assert_range_equal(const sw_range *actual, const sw_range *expected) {
    assert_int_equal(actual->known, expected->known);
    if (expected->known) {
        assert_number_equal(actual->min, expected->min);
        assert_number_equal(actual->max, expected->max);
    }
}

/* The values keep their bits, and their block, array and series all have this range. */
static void assert_range_of(sw_type type, const void *values, size_t count, const sw_range *range) {
    store_array(NULL, DEFINITION(.name = "v", .type = type, .ndim = 1, .shape = DIMS(count)),
                values, count * sw_type_size(type));
    sw_reader *reader = open_reader();
    sw_array *array = open_array(reader, 0, "v");
    assert_elements(array, NULL, values, count);
    assert_range_equal(&sw_array_describe(array)->range, range);
    sw_blocks *blocks = NULL;
    assert_ok(sw_blocks_open(array, 0, NULL, &blocks, &failure));
    assert_range_equal(&next_block(blocks)->range, range);
    sw_blocks_close(blocks);
    sw_array_close(array);
    sw_series *series = open_series(reader, "v");
    sw_range overall;
    assert_ok(sw_series_range(series, &overall, &failure));
    assert_range_equal(&overall, range);
    sw_series_close(series);
    sw_reader_close(reader);
}

TEST(integers_reach_the_ends_of_their_types) {
    assert_range_of(SW_BOOL, (bool[]){true, false}, 2, RANGE(UNSIGNED(0), UNSIGNED(1)));
    assert_range_of(SW_BOOL, (uint8_t[]){255, 2}, 2, RANGE(UNSIGNED(1), UNSIGNED(1)));
    assert_range_of(SW_INT8, (int8_t[]){0, 127, -128}, 3, BETWEEN(-128, 127));
    assert_range_of(SW_INT16, (int16_t[]){-2, INT16_MIN}, 2, BETWEEN(INT16_MIN, -2));
    assert_range_of(SW_INT32, (int32_t[]){INT32_MAX, -1}, 2, BETWEEN(-1, INT32_MAX));
    assert_range_of(SW_INT64, NUMBERS(INT64_MAX, INT64_MIN), 2, BETWEEN(INT64_MIN, INT64_MAX));
    assert_range_of(SW_UINT8, (uint8_t[]){255, 3}, 2, RANGE(UNSIGNED(3), UNSIGNED(255)));
    assert_range_of(SW_UINT16, (uint16_t[]){65535}, 1, RANGE(UNSIGNED(65535), UNSIGNED(65535)));
    assert_range_of(SW_UINT32, (uint32_t[]){1, UINT32_MAX}, 2,
                    RANGE(UNSIGNED(1), UNSIGNED(UINT32_MAX)));
}

TEST(integers_above_two_to_the_53_stay_exact) {
    const uint64_t odd = (1ULL << 53) + 1;
    assert_range_of(SW_UINT64, DIMS(UINT64_MAX - 1, odd, odd + 1), 3,
                    RANGE(UNSIGNED(odd), UNSIGNED(UINT64_MAX - 1)));
}

TEST(nan_is_kept_but_left_out_of_the_range) {
    assert_range_of(SW_FLOAT64, (double[]){NAN, 2, -1, -NAN}, 4, RANGE(REAL(-1), REAL(2)));
    assert_range_of(SW_FLOAT32, (float[]){NAN, 0.1F}, 2, RANGE(REAL(0.1F), REAL(0.1F)));
    assert_range_of(SW_FLOAT64, DIMS(0x7ff0000000000001, 0xfff8000000000abc), 2, UNKNOWN);
    assert_range_of(SW_FLOAT32, (float[]){NAN}, 1, UNKNOWN);
}

TEST(infinities_and_negative_zero_are_values) {
    assert_range_of(SW_FLOAT64, (double[]){INFINITY, NAN, -INFINITY}, 3,
                    RANGE(REAL(-INFINITY), REAL(INFINITY)));
    assert_range_of(SW_FLOAT32, (float[]){INFINITY}, 1, RANGE(REAL(INFINITY), REAL(INFINITY)));
    assert_range_of(SW_FLOAT64, (double[]){-0.0, 0.0, -0.0}, 3, RANGE(REAL(0), REAL(0)));
    assert_range_of(SW_FLOAT64, (double[]){-0.0, 0x1p-1074}, 2, RANGE(REAL(0), REAL(0x1p-1074)));
}

TEST(half_precision_is_widened_exactly) {
    assert_range_of(SW_FLOAT16, (uint16_t[]){0x7e00, 0xc100, 0x7bff, 0xbc00, 0xfe00}, 5,
                    RANGE(REAL(-2.5), REAL(65504)));
    assert_range_of(SW_FLOAT16, (uint16_t[]){0x0001, 0x7c00}, 2,
                    RANGE(REAL(0x1p-24), REAL(INFINITY)));
    assert_range_of(SW_FLOAT16, (uint16_t[]){0x7c01}, 1, UNKNOWN);
}

TEST(complex_numbers_strings_and_empty_arrays_have_no_range) {
    assert_range_of(SW_COMPLEX128, (double[]){1, 2}, 1, UNKNOWN);
    assert_range_of(SW_STRING, &(sw_string){"1", 1}, 1, UNKNOWN);
    assert_range_of(SW_INT32, NULL, 0, UNKNOWN);
}

TEST(extremes_are_found_in_any_lane_and_any_chunk) {
    const size_t count = 600001, places[] = {0, 7, 17, 262143, 262144, count - 2};
    float *values = allocate(count * sizeof *values);
    for (size_t p = 0; p < COUNT_OF(places); p++) {
        for (size_t i = 0; i < count; i++)
            values[i] = i % 5 && i < 300000 ? 1 : NAN;
        values[places[p]] = -3;
        values[count - 1 - places[p]] = 4;
        assert_range_of(SW_FLOAT32, values, count, RANGE(REAL(-3), REAL(4)));
    }
    free(values);
}

TEST(ghost_cells_do_not_count) {
    sw_writer *writer = open_writer(SW_REPLACE, NULL);
    begin_step(writer);
    assert_ok(sw_write(
        writer,
        DEFINITION(.name = "v", .type = SW_INT64, .ndim = 1, .shape = DIMS(5), .fill = NUMBERS(2),
                   .fill_size = 8),
        BLOCK(.ndim = 1, .count = DIMS(2), .memory_shape = DIMS(4), .memory_start = DIMS(1)),
        NUMBERS(-99, 1, 2, 99), 32, &failure));
    sw_reader *reader = finish_and_read(writer);
    sw_array *array = open_array(reader, 0, "v");
    assert_range_equal(&sw_array_describe(array)->range, BETWEEN(1, 2));
    sw_array_close(array);
    sw_reader_close(reader);
}

/* Bit i is set if block i can hold one of the values. */
static unsigned blocks_holding(const sw_array *array, uint64_t first, const sw_range *values) {
    sw_blocks *blocks = NULL;
    assert_ok(sw_blocks_open(array, first, values, &blocks, &failure));
    unsigned found = 0;
    for (const sw_block_info *block; (block = next_block(blocks));)
        found |= 1U << block->index;
    sw_blocks_close(blocks);
    return found;
}

TEST(a_query_gives_the_blocks_that_can_hold_a_value) {
    const int64_t big = (1LL << 53) + 1, firsts[] = {-10, 0, 10, big};
    sw_writer *writer = open_writer(SW_REPLACE, NULL);
    sw_variable v = define(writer, ROW("v", 12));
    begin_step(writer);
    for (uint64_t i = 0; i < 4; i++)
        put_ramp(writer, v, 3 * i, 3, firsts[i]);
    put_ramp(writer, v, 0, 0, 0);
    sw_reader *reader = finish_and_read(writer);
    sw_array *array = open_array(reader, 0, "v");
    assert_range_equal(&sw_array_describe(array)->range, BETWEEN(-10, big + 2));
    assert_int_equal(blocks_holding(array, 0, BETWEEN(INT64_MIN, INT64_MAX)), 1 | 2 | 4 | 8);
    assert_int_equal(blocks_holding(array, 0, BETWEEN(2, 10)), 2 | 4);
    assert_int_equal(blocks_holding(array, 2, BETWEEN(2, 10)), 4);
    assert_int_equal(blocks_holding(array, 0, BETWEEN(3, 9)), 0);
    assert_int_equal(blocks_holding(array, 0, RANGE(REAL(-INFINITY), REAL(-0.5))), 1);
    assert_int_equal(blocks_holding(array, 0, RANGE(REAL(2.5), REAL(0x1p53))), 4);
    assert_int_equal(blocks_holding(array, 0, RANGE(SIGNED(-8), UNSIGNED(0))), 1 | 2);
    assert_int_equal(blocks_holding(array, 0, RANGE(UNSIGNED(big + 2), UNSIGNED(UINT64_MAX))), 8);
    sw_array_close(array);
    sw_reader_close(reader);
}

static uint64_t find_position(const sw_series *series, uint64_t first, const sw_range *values) {
    uint64_t position = 0;
    assert_ok(sw_series_find(series, first, values, &position, &failure));
    return position;
}

TEST(a_query_finds_steps_by_their_blocks_and_not_their_whole_range) {
    sw_writer *writer = open_writer(SW_REPLACE, NULL);
    sw_variable v = define(writer, ROW("v", 4));
    for (int64_t position = 0; position < 5; position++) {
        commit_number(writer, "other", 12);
        begin_step(writer);
        put_ramp(writer, v, 0, 2, 10 * position);
        put_ramp(writer, v, 2, 2, 1000);
        end_step(writer);
    }
    close_writer(writer);
    sw_reader *reader = open_reader();
    sw_series *series = open_series(reader, "v");
    assert_int_equal(find_position(series, 0, BETWEEN(21, 30)), 2);
    assert_int_equal(find_position(series, 3, BETWEEN(21, 30)), 3);
    assert_int_equal(find_position(series, 4, BETWEEN(21, 30)), 5);
    assert_int_equal(find_position(series, 0, BETWEEN(12, 19)), 5);
    assert_int_equal(find_position(series, 5, BETWEEN(0, 1000)), 5);
    sw_series_close(series);
    sw_reader_close(reader);
}

TEST(the_range_of_a_series_spans_its_types) {
    sw_writer *writer = open_writer(SW_REPLACE, NULL);
    commit_number(writer, "v", -4);
    const double values[] = {NAN, 2.5};
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        begin_step(writer);
        assert_ok(sw_write(writer, DEFINITION(.name = "v", .type = SW_FLOAT64), NULL, &values[i], 8,
                           &failure));
        end_step(writer);
    }
    close_writer(writer);
    sw_reader *reader = open_reader();
    sw_series *series = open_series(reader, "v");
    sw_range range;
    assert_ok(sw_series_range(series, &range, &failure));
    assert_range_equal(&range, RANGE(SIGNED(-4), REAL(2.5)));
    assert_int_equal(find_position(series, 1, BETWEEN(-9, 9)), 2);
    sw_series_close(series);
    sw_reader_close(reader);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        scratch_test(integers_reach_the_ends_of_their_types),
        scratch_test(integers_above_two_to_the_53_stay_exact),
        scratch_test(nan_is_kept_but_left_out_of_the_range),
        scratch_test(infinities_and_negative_zero_are_values),
        scratch_test(half_precision_is_widened_exactly),
        scratch_test(complex_numbers_strings_and_empty_arrays_have_no_range),
        scratch_test(extremes_are_found_in_any_lane_and_any_chunk),
        scratch_test(ghost_cells_do_not_count),
        scratch_test(a_query_gives_the_blocks_that_can_hold_a_value),
        scratch_test(a_query_finds_steps_by_their_blocks_and_not_their_whole_range),
        scratch_test(the_range_of_a_series_spans_its_types),
    };
    choose_engine(argc, argv);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
