/* A stream whose queue is full, or whose other side is early, late or absent. */
#include "sides.h"

#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define SMALL_ROW 6
#define LARGE_ROW 300000 /* 2.4 MB */

static const char *writer_params, *reader_params;
static uint64_t length;

static void run(int writers, int readers, void (*write)(void), void (*read)(void), uint64_t row,
                const char *for_writer, const char *for_reader) {
    length = row;
    writer_params = for_writer;
    reader_params = for_reader;
    on_sides(writers, readers, write, read);
}

static void write_steps(sw_writer *writer, int count) {
    while (count-- > 0)
        assert_ok(try_step(writer, length));
}

static void stand_by(void) {
}

/* ---- A full queue ---- */

#define MANY 40

static sw_stats stats_of_writer(sw_writer *writer) {
    sw_stats stats = {SW_SIZED(sw_stats)};
    assert_ok(sw_writer_stats(writer, &stats, &failure));
    return stats;
}

static sw_stats stats_of_reader(sw_reader *reader) {
    sw_stats stats = {SW_SIZED(sw_stats)};
    assert_ok(sw_reader_stats(reader, &stats, &failure));
    return stats;
}

static void write_many(void) {
    sw_writer *writer = stream_writer(writer_params);
    write_steps(writer, MANY);
    assert_int_equal(stats_of_writer(writer).discarded_steps, 0);
    close_writer(writer);
}

static void read_many_slowly(void) {
    sw_reader *reader = stream_reader(reader_params);
    for (uint64_t step = 0; step < MANY; step++) {
        read_step(reader, step, length);
        usleep(side.rank == 0 ? 1000 : 0);
    }
    assert_ends_at(reader, MANY);
    sw_reader_close(reader);
}

static void blocking_loses_no_step(void) {
    run(3, 2, write_many, read_many_slowly, SMALL_ROW, STREAM("\"queue_steps\": 1"), STREAM(""));
    run(2, 3, write_many, read_many_slowly, 2000, STREAM("\"queue_size\": \"64KiB\""), STREAM(""));
    run(2, 2, write_many, read_many_slowly, 2000, STREAM("\"queue_steps\": 2"), STREAM(""));
}

#define QUEUE_SIZE (2 << 20)

static void write_within_the_queue(void) {
    sw_writer *writer = stream_writer(writer_params);
    uint64_t share = length * sizeof(int64_t) / (uint64_t)side.size;
    write_steps(writer, MANY);
    sw_stats stats = stats_of_writer(writer);
    /* Beside the queue are the open step, and one whose last bytes the thread has only just sent.
     */
    assert_in_range(stats.queue.peak, share, QUEUE_SIZE + share * 9 / 4);
    assert_true(stats.wait_seconds > 0);
    close_writer(writer);
}

static void read_within_the_queue(void) {
    sw_reader *reader = stream_reader(reader_params);
    for (uint64_t step = 0; step < MANY; step++)
        read_step(reader, step, length);
    assert_in_range(stats_of_reader(reader).queue.peak, 1, QUEUE_SIZE);
    sw_reader_close(reader);
}

static void queue_size_and_memory_limit_bound_both_sides(void) {
    run(1, 2, write_within_the_queue, read_within_the_queue, 60000,
        "{\"engine\": \"stream\", \"memory_limit\": \"8MiB\"}", STREAM(""));
    run(3, 1, write_within_the_queue, read_within_the_queue, LARGE_ROW,
        STREAM("\"queue_size\": \"2MiB\""), STREAM(""));
}

/* Each of the queues under test has room for two steps. */
static void write_past_a_full_queue(void) {
    sw_writer *writer = stream_writer(writer_params);
    write_steps(writer, 1);
    sides_meet(); /* the readers hold step 0 */
    write_steps(writer, 1);
    set_attribute(writer, NULL, "set in step", 2);
    write_steps(writer, 3);
    sides_meet();
    sides_meet(); /* all but one reader have moved on to step 1 */
    write_steps(writer, 1);
    sides_meet();
    sides_meet(); /* and that one */
    write_steps(writer, 3);
    assert_int_equal(sw_writer_describe(writer)->step, 9);
    assert_int_equal(stats_of_writer(writer).discarded_steps, 6);
    sides_meet();
    close_writer(writer);
}

static void assert_discarded(sw_reader *reader, uint64_t step) {
    assert_fails(sw_wait_step(reader, step, INFINITY, &failure), SW_E_NO_STEP, "discarded");
}

static void read_what_was_kept(void) {
    sw_reader *reader = stream_reader(reader_params);
    await_step(reader, 0);
    sides_meet();
    sides_meet();
    assert_ramp(reader, 0, "n", length, 0);
    if (side.rank > 0)
        read_step(reader, 1, length);
    sides_meet();
    sides_meet();
    read_step(reader, 1, length);
    assert_int_equal(dataset_attribute(reader, 1, "set in step"), ABSENT);
    sides_meet();
    sides_meet();
    assert_discarded(reader, 2);
    assert_int_equal(sw_step_count(reader), 7);
    for (uint64_t step = 3; step < 6; step++)
        assert_discarded(reader, step);
    read_step(reader, 6, length);
    assert_int_equal(dataset_attribute(reader, 6, "set in step"), 2);
    assert_discarded(reader, 7);
    assert_discarded(reader, 8);
    assert_ends_at(reader, 9);
    assert_int_equal(stats_of_reader(reader).discarded_steps, 6);
    sw_reader_close(reader);
}

static void discarding_drops_whole_new_steps_and_readers_can_tell(void) {
    run(3, 2, write_past_a_full_queue, read_what_was_kept, SMALL_ROW,
        STREAM("\"queue_full\": \"discard\", \"queue_steps\": 2"), STREAM(""));
    run(2, 2, write_past_a_full_queue, read_what_was_kept, LARGE_ROW,
        STREAM("\"queue_full\": \"discard\", \"queue_size\": \"3MiB\""), STREAM(""));
    run(1, 2, write_past_a_full_queue, read_what_was_kept, LARGE_ROW,
        STREAM("\"queue_full\": \"discard\", \"queue_size\": \"6MiB\""), STREAM(""));
}

/* ---- Leaving early ---- */

static void close_at_once(void) {
    close_writer(stream_writer(writer_params));
    sides_meet();
}

static void find_no_step(void) {
    sw_reader *reader = stream_reader(reader_params);
    assert_ends_at(reader, 0);
    assert_int_equal(sw_step_count(reader), 0);
    sides_meet();
    sw_reader_close(reader);
}

static void a_writer_may_close_at_once(void) {
    run(2, 3, close_at_once, find_no_step, 0, STREAM(""), STREAM(""));
}

/* Rank r leaves after r steps, and the last of three stays to the end. */
static void leave_one_by_one(void) {
    sw_reader *reader = stream_reader(reader_params);
    for (uint64_t step = 0; step < (side.rank == 2 ? MANY : (uint64_t)side.rank); step++)
        read_step(reader, step, length);
    sw_reader_close(reader);
}

static void writers_and_other_readers_go_on_when_readers_close(void) {
    run(2, 3, write_many, leave_one_by_one, 2000, STREAM("\"queue_steps\": 2"), STREAM(""));
    run(3, 2, write_many, leave_one_by_one, LARGE_ROW, STREAM("\"queue_steps\": 2"), STREAM(""));
    run(2, 2, write_many, leave_one_by_one, 2000, STREAM("\"queue_steps\": 2"), STREAM(""));
}

static void write_around_a_meeting(void) {
    sw_writer *writer = stream_writer(writer_params);
    write_steps(writer, 2);
    sides_meet();
    write_steps(writer, 4);
    close_writer(writer);
}

static void close_before_the_meeting(void) {
    sw_reader *reader = stream_reader(reader_params);
    read_step(reader, 0, length);
    sw_reader_close(reader);
    sides_meet();
}

static void write_one_and_close_before_the_meeting(void) {
    sw_writer *writer = stream_writer(writer_params);
    write_steps(writer, 1);
    close_writer(writer);
    sides_meet();
}

static void close_after_the_meeting(void) {
    sw_reader *reader = stream_reader(reader_params);
    await_step(reader, 0);
    sides_meet();
    assert_ramp(reader, 0, "n", length, 0);
    sw_reader_close(reader);
}

static void neither_close_waits_for_the_others(void) {
    run(2, 2, write_one_and_close_before_the_meeting, close_after_the_meeting, LARGE_ROW,
        STREAM(""), STREAM(""));
    run(2, 2, write_around_a_meeting, close_before_the_meeting, LARGE_ROW,
        STREAM("\"queue_steps\": 2"), STREAM(""));
}

/* ---- Timeouts ---- */

#define IMPATIENT "\"timeout\": 0.05"

static void wait_for_no_reader(void) {
    sw_writer *writer = NULL;
    assert_fails(try_stream_writer(STREAM(IMPATIENT), &writer), SW_E_TIMEOUT, "no reader",
                 "0.05 s");
    assert_side_shares_failure();
}

static void wait_for_no_writer(void) {
    sw_reader *reader = NULL;
    assert_fails(try_stream_reader(STREAM(IMPATIENT), &reader), SW_E_TIMEOUT, "no writer");
    assert_side_shares_failure();
    assert_fails(sw_reader_open_mpi(side.comm, DATASET,
                                    OPTIONS(.params = STREAM(""), .timeout = 0.01), &reader,
                                    &failure),
                 SW_E_TIMEOUT, "0.01 s");
}

static void a_side_that_never_comes_times_out(void) {
    on_sides(2, 2, wait_for_no_reader, stand_by);
    on_sides(2, 2, stand_by, wait_for_no_writer);
    assert_int_equal(count_files("*") + count_files(".stepwell*"), 0);
}

/* The timeout is for opening too, which a busy machine may not manage at the first try. */
static sw_writer *impatient_writer(void) {
    sw_writer *writer = NULL;
    while (try_stream_writer(writer_params, &writer) == SW_E_TIMEOUT)
        continue;
    assert_non_null(writer);
    return writer;
}

static void give_up_on_a_full_queue(void) {
    sw_writer *writer = impatient_writer();
    write_steps(writer, 2);
    assert_fails(try_step(writer, length), SW_E_TIMEOUT, "queue is full", "discard");
    assert_side_shares_failure();
    assert_fails(sw_begin_step(writer, &failure), SW_E_TIMEOUT, "can only be closed");
    assert_fails(sw_writer_close(writer, &failure), SW_E_TIMEOUT, "queue is full");
    sides_meet();
}

static void give_up_on_closing(void) {
    sw_writer *writer = impatient_writer();
    write_steps(writer, 2);
    assert_fails(sw_writer_close(writer, &failure), SW_E_TIMEOUT, "still queued");
    assert_side_shares_failure();
    sides_meet();
}

/* A small step of rank 0 comes with its announcement, and other data has gone with the writer. */
static void come_too_late(void) {
    int64_t first;
    sw_reader *reader = stream_reader(reader_params);
    sides_meet();
    for (uint64_t step = 0; step < 2; step++) {
        await_step(reader, step);
        if (length == SMALL_ROW)
            read_step(reader, step, length);
        else
            assert_fails(sw_read(reader, step, "n", SELECTION(.ndim = 1, .count = DIMS(1)),
                                 SW_INT64, &first, sizeof first, &failure),
                         SW_E_WRITER_GONE, "the writer is gone");
    }
    assert_fails(sw_wait_step(reader, 2, INFINITY, &failure),
                 length == SMALL_ROW ? SW_E_CLOSED : SW_E_WRITER_GONE, "the writer");
    sw_reader_close(reader);
}

static void readers_that_stop_reading_time_the_writer_out(void) {
    run(2, 2, give_up_on_a_full_queue, come_too_late, LARGE_ROW,
        STREAM(IMPATIENT ", \"queue_steps\": 2"), STREAM(""));
    run(1, 1, give_up_on_closing, come_too_late, SMALL_ROW, STREAM(IMPATIENT), STREAM(""));
}

static void write_late_and_go_elsewhere(void) {
    sw_writer *writer = stream_writer(writer_params);
    sides_meet();
    write_steps(writer, 1);
    sides_meet();
    close_writer(writer);
}

static void time_out_and_try_again(void) {
    sw_reader *reader = stream_reader(reader_params);
    assert_fails(sw_wait_step(reader, 0, 0.01, &failure), SW_E_TIMEOUT, "not there yet");
    sides_meet();
    read_step(reader, 0, length);
    sides_meet();
    assert_ends_at(reader, 1);
    sw_reader_close(reader);
}

static void a_reader_can_go_on_after_a_timeout(void) {
    run(1, 2, write_late_and_go_elsewhere, time_out_and_try_again, LARGE_ROW, STREAM(""),
        STREAM(""));
}

/* ---- The contact file ---- */

#define STALE "stale"

static void await_contact(void) {
    while (bytes_in_files(DATASET) == 0)
        usleep(1000);
}

/* A second name keeps the file, as the death of its writer would have. */
static void read_without_being_told(void) {
    sw_writer *rival = NULL;
    sw_reader *reader = NULL;
    await_contact();
    assert_int_equal(link(DATASET, STALE), 0);
    assert_fails(try_stream_writer(STREAM(""), &rival), SW_E_LOCKED, "another writer");
    reader = stream_reader(NULL);
    read_step(reader, 0, length);
    sides_meet();
    sw_reader_close(reader);
}

static void write_after_the_readers_tried(void) {
    sides_meet();
    write_one_and_close_before_the_meeting();
}

static void try_a_stale_contact(void) {
    sw_reader *reader = NULL;
    assert_fails(try_stream_reader(NULL, &reader), SW_E_NO_DATASET, "writer is gone");
    assert_fails(try_stream_reader(STREAM(IMPATIENT), &reader), SW_E_TIMEOUT, "does not answer");
    sides_meet();
    close_after_the_meeting();
}

static void restore_stale_contact(void) {
    if (team.first)
        assert_int_equal(link(STALE, DATASET), 0);
    team_barrier();
}

static void a_stale_contact_file_is_harmless(void) {
    run(2, 1, write_one_and_close_before_the_meeting, read_without_being_told, SMALL_ROW,
        STREAM(""), NULL);
    restore_stale_contact();
    run(2, 2, write_after_the_readers_tried, try_a_stale_contact, SMALL_ROW, STREAM(""),
        STREAM(""));
    assert_int_equal(count_files("*") + count_files(".stepwell*"), 1);
    team_barrier();
    restore_stale_contact();
    close_writer(team_writer(SW_CREATE, NULL));
    assert_int_equal(count_files(DATASET "/header"), 1);
}

static void be_refused_the_path(void) {
    sw_writer *writer = NULL;
    uint64_t before = fingerprint(DATASET);
    assert_fails(try_stream_writer(STREAM(""), &writer), SW_E_EXISTS, "replaces no");
    assert_side_shares_failure();
    assert_int_equal(fingerprint(DATASET), before);
}

static void nothing_else_at_the_path_is_replaced(void) {
    static const char *const texts[] = {"", "Stepwell is mentioned in this file"};
    close_writer(team_writer(SW_CREATE, NULL));
    on_sides(2, 1, be_refused_the_path, stand_by);
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        if (team.first) {
            remove_tree(DATASET);
            write_text_file(DATASET, texts[i]);
        }
        team_barrier();
        on_sides(2, 1, be_refused_the_path, stand_by);
    }
}

static void open_wrongly(void) {
    static const char *const cases[][2] = {
        {STREAM("\"queue_sise\": 4096"), "nearest valid key is \"queue_size\""},
        {STREAM("\"queue_size\": 3"), "a size from 1KiB"},
        {STREAM("\"queue_steps\": -1"), "queue_steps"},
        {STREAM("\"queue_full\": \"drop\""), "\"block\" or \"discard\""},
        {STREAM("\"timeout\": -1"), "seconds"},
        {STREAM("\"latest\": 3"), "true or false"},
        {STREAM("\"interface\": []"), "a network interface"},
        {STREAM("\"timeout\": \"soon\""), "seconds"}};
    sw_writer *writer = NULL;
    sw_reader *reader = NULL;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_fails(try_stream_writer(cases[i][0], &writer), SW_E_PARAMETER, "engine_options",
                     cases[i][1]);
        assert_fails(try_stream_reader(cases[i][0], &reader), SW_E_PARAMETER, cases[i][1]);
    }
    const sw_options *options = OPTIONS(.params = STREAM(""));
    assert_fails(sw_writer_open_mpi(side.comm, DATASET, SW_APPEND, options, &writer, &failure),
                 SW_E_UNSUPPORTED, "cannot append");
    assert_fails(try_stream_writer(STREAM("\"interface\": \"none0\""), &writer), SW_E_PARAMETER,
                 "no network interface \"none0\"");
}

static void bad_options_and_impossible_streams_are_refused(void) {
    on_sides(3, 2, open_wrongly, open_wrongly);
}

int main(int argc, char **argv) {
    static const team_test tests[] = {
        on_teams(blocking_loses_no_step, 5),
        on_teams(queue_size_and_memory_limit_bound_both_sides, 4),
        on_teams(discarding_drops_whole_new_steps_and_readers_can_tell, 5),
        on_teams(a_writer_may_close_at_once, 5),
        on_teams(writers_and_other_readers_go_on_when_readers_close, 5),
        on_teams(neither_close_waits_for_the_others, 4),
        on_teams(a_side_that_never_comes_times_out, 4),
        on_teams(readers_that_stop_reading_time_the_writer_out, 4),
        on_teams(a_reader_can_go_on_after_a_timeout, 3),
        on_teams(a_stale_contact_file_is_harmless, 4),
        on_teams(nothing_else_at_the_path_is_replaced, 3),
        on_teams(bad_options_and_impossible_streams_are_refused, 5),
    };
    return run_team_tests(argc, argv, tests, COUNT_OF(tests));
}
