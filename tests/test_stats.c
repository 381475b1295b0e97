/* Statistics, against what the process and the disk show; and memory_limit. */
#include "support.h"

#define LIMITED "{\"sync\": \"none\", \"memory_limit\": \"8MiB\"}"

static sw_stats stats_of(sw_writer *writer, sw_reader *reader) {
    sw_stats stats = {SW_SIZED(sw_stats)};
    assert_ok(writer ? sw_writer_stats(writer, &stats, &failure)
                     : sw_reader_stats(reader, &stats, &failure));
    assert_int_equal(stats.memory.now, stats.buffers.now + stats.definitions.now +
                                           stats.step_metadata.now + stats.caches.now +
                                           stats.queue.now);
    assert_true(stats.memory.now <= stats.memory.peak);
    return stats;
}

TEST(a_writer_counts_its_memory_descriptors_and_files) {
    size_t descriptors = open_descriptors(), heap = heap_in_use();
    sw_writer *writer = open_writer(SW_REPLACE, "{\"sync\": \"none\", \"max_shard_size\": 65536}");
    sw_variable rows[1000];
    begin_step(writer);
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        rows[i] = define(writer, ROW(formatted("%0200zu", i).text, 128));
        put_ramp(writer, rows[i], 0, 128, 0);
    }
    sw_stats full = stats_of(writer, NULL);
    assert_in_range(full.memory.now, (heap_in_use() - heap) * 3 / 4, heap_in_use() - heap);
    assert_true(full.buffers.now >= 1000 * KIB && full.definitions.now >= 200000);
    assert_int_equal(full.variables, 1000);
    end_step(writer);
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        undefine(writer, rows[i]);
    commit_number(writer, "n", 0);
    sw_stats after = stats_of(writer, NULL);
    assert_int_equal(after.variables, 0);
    assert_true(after.definitions.now + 200000 <= after.definitions.peak);
    assert_int_equal(after.descriptors, open_descriptors() - descriptors);
    assert_int_equal(after.disk_bytes, bytes_in_files(DATASET "/*"));
    close_writer(writer);
}

TEST(a_reader_counts_only_its_own_and_what_it_gave_out_outlives_it) {
    sw_attributes *attributes;
    sw_writer *writer = open_writer(SW_REPLACE, LIMITED);
    set_attribute(writer, NULL, "a", 1);
    commit_number(writer, "n", 7);
    uint64_t of_writer = stats_of(writer, NULL).memory.now;
    size_t descriptors = open_descriptors();
    sw_reader *reader = open_reader();
    sw_array *array = open_array(reader, 0, "n");
    sw_series *series = open_series(reader, "n");
    assert_elements(array, NULL, NUMBERS(7), 1);
    assert_ok(sw_reader_attributes(reader, 0, &attributes, &failure));
    sw_stats stats = stats_of(NULL, reader);
    assert_int_equal(stats.variables, 2);
    assert_int_equal(stats.descriptors, open_descriptors() - descriptors);
    assert_true(stats.caches.now > 0);
    assert_int_equal(stats_of(writer, NULL).memory.now, of_writer);
    sw_series_close(series);
    sw_array_close(array);
    assert_int_equal(stats_of(NULL, reader).variables, 0);
    sw_reader_close(reader);
    close_writer(writer);
    assert_non_null(sw_attributes_find(attributes, "a"));
    sw_attributes_free(attributes);
}

TEST(only_as_much_is_filled_as_the_caller_knows_of) {
    sw_writer *writer = open_writer(SW_REPLACE, LIMITED);
    sw_stats stats = {.variables = 99};
    assert_fails(sw_writer_stats(writer, &stats, &failure), SW_E_ARGUMENT, "struct_size");
    stats.struct_size = offsetof(sw_stats, variables);
    assert_ok(sw_writer_stats(writer, &stats, &failure));
    assert_true(stats.memory.now > 0 && stats.variables == 99);
    close_writer(writer);
}

TEST(the_limit_names_the_largest_holder_and_a_remedy_that_works) {
    sw_writer *writer = open_writer(SW_REPLACE, LIMITED);
    sw_variable variable;
    sw_status status = SW_OK;
    for (int i = 0; i < 100000 && status == SW_OK; i++)
        status = sw_define(writer, ROW(formatted("%0200d", i).text, 1), &variable, &failure);
    assert_fails(status, SW_E_MEMORY, "memory_limit", "definitions", "undefine");
    for (int i = 0; i < 1000; i++) {
        assert_ok(sw_find_variable(writer, formatted("%0200d", i).text, &variable, &failure));
        undefine(writer, variable);
    }
    commit_number(writer, "n", 1);
    assert_in_range(stats_of(writer, NULL).memory.peak, 4 * MIB, 8 * MIB);
    close_writer(writer);
    assert_history(1);
}

TEST(a_step_larger_than_the_limit_is_flushed_in_time) {
    sw_writer *writer = open_writer(SW_REPLACE, LIMITED);
    sw_variable row = define(writer, ROW("v", 1200 * KIB));
    begin_step(writer);
    for (uint64_t start = 0; start < 1200 * KIB; start += KIB)
        put_ramp(writer, row, start, KIB, (int64_t)start);
    assert_true(stats_of(writer, NULL).memory.peak <= 8 * MIB);
    sw_reader *reader = finish_and_read(writer);
    assert_ramp(reader, 0, "v", 1200 * KIB, 0);
    sw_reader_close(reader);
}

TEST(a_step_with_a_large_attribute_leaves_room_for_the_next) {
    static const char zeros[2 * MIB];
    sw_writer *writer = open_writer(SW_CREATE, LIMITED);
    sw_status status = SW_OK;
    for (uint64_t size = 256 * KIB; size <= sizeof zeros; size += 128 * KIB) {
        sw_attribute large = {"large", SW_UINT8, 1, &size, zeros, size};
        begin_step(writer);
        assert_ok(sw_write(
            writer,
            DEFINITION(.name = "x", .type = SW_UINT8, .attributes = &large, .attribute_count = 1),
            NULL, zeros, 1, &failure));
        status = sw_end_step(writer, &failure);
        commit_number(writer, "n", 1);
    }
    assert_int_equal(status, SW_E_MEMORY);
    close_writer(writer);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(a_writer_counts_its_memory_descriptors_and_files),
        scratch_test(a_reader_counts_only_its_own_and_what_it_gave_out_outlives_it),
        scratch_test(only_as_much_is_filled_as_the_caller_knows_of),
        scratch_test(the_limit_names_the_largest_holder_and_a_remedy_that_works),
        scratch_test(a_step_larger_than_the_limit_is_flushed_in_time),
        scratch_test(a_step_with_a_large_attribute_leaves_room_for_the_next),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
