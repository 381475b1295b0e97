/* Records, times and the other types that are kept by name, and reading some fields of a record. */
#include "support.h"

#define ZSTD "{\"compression\": {\"codec\": \"zstd\", \"error\": 0.5}}"

typedef struct particle {
    int32_t id;
    double pos[3];
    uint8_t state;
    int64_t time;
} particle;

static sw_type particle_type(void) {
    return type_named("{id: int32, pos: float64[3] @ 8, state: enum<uint8>{off: 0, on: 1}, "
                      "time: datetime64[s] @ 40}");
}

static particle *make_particles(size_t count) {
    particle *all = allocate(count * sizeof *all);
    for (size_t i = 0; i < count; i++)
        all[i] = (particle){(int32_t)i,
                            {(double)i / 7, 0.25, -(double)i},
                            i % 2,
                            i % 5 ? 100 + (int64_t)i : SW_NAT};
    return all;
}

#define PARTICLES(...) DEFINITION(.name = "p", .type = particle_type(), .ndim = 1, __VA_ARGS__)

static sw_array *open_field(sw_reader *reader, const char *name, const char *field) {
    sw_array *array = open_array(reader, 0, name), *narrow = NULL;
    assert_ok(sw_array_field(array, field, &narrow, &failure));
    sw_array_close(array);
    return narrow;
}

static sw_range range_of(sw_array *array) {
    sw_range range;
    assert_ok(sw_array_range(array, &range, &failure));
    sw_array_close(array);
    return range;
}

static void assert_between(sw_range range, int64_t low, int64_t high) {
    assert_true(range.known);
    assert_int_equal(range.min.as.int64, low);
    assert_int_equal(range.max.as.int64, high);
}

TEST(each_kind_comes_back_as_data_fill_and_attribute) {
    sw_writer *writer = open_writer(SW_REPLACE, NULL);
    begin_step(writer);
    write_samples(writer);
    sw_reader *reader = finish_and_read(writer);
    check_samples(reader, 0);
    assert_ok(sw_verify(reader, 0, 1, NULL, NULL, &failure));
    sw_reader_close(reader);
}

TEST(random_types_come_back_from_backward_buffers) {
    for (uint64_t seed = 0; seed < seed_count(25); seed++) {
        prng random = {seed};
        sw_type type = random_type(&random, 3);
        size_t size = sw_type_size(type), count = random_below(&random, 40);
        char *values = random_elements(seed, type, count), *backward = allocate(count * size);
        for (size_t i = 0; i < count; i++)
            memcpy(backward + (count - 1 - i) * size, values + i * size, size);
        sw_writer *writer =
            open_writer(SW_REPLACE, seed % 2 ? "{\"compression\": \"zlib\"}" : NULL);
        begin_step(writer);
        assert_ok(sw_write(writer,
                           DEFINITION(.name = "v", .type = type, .ndim = 1, .shape = DIMS(count)),
                           BLOCK(.ndim = 1, .memory_strides = NUMBERS(-(int64_t)size),
                                 .memory_offset = count ? (count - 1) * size : 0),
                           backward, count * size, &failure));
        assert_ok(sw_write(writer,
                           DEFINITION(.name = "own", .type = type, .layout = SW_LOCAL, .ndim = 1),
                           BLOCK(.ndim = 1, .count = DIMS(count)), values, count * size, &failure));
        sw_reader *reader = finish_and_read(writer);
        sw_array *array = open_array(reader, 0, "v"), *own = open_array(reader, 0, "own");
        assert_int_equal(sw_array_describe(array)->type, type);
        assert_records(array, values);
        assert_elements(own, SELECTION(.in_block = true), values, count);
        assert_ok(sw_verify(reader, 0, 1, NULL, NULL, &failure));
        sw_array_close(own);
        sw_array_close(array);
        sw_reader_close(reader);
        free(backward);
        free(values);
    }
}

TEST(many_records_are_exact_under_an_error_bound) {
    const size_t count = 100000;
    particle *all = make_particles(count), *read = allocate(count * sizeof *read);
    store_array(ZSTD, PARTICLES(.shape = DIMS(count)), all, count * sizeof *all);
    sw_reader *reader = open_reader();
    assert_ok(sw_read(reader, 0, "p", NULL, particle_type(), read, count * sizeof *read, &failure));
    assert_same_elements(particle_type(), read, all, count);
    assert_ok(sw_read(reader, 0, "p", NULL, type_named("{id: int32}"), read, count * 4, &failure));
    for (size_t i = 0; i < count; i++)
        assert_int_equal(((int32_t *)read)[i], i);
    assert_in_range(dataset_bytes(), 0, count * sizeof *all / 2);
    sw_reader_close(reader);
    free(read);
    free(all);
}

TEST(a_subset_is_matched_by_name_also_in_gaps_and_strided_buffers) {
    particle *all = make_particles(4);
    sw_writer *writer = open_writer(SW_REPLACE, NULL);
    begin_step(writer);
    assert_ok(sw_write(writer,
                       PARTICLES(.shape = DIMS(4), .fill = &all[3], .fill_size = sizeof *all),
                       SPAN(0, 3), all, 3 * sizeof *all, &failure));
    sw_reader *reader = finish_and_read(writer);
    struct {
        uint8_t state;
        int32_t id;
    } some[4][2] = {0};
    assert_ok(sw_read(reader, 0, "p", SELECTION(.ndim = 1, .memory_strides = NUMBERS(sizeof *some)),
                      type_named("{state: uint8, id: int32 @ 4}"), some, sizeof some, &failure));
    for (int i = 0; i < 4; i++) {
        assert_int_equal(some[i][0].id, i);
        assert_int_equal(some[i][0].state, i % 2);
        assert_int_equal(some[i][1].id, 0);
    }
    const char *const wrong[][2] = {{"{mass: int32}", "no field \"mass\""},
                                    {"{id: uint32}", "field \"id\""},
                                    {"{pos: float64[2]}", "its shape is"},
                                    {"int32", "its type is"}};
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        assert_fails(
            sw_read(reader, 0, "p", NULL, type_named(wrong[i][0]), some, sizeof some, &failure),
            SW_E_TYPE, wrong[i][1]);
    sw_array *ids = open_field(reader, "p", "id"), *none = NULL;
    assert_records(ids, (int32_t[]){0, 1, 2, 3});
    assert_fails(sw_array_field(ids, "x", &none, &failure), SW_E_TYPE, "no field \"x\"");
    assert_between(range_of(ids), 0, 3);
    sw_reader_close(reader);
    free(all);
}

TEST(a_field_has_ranges_and_searches_of_what_is_visible) {
    particle *all = make_particles(30);
    sw_writer *writer = open_writer(SW_REPLACE, NULL);
    begin_step(writer);
    for (size_t first = 0; first < 30; first += 10)
        assert_ok(sw_write(writer, PARTICLES(.shape = DIMS(30)), SPAN(first, 10), all + first,
                           10 * sizeof *all, &failure));
    assert_ok(sw_write(writer, PARTICLES(.shape = DIMS(30)), SPAN(28, 2), all, 2 * sizeof *all,
                       &failure));
    sw_reader *reader = finish_and_read(writer);
    assert_false(range_of(open_array(reader, 0, "p")).known);
    assert_between(range_of(open_field(reader, "p", "time")), 101, 127);
    assert_between(range_of(open_field(reader, "p", "state")), 0, 1);
    assert_true(range_of(open_field(reader, "p", "pos")).min.as.float64 == -27);
    sw_array *ids = open_field(reader, "p", "id");
    sw_blocks *blocks = NULL;
    assert_ok(sw_blocks_open(ids, 0, BETWEEN(12, 14), &blocks, &failure));
    assert_int_equal(next_block(blocks)->start[0], 10);
    assert_null(next_block(blocks));
    sw_blocks_close(blocks);
    assert_between(range_of(ids), 0, 27);
    sw_reader_close(reader);
    free(all);
}

TEST(joined_records_are_read_by_field_across_steps) {
    particle *all = make_particles(12);
    sw_writer *writer = open_writer(SW_REPLACE, NULL);
    for (size_t first = 0; first < 12; first += 2) {
        if (first % 4 == 0)
            begin_step(writer);
        assert_ok(sw_write(writer, PARTICLES(.shape = DIMS(0), .layout = SW_JOINED),
                           BLOCK(.ndim = 1, .count = DIMS(2)), all + first, 2 * sizeof *all,
                           &failure));
        if (first % 4 == 2)
            end_step(writer);
    }
    close_writer(writer);
    sw_reader *reader = open_reader();
    sw_series *series = open_series(reader, "p"), *ids = NULL;
    particle whole[12];
    int32_t read[12];
    uint64_t position = 0;
    sw_range range;
    assert_ok(sw_get_series(series, 0, 3, 1, NULL, particle_type(), whole, sizeof whole, &failure));
    assert_same_elements(particle_type(), whole, all, 12);
    assert_ok(sw_series_field(series, "id", &ids, &failure));
    sw_series_close(series);
    assert_ok(sw_get_series(ids, 0, 3, 1, NULL, SW_INT32, read, sizeof read, &failure));
    for (int i = 0; i < 12; i++)
        assert_int_equal(read[i], i);
    assert_ok(sw_series_range(ids, &range, &failure));
    assert_between(range, 0, 11);
    assert_ok(sw_series_find(ids, 0, BETWEEN(9, 9), &position, &failure));
    assert_int_equal(position, 2);
    assert_ok(sw_series_find_row(ids, 5, &position, &failure));
    assert_int_equal(position, 1);
    sw_series_close(ids);
    sw_reader_close(reader);
    free(all);
}

TEST(a_path_finds_a_name_with_dots_before_a_field_of_a_field) {
    sw_type type = type_named("{a: {b: int8, c: int8}, \"a.b\": int8, \"x.y\": {z: int8}}");
    store_array(NULL, DEFINITION(.name = "v", .type = type), (int8_t[]){1, 2, 3, 4}, 4);
    sw_reader *reader = open_reader();
    assert_between(range_of(open_field(reader, "v", "a.c")), 2, 2);
    assert_between(range_of(open_field(reader, "v", "a.b")), 3, 3);
    assert_between(range_of(open_field(reader, "v", "x.y.z")), 4, 4);
    sw_reader_close(reader);
}

static void write_row(sw_writer *writer, const char *name, sw_type type, const void *data) {
    assert_ok(sw_write(writer, DEFINITION(.name = name, .type = type, .ndim = 1, .shape = DIMS(3)),
                       NULL, data, 3 * sw_type_size(type), &failure));
}

TEST(ranges_skip_nat_and_nan_and_do_not_mix_units) {
    const long double fine[] = {1 + LDBL_EPSILON, -LDBL_MAX, LDBL_MIN};
    long double read[3];
    sw_writer *writer = open_writer(SW_REPLACE, NULL);
    begin_step(writer);
    write_row(writer, "t", type_named("datetime64[s]"), NUMBERS(5, SW_NAT, -3));
    write_row(writer, "never", type_named("timedelta64[D]"), NUMBERS(SW_NAT, SW_NAT, SW_NAT));
    write_row(writer, "brain", SW_BFLOAT16, (uint16_t[]){0x3fc0, 0x7fc0, 0xc000});
    write_row(writer, "fine", SW_LONG_DOUBLE, fine);
    end_step(writer);
    begin_step(writer);
    write_row(writer, "t", type_named("datetime64[ms]"), NUMBERS(1, 2, 3));
    sw_reader *reader = finish_and_read(writer);
    assert_between(range_of(open_array(reader, 0, "t")), -3, 5);
    assert_false(range_of(open_array(reader, 0, "never")).known);
    assert_false(range_of(open_array(reader, 0, "fine")).known);
    sw_range range = range_of(open_array(reader, 0, "brain"));
    assert_true(range.min.as.float64 == -2 && range.max.as.float64 == 1.5);
    assert_ok(sw_read(reader, 0, "fine", NULL, SW_LONG_DOUBLE, read, sizeof read, &failure));
    assert_true(read[0] == fine[0] && read[1] == fine[1] && read[2] == fine[2]);
    sw_series *series = open_series(reader, "t");
    assert_fails(sw_series_range(series, &range, &failure), SW_E_MISMATCH, "datetime64[ms]");
    sw_series_close(series);
    sw_reader_close(reader);
}

TEST(what_a_type_cannot_hold_is_refused) {
    sw_type named = type_named("{name: string}"), wide = type_named("opaque(4097)");
    const sw_string odd = {"\xff\xff\xff", 3};
    static const char zeros[4097];
    uint64_t ones[SW_MAX_DIMS];
    for (int axis = 0; axis < SW_MAX_DIMS; axis++)
        ones[axis] = 1;
    sw_variable variable;
    sw_writer *writer = open_writer(SW_REPLACE, NULL);
    begin_step(writer);
    assert_fails(sw_write(writer, DEFINITION(.name = "v", .type = named), NULL, &odd, 16, &failure),
                 SW_E_ARGUMENT, "UTF-8");
    assert_fails(sw_write(writer, DEFINITION(.name = "v", .type = type_named("sequence<int16>")),
                          NULL, &odd, 16, &failure),
                 SW_E_ARGUMENT, "no whole sequence<int16>");
    assert_fails(sw_define(writer,
                           DEFINITION(.name = "v", .type = named, .fill = zeros, .fill_size = 16),
                           &variable, &failure),
                 SW_E_ARGUMENT, "no fill value");
    assert_fails(sw_define(writer,
                           DEFINITION(.name = "v", .type = wide, .fill = zeros, .fill_size = 4097),
                           &variable, &failure),
                 SW_E_ARGUMENT, "4096");
    assert_fails(
        sw_define(writer, DEFINITION(.name = "v", .type = wide, .ndim = SW_MAX_DIMS, .shape = ones),
                  &variable, &failure),
        SW_E_ARGUMENT, "0 to 31");
    assert_fails(
        sw_define(writer,
                  DEFINITION(.name = "v", .type = wide, .layout = SW_LOCAL, .ndim = SW_MAX_DIMS),
                  &variable, &failure),
        SW_E_ARGUMENT, "0 to 31");
    sw_reader *reader = finish_and_read(writer);
    assert_int_equal(count_variables(reader, 0), 0);
    sw_reader_close(reader);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        scratch_test(each_kind_comes_back_as_data_fill_and_attribute),
        scratch_test(random_types_come_back_from_backward_buffers),
        scratch_test(many_records_are_exact_under_an_error_bound),
        scratch_test(a_subset_is_matched_by_name_also_in_gaps_and_strided_buffers),
        scratch_test(a_field_has_ranges_and_searches_of_what_is_visible),
        scratch_test(joined_records_are_read_by_field_across_steps),
        scratch_test(a_path_finds_a_name_with_dots_before_a_field_of_a_field),
        scratch_test(ranges_skip_nat_and_nan_and_do_not_mix_units),
        scratch_test(what_a_type_cannot_hold_is_refused),
    };
    choose_engine(argc, argv);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
