/* A reader refuses bad input, says why, and still reads afterwards. */
#include "support.h"

/* Each test gets a step with the 2 x 3 variable "grid", the string "text" and the local "parts". */
static sw_reader *reader;
static sw_array *grid, *text, *parts;
static int64_t buffer[64];

static int open_sample(void **state) {
    int result = enter_scratch(state);
    sw_writer *writer = open_writer(SW_REPLACE, NULL);
    begin_step(writer);
    assert_ok(sw_write(writer,
                       DEFINITION(.name = "grid", .type = SW_INT64, .ndim = 2, .shape = DIMS(2, 3)),
                       NULL, NUMBERS(0, 1, 2, 3, 4, 5), 48, &failure));
    assert_ok(sw_write(writer, DEFINITION(.name = "text", .type = SW_STRING), NULL,
                       &(sw_string){"hello", 5}, sizeof(sw_string), &failure));
    assert_ok(sw_write(writer,
                       DEFINITION(.name = "parts", .type = SW_INT64, .layout = SW_LOCAL, .ndim = 1),
                       BLOCK(.ndim = 1, .count = DIMS(2)), NUMBERS(7, 8), 16, &failure));
    reader = finish_and_read(writer);
    grid = open_array(reader, 0, "grid");
    text = open_array(reader, 0, "text");
    parts = open_array(reader, 0, "parts");
    return result;
}

static int assert_still_readable(void **state) {
    assert_elements(grid, NULL, NUMBERS(0, 1, 2, 3, 4, 5), 6);
    sw_array_close(grid);
    sw_array_close(text);
    sw_array_close(parts);
    sw_reader_close(reader);
    return leave_scratch(state);
}

#define refusal_test(test) cmocka_unit_test_setup_teardown(test, open_sample, assert_still_readable)

static sw_status try_get(const sw_array *array, const sw_selection *selection) {
    return sw_get(array, selection, SW_INT64, buffer, sizeof buffer, &failure);
}

TEST(a_missing_dataset_is_named_and_not_created) {
    sw_reader *none = NULL;
    assert_fails(sw_reader_open("no/such.sw", OPTIONS(.config = engine_config), &none, &failure),
                 SW_E_NO_DATASET, "no/such.sw");
    assert_null(none);
    assert_int_equal(count_files("no"), 0);
}

TEST(a_missing_step_is_named) {
    sw_array *array = NULL;
    sw_attributes *attributes = NULL;
    uint64_t count = 0;
    assert_fails(sw_array_open(reader, 1, "grid", &array, &failure), SW_E_NO_STEP, DATASET, "1");
    assert_fails(sw_array_open_at(reader, 77, 0, &array, &failure), SW_E_NO_STEP, "77");
    assert_fails(sw_variable_count(reader, 77, &count, &failure), SW_E_NO_STEP, "77");
    assert_fails(sw_reader_attributes(reader, 77, &attributes, &failure), SW_E_NO_STEP, "77");
}

TEST(a_missing_variable_is_named) {
    const char *const near_misses[] = {"gri", "grid ", "Grid", "/grid", "grid/", "a", "z"};
    sw_array *array = NULL;
    sw_series *series = NULL;
    for (size_t i = 0; i < COUNT_OF(near_misses); i++) {
        assert_absent(reader, 0, near_misses[i]);
        assert_absent(reader, SW_NEWEST, near_misses[i]);
        assert_fails(sw_series_open(reader, near_misses[i], &series, &failure), SW_E_NO_VARIABLE,
                     near_misses[i]);
    }
    assert_fails(sw_array_open_at(reader, 0, 3, &array, &failure), SW_E_NO_VARIABLE, "step 0");
}

TEST(a_selection_stays_inside_the_shape) {
    const uint64_t boxes[][3][2] = {
        {{0, 0}, {3, 1}, {1, 1}},          {{1, 2}, {1, 2}, {1, 1}},
        {{3, 0}, {0, 1}, {1, 1}},          {{0, 0}, {1, 2}, {1, 3}},
        {{UINT64_MAX, 0}, {2, 1}, {1, 1}}, {{1, 0}, {2, 1}, {UINT64_MAX, 1}},
        {{0, 0}, {1, 3}, {1, 1ULL << 63}}, {{0, 0}, {UINT64_MAX, 0}, {1, 1}}};
    for (size_t i = 0; i < COUNT_OF(boxes); i++)
        assert_fails(try_get(grid, SELECTION(.ndim = 2, .start = boxes[i][0], .count = boxes[i][1],
                                             .stride = boxes[i][2])),
                     SW_E_BOUNDS, DATASET, "step 0", "grid", "axis");
    assert_fails(try_get(grid, SELECTION(.ndim = 2, .start = DIMS(0, 4))), SW_E_BOUNDS, "axis 1",
                 "length 3");
    assert_fails(try_get(parts, SELECTION(.ndim = 1, .count = DIMS(3), .in_block = true)),
                 SW_E_BOUNDS, "parts", "length 2");
    assert_fails(try_get(parts, SELECTION(.in_block = true, .block = 1)), SW_E_BOUNDS, "block");
}

TEST(a_selection_is_well_formed) {
    assert_fails(try_get(grid, SELECTION(.ndim = 1, .start = DIMS(0))), SW_E_ARGUMENT,
                 "dimensions");
    assert_fails(try_get(grid, SELECTION(.start = DIMS(0, 0))), SW_E_ARGUMENT, "dimensions");
    assert_fails(try_get(grid, SELECTION(.ndim = 2, .stride = DIMS(1, 0))), SW_E_ARGUMENT,
                 "stride");
    assert_fails(try_get(grid, SELECTION(.fill = buffer, .fill_size = 4)), SW_E_ARGUMENT, "fill");
    assert_fails(try_get(grid, &(sw_selection){0}), SW_E_ARGUMENT, "struct_size");
    assert_fails(try_get(parts, NULL), SW_E_ARGUMENT, "parts", "block");
}

TEST(a_short_buffer_is_left_untouched) {
    memset(buffer, 0, sizeof buffer);
    assert_fails(sw_get(grid, NULL, SW_INT64, buffer, 47, &failure), SW_E_ARGUMENT, "47", "48");
    assert_int_equal(buffer[5], 0);
    assert_fails(sw_get(grid, NULL, SW_INT64, NULL, 48, &failure), SW_E_ARGUMENT, "grid");
    sw_string string;
    assert_fails(sw_get_strings(text, NULL, &string, sizeof string - 1, NULL, 0, NULL, &failure),
                 SW_E_ARGUMENT, "text");
}

TEST(a_buffer_has_the_type_of_its_array) {
    sw_string strings[6];
    assert_fails(sw_get(grid, NULL, SW_FLOAT64, buffer, 48, &failure), SW_E_TYPE, "int64",
                 "float64");
    assert_fails(sw_get(grid, NULL, (sw_type)0, buffer, 48, &failure), SW_E_TYPE, "int64");
    assert_fails(sw_get(text, NULL, SW_STRING, strings, sizeof strings, &failure), SW_E_TYPE,
                 "sw_get_strings");
    assert_fails(sw_get_strings(grid, NULL, strings, sizeof strings, NULL, 0, NULL, &failure),
                 SW_E_TYPE, "int64");
}

TEST(null_arguments_are_errors) {
    sw_array *array = NULL;
    sw_reader *none = NULL;
    sw_series *series = NULL;
    assert_fails(sw_reader_open(NULL, NULL, &none, &failure), SW_E_ARGUMENT, "");
    assert_fails(sw_reader_open(DATASET, NULL, NULL, &failure), SW_E_ARGUMENT, "");
    assert_fails(sw_refresh(NULL, &failure), SW_E_ARGUMENT, "");
    assert_fails(sw_wait_step(NULL, 0, 0, &failure), SW_E_ARGUMENT, "");
    assert_fails(sw_reader_describe(reader, NULL, NULL, &failure), SW_E_ARGUMENT, "");
    assert_fails(sw_reader_attributes(reader, 0, NULL, &failure), SW_E_ARGUMENT, "");
    assert_fails(sw_variable_count(reader, 0, NULL, &failure), SW_E_ARGUMENT, "");
    assert_fails(sw_array_open(NULL, 0, "grid", &array, &failure), SW_E_ARGUMENT, "");
    assert_fails(sw_array_open(reader, 0, NULL, &array, &failure), SW_E_ARGUMENT, "");
    assert_fails(sw_array_open(reader, 0, "grid", NULL, &failure), SW_E_ARGUMENT, "");
    assert_fails(sw_array_attributes(grid, NULL, &failure), SW_E_ARGUMENT, "");
    assert_fails(sw_array_covered(grid, NULL, &failure), SW_E_ARGUMENT, "");
    assert_fails(try_get(NULL, NULL), SW_E_ARGUMENT, "");
    assert_fails(sw_blocks_open(grid, 0, NULL, NULL, &failure), SW_E_ARGUMENT, "");
    assert_fails(sw_names_open(reader, NULL, NULL, &failure), SW_E_ARGUMENT, "");
    assert_fails(sw_series_open(reader, NULL, &series, &failure), SW_E_ARGUMENT, "");
    assert_int_equal(sw_read(reader, 0, "absent", NULL, SW_INT64, buffer, 8, NULL),
                     SW_E_NO_VARIABLE);
}

TEST(a_wait_needs_a_step_number) {
    assert_fails(sw_wait_step(reader, SW_NEWEST, 0, &failure), SW_E_ARGUMENT, "SW_NEWEST");
}

TEST(a_timeout_is_a_number_and_not_negative) {
    const double timeouts[] = {-1, NAN};
    sw_reader *none = NULL;
    for (size_t i = 0; i < COUNT_OF(timeouts); i++) {
        assert_fails(sw_wait_step(reader, 5, timeouts[i], &failure), SW_E_ARGUMENT, "timeout");
        assert_fails(sw_reader_open("absent", OPTIONS(.timeout = timeouts[i]), &none, &failure),
                     SW_E_ARGUMENT, "timeout");
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        refusal_test(a_missing_dataset_is_named_and_not_created),
        refusal_test(a_missing_step_is_named),
        refusal_test(a_missing_variable_is_named),
        refusal_test(a_selection_stays_inside_the_shape),
        refusal_test(a_selection_is_well_formed),
        refusal_test(a_short_buffer_is_left_untouched),
        refusal_test(a_buffer_has_the_type_of_its_array),
        refusal_test(null_arguments_are_errors),
        refusal_test(a_wait_needs_a_step_number),
        refusal_test(a_timeout_is_a_number_and_not_negative),
    };
    choose_engine(argc, argv);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
