/* Every type comes back bit for bit, in every number of dimensions. */
#include "support.h"

#define TEXT(literal) ((sw_string){(literal), sizeof(literal) - 1})

static void assert_described(sw_reader *reader, uint64_t step, const sw_definition *expected) {
    sw_array *array = open_array(reader, step, expected->name);
    const sw_array_info *info = sw_array_describe(array);
    assert_string_equal(info->name, expected->name);
    assert_int_equal(info->step, step);
    assert_int_equal(info->type, expected->type);
    assert_int_equal(info->layout, SW_GLOBAL);
    assert_int_equal(info->ndim, expected->ndim);
    assert_memory_equal(info->shape, expected->shape, 8 * expected->ndim);
    assert_null(info->fill);
    sw_array_close(array);
}

/* Stores one variable of each type with this shape, and reads them back. */
static void round_trip_all_types(int ndim, const uint64_t *shape) {
    size_t count = element_count(ndim, shape);
    sw_definition definitions[SW_BYTES + 1];
    void *values[SW_BYTES + 1];
    sw_writer *writer = open_writer(SW_REPLACE, NULL);
    begin_step(writer);
    for (sw_type type = SW_BOOL; type <= SW_BYTES; type++) {
        definitions[type] =
            *DEFINITION(.name = sw_type_name(type), .type = type, .ndim = ndim, .shape = shape);
        values[type] = random_elements(type, type, count);
        assert_ok(sw_write(writer, &definitions[type], NULL, values[type],
                           count * sw_type_size(type), &failure));
    }
    sw_reader *reader = finish_and_read(writer);
    assert_int_equal(count_variables(reader, 0), SW_BYTES);
    for (sw_type type = SW_BOOL; type <= SW_BYTES; type++) {
        assert_described(reader, 0, &definitions[type]);
        assert_stored(reader, 0, sw_type_name(type), values[type], count);
        free(values[type]);
    }
    sw_reader_close(reader);
}

TEST(scalars_of_every_type_come_back) {
    round_trip_all_types(0, NULL);
}

TEST(arrays_of_every_type_come_back) {
    round_trip_all_types(1, DIMS(1));
    round_trip_all_types(1, DIMS(1001));
    round_trip_all_types(3, DIMS(3, 7, 5));
}

TEST(arrays_without_elements_keep_their_type_and_shape) {
    round_trip_all_types(1, DIMS(0));
    round_trip_all_types(3, DIMS(4, 0, 2));
}

TEST(the_most_dimensions_work) {
    uint64_t shape[SW_MAX_DIMS];
    for (int axis = 0; axis < SW_MAX_DIMS; axis++)
        shape[axis] = axis % 6 == 1 ? 2 : 1;
    round_trip_all_types(SW_MAX_DIMS, shape);
}

TEST(an_array_of_several_chunks_comes_back) {
    const size_t count = (size_t)3 * 257 * 431;
    void *values = random_elements(1, SW_FLOAT64, count);
    store_array(NULL,
                DEFINITION(.name = "v", .type = SW_FLOAT64, .ndim = 3, .shape = DIMS(3, 257, 431)),
                values, count * 8);
    sw_reader *reader = open_reader();
    assert_stored(reader, 0, "v", values, count);
    sw_reader_close(reader);
    free(values);
}

TEST(buffers_need_no_alignment) {
    const int64_t values[] = {-3, 1, INT64_MAX, 4, 5};
    char *bytes = allocate(sizeof values + 3);
    memcpy(bytes + 1, values, sizeof values);
    store_array(NULL, ROW("v", 5), bytes + 1, sizeof values);
    sw_reader *reader = open_reader();
    assert_ok(sw_read(reader, 0, "v", NULL, SW_INT64, bytes + 3, sizeof values, &failure));
    assert_memory_equal(bytes + 3, values, sizeof values);
    sw_reader_close(reader);
    free(bytes);
}

TEST(a_put_has_taken_its_data_when_it_returns) {
    const uint64_t lengths[] = {4, 300000};
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        size_t size = lengths[i] * 8;
        void *values = random_elements(7, SW_INT64, lengths[i]);
        void *buffer = memcpy(allocate(size), values, size);
        sw_writer *writer = open_writer(SW_REPLACE, NULL);
        begin_step(writer);
        assert_ok(sw_write(writer, ROW("v", lengths[i]), NULL, buffer, size, &failure));
        memset(buffer, 0, size);
        sw_reader *reader = finish_and_read(writer);
        assert_stored(reader, 0, "v", values, lengths[i]);
        sw_reader_close(reader);
        free(buffer);
        free(values);
    }
}

TEST(a_definition_is_copied) {
    char name[] = "kept";
    uint64_t shape[] = {3};
    int64_t fill = -1;
    sw_writer *writer = open_writer(SW_REPLACE, NULL);
    sw_variable row = define(writer, DEFINITION(.name = name, .type = SW_INT64, .ndim = 1,
                                                .shape = shape, .fill = &fill, .fill_size = 8));
    memset(name, 'x', strlen(name));
    memset(shape, 0, sizeof shape);
    memset(&fill, 0, sizeof fill);
    begin_step(writer);
    put_ramp(writer, row, 0, 2, 5);
    sw_reader *reader = finish_and_read(writer);
    assert_numbers(reader, 0, "kept", 5, 6, -1);
    sw_reader_close(reader);
}

TEST(a_name_may_change_its_type_between_steps) {
    const double half = 0.5;
    sw_writer *writer = open_writer(SW_REPLACE, NULL);
    commit_number(writer, "x", 0);
    begin_step(writer);
    assert_ok(
        sw_write(writer, DEFINITION(.name = "x", .type = SW_FLOAT64), NULL, &half, 8, &failure));
    sw_reader *reader = finish_and_read(writer);
    assert_int_equal(read_number(reader, 0, "x"), 0);
    assert_described(reader, 1, DEFINITION(.name = "x", .type = SW_FLOAT64));
    assert_stored(reader, 1, "x", &half, 1);
    sw_reader_close(reader);
}

static void store_strings(sw_type type, const sw_string *strings, size_t count) {
    store_array(NULL, DEFINITION(.name = "s", .type = type, .ndim = 1, .shape = DIMS(count)),
                strings, count * sizeof *strings);
}

static void round_trip_strings(sw_type type, const sw_string *strings, size_t count) {
    store_strings(type, strings, count);
    sw_reader *reader = open_reader();
    assert_stored(reader, 0, "s", strings, count);
    sw_reader_close(reader);
}

TEST(strings_keep_nuls_spaces_and_any_script) {
    const sw_string strings[] = {TEXT("a\0b"),      TEXT("\0"),       {NULL, 0},
                                 TEXT(" padded  "), TEXT("αβγ 温度"), TEXT("\xf4\x8f\xbf\xbf")};
    round_trip_strings(SW_STRING, strings, COUNT_OF(strings));
}

TEST(byte_strings_keep_any_bytes) {
    char all[256];
    for (size_t i = 0; i < sizeof all; i++)
        all[i] = (char)i;
    const sw_string strings[] = {{all, sizeof all}, TEXT("\xff\xfe"), TEXT("end\0\0"), TEXT("")};
    round_trip_strings(SW_BYTES, strings, COUNT_OF(strings));
}

TEST(a_string_may_be_longer_than_a_chunk) {
    char *bytes = random_elements(3, SW_UINT8, 3 * MIB);
    const sw_string strings[] = {TEXT("before"), {bytes, 3 * MIB}, TEXT(""), {bytes + 5, MIB}};
    round_trip_strings(SW_BYTES, strings, COUNT_OF(strings));
    free(bytes);
}

TEST(very_many_strings_can_be_read_in_part) {
    const size_t count = 60000;
    sw_string *strings = random_elements(4, SW_STRING, count);
    round_trip_strings(SW_STRING, strings, count);
    sw_reader *reader = open_reader();
    sw_array *array = open_array(reader, 0, "s");
    const sw_string picked[] = {strings[5], strings[25005], strings[50005]};
    assert_elements(array, SELECTION(.ndim = 1, .start = DIMS(5), .stride = DIMS(25000)), picked,
                    3);
    sw_array_close(array);
    sw_reader_close(reader);
    free(strings);
}

TEST(the_length_of_a_string_can_be_asked_and_a_short_buffer_is_an_error) {
    char *letters = memset(allocate(100000), 'q', 100000);
    const sw_string strings[] = {
        {letters, 0}, {letters, 1}, {letters, 15}, {letters, 16}, {letters, 100000}};
    store_strings(SW_STRING, strings, COUNT_OF(strings));
    sw_reader *reader = open_reader();
    sw_array *array = open_array(reader, 0, "s");
    char *text = allocate(16);
    for (size_t i = 0; i < COUNT_OF(strings); i++) {
        const sw_selection *one = SELECTION(.ndim = 1, .start = DIMS(i), .count = DIMS(1));
        sw_string got = {0};
        size_t needed = 0;
        assert_ok(sw_get_strings(array, one, &got, sizeof got, NULL, 0, &needed, &failure));
        assert_int_equal(got.size, strings[i].size);
        assert_int_equal(needed, strings[i].size + 1);

        needed = 0;
        sw_status status =
            sw_get_strings(array, one, &got, sizeof got, text, 16, &needed, &failure);
        assert_int_equal(needed, strings[i].size + 1);
        if (needed > 16) {
            assert_fails(status, SW_E_ARGUMENT, "16", formatted("%zu", needed).text);
        } else {
            assert_ok(status);
            assert_int_equal(strlen(got.data), strings[i].size);
        }
    }
    free(text);
    sw_array_close(array);
    sw_reader_close(reader);
    free(letters);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        scratch_test(scalars_of_every_type_come_back),
        scratch_test(arrays_of_every_type_come_back),
        scratch_test(arrays_without_elements_keep_their_type_and_shape),
        scratch_test(the_most_dimensions_work),
        scratch_test(an_array_of_several_chunks_comes_back),
        scratch_test(buffers_need_no_alignment),
        scratch_test(a_put_has_taken_its_data_when_it_returns),
        scratch_test(a_definition_is_copied),
        scratch_test(a_name_may_change_its_type_between_steps),
        scratch_test(strings_keep_nuls_spaces_and_any_script),
        scratch_test(byte_strings_keep_any_bytes),
        scratch_test(a_string_may_be_longer_than_a_chunk),
        scratch_test(very_many_strings_can_be_read_in_part),
        scratch_test(the_length_of_a_string_can_be_asked_and_a_short_buffer_is_an_error),
    };
    choose_engine(argc, argv);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
