/* Many late attributes cost in proportion to their number, and go with the steps that are dropped.
 */
#include "support.h"

static short_text name_of(int64_t number) {
    return formatted("patch/%06d", (int)number);
}

static void write_with_late_label(sw_writer *writer, int64_t number) {
    short_text name = name_of(number);
    sw_variable variable = define(writer, DEFINITION(.name = name.text, .type = SW_INT64));
    commit_number(writer, name.text, number);
    set_attribute(writer, &variable, "label", number);
    undefine(writer, variable);
}

static uint64_t definitions_held(sw_writer *writer) {
    sw_stats stats = {SW_SIZED(sw_stats)};
    assert_ok(sw_writer_stats(writer, &stats, &failure));
    return stats.definitions.now;
}

TEST(writing_and_reading_them_all_moves_a_bounded_amount_for_each) {
    const int64_t names = 5000;
    sw_writer *writer = open_writer(SW_REPLACE, NULL);
    for (int64_t i = 0; i < names; i++)
        write_with_late_label(writer, i);
    assert_in_range(definitions_held(writer), 0, 400 * names);
    close_writer(writer);
    assert_in_range(bytes_in_files(DATASET), 0, 1000 * names);

    sw_reader *reader = open_reader();
    uint64_t before = bytes_read();
    for (int64_t i = 0; i < names; i++)
        assert_int_equal(variable_attribute(reader, SW_NEWEST, name_of(i).text, "label"), i);
    assert_in_range(bytes_read() - before, 0, 16 * KIB * names);
    sw_reader_close(reader);
}

TEST(retention_drops_them_with_their_variables_and_keeps_the_others) {
    const char *const params[] = {"{\"retain_steps\": 20, \"max_shard_size\": \"64KiB\"}",
                                  "{\"retain_steps\": 20, \"max_shard_size\": \"64KiB\", "
                                  "\"async\": true, \"commit_every\": 4}"};
    const int64_t names = 2000;
    for (size_t way = 0; way < COUNT_OF(params); way++) {
        sw_writer *writer = open_writer(SW_REPLACE, params[way]);
        for (int64_t i = 0; i < names; i++) {
            write_with_late_label(writer, i);
            if (i == names / 2) {
                close_writer(writer);
                writer = open_writer(SW_APPEND, params[way]);
            }
        }
        close_writer(writer);
        sw_reader *reader = open_reader();
        sw_attributes *all = NULL;
        assert_ok(sw_reader_attributes(reader, SW_NEWEST, &all, &failure));
        assert_in_range(sw_attributes_count(all), 20, 500);
        sw_attributes_free(all);
        for (int64_t i = (int64_t)sw_first_step(reader); i < names; i++)
            assert_int_equal(variable_attribute(reader, SW_NEWEST, name_of(i).text, "label"), i);
        sw_reader_close(reader);
    }
}

TEST(one_that_does_not_fit_fails_a_step_and_is_forgotten) {
    const size_t size = 33 * MIB;
    void *data = allocate(size);
    const sw_attribute large = {"large", SW_UINT8, 1, DIMS(size), data, size};
    sw_writer *writer = open_writer(SW_REPLACE, "{\"sync\": \"none\"}");
    sw_variable variable = define(writer, DEFINITION(.name = "n", .type = SW_INT64));
    assert_ok(sw_set_attribute(writer, NULL, &large, &failure));
    commit_number(writer, "n", 1);
    assert_ok(sw_set_attribute(writer, &variable, &large, &failure));
    undefine(writer, variable);
    begin_step(writer);
    assert_fails(sw_end_step(writer, &failure), SW_E_ARGUMENT, "\"n\"", "\"large\"", "limit");
    commit_number(writer, "n", 2);
    close_writer(writer);
    assert_history(1, 2);
    free(data);
}

TEST(one_that_memory_limit_refuses_does_not_fail_steps_for_ever) {
    const size_t size = 6 * MIB;
    void *data = allocate(size);
    sw_writer *writer = open_writer(SW_REPLACE, "{\"memory_limit\": \"16MiB\"}");
    sw_variable variable = define(writer, DEFINITION(.name = "n", .type = SW_INT64));
    commit_number(writer, "n", 1);
    assert_ok(sw_set_attribute(writer, &variable,
                               &(sw_attribute){"large", SW_UINT8, 1, DIMS(size), data, size},
                               &failure));
    undefine(writer, variable);
    for (int attempt = 0; attempt < 2; attempt++) {
        begin_step(writer);
        assert_fails(sw_end_step(writer, &failure), SW_E_MEMORY, "memory_limit");
    }
    commit_number(writer, "n", 2);
    close_writer(writer);
    assert_history(1, 2);
    free(data);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(writing_and_reading_them_all_moves_a_bounded_amount_for_each),
        scratch_test(retention_drops_them_with_their_variables_and_keeps_the_others),
        scratch_test(one_that_does_not_fit_fails_a_step_and_is_forgotten),
        scratch_test(one_that_memory_limit_refuses_does_not_fail_steps_for_ever),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
