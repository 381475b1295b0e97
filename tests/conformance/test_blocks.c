/* How blocks make up an array: overlaps, gaps, local blocks, memory layouts and reshaping. */
#include "support.h"

#define GRID(rows, columns)                                                                        \
    DEFINITION(.name = "v", .type = SW_INT64, .ndim = 2, .shape = DIMS(rows, columns))
#define LOCAL(dimensions)                                                                          \
    DEFINITION(.name = "v", .type = SW_INT64, .layout = SW_LOCAL, .ndim = (dimensions))

static const int64_t ramp[] = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,
                               10, 11, 12, 13, 14, 15, 16, 17, 18, 19};

/* Opens a step of a new dataset, with one variable defined. */
static sw_writer *start_with(const sw_definition *definition, sw_variable *variable) {
    sw_writer *writer = open_writer(SW_REPLACE, NULL);
    *variable = define(writer, definition);
    begin_step(writer);
    return writer;
}

/* Puts from the first `elements` of `ramp`. */
static void put_part(sw_writer *writer, sw_variable variable, const sw_block *block,
                     size_t elements) {
    assert_ok(sw_put(writer, variable, block, SW_INT64, ramp, elements * 8, &failure));
}

#define finish_and_expect(writer, ...)                                                             \
    do {                                                                                           \
        sw_reader *finished = finish_and_read(writer);                                             \
        assert_numbers(finished, 0, "v", __VA_ARGS__);                                             \
        sw_reader_close(finished);                                                                 \
    } while (0)

static bool is_covered(const sw_array *array) {
    bool covered = false;
    assert_ok(sw_array_covered(array, &covered, &failure));
    return covered;
}

TEST(tiles_in_any_order_make_one_array) {
    sw_variable v;
    sw_writer *writer = start_with(GRID(3, 4), &v);
    put_part(writer, v, BLOCK(.ndim = 2, .start = DIMS(1, 1), .count = DIMS(2, 3)), 6);
    put_part(writer, v, BLOCK(.ndim = 2, .start = DIMS(0, 0), .count = DIMS(3, 1)), 3);
    put_part(writer, v, BLOCK(.ndim = 2, .start = DIMS(0, 1), .count = DIMS(1, 3)), 3);
    finish_and_expect(writer, 0, 0, 1, 2, 1, 0, 1, 2, 2, 3, 4, 5);
}

TEST(start_defaults_to_the_origin_and_count_to_the_rest) {
    sw_variable v;
    sw_writer *writer = start_with(ROW("v", 5), &v);
    put_part(writer, v, BLOCK(.ndim = 1, .count = DIMS(2)), 2);
    put_part(writer, v, BLOCK(.ndim = 1, .start = DIMS(2)), 3);
    finish_and_expect(writer, 0, 1, 0, 1, 2);
}

TEST(the_later_of_overlapping_puts_wins) {
    sw_variable v;
    sw_writer *writer = start_with(ROW("v", 7), &v);
    put_ramp(writer, v, 3, 4, 100);
    put_ramp(writer, v, 0, 5, 200);
    assert_ok(sw_flush(writer, &failure));
    put_ramp(writer, v, 1, 2, 300);
    finish_and_expect(writer, 200, 300, 301, 203, 204, 102, 103);
}

TEST(a_whole_put_hides_earlier_puts_but_not_later_ones) {
    sw_variable v;
    sw_writer *writer = start_with(ROW("v", 4), &v);
    put_ramp(writer, v, 0, 4, 100);
    put_ramp(writer, v, 0, 2, 200);
    put_ramp(writer, v, 0, 4, 300);
    put_ramp(writer, v, 3, 1, 400);
    finish_and_expect(writer, 300, 301, 302, 400);
}

TEST(a_whole_put_may_keep_the_earlier_blocks_listed) {
    sw_variable v;
    sw_writer *writer = start_with(ROW("v", 3), &v);
    put_ramp(writer, v, 0, 0, 100);
    put_ramp(writer, v, 1, 2, 200);
    put_part(writer, v, BLOCK(.hides_nothing = true), 3);
    sw_reader *reader = finish_and_read(writer);
    assert_numbers(reader, 0, "v", 0, 1, 2);
    sw_array *array = NULL;
    assert_ok(sw_array_open(reader, 0, "v", &array, &failure));
    assert_int_equal(sw_array_describe(array)->blocks, 3);
    sw_array_close(array);
    sw_reader_close(reader);
}

TEST(the_last_write_of_a_scalar_wins) {
    sw_writer *writer = open_writer(SW_REPLACE, NULL);
    begin_step(writer);
    for (int64_t value = 1; value <= 3; value++)
        write_number(writer, "v", value);
    finish_and_expect(writer, 3);
}

TEST(a_shorter_string_may_overwrite_a_longer_one) {
    const sw_string early[] = {{"a long one", 10}, {"x", 1}, {"stays", 5}};
    const sw_string late[] = {{"y", 1}, {"now longer", 10}};
    sw_variable v;
    sw_writer *writer =
        start_with(DEFINITION(.name = "v", .type = SW_STRING, .ndim = 1, .shape = DIMS(3)), &v);
    assert_ok(sw_put(writer, v, NULL, SW_STRING, early, sizeof early, &failure));
    assert_ok(sw_put(writer, v, SPAN(0, 2), SW_STRING, late, sizeof late, &failure));
    sw_reader *reader = finish_and_read(writer);
    assert_stored(reader, 0, "v", (sw_string[]){late[0], late[1], early[2]}, 3);
    sw_reader_close(reader);
}

TEST(reading_what_nobody_wrote_is_an_error_that_names_the_gap) {
    sw_variable v;
    sw_writer *writer = start_with(ROW("sparse", 10), &v);
    put_ramp(writer, v, 0, 4, 0);
    sw_reader *reader = finish_and_read(writer);
    sw_array *array = open_array(reader, 0, "sparse");
    int64_t values[10];
    assert_false(is_covered(array));
    assert_fails(sw_get(array, NULL, SW_INT64, values, sizeof values, &failure), SW_E_GAP, "sparse",
                 "(4,)");
    assert_elements(array, SELECTION(.ndim = 1, .count = DIMS(4)), ramp, 4);
    assert_elements(array, SELECTION(.fill = NUMBERS(-1), .fill_size = 8),
                    NUMBERS(0, 1, 2, 3, -1, -1, -1, -1, -1, -1), 10);
    sw_array_close(array);
    sw_reader_close(reader);
}

TEST(overlaps_do_not_make_up_for_a_gap) {
    sw_variable v;
    sw_writer *writer = start_with(ROW("v", 6), &v);
    put_ramp(writer, v, 0, 3, 0);
    put_ramp(writer, v, 2, 1, 2);
    put_ramp(writer, v, 4, 2, 4);
    sw_reader *reader = finish_and_read(writer);
    sw_array *array = open_array(reader, 0, "v");
    int64_t values[6];
    assert_false(is_covered(array));
    assert_fails(sw_get(array, NULL, SW_INT64, values, sizeof values, &failure), SW_E_GAP, "(3,)");
    assert_elements(array, SELECTION(.ndim = 1, .stride = DIMS(2)), NUMBERS(0, 2, 4), 3);
    sw_array_close(array);
    sw_reader_close(reader);
}

TEST(a_fill_value_stands_in_the_gaps_unless_the_reader_has_its_own) {
    sw_variable v;
    sw_writer *writer = start_with(DEFINITION(.name = "v", .type = SW_INT64, .ndim = 1,
                                              .shape = DIMS(4), .fill = NUMBERS(9), .fill_size = 8),
                                   &v);
    put_ramp(writer, v, 1, 2, 1);
    sw_reader *reader = finish_and_read(writer);
    sw_array *array = open_array(reader, 0, "v");
    assert_memory_equal(sw_array_describe(array)->fill, NUMBERS(9), 8);
    assert_false(is_covered(array));
    assert_elements(array, NULL, NUMBERS(9, 1, 2, 9), 4);
    assert_elements(array, SELECTION(.fill = NUMBERS(0), .fill_size = 8), NUMBERS(0, 1, 2, 0), 4);
    sw_array_close(array);
    sw_reader_close(reader);
}

TEST(a_vast_shape_costs_only_what_was_put) {
    const uint64_t length = (uint64_t)1 << 40, far = length - 3;
    sw_variable v;
    sw_writer *writer = start_with(ROW("v", length), &v);
    put_ramp(writer, v, far, 3, 7);
    sw_reader *reader = finish_and_read(writer);
    sw_array *array = open_array(reader, 0, "v");
    assert_false(is_covered(array));
    assert_elements(array,
                    SELECTION(.ndim = 1, .start = DIMS(far - 1), .fill = ramp, .fill_size = 8),
                    NUMBERS(0, 7, 8, 9), 4);
    sw_array_close(array);
    sw_reader_close(reader);
    assert_true(dataset_bytes() < 16 * MIB);
}

TEST(an_empty_block_needs_no_buffer_and_can_be_read) {
    sw_variable v;
    sw_writer *writer = start_with(GRID(2, 3), &v);
    assert_ok(sw_put(writer, v, BLOCK(.ndim = 2, .start = DIMS(2, 0), .count = DIMS(0, 3)),
                     SW_INT64, NULL, 0, &failure));
    sw_reader *reader = finish_and_read(writer);
    sw_array *array = open_array(reader, 0, "v");
    assert_int_equal(sw_array_describe(array)->blocks, 1);
    assert_false(is_covered(array));
    assert_ok(sw_get(array, SELECTION(.in_block = true), SW_INT64, NULL, 0, &failure));
    sw_array_close(array);
    sw_reader_close(reader);
}

TEST(blocks_are_listed_in_the_order_put) {
    const uint64_t starts[] = {6, 0, 2}, counts[] = {1, 2, 4};
    sw_variable v;
    sw_writer *writer = start_with(ROW("v", 7), &v);
    for (size_t i = 0; i < 3; i++)
        put_ramp(writer, v, starts[i], counts[i], (int64_t)starts[i]);
    sw_reader *reader = finish_and_read(writer);
    sw_array *array = open_array(reader, 0, "v");
    assert_true(is_covered(array));
    for (size_t first = 0; first <= 3; first++) {
        sw_blocks *blocks = NULL;
        assert_ok(sw_blocks_open(array, first, NULL, &blocks, &failure));
        for (size_t i = first; i < 3; i++) {
            const sw_block_info *block = next_block(blocks);
            assert_int_equal(block->index, i);
            assert_int_equal(block->rank, 0);
            assert_int_equal(block->start[0], starts[i]);
            assert_int_equal(block->count[0], counts[i]);
            assert_int_equal(block->raw_bytes, 8 * counts[i]);
        }
        assert_null(next_block(blocks));
        assert_null(next_block(blocks));
        sw_blocks_close(blocks);
    }
    assert_elements(array, SELECTION(.ndim = 1, .start = DIMS(1), .in_block = true, .block = 2),
                    NUMBERS(3, 4, 5), 3);
    sw_array_close(array);
    sw_reader_close(reader);
}

TEST(local_blocks_keep_their_own_counts) {
    const uint64_t counts[][2] = {{2, 3}, {0, 5}, {4, 1}, {2, 3}};
    sw_variable v;
    sw_writer *writer = start_with(LOCAL(2), &v);
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        assert_ok(sw_put(writer, v, BLOCK(.ndim = 2, .count = counts[i]), SW_INT64, ramp + i,
                         8 * element_count(2, counts[i]), &failure));
    sw_reader *reader = finish_and_read(writer);
    sw_array *array = open_array(reader, 0, "v");
    assert_int_equal(sw_array_describe(array)->layout, SW_LOCAL);
    assert_null(sw_array_describe(array)->shape);
    assert_int_equal(sw_array_describe(array)->blocks, COUNT_OF(counts));
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        assert_elements(array, SELECTION(.in_block = true, .block = i), ramp + i,
                        element_count(2, counts[i]));
    assert_elements(array, SELECTION(.ndim = 2, .start = DIMS(0, 2), .in_block = true, .block = 3),
                    NUMBERS(5, 8), 2);
    sw_array_close(array);
    sw_reader_close(reader);
}

TEST(local_scalars_do_not_hide_each_other) {
    sw_variable v;
    sw_writer *writer = start_with(LOCAL(0), &v);
    for (size_t i = 0; i < 3; i++)
        assert_ok(sw_put(writer, v, NULL, SW_INT64, ramp + i, 8, &failure));
    sw_reader *reader = finish_and_read(writer);
    sw_array *array = open_array(reader, 0, "v");
    assert_int_equal(sw_array_describe(array)->blocks, 3);
    for (size_t i = 0; i < 3; i++)
        assert_elements(array, SELECTION(.in_block = true, .block = i), ramp + i, 1);
    sw_array_close(array);
    sw_reader_close(reader);
}

static void assert_layout_gives(const sw_block *block, size_t elements, const int64_t *expected) {
    sw_variable v;
    sw_writer *writer = start_with(GRID(2, 3), &v);
    put_part(writer, v, block, elements);
    sw_reader *reader = finish_and_read(writer);
    assert_stored(reader, 0, "v", expected, 6);
    sw_reader_close(reader);
}

TEST(ghost_cells_stay_out) {
    assert_layout_gives(BLOCK(.ndim = 2, .memory_shape = DIMS(4, 5), .memory_start = DIMS(1, 1)),
                        20, NUMBERS(6, 7, 8, 11, 12, 13));
    assert_layout_gives(BLOCK(.ndim = 2, .memory_shape = DIMS(2, 4)), 8, NUMBERS(0, 1, 2, 4, 5, 6));
}

TEST(transposed_sliced_reversed_and_repeated_buffers_give_their_values) {
    assert_layout_gives(BLOCK(.ndim = 2, .memory_strides = NUMBERS(8, 16)), 6,
                        NUMBERS(0, 2, 4, 1, 3, 5));
    assert_layout_gives(BLOCK(.ndim = 2, .memory_strides = NUMBERS(80, 16), .memory_offset = 8), 16,
                        NUMBERS(1, 3, 5, 11, 13, 15));
    assert_layout_gives(BLOCK(.ndim = 2, .memory_strides = NUMBERS(-24, -8), .memory_offset = 40),
                        6, NUMBERS(5, 4, 3, 2, 1, 0));
    assert_layout_gives(BLOCK(.ndim = 2, .memory_strides = NUMBERS(0, 8)), 3,
                        NUMBERS(0, 1, 2, 0, 1, 2));
}

TEST(each_step_has_its_own_shape) {
    const uint64_t lengths[] = {8, 3, 12};
    sw_writer *writer = open_writer(SW_REPLACE, NULL);
    sw_variable v = define(writer, ROW("v", 1));
    for (size_t step = 0; step < 3; step++) {
        begin_step(writer);
        put_part(writer, v, BLOCK(.ndim = 1, .shape = &lengths[step]), lengths[step]);
        end_step(writer);
    }
    for (size_t step = 3; step < 5; step++) {
        begin_step(writer);
        put_part(writer, v, step == 3 ? BLOCK(.ndim = 2, .shape = DIMS(2, 3)) : NULL, 6);
        end_step(writer);
    }
    close_writer(writer);
    sw_reader *reader = open_reader();
    for (size_t step = 0; step < 5; step++) {
        assert_ramp(reader, step, "v", step < 3 ? lengths[step] : 6, 0);
        sw_array *array = open_array(reader, step, "v");
        assert_int_equal(sw_array_describe(array)->ndim, step < 3 ? 1 : 2);
        assert_int_equal(sw_array_describe(array)->shape[0], step < 3 ? lengths[step] : 2);
        sw_array_close(array);
    }
    sw_reader_close(reader);
}

TEST(writing_to_a_defined_name_reshapes_it_and_leaves_it_defined) {
    sw_variable v;
    sw_writer *writer = start_with(ROW("v", 2), &v);
    assert_ok(sw_write(writer, ROW("v", 4), SPAN(0, 3), ramp, 24, &failure));
    put_ramp(writer, v, 3, 1, 50);
    finish_and_expect(writer, 0, 1, 2, 50);
}

TEST(selections_take_any_box_and_stride_and_none_lingers) {
    store_array(NULL, GRID(4, 5), ramp, sizeof ramp);
    sw_reader *reader = open_reader();
    sw_array *array = open_array(reader, 0, "v");
    assert_elements(array, SELECTION(.ndim = 2, .start = DIMS(1, 3), .count = DIMS(2, 2)),
                    NUMBERS(8, 9, 13, 14), 4);
    assert_elements(array, SELECTION(.ndim = 2, .stride = DIMS(3, 2)), NUMBERS(0, 2, 4, 15, 17, 19),
                    6);
    assert_elements(array,
                    SELECTION(.ndim = 2, .start = DIMS(3, 1), .stride = DIMS(UINT64_MAX, 99)),
                    NUMBERS(16), 1);
    assert_elements(array, SELECTION(.ndim = 2, .start = DIMS(4, 0)), NULL, 0);
    assert_elements(array, NULL, ramp, 20);
    int64_t roomy[22] = {[20] = -1, [21] = -1};
    assert_ok(sw_get(array, NULL, SW_INT64, roomy, sizeof roomy, &failure));
    assert_memory_equal(&roomy[19], NUMBERS(19, -1, -1), 24);
    sw_array_close(array);
    sw_reader_close(reader);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        scratch_test(tiles_in_any_order_make_one_array),
        scratch_test(start_defaults_to_the_origin_and_count_to_the_rest),
        scratch_test(the_later_of_overlapping_puts_wins),
        scratch_test(a_whole_put_hides_earlier_puts_but_not_later_ones),
        scratch_test(a_whole_put_may_keep_the_earlier_blocks_listed),
        scratch_test(the_last_write_of_a_scalar_wins),
        scratch_test(a_shorter_string_may_overwrite_a_longer_one),
        scratch_test(reading_what_nobody_wrote_is_an_error_that_names_the_gap),
        scratch_test(overlaps_do_not_make_up_for_a_gap),
        scratch_test(a_fill_value_stands_in_the_gaps_unless_the_reader_has_its_own),
        scratch_test(a_vast_shape_costs_only_what_was_put),
        scratch_test(an_empty_block_needs_no_buffer_and_can_be_read),
        scratch_test(blocks_are_listed_in_the_order_put),
        scratch_test(local_blocks_keep_their_own_counts),
        scratch_test(local_scalars_do_not_hide_each_other),
        scratch_test(ghost_cells_stay_out),
        scratch_test(transposed_sliced_reversed_and_repeated_buffers_give_their_values),
        scratch_test(each_step_has_its_own_shape),
        scratch_test(writing_to_a_defined_name_reshapes_it_and_leaves_it_defined),
        scratch_test(selections_take_any_box_and_stride_and_none_lingers),
    };
    choose_engine(argc, argv);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
