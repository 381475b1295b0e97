/* The dataset as files: who may write them, where they may be, and what survives a writer. */
#include "support.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static void store_history(void) {
    sw_writer *writer = open_writer(SW_REPLACE, NULL);
    commit_number(writer, "n", 1);
    commit_number(writer, "n", 2);
    close_writer(writer);
}

static void assert_locked(void *unused) {
    (void)unused;
    uint64_t before = fingerprint(DATASET);
    sw_writer *second = NULL;
    assert_fails(sw_writer_open(DATASET, SW_REPLACE, NULL, &second, &failure), SW_E_LOCKED,
                 DATASET);
    assert_fails(sw_writer_open("./" DATASET "/", SW_APPEND,
                                OPTIONS(.params = "{\"restart_at\": 0}"), &second, &failure),
                 SW_E_LOCKED, DATASET);
    assert_null(second);
    assert_int_equal(fingerprint(DATASET), before);
}

TEST(a_second_writer_is_refused_before_it_changes_a_byte) {
    sw_writer *writer = open_writer(SW_REPLACE, NULL);
    commit_number(writer, "n", 1);
    assert_locked(NULL);
    assert_history(1); /* closing a reader's descriptors must not drop the lock */
    run_in_child(assert_locked, NULL);
    commit_number(writer, "n", 2);
    close_writer(writer);
    assert_history(1, 2);
}

static void await_end_of_pipe(void *ends) {
    char byte;
    assert_int_equal(close(((int *)ends)[1]), 0);
    assert_int_equal(read(((int *)ends)[0], &byte, 1), 0);
}

TEST(closing_frees_the_lock_although_a_forked_child_lives_on) {
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    sw_writer *writer = open_writer(SW_REPLACE, NULL);
    int child = start_child(await_end_of_pipe, ends);
    close_writer(writer);
    close_writer(open_writer(SW_APPEND, NULL));
    assert_int_equal(close(ends[0]) | close(ends[1]), 0);
    await_child(child);
}

static void die_inside_a_step(void *value) {
    sw_writer *writer = open_writer(SW_APPEND, NULL);
    set_attribute(writer, NULL, "a", *(int64_t *)value);
    commit_number(writer, "n", *(int64_t *)value);
    begin_step(writer);
    set_attribute(writer, NULL, "a", -1);
    put_ramp(writer, define(writer, ROW("lost", 500000)), 0, 500000, 0);
    assert_ok(sw_flush(writer, &failure));
}

TEST(a_dead_writer_leaves_its_steps_and_no_lock) {
    for (int64_t value = 1; value <= 3; value++)
        run_in_child(die_inside_a_step, &value);
    assert_history(1, 2, 3);
    sw_writer *writer = open_writer(SW_APPEND, NULL);
    assert_int_equal(sw_writer_describe(writer)->lost_steps, 0);
    assert_int_equal(writer_attribute(writer, NULL, "a"), 3);
    begin_step(writer);
    write_number(writer, "n", 4);
    sw_reader *reader = finish_and_read(writer);
    assert_names(reader, NULL, "n ");
    sw_reader_close(reader);
    assert_history(1, 2, 3, 4);
    assert_in_range(bytes_in_files(DATASET), 0, MIB); /* the unfinished steps are reclaimed */
}

static uint64_t durable_steps(void) {
    sw_reader *reader = open_reader();
    uint64_t steps = describe_dataset(reader).durable_steps;
    sw_reader_close(reader);
    return steps;
}

TEST(steps_become_durable_when_the_sync_setting_says) {
    const struct {
        const char *policy;
        uint64_t after_step, after_close;
    } cases[] = {{"none", 1, 1}, {"close", 1, 2}, {"step", 2, 2}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        sw_writer *writer =
            open_writer(SW_REPLACE, formatted("{\"sync\": \"%s\"}", cases[i].policy).text);
        commit_number(writer, "n", 1);
        assert_ok(sw_sync(writer, &failure));
        assert_int_equal(durable_steps(), 1);
        commit_number(writer, "n", 2);
        assert_int_equal(durable_steps(), cases[i].after_step);
        close_writer(writer);
        assert_int_equal(durable_steps(), cases[i].after_close);
    }
}

TEST(a_file_size_limit_fails_the_step_and_no_other) {
    const size_t length = MIB;
    void *values = random_elements(1, SW_INT64, length);
    const char *const engines[] = {"{\"engine\": \"flush\"}", "{\"engine\": \"hold\"}"};
    for (size_t i = 0; i < COUNT_OF(engines); i++) {
        sw_writer *writer = open_writer(SW_REPLACE, engines[i]);
        commit_number(writer, "n", 1);
        begin_step(writer);
        uint64_t before = set_limit(RLIMIT_FSIZE, MIB);
        sw_status put = sw_write(writer, ROW("v", length), NULL, values, 8 * length, &failure);
        sw_status end = sw_end_step(writer, &failure);
        set_limit(RLIMIT_FSIZE, before);
        assert_true(put == SW_OK || put == SW_E_IO);
        assert_fails(end, SW_E_IO, DATASET, "step 1", strerror(EFBIG));
        assert_int_equal(failure.os_errno, EFBIG);
        commit_number(writer, "n", 2);
        close_writer(writer);
        assert_history(1, 2);
    }
    free(values);
}

TEST(replacing_spares_a_file_that_someone_put_in_the_dataset) {
    store_history();
    write_text_file(DATASET "/README", "about this run");
    uint64_t before = fingerprint(DATASET "/README");
    store_history();
    assert_int_equal(fingerprint(DATASET "/README"), before);
    assert_history(1, 2);
}

TEST(files_that_only_share_their_names_with_a_datasets_are_not_replaced) {
    const char *const names[] = {"header", "catalog", "steps", "names", "shard.0"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        assert_int_equal(mkdir(DATASET, 0777), 0);
        write_text_file(formatted(DATASET "/%s", names[i]).text, "somebody's work");
        uint64_t before = fingerprint(DATASET);
        sw_writer *writer = NULL;
        for (sw_mode mode = SW_REPLACE; mode <= SW_APPEND; mode++)
            assert_fails(sw_writer_open(DATASET, mode, NULL, &writer, &failure), SW_E_EXISTS,
                         DATASET);
        assert_int_equal(fingerprint(DATASET), before);
        remove_tree(DATASET);
    }
}

TEST(an_empty_folder_becomes_the_dataset) {
    sw_reader *reader = NULL;
    assert_int_equal(mkdir(DATASET, 0777), 0);
    assert_fails(sw_reader_open(DATASET, NULL, &reader, &failure), SW_E_NO_DATASET, DATASET);
    sw_writer *writer = open_writer(SW_CREATE, NULL);
    commit_number(writer, "n", 1);
    close_writer(writer);
    assert_history(1);
}

TEST(a_dataset_may_be_moved_and_reached_through_a_link) {
    store_history();
    assert_int_equal(rename(DATASET, "elsewhere"), 0);
    assert_int_equal(symlink("elsewhere", DATASET), 0);
    sw_writer *writer = open_writer(SW_APPEND, NULL);
    commit_number(writer, "n", 3);
    close_writer(writer);
    assert_history(1, 2, 3);
}

TEST(a_change_of_working_folder_disturbs_neither_side) {
    sw_writer *writer = open_writer(SW_REPLACE, NULL);
    sw_reader *reader = open_reader();
    assert_int_equal(mkdir("away", 0777), 0);
    assert_int_equal(chdir("away"), 0);
    commit_number(writer, "n", 1);
    close_writer(writer);
    assert_ok(sw_refresh(reader, &failure));
    assert_int_equal(read_number(reader, SW_NEWEST, "n"), 1);
    sw_reader_close(reader);
    assert_int_equal(count_files("*"), 0);
    assert_int_equal(chdir(".."), 0);
}

TEST(the_dataset_remembers_its_last_writers_settings) {
    store_history();
    sw_writer *writer = open_writer(SW_APPEND, "{\"engine\": \"hold\", \"aggregators\": 1}");
    char *expected = strdup(sw_writer_describe(writer)->params), *stored = NULL;
    close_writer(writer);
    sw_reader *reader = open_reader();
    sw_dataset_info info = {SW_SIZED(sw_dataset_info)};
    assert_ok(sw_reader_describe(reader, &info, &stored, &failure));
    assert_string_equal(stored, expected);
    assert_int_equal(info.shards, 1);
    assert_int_equal(count_files(DATASET "/shard.*"), 1);
    sw_reader_close(reader);
    free(stored);
    free(expected);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(a_second_writer_is_refused_before_it_changes_a_byte),
        scratch_test(closing_frees_the_lock_although_a_forked_child_lives_on),
        scratch_test(a_dead_writer_leaves_its_steps_and_no_lock),
        scratch_test(steps_become_durable_when_the_sync_setting_says),
        scratch_test(a_file_size_limit_fails_the_step_and_no_other),
        scratch_test(replacing_spares_a_file_that_someone_put_in_the_dataset),
        scratch_test(files_that_only_share_their_names_with_a_datasets_are_not_replaced),
        scratch_test(an_empty_folder_becomes_the_dataset),
        scratch_test(a_dataset_may_be_moved_and_reached_through_a_link),
        scratch_test(a_change_of_working_folder_disturbs_neither_side),
        scratch_test(the_dataset_remembers_its_last_writers_settings),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
