/* The life of steps and of handles. */
#include "support.h"

TEST(a_dataset_may_have_no_steps) {
    close_writer(open_writer(SW_REPLACE, NULL));
    sw_reader *reader = open_reader();
    assert_int_equal(sw_step_count(reader), 0);
    assert_true(describe_dataset(reader).closed);
    assert_names(reader, NULL, "");
    assert_absent(reader, SW_NEWEST, "v");
    sw_reader_close(reader);
}

TEST(a_step_holds_only_what_was_put_in_it) {
    sw_writer *writer = open_writer(SW_REPLACE, NULL);
    sw_variable v = define(writer, ROW("v", 2));
    define(writer, ROW("idle", 2));
    for (int64_t step = 0; step < 5; step++) {
        begin_step(writer);
        if (step != 2 && step != 4)
            put_ramp(writer, v, 0, 2, 10 * step);
        end_step(writer);
    }
    close_writer(writer);
    sw_reader *reader = open_reader();
    assert_int_equal(sw_step_count(reader), 5);
    assert_int_equal(count_variables(reader, 1), 1);
    assert_int_equal(count_variables(reader, 2), 0);
    assert_int_equal(count_variables(reader, SW_NEWEST), 0);
    assert_numbers(reader, 3, "v", 30, 31);
    assert_absent(reader, 2, "v");
    assert_numbers(reader, 1, "v", 10, 11);
    assert_numbers(reader, SW_NEWEST, "v", 30, 31);
    assert_absent(reader, SW_NEWEST, "idle");
    sw_reader_close(reader);
}

TEST(the_writer_keeps_its_description_current) {
    sw_writer *writer = open_writer(SW_REPLACE, "{\"buffer_size\": \"3MiB\"}");
    const sw_writer_info *info = sw_writer_describe(writer);
    assert_non_null(strstr(info->path, DATASET));
    assert_non_null(strstr(info->params, "buffer_size"));
    assert_int_equal(info->rank, 0);
    assert_int_equal(info->ranks, 1);
    assert_false(info->in_step);
    begin_step(writer);
    assert_true(info->in_step);
    assert_int_equal(info->step, 0);
    end_step(writer);
    assert_false(info->in_step);
    assert_int_equal(info->step, 1);
    begin_step(writer);
    cancel_step(writer);
    assert_false(info->in_step);
    assert_int_equal(info->step, 1);
    close_writer(writer);
}

TEST(the_reader_describes_the_dataset) {
    void *values = random_elements(1, SW_INT64, 5000);
    store_array(NULL, ROW("v", 5000), values, 40000);
    free(values);
    sw_reader *reader = open_reader();
    sw_dataset_info info = describe_dataset(reader);
    assert_true(strlen(info.engine) > 0);
    assert_true(info.closed);
    assert_int_equal(info.steps, 1);
    assert_in_range(info.data_bytes + info.metadata_bytes, 40000, dataset_bytes());
    sw_reader_close(reader);
}

TEST(a_cancelled_step_leaves_no_trace_even_after_a_flush) {
    sw_writer *writer = open_writer(SW_REPLACE, NULL);
    sw_variable v = define(writer, ROW("v", 200000));
    commit_number(writer, "n", 1);
    begin_step(writer);
    write_number(writer, "dropped", 0);
    write_number(writer, "n", 2);
    put_ramp(writer, v, 0, 200000, 0);
    assert_ok(sw_flush(writer, &failure));
    assert_ok(sw_cancel_step(writer, "the solver diverged", &failure));
    commit_number(writer, "n", 3);
    begin_step(writer);
    write_number(writer, "n", 4);
    cancel_step(writer);
    close_writer(writer);
    assert_history(1, 3);
    sw_reader *reader = open_reader();
    assert_names(reader, NULL, "n ");
    assert_int_equal(count_variables(reader, 1), 1);
    sw_reader_close(reader);
}

TEST(closing_inside_a_step_drops_it_and_says_so) {
    sw_writer *writer = open_writer(SW_REPLACE, NULL);
    commit_number(writer, "n", 1);
    begin_step(writer);
    write_number(writer, "n", 2);
    assert_fails(sw_writer_close(writer, &failure), SW_E_ORDER, DATASET, "step");
    assert_history(1);
}

TEST(calls_out_of_order_change_nothing) {
    sw_writer *writer = open_writer(SW_REPLACE, NULL);
    const sw_definition *number = DEFINITION(.name = "n", .type = SW_INT64);
    assert_fails(sw_write(writer, number, NULL, NUMBERS(9), 8, &failure), SW_E_ORDER, "step");
    sw_variable n = define(writer, number);
    assert_fails(sw_put(writer, n, NULL, SW_INT64, NUMBERS(9), 8, &failure), SW_E_ORDER, "step");
    assert_fails(sw_end_step(writer, &failure), SW_E_ORDER, "step");
    assert_fails(sw_cancel_step(writer, NULL, &failure), SW_E_ORDER, "step");
    assert_ok(sw_flush(writer, &failure));
    begin_step(writer);
    write_number(writer, "n", 1);
    assert_fails(sw_begin_step(writer, &failure), SW_E_ORDER, "step");
    end_step(writer);
    assert_fails(sw_end_step(writer, &failure), SW_E_ORDER, "step");
    commit_number(writer, "n", 2);
    close_writer(writer);
    assert_history(1, 2);
}

TEST(a_sync_loses_nothing_between_steps_or_inside_one) {
    sw_writer *writer = open_writer(SW_REPLACE, NULL);
    assert_ok(sw_sync(writer, &failure));
    commit_number(writer, "n", 1);
    assert_ok(sw_sync(writer, &failure));
    begin_step(writer);
    write_number(writer, "n", 2);
    assert_ok(sw_sync(writer, &failure));
    end_step(writer);
    close_writer(writer);
    assert_history(1, 2);
}

/* An engine may notice at the second write, or only when the step ends. */
static void assert_step_refuses_both(const sw_definition *first, const sw_definition *second) {
    const sw_block *block = BLOCK(.ndim = 1, .count = DIMS(1));
    sw_writer *writer = open_writer(SW_REPLACE, NULL);
    begin_step(writer);
    assert_ok(sw_write(writer, first, block, NUMBERS(0), 8, &failure));
    sw_status status = sw_write(writer, second, block, NUMBERS(0), 8, &failure);
    assert_true(status == SW_OK || status == SW_E_MISMATCH);
    assert_fails(sw_end_step(writer, &failure), SW_E_MISMATCH, "\"v\"");
    commit_number(writer, "n", 1);
    close_writer(writer);
    assert_history(1);
}

TEST(a_name_has_one_type_shape_layout_and_fill_value_in_a_step) {
    sw_definition other = *ROW("v", 4);
    other.type = SW_FLOAT64;
    assert_step_refuses_both(ROW("v", 4), &other);
    assert_step_refuses_both(ROW("v", 4), ROW("v", 5));
    other = *ROW("v", 4);
    other.layout = SW_LOCAL;
    assert_step_refuses_both(ROW("v", 4), &other);
    other.layout = SW_GLOBAL;
    other.fill = NUMBERS(1);
    other.fill_size = 8;
    sw_definition another = other;
    another.fill = NUMBERS(2);
    assert_step_refuses_both(&other, &another);
}

TEST(what_was_put_outlives_its_definition) {
    sw_writer *writer = open_writer(SW_REPLACE, NULL);
    begin_step(writer);
    for (uint64_t start = 0; start < 6; start += 2) {
        sw_variable v = define(writer, ROW("v", 6));
        put_ramp(writer, v, start, 2, (int64_t)start);
        undefine(writer, v);
        undefine(writer, define(writer, ROW("takes its slot", 1)));
    }
    sw_reader *reader = finish_and_read(writer);
    assert_ramp(reader, 0, "v", 6, 0);
    assert_names(reader, NULL, "v ");
    sw_reader_close(reader);
}

TEST(a_handle_is_found_by_name_while_it_is_defined) {
    sw_writer *writer = open_writer(SW_REPLACE, NULL);
    sw_variable handles[300], found;
    for (size_t i = 0; i < COUNT_OF(handles); i++)
        handles[i] = define(writer, ROW(formatted("v%zu", i).text, 1));
    for (size_t i = 0; i < COUNT_OF(handles); i += 3)
        undefine(writer, handles[i]);
    for (size_t i = 0; i < COUNT_OF(handles); i++) {
        short_text name = formatted("v%zu", i);
        sw_status status = sw_find_variable(writer, name.text, &found, &failure);
        if (i % 3 == 0) {
            assert_fails(status, SW_E_NO_VARIABLE, name.text);
        } else {
            assert_ok(status);
            assert_memory_equal(&found, &handles[i], sizeof found);
        }
    }
    commit_number(writer, "n", 1);
    assert_fails(sw_find_variable(writer, "n", &found, &failure), SW_E_NO_VARIABLE, "\"n\"");
    close_writer(writer);
}

static void assert_stale(sw_writer *writer, sw_variable handle) {
    sw_attributes *attributes = NULL;
    assert_fails(sw_put(writer, handle, NULL, SW_INT64, NUMBERS(9), 8, &failure), SW_E_STALE, "");
    assert_fails(sw_set_attribute(writer, &handle, NUMBER_ATTRIBUTE("a", 9), &failure), SW_E_STALE,
                 "");
    assert_fails(sw_remove_attribute(writer, &handle, "a", &failure), SW_E_STALE, "");
    assert_fails(sw_writer_attributes(writer, &handle, &attributes, &failure), SW_E_STALE, "");
    assert_fails(sw_undefine(writer, handle, &failure), SW_E_STALE, "");
}

TEST(a_stale_handle_never_reaches_another_variable) {
    const sw_definition *number = DEFINITION(.name = "n", .type = SW_INT64);
    sw_writer *writer = open_writer(SW_REPLACE, NULL);
    sw_variable earlier_writers = define(writer, number);
    close_writer(writer);

    writer = open_writer(SW_REPLACE, NULL);
    begin_step(writer);
    sw_variable undefined = define(writer, number);
    assert_stale(writer, earlier_writers);
    undefine(writer, undefined);
    assert_stale(writer, undefined);
    define(writer, number);
    write_number(writer, "n", 1);
    assert_stale(writer, undefined);
    assert_stale(writer, (sw_variable){0});
    assert_stale(writer, (sw_variable){UINT64_MAX, UINT64_MAX});
    end_step(writer);
    close_writer(writer);
    assert_history(1);
}

TEST(a_step_may_exceed_the_buffer) {
    require(CAN_FLUSH);
    const uint64_t pieces = 300, length = 1777;
    sw_writer *writer = open_writer(SW_REPLACE, "{\"buffer_size\": \"1MiB\"}");
    sw_variable v = define(writer, ROW("v", pieces * length));
    begin_step(writer);
    for (uint64_t start = 0; start < pieces * length; start += length)
        put_ramp(writer, v, start, length, (int64_t)start);
    sw_reader *reader = finish_and_read(writer);
    assert_ramp(reader, 0, "v", pieces * length, 0);
    sw_reader_close(reader);
}

TEST(a_live_reader_sees_only_committed_steps) {
    require(CAN_FOLLOW);
    sw_writer *writer = open_writer(SW_REPLACE, NULL);
    commit_number(writer, "n", 1);
    begin_step(writer);
    write_number(writer, "n", 2);
    assert_ok(sw_flush(writer, &failure));
    assert_history(1);
    end_step(writer);
    assert_history(1, 2);
    close_writer(writer);
}

TEST(nothing_is_left_open) {
    close_writer(open_writer(SW_REPLACE, NULL)); /* a loaded engine may stay loaded */
    size_t before = open_descriptors();
    store_array(NULL, ROW("v", 2), NUMBERS(1, 2), 16);
    sw_reader *reader = open_reader();
    assert_numbers(reader, SW_NEWEST, "v", 1, 2);
    assert_names(reader, NULL, "v ");
    sw_reader_close(reader);
    assert_int_equal(open_descriptors(), before);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        scratch_test(a_dataset_may_have_no_steps),
        scratch_test(a_step_holds_only_what_was_put_in_it),
        scratch_test(the_writer_keeps_its_description_current),
        scratch_test(the_reader_describes_the_dataset),
        scratch_test(a_cancelled_step_leaves_no_trace_even_after_a_flush),
        scratch_test(closing_inside_a_step_drops_it_and_says_so),
        scratch_test(calls_out_of_order_change_nothing),
        scratch_test(a_sync_loses_nothing_between_steps_or_inside_one),
        scratch_test(a_name_has_one_type_shape_layout_and_fill_value_in_a_step),
        scratch_test(what_was_put_outlives_its_definition),
        scratch_test(a_handle_is_found_by_name_while_it_is_defined),
        scratch_test(a_stale_handle_never_reaches_another_variable),
        scratch_test(a_step_may_exceed_the_buffer),
        scratch_test(a_live_reader_sees_only_committed_steps),
        scratch_test(nothing_is_left_open),
    };
    choose_engine(argc, argv);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
