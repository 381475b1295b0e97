/* Finding names, whatever state their index is in. */
#include "support.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#define INDEX_FILES DATASET "/names*"
#define QUICK "{\"sync\": \"none\"}"

/* Each step holds `width` names of its own, which sort far apart, and some of the recurring ones.
 */
typedef struct plan {
    uint64_t steps, width;
} plan;

static const plan modest = {300, 100};

static short_text unique_name(uint64_t step, uint64_t index) {
    return formatted("u/%04d/%05d", (int)index, (int)step);
}

static const char *const recurring[] = {"always", "thirds", "uneven"};

static bool recurs(size_t which, uint64_t step) {
    return which == 0 || (which == 1 ? step % 3 == 1 : one_in(&(prng){step}, 4));
}

static void write_steps(sw_writer *writer, plan dataset) {
    for (uint64_t step = sw_writer_describe(writer)->step; step < dataset.steps; step++) {
        begin_step(writer);
        for (uint64_t index = 0; index < dataset.width; index++)
            write_number(writer, unique_name(step, index).text, (int64_t)(step + index));
        for (size_t which = 0; which < COUNT_OF(recurring); which++)
            if (recurs(which, step))
                write_number(writer, recurring[which], (int64_t)step);
        end_step(writer);
    }
}

static void store(sw_mode mode, const char *params, plan dataset) {
    sw_writer *writer = open_writer(mode, params);
    write_steps(writer, dataset);
    close_writer(writer);
}

static void check_listing(sw_reader *reader, plan dataset) {
    sw_names *names = NULL;
    assert_ok(sw_names_open(reader, NULL, &names, &failure));
    assert_string_equal(next_name(names), "always");
    assert_string_equal(next_name(names), "thirds");
    for (uint64_t index = 0; index < dataset.width; index++)
        for (uint64_t step = 0; step < dataset.steps; step++)
            assert_string_equal(next_name(names), unique_name(step, index).text);
    assert_string_equal(next_name(names), "uneven");
    assert_null(next_name(names));
    sw_names_close(names);
    assert_names(reader, "u/0007/00012", "u/0007/00012 ");
}

static void check_series(sw_reader *reader, plan dataset, size_t which) {
    sw_series *series = open_series(reader, recurring[which]);
    uint64_t position = 0, found = 0;
    for (uint64_t step = 0; step < dataset.steps; step++)
        if (recurs(which, step)) {
            assert_ok(sw_series_step(series, position++, &found, &failure));
            assert_int_equal(found, step);
        }
    assert_int_equal(sw_series_length(series), position);
    assert_int_equal(read_number(reader, SW_NEWEST, recurring[which]), found);
    sw_series_close(series);
}

static void check_reader(sw_reader *reader, plan dataset) {
    assert_int_equal(sw_step_count(reader), dataset.steps);
    for (uint64_t i = 0; i <= 20; i++) {
        uint64_t step = (dataset.steps - 1) * i / 20, index = i * 31 % dataset.width;
        assert_int_equal(read_number(reader, SW_NEWEST, unique_name(step, index).text),
                         step + index);
    }
    assert_absent(reader, SW_NEWEST, unique_name(dataset.steps, 0).text);
    for (size_t which = 0; which < COUNT_OF(recurring); which++)
        check_series(reader, dataset, which);
    check_listing(reader, dataset);
}

static void check(plan dataset) {
    sw_reader *reader = open_reader();
    check_reader(reader, dataset);
    sw_reader_close(reader);
}

/* Right answers alone would not show that the index is in use. */
static void assert_lookup_is_cheap(void) {
    uint64_t before = bytes_read();
    sw_reader *reader = open_reader();
    assert_int_equal(read_number(reader, SW_NEWEST, unique_name(1, 2).text), 3);
    assert_in_range(bytes_read() - before, 0, bytes_in_files(DATASET "/catalog") / 4);
    sw_reader_close(reader);
}

TEST(names_are_found_through_several_tiers_of_merges) {
    const plan large = {1500, 200};
    store(SW_REPLACE, QUICK, large);
    check(large);
    assert_lookup_is_cheap();
    assert_in_range(count_files(INDEX_FILES), 1, 24);
}

TEST(a_reader_keeps_its_view_while_the_writer_merges_on) {
    plan dataset = {20, modest.width};
    sw_writer *writer = open_writer(SW_REPLACE, QUICK);
    write_steps(writer, dataset);
    sw_reader *reader = open_reader();
    while (dataset.steps < 700) {
        check_reader(reader, dataset);
        plan earlier = dataset;
        dataset.steps = dataset.steps * 2 + 17;
        write_steps(writer, dataset);
        check_reader(reader, earlier);
        assert_ok(sw_refresh(reader, &failure));
    }
    check_reader(reader, dataset);
    sw_reader_close(reader);
    close_writer(writer);
}

TEST(a_listing_survives_the_merging_of_what_it_lists) {
    sw_writer *writer = open_writer(SW_REPLACE, QUICK);
    write_steps(writer, modest);
    sw_reader *reader = open_reader();
    sw_names *names = NULL;
    assert_ok(sw_names_open(reader, "u/", &names, &failure));
    for (uint64_t index = 0; index < modest.width; index++) {
        for (uint64_t step = 0; step < modest.steps; step++)
            assert_string_equal(next_name(names), unique_name(step, index).text);
        write_steps(writer, (plan){modest.steps + 8 * index, modest.width});
    }
    assert_null(next_name(names));
    sw_names_close(names);
    sw_reader_close(reader);
    close_writer(writer);
}

/* They differ from the start, so that the index cannot shorten them. */
static const char *long_name(uint64_t step) {
    static char name[4001];
    memset(name, 'x', sizeof name - 1);
    memcpy(name, formatted("%05d", (int)step).text, 5);
    return name;
}

TEST(large_runs_are_deleted_bit_by_bit_under_a_listing) {
    const uint64_t listed = 2000;
    sw_writer *writer = open_writer(SW_REPLACE, QUICK);
    sw_reader *reader = NULL;
    sw_names *names = NULL;
    uint64_t largest_drop = 0, before = 0;
    for (uint64_t step = 0; step < 2 * listed; step++) {
        if (step == listed)
            assert_ok(sw_names_open(reader = open_reader(), NULL, &names, &failure));
        if (step >= listed)
            assert_string_equal(next_name(names), long_name(step - listed));
        begin_step(writer);
        write_number(writer, long_name(step), 1);
        end_step(writer);
        uint64_t now = bytes_in_files(INDEX_FILES);
        largest_drop = before > now + largest_drop ? before - now : largest_drop;
        before = now;
        assert_in_range(count_files(INDEX_FILES), 0, 40);
    }
    assert_null(next_name(names));
    sw_names_close(names);
    sw_reader_close(reader);
    close_writer(writer);
    assert_in_range(largest_drop, 1, 4 << 20); /* the largest merge has 8 MB of names */
    uint64_t left = bytes_in_files(INDEX_FILES);
    assert_ok(sw_reindex(DATASET, &failure));
    assert_in_range(left, 1, bytes_in_files(INDEX_FILES) + (1 << 19));
}

TEST(the_names_of_killed_writers_are_found) {
    for (plan dataset = {13, modest.width}; dataset.steps < 600; dataset.steps += 137) {
        sw_writer *writer = open_writer(SW_APPEND, QUICK);
        write_steps(writer, dataset);
        begin_step(writer);
        write_number(writer, "uncommitted", 0);
        assert_ok(sw_flush(writer, &failure));
        sw_writer_abandon(writer);
        check(dataset);
    }
    assert_lookup_is_cheap();
}

TEST(a_restart_takes_the_dropped_steps_out_of_the_index) {
    store(SW_REPLACE, QUICK, (plan){500, modest.width});
    const int restarts[] = {499, 260, 13};
    for (size_t i = 0; i < COUNT_OF(restarts); i++) {
        plan kept = {restarts[i], modest.width};
        store(SW_APPEND, formatted("{\"restart_at\": %d}", restarts[i]).text, kept);
        check(kept);
    }
    store(SW_APPEND, QUICK, modest);
    check(modest);
    assert_lookup_is_cheap();
}

static void remove_file(const char *path) {
    assert_int_equal(remove(path), 0);
}

static void halve_file(const char *path) {
    assert_int_equal(truncate(path, (off_t)bytes_in_files(path) / 2), 0);
}

static void garble_file(const char *path) {
    int file = open(path, O_WRONLY);
    for (off_t size = (off_t)bytes_in_files(path), at = size / 2; at + 4 < size; at += 3000)
        assert_int_equal(pwrite(file, "junk", 4, at), 4);
    assert_int_equal(close(file), 0);
}

static void check_reads_and_rebuild_after(const char *pattern, void (*damage)(const char *path)) {
    assert_true(count_files(pattern) > 0);
    for_each_file(pattern, damage);
    uint64_t before = fingerprint(DATASET);
    check(modest);
    assert_int_equal(fingerprint(DATASET), before);
    assert_ok(sw_reindex(DATASET, &failure));
    check(modest);
    assert_lookup_is_cheap();
}

TEST(a_missing_or_damaged_index_gives_right_answers_and_can_be_rebuilt) {
    void (*const damages[])(const char *) = {remove_file, halve_file, garble_file};
    store(SW_REPLACE, QUICK, modest);
    for (size_t i = 0; i < COUNT_OF(damages); i++) {
        check_reads_and_rebuild_after(INDEX_FILES, damages[i]);
        check_reads_and_rebuild_after(DATASET "/names.*", damages[i]);
    }
}

TEST(a_writer_carries_on_over_a_lost_index) {
    void (*const damages[])(const char *) = {remove_file, garble_file};
    for (size_t i = 0; i < COUNT_OF(damages); i++) {
        store(SW_REPLACE, QUICK, modest);
        for_each_file(DATASET "/names.*", damages[i]);
        const plan longer = {3 * modest.steps, modest.width};
        store(SW_APPEND, QUICK, longer);
        check(longer);
    }
}

TEST(the_index_of_another_dataset_is_not_believed) {
    store(SW_REPLACE, QUICK, (plan){modest.steps, modest.width / 2});
    assert_int_equal(rename(DATASET, "other.sw"), 0);
    store(SW_REPLACE, QUICK, modest);
    for_each_file(INDEX_FILES, remove_file);
    assert_int_equal(rename("other.sw/names", DATASET "/names"), 0);
    check(modest);
}

TEST(reindexing_needs_a_dataset_and_its_lock) {
    assert_fails(sw_reindex(DATASET, &failure), SW_E_NO_DATASET, DATASET);
    assert_int_equal(count_files("*"), 0);
    sw_writer *writer = open_writer(SW_REPLACE, QUICK);
    assert_fails(sw_reindex(DATASET, &failure), SW_E_LOCKED, DATASET);
    close_writer(writer);
    assert_ok(sw_reindex(DATASET, &failure));
    write_text_file("run.h5", "some other file");
    assert_fails(sw_reindex("run.h5", &failure), SW_E_UNSUPPORTED, "native");
}

TEST(few_descriptors_are_enough) {
    uint64_t before = set_limit(RLIMIT_NOFILE, 32);
    const plan large = {1000, modest.width};
    store(SW_REPLACE, QUICK, large);
    check(large);
    assert_lookup_is_cheap();
    set_limit(RLIMIT_NOFILE, before);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(names_are_found_through_several_tiers_of_merges),
        scratch_test(a_reader_keeps_its_view_while_the_writer_merges_on),
        scratch_test(a_listing_survives_the_merging_of_what_it_lists),
        scratch_test(large_runs_are_deleted_bit_by_bit_under_a_listing),
        scratch_test(the_names_of_killed_writers_are_found),
        scratch_test(a_restart_takes_the_dropped_steps_out_of_the_index),
        scratch_test(a_missing_or_damaged_index_gives_right_answers_and_can_be_rebuilt),
        scratch_test(a_writer_carries_on_over_a_lost_index),
        scratch_test(the_index_of_another_dataset_is_not_believed),
        scratch_test(reindexing_needs_a_dataset_and_its_lock),
        scratch_test(few_descriptors_are_enough),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
