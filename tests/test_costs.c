/* What a call costs in memory, descriptors and bytes moved, which unlike time can be counted. */
#include "support.h"

#define QUICK "{\"sync\": \"none\", \"buffer_size\": \"1MiB\"}"

static short_text patch_name(uint64_t step) {
    return formatted("%d_slide.png", (int)step);
}

static void write_patches(sw_writer *writer, uint64_t end) {
    for (uint64_t step = sw_writer_describe(writer)->step; step < end; step++) {
        begin_step(writer);
        sw_variable patch = define(writer, ROW(patch_name(step).text, 4));
        set_attribute(writer, &patch, "label", (int64_t)step);
        set_attribute(writer, NULL, "progress", (int64_t)step);
        put_ramp(writer, patch, 0, 4, (int64_t)step);
        undefine(writer, patch);
        end_step(writer);
    }
}

static void read_patches(sw_reader *reader, uint64_t first, uint64_t end) {
    for (uint64_t step = first; step < end; step++)
        assert_ramp(reader, step, patch_name(step).text, 4, (int64_t)step);
}

TEST(a_long_run_needs_no_more_memory_and_is_cheap_to_open) {
    const uint64_t early = 10000, late = 60000;
    sw_writer *writer = open_writer(SW_REPLACE, QUICK);
    write_patches(writer, early);
    size_t heap = heap_in_use(), descriptors = open_descriptors();
    write_patches(writer, late);
    assert_in_range(heap_in_use(), 0, heap + MIB);
    assert_in_range(open_descriptors(), 0, descriptors + 16); /* a merge may be under way */
    close_writer(writer);

    uint64_t before = bytes_read();
    sw_reader *reader = open_reader();
    assert_ramp(reader, SW_NEWEST, patch_name(early).text, 4, (int64_t)early);
    assert_int_equal(dataset_attribute(reader, late - 7, "progress"), late - 7);
    assert_in_range(bytes_read() - before, 0, MIB / 2);
    read_patches(reader, 0, early);
    heap = heap_in_use();
    read_patches(reader, early, late);
    assert_in_range(heap_in_use(), 0, heap + MIB);
    sw_reader_close(reader);
}

static uint64_t bytes_of_steps_beside(int idle_variables) {
    sw_writer *writer = open_writer(SW_REPLACE, QUICK);
    for (int i = 0; i < idle_variables; i++) {
        sw_variable idle = define(writer, ROW(patch_name(i).text, 4));
        set_attribute(writer, &idle, "label", i);
    }
    commit_number(writer, "n", 0); /* which stores their attributes, for any rank that puts them */
    uint64_t before = bytes_in_files(DATASET);
    for (int64_t step = 1; step < 100; step++)
        commit_number(writer, "n", step);
    close_writer(writer);
    return bytes_in_files(DATASET) - before;
}

TEST(idle_variables_add_nothing_to_a_step) {
    /* Equal runs can differ by a byte in all; a cost for each step would be at least 99. */
    uint64_t alone = bytes_of_steps_beside(0);
    assert_in_range(bytes_of_steps_beside(20000), alone - 8, alone + 8);
}

static uint64_t bytes_read_for(const sw_array *array, const sw_selection *selection,
                               const int64_t *expected, size_t count) {
    uint64_t before = bytes_read();
    assert_elements(array, selection, expected, count);
    return bytes_read() - before;
}

TEST(a_selection_reads_only_its_chunks_and_a_query_no_data) {
    const int64_t length = 4 * MIB; /* 32 MiB */
    sw_writer *writer = open_writer(SW_REPLACE, QUICK);
    begin_step(writer);
    put_ramp(writer, define(writer, ROW("v", length)), 0, length, 0);
    sw_reader *reader = finish_and_read(writer);

    uint64_t before = bytes_read(), position = 1;
    sw_array *array = open_array(reader, 0, "v");
    sw_series *series = open_series(reader, "v");
    bool covered = false;
    assert_ok(sw_array_covered(array, &covered, &failure));
    assert_ok(sw_series_find(series, 0, BETWEEN(5, 5), &position, &failure));
    assert_true(covered && position == 0);
    assert_in_range(bytes_read() - before, 0, 128 * KIB);

    assert_in_range(bytes_read_for(array, SELECTION(.ndim = 1, .start = DIMS(99), .count = DIMS(2)),
                                   NUMBERS(99, 100), 2),
                    16, MIB + 64 * KIB);
    assert_in_range(bytes_read_for(array, SELECTION(.ndim = 1, .stride = DIMS(length - 1)),
                                   NUMBERS(0, length - 1), 2),
                    16, 2 * MIB + 64 * KIB);
    sw_series_close(series);
    sw_array_close(array);
    sw_reader_close(reader);
}

TEST(a_field_reads_no_other_column_and_its_range_no_data) {
    const size_t count = 200000, fields = 8;
    int64_t *values = allocate(count * fields * sizeof *values);
    for (size_t i = 0; i < count * fields; i++)
        values[i] = (int64_t)i;
    sw_type type = type_named("{before: int64[3], x: int64, after: int64[4]}");
    store_array(QUICK, DEFINITION(.name = "v", .type = type, .ndim = 1, .shape = DIMS(count)),
                values, count * fields * sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = (int64_t)(i * fields + 3);
    sw_reader *reader = open_reader();
    sw_array *array = open_array(reader, 0, "v"), *x = NULL;
    sw_range range;
    uint64_t before = bytes_read();
    assert_ok(sw_array_field(array, "x", &x, &failure));
    assert_ok(sw_array_range(x, &range, &failure));
    assert_int_equal(range.max.as.int64, values[count - 1]);
    assert_in_range(bytes_read() - before, 0, 128 * KIB);
    assert_in_range(bytes_read_for(x, NULL, values, count), 8 * count, 8 * count + 128 * KIB);
    before = bytes_read();
    assert_ok(sw_get(array, NULL, type_named("{x: int64}"), values, 8 * count, &failure));
    assert_in_range(bytes_read() - before, 8 * count, 8 * count + 128 * KIB);
    sw_array_close(x);
    sw_array_close(array);
    sw_reader_close(reader);
    free(values);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(a_long_run_needs_no_more_memory_and_is_cheap_to_open),
        scratch_test(idle_variables_add_nothing_to_a_step),
        scratch_test(a_selection_reads_only_its_chunks_and_a_query_no_data),
        scratch_test(a_field_reads_no_other_column_and_its_range_no_data),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
