/* What the flush and hold engines do when a step meets the size of the buffer. */
#include "support.h"

#define HOLD "{\"engine\": \"hold\", \"buffer_size\": \"1MiB\", \"sync\": \"none\"}"
#define FLUSH "{\"engine\": \"flush\", \"buffer_size\": \"1MiB\", \"sync\": \"none\"}"
#define LEAST "{\"engine\": \"flush\", \"buffer_size\": \"1KiB\", \"sync\": \"none\"}"

/* What the library may hold beside its buffer. */
#define ALLOWANCE (8 * MIB)

TEST(hold_touches_no_file_until_the_step_ends) {
    sw_writer *writer = open_writer(SW_REPLACE, HOLD);
    sw_variable v = define(writer, ROW("v", 100000));
    uint64_t before = fingerprint(DATASET);
    begin_step(writer);
    put_ramp(writer, v, 0, 100000, 0);
    assert_ok(sw_flush(writer, &failure));
    assert_int_equal(fingerprint(DATASET), before);
    sw_reader *reader = finish_and_read(writer);
    assert_ramp(reader, 0, "v", 100000, 0);
    sw_reader_close(reader);
}

TEST(hold_refuses_the_put_that_does_not_fit_and_takes_a_smaller_one) {
    const uint64_t length = 80000;
    void *values = random_elements(1, SW_INT64, length);
    sw_writer *writer = open_writer(SW_REPLACE, HOLD);
    sw_variable v = define(writer, ROW("v", length));
    for (int64_t step = 0; step < 3; step++) {
        begin_step(writer);
        put_ramp(writer, v, 0, length, step);
        assert_fails(sw_put(writer, v, NULL, SW_INT64, values, 8 * length, &failure), SW_E_FULL,
                     "\"v\"", "buffer_size", "flush");
        assert_fails(sw_write(writer, ROW("refused", length), NULL, values, 8 * length, &failure),
                     SW_E_FULL, "refused");
        write_number(writer, "n", step);
        end_step(writer);
    }
    close_writer(writer);
    free(values);
    assert_history(0, 1, 2);
    sw_reader *reader = open_reader();
    assert_names(reader, NULL, "n v ");
    assert_ramp(reader, 2, "v", length, 2);
    sw_reader_close(reader);
}

TEST(hold_keeps_earlier_puts_at_their_compressed_size) {
    const uint64_t piece = 50000, length = 20 * piece;
    sw_writer *writer = open_writer(
        SW_REPLACE, "{\"engine\": \"hold\", \"buffer_size\": \"1MiB\", \"compression\": \"lz4\"}");
    sw_variable v = define(writer, ROW("v", length));
    begin_step(writer);
    for (uint64_t start = 0; start < length; start += piece)
        put_ramp(writer, v, start, piece, (int64_t)start);
    sw_reader *reader = finish_and_read(writer);
    assert_ramp(reader, 0, "v", length, 0);
    sw_reader_close(reader);
}

TEST(hold_refuses_more_names_than_its_buffer_can_describe) {
    sw_writer *writer = open_writer(SW_REPLACE, HOLD);
    begin_step(writer);
    int64_t taken = -1;
    sw_status status = SW_OK;
    while (status == SW_OK && ++taken < 1000000)
        status =
            sw_write(writer, ROW(formatted("v%d", (int)taken).text, 1), NULL, &taken, 8, &failure);
    assert_fails(status, SW_E_FULL, "buffer_size", "flush");
    sw_reader *reader = finish_and_read(writer);
    assert_true(taken > 1000);
    assert_int_equal(count_variables(reader, 0), taken);
    assert_numbers(reader, 0, formatted("v%d", (int)taken - 1).text, taken - 1);
    sw_reader_close(reader);
}

TEST(hold_gives_the_memory_of_earlier_data_to_a_step_of_many_puts) {
    const char *params[] = {"{\"engine\": \"hold\", \"buffer_size\": \"12MiB\"}",
                            "{\"engine\": \"hold\", \"buffer_size\": \"12MiB\", \"async\": true}"};
    const uint64_t length = 12 * MIB / 8;
    for (size_t i = 0; i < COUNT_OF(params); i++) {
        size_t before = heap_in_use();
        sw_writer *writer = open_writer(SW_REPLACE, params[i]);
        sw_variable v = define(writer, ROW("v", length));
        begin_step(writer);
        put_ramp(writer, v, 0, length, 7);
        end_step(writer);
        begin_step(writer);
        int64_t n = 0;
        while (sw_put(writer, v, SPAN(n, 1), SW_INT64, &n, 8, &failure) == SW_OK)
            n++;
        assert_int_equal(failure.status, SW_E_FULL);
        assert_in_range(heap_in_use(), 0, before + 12 * MIB + ALLOWANCE);
        sw_reader *reader = finish_and_read(writer);
        assert_ramp(reader, 0, "v", length, 7);
        sw_array *array = open_array(reader, 1, "v");
        assert_elements(array, SELECTION(.ndim = 1, .count = DIMS(3)), NUMBERS(0, 1, 2), 3);
        sw_array_close(array);
        sw_reader_close(reader);
    }
}

TEST(flush_hands_buffered_data_to_the_system) {
    sw_writer *writer = open_writer(SW_REPLACE, FLUSH);
    sw_variable v = define(writer, ROW("v", 1000));
    begin_step(writer);
    uint64_t before = bytes_in_files(DATASET);
    put_ramp(writer, v, 0, 1000, 0);
    assert_int_equal(bytes_in_files(DATASET), before);
    assert_ok(sw_flush(writer, &failure));
    assert_true(bytes_in_files(DATASET) >= before + 8000);
    end_step(writer);
    close_writer(writer);
}

TEST(a_step_far_larger_than_the_buffer_needs_no_more_memory) {
    const uint64_t length = 6 * MIB;
    size_t before = heap_in_use();
    sw_writer *writer = open_writer(SW_REPLACE, FLUSH);
    sw_variable v = define(writer, ROW("v", length));
    begin_step(writer);
    prng random = {1};
    for (uint64_t start = 0, count; start < length; start += count) {
        count = random_below(&random, one_in(&random, 50) ? 400000 : 9000);
        count = count < length - start ? count : length - start;
        put_ramp(writer, v, start, count, (int64_t)start);
        assert_in_range(heap_in_use(), 0, before + MIB + ALLOWANCE);
    }
    sw_reader *reader = finish_and_read(writer);
    assert_ramp(reader, 0, "v", length, 0);
    sw_reader_close(reader);
}

static short_text numbered(uint64_t number) {
    return formatted("patients/%07d/slide.png", (int)number);
}

/* The names come in a scattered order, and each gets its second half long after its first. */
static void write_scattered_names(sw_writer *writer, uint64_t names) {
    for (uint64_t i = 0; i < 2 * names; i++) {
        int64_t number = (int64_t)(i * 7919 % names), value = number + (i >= names);
        short_text name = numbered(number);
        sw_definition row = *ROW(name.text, 2);
        const sw_attribute tag = {"tag", SW_INT64, .data = &number, .size = 8};
        row.attributes = &tag;
        row.attribute_count = 1;
        assert_ok(sw_write(writer, &row, SPAN(i >= names, 1), &value, 8, &failure));
    }
}

static void check_step_of_many_names(const char *params, uint64_t names) {
    size_t before = heap_in_use();
    sw_writer *writer = open_writer(SW_REPLACE, params);
    begin_step(writer);
    write_scattered_names(writer, names / 4);
    cancel_step(writer);
    begin_step(writer);
    write_scattered_names(writer, names);
    assert_in_range(heap_in_use(), 0, before + MIB + ALLOWANCE);
    end_step(writer);
    begin_step(writer);
    write_number(writer, "after", 1);
    sw_reader *reader = finish_and_read(writer);
    assert_int_equal(count_variables(reader, 0), names);
    assert_int_equal(count_variables(reader, 1), 1);
    for (uint64_t i = 0; i < names; i += 37) {
        assert_ramp(reader, i % 2 ? 0 : SW_NEWEST, numbered(i).text, 2, (int64_t)i);
        assert_int_equal(variable_attribute(reader, 0, numbered(i).text, "tag"), i);
        sw_array *array = NULL;
        assert_ok(sw_array_open_at(reader, 0, i, &array, &failure));
        assert_string_equal(sw_array_describe(array)->name, numbered(i).text);
        sw_array_close(array);
    }
    sw_reader_close(reader);
}

TEST(a_step_may_hold_more_names_than_memory) {
    check_step_of_many_names(FLUSH, 100000);
    check_step_of_many_names(LEAST, 10000);
}

TEST(a_clash_is_found_between_puts_that_are_far_apart) {
    sw_writer *writer = open_writer(SW_REPLACE, LEAST);
    begin_step(writer);
    write_scattered_names(writer, 10000);
    write_number(writer, numbered(5000).text, 0);
    assert_fails(sw_end_step(writer, &failure), SW_E_MISMATCH, numbered(5000).text);
    commit_number(writer, "n", 1);
    close_writer(writer);
    assert_history(1);
}

TEST(a_variable_may_have_more_blocks_than_memory) {
    const uint64_t blocks = 200000;
    size_t before = heap_in_use();
    sw_writer *writer = open_writer(SW_REPLACE, FLUSH);
    sw_variable v = define(writer, ROW("v", blocks + 1));
    begin_step(writer);
    for (uint64_t i = 0; i < blocks; i++) /* each overwrites the wrong half of the one before */
        assert_ok(sw_put(writer, v, SPAN(i, 2), SW_INT64,
                         NUMBERS((int64_t)i, i + 1 < blocks ? -1 : (int64_t)blocks), 16, &failure));
    assert_in_range(heap_in_use(), 0, before + MIB + ALLOWANCE);
    sw_reader *reader = finish_and_read(writer);
    assert_ramp(reader, 0, "v", blocks + 1, 0);
    sw_array *array = open_array(reader, 0, "v");
    assert_int_equal(sw_array_describe(array)->blocks, blocks);
    bool covered = false;
    assert_ok(sw_array_covered(array, &covered, &failure));
    assert_true(covered);
    for (int64_t i = 0; i < (int64_t)blocks - 1; i += 19997)
        assert_elements(array, SELECTION(.in_block = true, .block = i), NUMBERS(i, -1), 2);
    assert_in_range(heap_in_use(), 0, before + ALLOWANCE);
    sw_array_close(array);
    sw_reader_close(reader);
}

TEST(the_least_buffer_takes_any_dataset) {
    const model dataset = {77, 1};
    sw_writer *writer = open_writer(SW_REPLACE, LEAST);
    model_write(dataset, writer, 60);
    close_writer(writer);
    sw_reader *reader = open_reader();
    model_check(dataset, reader, 0, 60);
    sw_reader_close(reader);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(hold_touches_no_file_until_the_step_ends),
        scratch_test(hold_refuses_the_put_that_does_not_fit_and_takes_a_smaller_one),
        scratch_test(hold_keeps_earlier_puts_at_their_compressed_size),
        scratch_test(hold_refuses_more_names_than_its_buffer_can_describe),
        scratch_test(hold_gives_the_memory_of_earlier_data_to_a_step_of_many_puts),
        scratch_test(flush_hands_buffered_data_to_the_system),
        scratch_test(a_step_far_larger_than_the_buffer_needs_no_more_memory),
        scratch_test(a_step_may_hold_more_names_than_memory),
        scratch_test(a_clash_is_found_between_puts_that_are_far_apart),
        scratch_test(a_variable_may_have_more_blocks_than_memory),
        scratch_test(the_least_buffer_takes_any_dataset),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
