/* Failures that a stream goes on after, and contact files that come and go. */
#include "sides.h"

#include <unistd.h>

#define LIMITED                                                                                    \
    "{\"engine\": \"stream\", \"memory_limit\": \"8MiB\", \"engine_options\": {\"queue_steps\": "  \
    "1}}"
#define SMALL_ROW 6
#define LONG_ROW 200000

/* ---- memory_limit in end_step ---- */

/* Rank 0 makes several copies of an attribute, so as it grows each in turn is the one too many. */
#define ATTRIBUTE_SIZES 24
#define ATTRIBUTE_GROWTH (96 * KIB)

static bool of_dataset;

static sw_status try_step_with_attribute(sw_writer *writer, uint64_t size) {
    char *zeros = allocate(size);
    sw_attribute large = {
        .name = "large", .type = SW_UINT8, .ndim = 1, .shape = &size, .data = zeros, .size = size};
    begin_step(writer);
    put_share(writer, "n", SMALL_ROW, 1000 * (int64_t)sw_writer_describe(writer)->step);
    sw_variable noted = define(writer, ROW("noted", 1));
    put_ramp(writer, noted, 0, 1, 0);
    if (side.rank == side.size - 1)
        assert_ok(sw_set_attribute(writer, of_dataset ? NULL : &noted, &large, &failure));
    undefine(writer, noted);
    free(zeros);
    return sw_end_step(writer, &failure);
}

static void write_growing_attributes(void) {
    sw_writer *writer = stream_writer(LIMITED);
    int refusals = 0;
    for (uint64_t i = 1; i <= ATTRIBUTE_SIZES; i++) {
        sw_status status = try_step_with_attribute(writer, i * ATTRIBUTE_GROWTH);
        if (status != SW_OK) {
            assert_fails(status, SW_E_MEMORY, "memory_limit");
            assert_side_shares_failure();
            refusals++;
        } else if (of_dataset && side.rank == side.size - 1) {
            assert_ok(sw_remove_attribute(writer, NULL, "large", &failure));
        }
        assert_ok(try_step(writer, SMALL_ROW));
    }
    assert_in_range(refusals, 1, ATTRIBUTE_SIZES - 1);
    close_writer(writer);
}

static void read_to_the_end(void) {
    sw_reader *reader = stream_reader(STREAM(""));
    uint64_t step = 0;
    for (; sw_wait_step(reader, step, INFINITY, &failure) == SW_OK; step++)
        read_step(reader, step, SMALL_ROW);
    assert_ends_at(reader, step);
    assert_true(step > ATTRIBUTE_SIZES);
    assert_int_equal(dataset_attribute(reader, SW_NEWEST, "large"), ABSENT);
    sw_reader_close(reader);
}

static void memory_limit_in_end_step_fails_only_that_step(void) {
    for (int writers = 1; writers <= 2; writers++)
        for (int kind = 0; kind < 2; kind++) {
            of_dataset = kind;
            on_sides(writers, 1, write_growing_attributes, read_to_the_end);
        }
}

/* ---- memory_limit in a wait ---- */

#define MOST_ARRAYS 100000
#define MANY_NAMES 10000 /* their table outgrows the reader's buffer */

static void write_a_small_step_and_a_larger(void) {
    sw_writer *writer = stream_writer(STREAM(""));
    assert_ok(try_step(writer, SMALL_ROW));
    begin_step(writer);
    put_share(writer, "n", LONG_ROW, 1000);
    for (int i = 0; i < MANY_NAMES; i++)
        write_number(writer, formatted("v%d", i).text, i);
    end_step(writer);
    close_writer(writer);
}

static void wait_with_no_memory_left(void) {
    sw_reader *reader = stream_reader(LIMITED);
    sw_array **arrays = allocate(MOST_ARRAYS * sizeof(sw_array *));
    size_t count = 0;
    await_step(reader, 0);
    while (sw_array_open(reader, 0, "n", &arrays[count], &failure) == SW_OK)
        assert_true(++count < MOST_ARRAYS);
    /* With each array that is closed, the wait gets a little further. */
    assert_fails(sw_wait_step(reader, 1, INFINITY, &failure), SW_E_MEMORY, "memory_limit");
    while (count > 0 && sw_wait_step(reader, 1, INFINITY, &failure) == SW_E_MEMORY)
        sw_array_close(arrays[--count]);
    while (count > 0)
        sw_array_close(arrays[--count]);
    read_step(reader, 1, LONG_ROW);
    assert_int_equal(read_number(reader, 1, "v99"), 99);
    assert_ends_at(reader, 2);
    sw_reader_close(reader);
    free(arrays);
}

static void memory_limit_in_a_wait_loses_no_step(void) {
    on_sides(1, 1, write_a_small_step_and_a_larger, wait_with_no_memory_left);
}

/* ---- A reader that was not told of a stream ---- */

/* As writers do whose time runs out: the file is empty, then filled, then gone. */
static void let_contact_files_come_and_go(void) {
    MPI_Request request;
    MPI_Ibarrier(team.comm, &request);
    for (int done = 0; !done; MPI_Test(&request, &done, MPI_STATUS_IGNORE)) {
        write_text_file(DATASET, "Stepwell stream contact 2\n");
        assert_int_equal(unlink(DATASET), 0);
    }
    sides_meet();
    sw_writer *writer = stream_writer(STREAM(""));
    assert_ok(try_step(writer, SMALL_ROW));
    close_writer(writer);
}

static void wait_without_parameters(void) {
    sw_reader *reader = NULL;
    for (int i = 0; i < 100; i++)
        assert_fails(
            sw_reader_open_mpi(side.comm, DATASET, OPTIONS(.timeout = 0.002), &reader, &failure),
            SW_E_TIMEOUT, "timed out");
    sides_meet();
    sides_meet();
    assert_ok(
        sw_reader_open_mpi(side.comm, DATASET, OPTIONS(.timeout = INFINITY), &reader, &failure));
    read_step(reader, 0, SMALL_ROW);
    sw_reader_close(reader);
}

static void a_waiting_reader_takes_no_contact_file_for_a_foreign_one(void) {
    on_sides(1, 1, let_contact_files_come_and_go, wait_without_parameters);
}

int main(int argc, char **argv) {
    static const team_test tests[] = {
        on_teams(memory_limit_in_end_step_fails_only_that_step, 3),
        on_teams(memory_limit_in_a_wait_loses_no_step, 2),
        on_teams(a_waiting_reader_takes_no_contact_file_for_a_foreign_one, 2),
    };
    return run_team_tests(argc, argv, tests, COUNT_OF(tests));
}
