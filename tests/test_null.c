/* The null engine checks each call and stores nothing. */
#include "support.h"

#define NULL_ENGINE "{\"engine\": \"null\", \"buffer_size\": \"64KiB\"}"

TEST(any_dataset_is_taken_and_nothing_is_stored) {
    sw_writer *writer = open_writer(SW_REPLACE, NULL_ENGINE);
    model_write((model){1, 1}, writer, 30);
    begin_step(writer);
    put_ramp(writer, define(writer, ROW("large", MIB)), 0, MIB, 0);
    for (int i = 0; i < 20000; i++)
        write_number(writer, formatted("n%d", i).text, i);
    end_step(writer);
    assert_ok(sw_sync(writer, &failure));
    assert_int_equal(sw_writer_describe(writer)->step, 31);
    close_writer(writer);
    assert_int_equal(count_files("*"), 0);
}

TEST(a_dataset_at_the_path_is_left_alone) {
    store_array(NULL, ROW("v", 1), NUMBERS(1), 8);
    uint64_t before = fingerprint(DATASET);
    store_array(NULL_ENGINE, ROW("v", 1), NUMBERS(2), 8);
    assert_int_equal(fingerprint(DATASET), before);
}

TEST(mistakes_are_refused_as_by_the_other_engines) {
    sw_writer *writer = open_writer(SW_REPLACE, NULL_ENGINE);
    assert_fails(sw_end_step(writer, &failure), SW_E_ORDER, "step");
    begin_step(writer);
    assert_fails(sw_write(writer, ROW("v", 1), SPAN(1, 1), NUMBERS(0), 8, &failure), SW_E_BOUNDS,
                 "\"v\"");
    assert_ok(sw_write(writer, ROW("v", 1), NULL, NUMBERS(0), 8, &failure));
    write_number(writer, "v", 0);
    assert_fails(sw_end_step(writer, &failure), SW_E_MISMATCH, "\"v\"");
    close_writer(writer);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(any_dataset_is_taken_and_nothing_is_stored),
        scratch_test(a_dataset_at_the_path_is_left_alone),
        scratch_test(mistakes_are_refused_as_by_the_other_engines),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
