/* What a program built against another release relies on: layouts, numbers, and structs that grow.
 */
#include <stepwell_storage.h>

#include "support.h"

/* Layouts that programs and plug-ins are built with. A release only adds lines. */
#define FINAL(type, size) _Static_assert(sizeof(type) == (size), #type " is final")
#define AT(type, member, offset)                                                                   \
    _Static_assert(offsetof(type, member) == (offset), #type " grows only at its end")

FINAL(sw_error, 1024);
FINAL(sw_string, 16);
FINAL(sw_number, 16);
FINAL(sw_range, 40);
FINAL(sw_attribute, 40);
FINAL(sw_variable, 16);
FINAL(sw_held, 16);
FINAL(sw_quoted, 256);
FINAL(sw_charge, 24);
FINAL(sw_interval, 24);
FINAL(sw_engine_option, 56);
FINAL(sw_field, 40);
FINAL(sw_label, 24);
FINAL(sw_span, 16);
FINAL(sw_string_place, 16);
FINAL(sw_column, 144);

AT(sw_options, io, 40);
AT(sw_param_help, meaning, 24);
AT(sw_writer_info, lost_steps, 40);
AT(sw_definition, first_row, 72);
AT(sw_definition, compression, 80);
AT(sw_block, memory_offset, 64);
AT(sw_block, error, 80);
AT(sw_dataset_info, max_shard_size, 64);
AT(sw_array_info, first_row, 104);
AT(sw_array_info, tiled, 112);
AT(sw_array_info, ranges_stored, 113);
AT(sw_array_info, jpeg, 128);
AT(sw_selection, fill_size, 64);
AT(sw_selection, memory_offset, 96);
AT(sw_read_item, size, 48);
AT(sw_read_item, shape, 64);
AT(sw_block_info, stored_bytes, 80);
AT(sw_block_info, chunk, 104);
AT(sw_stats, wait_seconds, 144);
AT(sw_damage, error, 24);
AT(sw_comm, release, 72);
AT(sw_settings, data_limit, 104);
AT(sw_settings, write_threads, 112);
AT(sw_engine_setup, timeout, 80);
AT(sw_compression, shuffle, 8);
AT(sw_compression, relative_error, 32);
AT(sw_view, contiguous, 48);
AT(sw_engine_put, first_row, 80);
AT(sw_engine_put, jpeg, 104);
AT(sw_engine_attributes, count, 32);
AT(sw_round, rejected_attribute, 24);
AT(sw_writer_ops, first_row, 56);
AT(sw_block_filter, values, 24);
AT(sw_block_filter, passed_over, 32);
AT(sw_region, text, 40);
AT(sw_reader_ops, wait, 192);
AT(sw_engine, reader, 24);
AT(sw_observer, dataset, 32);
AT(sw_region, plan, 48);
AT(sw_options, filters, 56);
AT(sw_options, restart_at, 72);
AT(sw_options, step_limit, 96);
AT(sw_correction, missing_ok, 40);
AT(sw_dataset_info, greatest_times, 128);
AT(sw_reader_ops, visit_kept, 264);
AT(sw_type_info, parts, 80);
AT(sw_parts, depth, 64);
AT(sw_array_info, shown_field, 136);
AT(sw_array_info, ranges_rough, 144);
AT(sw_engine_put, mark_count, 128);
AT(sw_observer, rows, 40);

FINAL(sw_times, 48);
FINAL(sw_file, 160);
FINAL(sw_file_info, 56);
FINAL(sw_lock, 176);
FINAL(sw_claim, 248);
FINAL(sw_spool, 208);
AT(sw_growth, most_size, 8);
AT(sw_storage, has_grown, 184);

_Static_assert(SW_E_DROPPED == 25 && SW_BYTES == 16 && SW_COMPLEX_QUAD == 21 &&
                   SW_KIND_RECORD == 12 && SW_JOINED == 2 && SW_APPEND == 2,
               "enums grow only at their end");

TEST(the_library_is_the_release_of_its_header) {
    assert_string_equal(
        sw_version(),
        formatted("%d.%d.%d", SW_VERSION_MAJOR, SW_VERSION_MINOR, SW_VERSION_PATCH).text);
}

TEST(members_that_the_caller_does_not_know_take_their_defaults) {
    sw_options options = {.struct_size = offsetof(sw_options, params), .params = "not JSON"};
    sw_writer *writer = NULL;
    assert_ok(sw_writer_open(DATASET, SW_CREATE, &options, &writer, &failure));
    close_writer(writer);
}

TEST(members_that_the_library_does_not_know_are_filled_with_zero) {
    sw_writer *writer = open_writer(SW_CREATE, NULL);
    begin_step(writer);
    sw_reader *reader = finish_and_read(writer);
    struct {
        sw_dataset_info info;
        uint64_t later;
    } dataset = {{.struct_size = sizeof dataset}, 7};
    struct {
        sw_stats stats;
        uint64_t later;
    } taken = {{.struct_size = sizeof taken}, 7};
    assert_ok(sw_reader_describe(reader, &dataset.info, NULL, &failure));
    assert_ok(sw_reader_stats(reader, &taken.stats, &failure));
    assert_int_equal(dataset.info.steps, 1);
    assert_int_equal(dataset.info.struct_size, sizeof dataset);
    assert_int_equal(dataset.later, 0);
    assert_int_equal(taken.later, 0);
    sw_reader_close(reader);
}

TEST(a_size_that_was_never_set_is_refused) {
    sw_writer *writer = open_writer(SW_CREATE, NULL);
    sw_reader *reader = NULL;
    sw_stats stats = {.struct_size = SIZE_MAX};
    assert_fails(sw_writer_stats(writer, &stats, &failure), SW_E_ARGUMENT, "SW_SIZED(sw_stats)");
    close_writer(writer);
    sw_comm comm = {.size = 1};
    assert_fails(sw_writer_open_on(&comm, DATASET, SW_REPLACE, NULL, &writer, &failure),
                 SW_E_ARGUMENT, "SW_SIZED(sw_comm)");
    assert_fails(sw_reader_open_on(&comm, DATASET, NULL, &reader, &failure), SW_E_ARGUMENT,
                 "SW_SIZED(sw_comm)");
}

TEST(calls_without_a_status_accept_null) {
    sw_writer_abandon(NULL);
    sw_reader_close(NULL);
    sw_array_close(NULL);
    sw_blocks_close(NULL);
    sw_names_close(NULL);
    sw_series_close(NULL);
    sw_attributes_free(NULL);
    assert_null(sw_writer_describe(NULL));
    assert_null(sw_array_describe(NULL));
    assert_null(sw_attributes_at(NULL, 0));
    assert_null(sw_attributes_find(NULL, "a"));
    assert_int_equal(sw_attributes_count(NULL), 0);
    assert_int_equal(sw_step_count(NULL), 0);
    assert_int_equal(sw_first_step(NULL), 0);
    assert_int_equal(sw_series_length(NULL), 0);
    assert_ok(sw_writer_close(NULL, &failure));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_library_is_the_release_of_its_header),
        scratch_test(members_that_the_caller_does_not_know_take_their_defaults),
        scratch_test(members_that_the_library_does_not_know_are_filled_with_zero),
        scratch_test(a_size_that_was_never_set_is_refused),
        cmocka_unit_test(calls_without_a_status_accept_null),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
