/* Many lookups by name take near-linear time together, and get past damaged steps. */
#include "support.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#define QUICK "{\"sync\": \"none\"}"
#define ENTRY_SIZE 32

static void remove_file(const char *path) {
    assert_int_equal(remove(path), 0);
}

static void remove_index(void) {
    for_each_file(DATASET "/names*", remove_file);
}

static short_text own_name(uint64_t step) {
    return formatted("own/%06d", (int)step);
}

/* Stretches of 1 to 3 steps, at random. */
static bool recurs(uint64_t step) {
    return one_in(&(prng){step / 3}, 2) || one_in(&(prng){~step}, 3);
}

/* Each step has a name of its own if `wide`; "uneven" comes and goes. */
static void write_steps(sw_writer *writer, uint64_t end, bool wide) {
    for (uint64_t step = sw_writer_describe(writer)->step; step < end; step++) {
        begin_step(writer);
        if (wide)
            write_number(writer, own_name(step).text, (int64_t)step);
        if (recurs(step))
            write_number(writer, "uneven", (int64_t)step);
        end_step(writer);
    }
}

static void store(sw_mode mode, uint64_t end, bool wide) {
    sw_writer *writer = open_writer(mode, QUICK);
    write_steps(writer, end, wide);
    close_writer(writer);
}

static void check_uneven(sw_reader *reader) {
    sw_series *series = open_series(reader, "uneven");
    uint64_t position = 0, found = 0, last = 0;
    for (uint64_t step = sw_first_step(reader); step < sw_step_count(reader); step++) {
        if (!recurs(step))
            continue;
        if (position % 97 == 0) {
            assert_ok(sw_series_step(series, position, &found, &failure));
            assert_int_equal(found, step);
        }
        position++;
        last = step;
    }
    assert_int_equal(sw_series_length(series), position);
    assert_ok(sw_series_step(series, position - 1, &found, &failure));
    assert_int_equal(found, last);
    assert_int_equal(read_number(reader, SW_NEWEST, "uneven"), last);
    sw_series_close(series);
}

TEST(a_reader_makes_up_for_a_lost_index) {
    const uint64_t steps = 12000;
    store(SW_REPLACE, steps, true);
    remove_index();
    sw_reader *reader = open_reader();
    uint64_t before = bytes_read();
    for (uint64_t step = 0; step < steps; step++) {
        sw_series *series = open_series(reader, own_name(step).text);
        uint64_t found = 0;
        assert_int_equal(sw_series_length(series), 1);
        assert_ok(sw_series_step(series, 0, &found, &failure));
        assert_int_equal(found, step);
        sw_series_close(series);
        assert_int_equal(read_number(reader, SW_NEWEST, own_name(step).text), step);
    }
    assert_in_range((bytes_read() - before) / steps, 0, 8 * KIB);
    assert_absent(reader, SW_NEWEST, own_name(steps).text);
    check_uneven(reader);
    sw_reader_close(reader);
}

TEST(a_series_in_uneven_steps_is_searched_once) {
    store(SW_REPLACE, 40000, false);
    /* The pages of so small an index would stay in memory, and hide a search. */
    remove_index();
    sw_reader *reader = open_reader();
    check_uneven(reader);
    uint64_t before = bytes_read();
    for (int i = 0; i < 100; i++)
        sw_series_close(open_series(reader, "uneven"));
    assert_in_range(bytes_read() - before, 0, 4 * KIB);
    sw_reader_close(reader);
}

TEST(a_series_that_is_opened_again_follows_new_and_dropped_steps) {
    sw_writer *writer =
        open_writer(SW_REPLACE, "{\"max_shard_size\": \"64KiB\", \"retain_steps\": 3000}");
    write_steps(writer, 1000, false);
    sw_reader *reader = open_reader();
    for (uint64_t end = 1000; end < 6000; end += end % 2 ? 211 : 1) {
        write_steps(writer, end, false);
        assert_ok(sw_refresh(reader, &failure));
        check_uneven(reader);
    }
    assert_true(sw_first_step(reader) > 0);
    sw_reader_close(reader);
    close_writer(writer);
}

/* ---- Damage ---- */

static void flip(const char *path, uint64_t offset) {
    int file = open(path, O_RDWR);
    char byte = 0;
    assert_int_equal(pread(file, &byte, 1, (off_t)offset), 1);
    byte ^= 1;
    assert_int_equal(pwrite(file, &byte, 1, (off_t)offset), 1);
    assert_int_equal(close(file), 0);
}

static void flip_entry(uint64_t step) {
    flip(DATASET "/steps", step * ENTRY_SIZE + 20);
}

static uint64_t record_offset(uint64_t step) {
    int file = open(DATASET "/steps", O_RDONLY);
    uint64_t offset = 0;
    assert_int_equal(pread(file, &offset, sizeof offset, (off_t)(step * ENTRY_SIZE)),
                     sizeof offset);
    assert_int_equal(close(file), 0);
    return offset;
}

static void flip_record(uint64_t step) {
    flip(DATASET "/catalog", record_offset(step));
}

/* Returns how many names came before the status. */
static uint64_t count_names(sw_reader *reader, sw_status expected) {
    sw_names *names = NULL;
    const char *name = NULL;
    uint64_t count = 0;
    sw_status status;
    assert_ok(sw_names_open(reader, NULL, &names, &failure));
    while ((status = sw_names_next(names, &name, &failure)) == SW_OK && name)
        count++;
    assert_int_equal(status, expected);
    sw_names_close(names);
    return count;
}

/* Steps 2 and 5000 are damaged. */
static void check_damaged(uint64_t steps, bool indexed) {
    sw_reader *reader = open_reader();
    sw_array *array = NULL;
    sw_series *series = NULL;
    uint64_t before = bytes_read();
    assert_int_equal(read_number(reader, SW_NEWEST, own_name(5001).text), 5001);
    if (indexed)
        assert_in_range(bytes_read() - before, 0, 64 * KIB);
    for (uint64_t step = 5001; step < steps; step += 50)
        assert_int_equal(read_number(reader, SW_NEWEST, own_name(step).text), step);
    for (uint64_t step = 0; step <= 5000; step += 1000)
        assert_fails(sw_array_open(reader, SW_NEWEST, own_name(step).text, &array, &failure),
                     SW_E_CORRUPT, "step 5000 may hold it");
    assert_fails(sw_series_open(reader, "uneven", &series, &failure), SW_E_CORRUPT,
                 "step 2 may hold it");
    assert_int_equal(count_names(reader, SW_E_CORRUPT), steps + 1 - 2);
    sw_reader_close(reader);
}

TEST(the_index_gets_past_damaged_steps) {
    void (*const damages[])(uint64_t) = {flip_entry, flip_record};
    for (size_t i = 0; i < COUNT_OF(damages); i++) {
        store(SW_REPLACE, 9000, true);
        damages[i](2);
        damages[i](5000);
        remove_index();
        check_damaged(9000, false);
        store(SW_APPEND, 20000, true);
        check_damaged(20000, true);
        assert_ok(sw_reindex(DATASET, &failure));
        check_damaged(20000, true);

        damages[i](2);
        damages[i](5000);
        sw_reader *reader = open_reader();
        for (uint64_t step = 0; step < 6000; step += step < 3 ? 1 : 4997)
            assert_int_equal(read_number(reader, SW_NEWEST, own_name(step).text), step);
        assert_absent(reader, SW_NEWEST, "other");
        assert_int_equal(count_names(reader, SW_OK), 20000 + 1);
        check_uneven(reader);
        sw_reader_close(reader);
    }
}

TEST(a_damaged_last_step_is_left_out_of_the_index) {
    store(SW_REPLACE, 50, true);
    flip_entry(49);
    assert_ok(sw_reindex(DATASET, &failure));
    flip_entry(49);
    sw_reader *reader = open_reader();
    assert_int_equal(count_names(reader, SW_OK), 50 + 1);
    sw_reader_close(reader);
}

TEST(a_damaged_step_has_the_names_of_its_streak) {
    const uint64_t steps = 12, names = 1000;
    sw_writer *writer = open_writer(SW_REPLACE, QUICK);
    commit_number(writer, "early", 7);
    for (uint64_t step = 1; step < steps; step++) {
        begin_step(writer);
        for (uint64_t name = 0; name < names; name++)
            write_number(writer, own_name(name).text, (int64_t)step);
        end_step(writer);
    }
    close_writer(writer);
    flip(DATASET "/catalog", (record_offset(0) + record_offset(1)) / 2); /* a page of step 1 */
    flip_record(4);
    flip_entry(5);
    assert_ok(sw_reindex(DATASET, &failure));
    sw_reader *reader = open_reader();
    assert_int_equal(read_number(reader, SW_NEWEST, "early"), 7);
    assert_int_equal(count_names(reader, SW_OK), names + 1);
    for (uint64_t name = 0; name < names; name++) {
        sw_series *series = open_series(reader, own_name(name).text);
        assert_int_equal(sw_series_length(series), steps - 1);
        sw_series_close(series);
    }
    sw_reader_close(reader);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(a_reader_makes_up_for_a_lost_index),
        scratch_test(a_series_in_uneven_steps_is_searched_once),
        scratch_test(a_series_that_is_opened_again_follows_new_and_dropped_steps),
        scratch_test(the_index_gets_past_damaged_steps),
        scratch_test(a_damaged_last_step_is_left_out_of_the_index),
        scratch_test(a_damaged_step_has_the_names_of_its_streak),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
