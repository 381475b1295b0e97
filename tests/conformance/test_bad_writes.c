/* A writer refuses bad input, says why, and goes on as if the call had not been made. */
#include "support.h"

#define VAST ((uint64_t)1 << 63)

/* Each test runs in an open step that holds half of the 2 x 3 variable "grid". */
static sw_writer *writer;
static sw_variable grid;
static const int64_t junk[64] = {-1, -1, -1, -1, -1, -1};

static int start_step(void **state) {
    int result = enter_scratch(state);
    writer = open_writer(SW_REPLACE, NULL);
    grid =
        define(writer, DEFINITION(.name = "grid", .type = SW_INT64, .ndim = 2, .shape = DIMS(2, 3),
                                  .attributes = NUMBER_ATTRIBUTE("a", 1), .attribute_count = 1));
    begin_step(writer);
    assert_ok(sw_put(writer, grid, BLOCK(.ndim = 2, .count = DIMS(1, 3)), SW_INT64,
                     NUMBERS(0, 1, 2), 24, &failure));
    return result;
}

static int assert_nothing_changed(void **state) {
    sw_variable found;
    assert_fails(sw_find_variable(writer, "new", &found, &failure), SW_E_NO_VARIABLE, "new");
    assert_ok(sw_put(writer, grid, BLOCK(.ndim = 2, .start = DIMS(1, 0)), SW_INT64,
                     NUMBERS(3, 4, 5), 24, &failure));
    sw_reader *reader = finish_and_read(writer);
    assert_int_equal(count_variables(reader, 0), 1);
    assert_ramp(reader, 0, "grid", 6, 0);
    assert_int_equal(variable_attribute(reader, 0, "grid", "a"), 1);
    assert_int_equal(dataset_attribute(reader, 0, "a"), ABSENT);
    sw_array *array = open_array(reader, 0, "grid");
    assert_int_equal(sw_array_describe(array)->blocks, 2);
    sw_array_close(array);
    sw_reader_close(reader);
    return leave_scratch(state);
}

#define refusal_test(test) cmocka_unit_test_setup_teardown(test, start_step, assert_nothing_changed)

static sw_status try_put(const sw_block *block, size_t size) {
    return sw_put(writer, grid, block, SW_INT64, junk, size, &failure);
}

static void assert_definition_refused(const sw_definition *definition, const char *cause) {
    sw_variable variable;
    assert_fails(sw_define(writer, definition, &variable, &failure), SW_E_ARGUMENT, cause);
    assert_fails(sw_write(writer, definition, NULL, junk, 8, &failure), SW_E_ARGUMENT, cause);
}

static void assert_attribute_refused(const sw_attribute *attribute, const char *cause) {
    assert_fails(sw_set_attribute(writer, NULL, attribute, &failure), SW_E_ARGUMENT, cause);
    assert_fails(sw_set_attribute(writer, &grid, attribute, &failure), SW_E_ARGUMENT, cause);
    const sw_attribute good_then_bad[] = {*NUMBER_ATTRIBUTE("a", 2), *attribute};
    sw_definition definition = *DEFINITION(.name = "new", .type = SW_INT64,
                                           .attributes = good_then_bad, .attribute_count = 2);
    assert_definition_refused(&definition, cause);
    definition.name = "grid";
    definition.ndim = 2;
    definition.shape = DIMS(2, 3);
    assert_fails(sw_write(writer, &definition, NULL, junk, 48, &failure), SW_E_ARGUMENT, cause);
}

static void assert_name_refused(const char *name, const char *cause) {
    assert_definition_refused(DEFINITION(.name = name, .type = SW_INT64), cause);
    assert_attribute_refused(NUMBER_ATTRIBUTE(name, 1), cause);
}

TEST(a_name_is_utf8_and_neither_empty_nor_too_long) {
    assert_name_refused(NULL, "name");
    assert_name_refused("", "name");
    const char *const malformed[] = {"\xff", "cut \xce", "\xc0\xaf", "\xed\xa0\x80",
                                     "\xf4\x90\x80\x80"};
    for (size_t i = 0; i < COUNT_OF(malformed); i++)
        assert_name_refused(malformed[i], "UTF-8");
    char *too_long = memset(allocate(SW_MAX_NAME + 2), 'n', SW_MAX_NAME + 1);
    assert_name_refused(too_long, "4096");
    free(too_long);
}

TEST(a_name_is_defined_only_once) {
    sw_variable variable;
    assert_fails(sw_define(writer, ROW("grid", 9), &variable, &failure), SW_E_ARGUMENT, "grid",
                 "defined");
}

TEST(a_definition_needs_a_known_type_layout_and_shape) {
    assert_definition_refused(DEFINITION(.name = "new"), "type");
    assert_definition_refused(DEFINITION(.name = "new", .type = (sw_type)99), "type");
    assert_definition_refused(DEFINITION(.name = "new", .type = SW_INT64, .layout = (sw_layout)7),
                              "layout");
    const uint64_t ones[SW_MAX_DIMS + 1] = {1};
    const int bad_ndims[] = {-1, SW_MAX_DIMS + 1};
    for (size_t i = 0; i < COUNT_OF(bad_ndims); i++)
        assert_definition_refused(
            DEFINITION(.name = "new", .type = SW_INT64, .ndim = bad_ndims[i], .shape = ones),
            "dimensions");
    assert_definition_refused(DEFINITION(.name = "new", .type = SW_INT64, .ndim = 1), "shape");
    assert_definition_refused(
        DEFINITION(.name = "new", .type = SW_INT64, .ndim = 2, .shape = DIMS(VAST, 4)), "shape");
}

TEST(a_fill_value_is_one_valid_element) {
    assert_definition_refused(
        DEFINITION(.name = "new", .type = SW_INT64, .fill = junk, .fill_size = 4), "fill");

    char *text = allocate(SW_MAX_FILL + 1);
    const sw_string fills[] = {{"\xff", 1}, {text, SW_MAX_FILL + 1}};
    for (size_t i = 0; i < COUNT_OF(fills); i++)
        assert_definition_refused(DEFINITION(.name = "new", .type = SW_STRING, .fill = &fills[i],
                                             .fill_size = sizeof fills[i]),
                                  i ? "fill" : "UTF-8");
    free(text);
}

TEST(a_struct_must_state_its_size) {
    assert_definition_refused(&(sw_definition){.name = "new", .type = SW_INT64}, "struct_size");
    assert_fails(try_put(&(sw_block){.ndim = 2}, 48), SW_E_ARGUMENT, "struct_size");
}

TEST(a_struct_from_a_later_version_is_refused_if_it_uses_its_new_members) {
    struct {
        sw_definition known;
        uint64_t added;
    } later = {{.struct_size = sizeof later, .name = "new", .type = SW_INT64}, 1};
    sw_variable variable;
    assert_fails(sw_define(writer, &later.known, &variable, &failure), SW_E_UNSUPPORTED, "");
    later.added = 0;
    undefine(writer, define(writer, &later.known));
}

TEST(a_block_stays_inside_the_shape) {
    const uint64_t boxes[][2][2] = {{{0, 0}, {3, 1}},          {{1, 1}, {1, 3}},
                                    {{2, 0}, {1, 3}},          {{3, 0}, {0, 3}},
                                    {{UINT64_MAX, 0}, {2, 1}}, {{1, 0}, {UINT64_MAX, 0}}};
    for (size_t i = 0; i < COUNT_OF(boxes); i++)
        assert_fails(try_put(BLOCK(.ndim = 2, .start = boxes[i][0], .count = boxes[i][1]),
                             8 * element_count(2, boxes[i][1])),
                     SW_E_BOUNDS, DATASET, "step 0", "grid", "(2, 3)");
    assert_fails(try_put(BLOCK(.ndim = 2, .start = DIMS(0, 4)), 0), SW_E_BOUNDS, "(2, 3)");
    assert_fails(sw_write(writer, ROW("new", 2), SPAN(1, 2), junk, 16, &failure), SW_E_BOUNDS,
                 "new");
}

TEST(a_block_has_the_dimensions_of_its_variable) {
    assert_fails(try_put(SPAN(0, 2), 16), SW_E_ARGUMENT, "grid", "dimensions");
    assert_fails(try_put(BLOCK(.ndim = -1, .shape = DIMS(1)), 8), SW_E_ARGUMENT, "dimensions");
}

TEST(a_buffer_is_exactly_its_block) {
    assert_fails(try_put(NULL, 40), SW_E_ARGUMENT, "grid", "40", "48");
    assert_fails(try_put(NULL, 56), SW_E_ARGUMENT, "grid", "56", "48");
    assert_fails(try_put(NULL, 0), SW_E_ARGUMENT, "grid");
    assert_fails(sw_put(writer, grid, NULL, SW_INT64, NULL, 48, &failure), SW_E_ARGUMENT, "grid");
}

TEST(a_buffer_has_the_type_of_its_variable) {
    assert_fails(sw_put(writer, grid, NULL, SW_FLOAT64, junk, 48, &failure), SW_E_TYPE, "grid",
                 "float64", "int64");
    assert_fails(sw_put(writer, grid, NULL, (sw_type)99, junk, 48, &failure), SW_E_TYPE, "grid");
    assert_fails(
        sw_write(writer,
                 DEFINITION(.name = "grid", .type = SW_UINT64, .ndim = 2, .shape = DIMS(2, 3)),
                 NULL, junk, 48, &failure),
        SW_E_TYPE, "grid", "uint64");
}

TEST(a_memory_selection_stays_inside_its_buffer) {
    assert_fails(
        try_put(BLOCK(.ndim = 2, .memory_shape = DIMS(3, 4), .memory_start = DIMS(1, 2)), 96),
        SW_E_BOUNDS, "grid", "(3, 4)");
    assert_fails(try_put(BLOCK(.ndim = 2, .memory_shape = DIMS(3, 4)), 88), SW_E_ARGUMENT, "88");
    assert_fails(try_put(BLOCK(.ndim = 2, .memory_shape = DIMS(VAST + 2, 4)), 64), SW_E_ARGUMENT,
                 "grid");
    assert_fails(try_put(BLOCK(.ndim = 2, .memory_start = DIMS(0, 1)), 48), SW_E_ARGUMENT,
                 "memory_");
    assert_fails(
        try_put(BLOCK(.ndim = 2, .memory_shape = DIMS(2, 3), .memory_strides = NUMBERS(24, 8)), 48),
        SW_E_ARGUMENT, "memory_");
}

TEST(strides_stay_inside_their_buffer) {
    const struct {
        int64_t strides[2];
        uint64_t offset;
    } layouts[] = {{{24, 8}, 1},         {{-24, 8}, 23},      {{25, 8}, 0},
                   {{8, INT64_MAX}, 0},  {{8, INT64_MIN}, 0}, {{INT64_MIN, 8}, 24},
                   {{0, 0}, UINT64_MAX}, {{0, 0}, 41}};
    for (size_t i = 0; i < COUNT_OF(layouts); i++)
        assert_fails(try_put(BLOCK(.ndim = 2, .memory_strides = layouts[i].strides,
                                   .memory_offset = layouts[i].offset),
                             48),
                     SW_E_ARGUMENT, "grid", "48");
}

TEST(a_refused_put_does_not_reshape_or_set_attributes) {
    assert_fails(try_put(BLOCK(.ndim = 2, .shape = DIMS(4, 4)), 8), SW_E_ARGUMENT, "grid");
    assert_fails(try_put(BLOCK(.ndim = 2, .shape = DIMS(VAST, VAST), .count = DIMS(1, 1)), 8),
                 SW_E_ARGUMENT, "shape");
    assert_fails(sw_write(writer,
                          DEFINITION(.name = "grid", .type = SW_INT64, .ndim = 1, .shape = DIMS(5),
                                     .attributes = NUMBER_ATTRIBUTE("a", 2), .attribute_count = 1),
                          NULL, junk, 8, &failure),
                 SW_E_ARGUMENT, "grid");
}

TEST(a_variable_keeps_its_shape_for_the_rest_of_the_step) {
    assert_fails(try_put(BLOCK(.ndim = 2, .shape = DIMS(3, 2)), 48), SW_E_MISMATCH, "(2, 3)",
                 "(3, 2)");
}

TEST(a_local_block_has_a_count_and_no_start) {
    const sw_definition *local =
        DEFINITION(.name = "new", .type = SW_INT64, .layout = SW_LOCAL, .ndim = 1);
    assert_fails(sw_write(writer, local, SPAN(0, 1), junk, 8, &failure), SW_E_ARGUMENT, "start");
    assert_fails(sw_write(writer, local, NULL, junk, 8, &failure), SW_E_ARGUMENT, "count");
    assert_fails(
        sw_write(writer, local, BLOCK(.ndim = 1, .count = DIMS(VAST + 1)), junk, 8, &failure),
        SW_E_ARGUMENT, "new");
}

/* The flaw is in the last element, so an engine could have taken the others by then. */
static void assert_last_element_refused(sw_type type, const void *flawed, const char *cause) {
    const size_t count = 100000, width = sw_type_size(type);
    char *elements = random_elements(1, type, count);
    memcpy(elements + (count - 1) * width, flawed, width);
    assert_fails(sw_write(writer,
                          DEFINITION(.name = "new", .type = type, .ndim = 1, .shape = DIMS(count)),
                          NULL, elements, count * width, &failure),
                 SW_E_ARGUMENT, "new", cause);
    free(elements);
    assert_attribute_refused(&(sw_attribute){"a", type, .data = flawed, .size = width}, cause);
}

TEST(strings_must_be_valid_for_their_type) {

    assert_last_element_refused(SW_STRING, &(sw_string){"caf\xe9", 4}, "UTF-8");
    assert_last_element_refused(SW_BYTES, &(sw_string){NULL, 3}, "");
}

TEST(an_attribute_matches_its_type_and_shape) {
    assert_attribute_refused(&(sw_attribute){"a", .data = junk, .size = 8}, "type");
    assert_attribute_refused(&(sw_attribute){"a", SW_INT64, .data = junk, .size = 4}, "\"a\"");
    assert_attribute_refused(&(sw_attribute){"a", SW_INT64, .size = 8}, "\"a\"");
    assert_attribute_refused(&(sw_attribute){"a", SW_INT64, 1, NULL, junk, 8}, "shape");
    assert_attribute_refused(&(sw_attribute){"a", SW_INT64, -1, DIMS(1), junk, 8}, "dimensions");
    assert_attribute_refused(&(sw_attribute){"a", SW_INT64, 2, DIMS(VAST, 2), junk, 0}, "\"a\"");
}

TEST(attributes_past_the_limit_are_refused) {
    const size_t size = SW_MAX_ATTRIBUTE_BYTES + 1;
    void *data = allocate(size);
    assert_attribute_refused(&(sw_attribute){"a", SW_UINT8, 1, DIMS(size), data, size}, "limit");
    free(data);
}

TEST(null_arguments_are_errors) {
    sw_variable variable;
    assert_definition_refused(NULL, "");
    assert_definition_refused(DEFINITION(.name = "new", .type = SW_INT64, .attribute_count = 1),
                              "");
    assert_fails(sw_define(writer, ROW("new", 1), NULL, &failure), SW_E_ARGUMENT, "");
    assert_fails(sw_define(NULL, ROW("new", 1), &variable, &failure), SW_E_ARGUMENT, "");
    assert_fails(sw_find_variable(writer, NULL, &variable, &failure), SW_E_ARGUMENT, "");
    assert_fails(sw_find_variable(writer, "grid", NULL, &failure), SW_E_ARGUMENT, "");
    assert_fails(sw_set_attribute(writer, NULL, NULL, &failure), SW_E_ARGUMENT, "");
    assert_fails(sw_remove_attribute(writer, NULL, NULL, &failure), SW_E_ARGUMENT, "");
    assert_fails(sw_writer_attributes(writer, NULL, NULL, &failure), SW_E_ARGUMENT, "");
    assert_fails(sw_put(NULL, grid, NULL, SW_INT64, junk, 48, &failure), SW_E_ARGUMENT, "");
    assert_fails(sw_undefine(NULL, grid, &failure), SW_E_ARGUMENT, "");
    assert_fails(sw_cancel_step(NULL, NULL, &failure), SW_E_ARGUMENT, "");
    sw_status (*const verbs[])(sw_writer *, sw_error *) = {sw_begin_step, sw_flush, sw_end_step,
                                                           sw_sync};
    for (size_t i = 0; i < COUNT_OF(verbs); i++)
        assert_fails(verbs[i](NULL, &failure), SW_E_ARGUMENT, "");
    assert_ok(sw_writer_close(NULL, &failure));
    sw_writer_abandon(NULL);
}

TEST(the_error_may_be_null_and_success_leaves_it_alone) {
    assert_int_equal(sw_put(writer, grid, NULL, SW_INT64, junk, 8, NULL), SW_E_ARGUMENT);
    assert_int_equal(sw_begin_step(writer, NULL), SW_E_ORDER);
    assert_fails(try_put(NULL, 8), SW_E_ARGUMENT, "grid");
    assert_int_equal(failure.rank, -1);
    assert_int_equal(failure.os_errno, 0);
    const sw_error before = failure;
    undefine(writer, define(writer, ROW("new", 1)));
    assert_ok(sw_flush(writer, &failure));
    assert_memory_equal(&failure, &before, sizeof before);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        refusal_test(a_name_is_utf8_and_neither_empty_nor_too_long),
        refusal_test(a_name_is_defined_only_once),
        refusal_test(a_definition_needs_a_known_type_layout_and_shape),
        refusal_test(a_fill_value_is_one_valid_element),
        refusal_test(a_struct_must_state_its_size),
        refusal_test(a_struct_from_a_later_version_is_refused_if_it_uses_its_new_members),
        refusal_test(a_block_stays_inside_the_shape),
        refusal_test(a_block_has_the_dimensions_of_its_variable),
        refusal_test(a_buffer_is_exactly_its_block),
        refusal_test(a_buffer_has_the_type_of_its_variable),
        refusal_test(a_memory_selection_stays_inside_its_buffer),
        refusal_test(strides_stay_inside_their_buffer),
        refusal_test(a_refused_put_does_not_reshape_or_set_attributes),
        refusal_test(a_variable_keeps_its_shape_for_the_rest_of_the_step),
        refusal_test(a_local_block_has_a_count_and_no_start),
        refusal_test(strings_must_be_valid_for_their_type),
        refusal_test(an_attribute_matches_its_type_and_shape),
        refusal_test(attributes_past_the_limit_are_refused),
        refusal_test(null_arguments_are_errors),
        refusal_test(the_error_may_be_null_and_success_leaves_it_alone),
    };
    choose_engine(argc, argv);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
