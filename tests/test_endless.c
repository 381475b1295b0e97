/* Segments and dropped steps, as a writer and a live reader meet them. Crashes are in faults/. */
#include "support.h"

#include <stdio.h>
#include <unistd.h>

#define SEGMENTED "{\"sync\": \"none\", \"max_shard_size\": 4096"
#define CUT SEGMENTED "}"
#define RETAINING SEGMENTED ", \"retain_steps\": 3}"

static short_text restarting_at(int step) {
    return formatted(SEGMENTED ", \"restart_at\": %d}", step);
}

/* Each holds its own number plus `more`. */
static sw_writer *add_steps(sw_writer *writer, int count, int64_t more) {
    for (int i = 0; i < count; i++)
        commit_number(writer, "n", (int64_t)sw_writer_describe(writer)->step + more);
    return writer;
}

TEST(a_restart_may_go_back_to_just_after_the_first_step) {
    sw_writer *writer = open_writer(SW_REPLACE, RETAINING);
    set_attribute(writer, NULL, "old", 5);
    close_writer(add_steps(writer, 258, 0));
    assert_fails(sw_writer_open(DATASET, SW_APPEND, OPTIONS(.params = restarting_at(255).text),
                                &writer, &failure),
                 SW_E_DROPPED, "255");
    close_writer(add_steps(open_writer(SW_APPEND, restarting_at(256).text), 1, 1000));
    sw_reader *reader = open_reader();
    assert_int_equal(sw_first_step(reader), 255);
    assert_int_equal(read_number(reader, 255, "n"), 255);
    assert_int_equal(read_number(reader, SW_NEWEST, "n"), 1256);
    assert_int_equal(dataset_attribute(reader, SW_NEWEST, "old"), 5);
    sw_reader_close(reader);
}

TEST(a_reader_whose_steps_are_all_gone_is_told_so_and_catches_up) {
    sw_series *series;
    sw_array *array;
    sw_writer *writer = add_steps(open_writer(SW_REPLACE, RETAINING), 2, 0);
    sw_reader *reader = open_reader();
    close_writer(add_steps(writer, 300, 0));
    assert_fails(sw_series_open(reader, "n", &series, &failure), SW_E_DROPPED, "299");
    assert_fails(sw_array_open(reader, SW_NEWEST, "n", &array, &failure), SW_E_DROPPED, "299");
    assert_ok(sw_refresh(reader, &failure));
    assert_int_equal(read_number(reader, SW_NEWEST, "n"), 301);
    sw_reader_close(reader);
}

TEST(a_salvaging_reader_does_not_take_a_later_drop_for_damage) {
    sw_reader *reader;
    sw_array *array;
    sw_writer *writer = add_steps(open_writer(SW_REPLACE, RETAINING), 2, 0);
    assert_ok(sw_reader_open(DATASET, OPTIONS(.salvage = true), &reader, &failure));
    close_writer(add_steps(writer, 300, 0));
    assert_fails(sw_array_open(reader, 1, "n", &array, &failure), SW_E_DROPPED, "299");
    sw_reader_close(reader);
}

/* A writer's header says that it has rewound before the segments past that point are removed. */
TEST(a_follower_that_looks_in_the_midst_of_a_rewind_sees_the_new_segments) {
    close_writer(add_steps(open_writer(SW_REPLACE, CUT), 140, 0));
    assert_int_equal(link(DATASET "/steps.1", "old"), 0);
    sw_writer *writer = open_writer(SW_APPEND, restarting_at(120).text);
    assert_int_equal(truncate(DATASET "/steps", 4096), 0);
    assert_int_equal(rename("old", DATASET "/steps.1"), 0);
    sw_reader *reader = open_reader();
    assert_int_equal(sw_step_count(reader), 120);
    assert_int_equal(remove(DATASET "/steps.1"), 0);
    add_steps(writer, 30, 1000);
    assert_ok(sw_wait_step(reader, 149, 0, &failure));
    assert_int_equal(read_number(reader, 149, "n"), 1149);
    sw_reader_close(reader);
    close_writer(writer);
}

TEST(damage_in_an_old_step_puts_a_drop_off_but_does_not_end_the_run) {
    close_writer(add_steps(open_writer(SW_REPLACE, CUT), 200, 0));
    assert_int_equal(truncate(DATASET "/catalog.1", 0), 0);
    const char *keeping_the_damage = SEGMENTED ", \"retain_steps\": 120}";
    close_writer(add_steps(open_writer(SW_APPEND, keeping_the_damage), 200, 0));
    sw_reader *reader = open_reader();
    assert_int_equal(sw_first_step(reader), 280);
    assert_ok(sw_verify(reader, 0, 400, NULL, NULL, &failure));
    sw_reader_close(reader);
}

TEST(a_restart_goes_on_without_attributes_that_were_lost_after_the_last_step) {
    sw_writer *writer = open_writer(SW_REPLACE, CUT);
    set_attribute(writer, NULL, "a", 1);
    add_steps(writer, 1, 0);
    uint64_t size = bytes_in_files(DATASET "/catalog");
    set_attribute(writer, NULL, "a", 2);
    close_writer(writer);
    assert_int_equal(truncate(DATASET "/catalog", (off_t)size), 0);
    assert_fails(sw_writer_open(DATASET, SW_APPEND, NULL, &writer, &failure), SW_E_CORRUPT,
                 "restart_at");
    writer = open_writer(SW_APPEND, restarting_at(1).text);
    assert_int_equal(writer_attribute(writer, NULL, "a"), 1);
    close_writer(add_steps(writer, 1, 0));
    assert_history(0, 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(a_restart_may_go_back_to_just_after_the_first_step),
        scratch_test(a_reader_whose_steps_are_all_gone_is_told_so_and_catches_up),
        scratch_test(a_salvaging_reader_does_not_take_a_later_drop_for_damage),
        scratch_test(a_follower_that_looks_in_the_midst_of_a_rewind_sees_the_new_segments),
        scratch_test(damage_in_an_old_step_puts_a_drop_off_but_does_not_end_the_run),
        scratch_test(a_restart_goes_on_without_attributes_that_were_lost_after_the_last_step),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
