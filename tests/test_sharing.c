/* One reader in many threads and processes, and writers side by side. */
#include "support.h"

#include <pthread.h>

#define THREADS 4
#define STEPS 200
#define LENGTH 300
#define SQUEEZED "{\"sync\": \"none\", \"compression\": \"zstd\"}"

/* Assertions are for the main thread, so the others count what goes wrong. */
typedef struct worker {
    pthread_t thread;
    uint64_t number;
    sw_reader *reader;
    const sw_array *array;
    const sw_series *series;
    int mistakes;
} worker;

static void start_workers(worker *workers, worker shared, void *(*work)(void *)) {
    for (uint64_t i = 0; i < THREADS; i++) {
        workers[i] = shared;
        workers[i].number = i;
        assert_int_equal(pthread_create(&workers[i].thread, NULL, work, &workers[i]), 0);
    }
}

static void await_workers(worker *workers) {
    for (size_t i = 0; i < THREADS; i++)
        assert_int_equal(pthread_join(workers[i].thread, NULL), 0);
    for (size_t i = 0; i < THREADS; i++)
        assert_int_equal(workers[i].mistakes, 0);
}

/* Step i holds "v" and "only<i>", both ramps from i. */
static void write_steps(sw_writer *writer, uint64_t end) {
    for (uint64_t step = sw_writer_describe(writer)->step; step < end; step++) {
        begin_step(writer);
        for (int i = 0; i < 2; i++) {
            sw_variable row =
                define(writer, ROW(i ? "v" : formatted("only%d", (int)step).text, LENGTH));
            put_ramp(writer, row, 0, LENGTH, (int64_t)step);
            undefine(writer, row);
        }
        end_step(writer);
    }
}

static bool is_ramp(sw_status status, const int64_t *values, uint64_t first) {
    for (uint64_t i = 0; status == SW_OK && i < LENGTH; i++)
        if ((uint64_t)values[i] != first + i)
            return false;
    return status == SW_OK;
}

static bool reads_step(sw_reader *reader, uint64_t step) {
    int64_t values[LENGTH];
    sw_status by_name = sw_read(reader, SW_NEWEST, formatted("only%d", (int)step).text, NULL,
                                SW_INT64, values, sizeof values, NULL);
    return is_ramp(by_name, values, step) &&
           is_ramp(sw_read(reader, step, "v", NULL, SW_INT64, values, sizeof values, NULL), values,
                   step);
}

static void *read_at_random(void *context) {
    worker *self = context;
    prng random = {self->number};
    int64_t values[LENGTH];
    for (int i = 0; i < 500; i++) {
        uint64_t step = random_below(&random, STEPS);
        self->mistakes += !reads_step(self->reader, step);
        self->mistakes +=
            !is_ramp(sw_get(self->array, NULL, SW_INT64, values, sizeof values, NULL), values, 7);
        self->mistakes += !is_ramp(
            sw_get_series(self->series, step, 1, 1, NULL, SW_INT64, values, sizeof values, NULL),
            values, step);
    }
    return NULL;
}

static void read_in_child(void *shared) {
    worker self = *(worker *)shared;
    read_at_random(&self);
    assert_int_equal(self.mistakes, 0);
    assert_ok(sw_refresh(self.reader, &failure));
}

TEST(threads_and_forked_children_share_a_reader_its_arrays_and_series) {
    sw_writer *writer = open_writer(SW_REPLACE, SQUEEZED);
    write_steps(writer, STEPS);
    close_writer(writer);
    sw_reader *reader = open_reader();
    sw_array *array = open_array(reader, 7, "v");
    sw_series *series = open_series(reader, "v");
    worker workers[THREADS], shared = {.reader = reader, .array = array, .series = series};
    int children[3];
    for (size_t i = 0; i < COUNT_OF(children); i++)
        children[i] = start_child(read_in_child, &shared);
    start_workers(workers, shared, read_at_random);
    await_workers(workers);
    for (size_t i = 0; i < COUNT_OF(children); i++)
        await_child(children[i]);
    sw_series_close(series);
    sw_array_close(array);
    sw_reader_close(reader);
}

static void *follow(void *context) {
    worker *self = context;
    for (uint64_t step = 0; step < STEPS && !self->mistakes; step++)
        self->mistakes +=
            sw_wait_step(self->reader, step, 50, NULL) != SW_OK || !reads_step(self->reader, step);
    return NULL;
}

TEST(threads_follow_a_live_writer_through_one_reader) {
    sw_writer *writer = open_writer(SW_REPLACE, SQUEEZED);
    sw_reader *reader = open_reader();
    worker workers[THREADS];
    start_workers(workers, (worker){.reader = reader}, follow);
    write_steps(writer, STEPS);
    close_writer(writer);
    await_workers(workers);
    sw_reader_close(reader);
}

static void *write_own_dataset(void *context) {
    worker *self = context;
    sw_writer *writer = NULL;
    self->mistakes += sw_writer_open(formatted("%d/" DATASET, (int)self->number).text, SW_CREATE,
                                     OPTIONS(.params = SQUEEZED), &writer, NULL) != SW_OK;
    for (int64_t step = 0; step < STEPS; step++)
        self->mistakes +=
            sw_begin_step(writer, NULL) ||
            sw_write(writer, ROW("v", 2), NULL, NUMBERS((int64_t)self->number, step), 16, NULL) ||
            sw_end_step(writer, NULL);
    self->mistakes += sw_writer_close(writer, NULL) != SW_OK;
    return NULL;
}

TEST(threads_write_datasets_of_their_own) {
    worker workers[THREADS];
    start_workers(workers, (worker){0}, write_own_dataset);
    await_workers(workers);
    for (int i = 0; i < THREADS; i++) {
        sw_reader *reader = NULL;
        assert_ok(sw_reader_open(formatted("%d/" DATASET, i).text, NULL, &reader, &failure));
        for (int64_t step = 0; step < STEPS; step++)
            assert_numbers(reader, step, "v", i, step);
        sw_reader_close(reader);
    }
}

#define LARGE (3 * MIB + 5)

static void read_large(void *reader) {
    assert_ramp(reader, 0, "v", LARGE, 0);
}

TEST(a_large_read_on_several_threads_is_exact_also_after_fork) {
    const char *const params[] = {SQUEEZED, "{\"sync\": \"none\"}"};
    for (size_t i = 0; i < COUNT_OF(params); i++) {
        sw_writer *writer = open_writer(SW_REPLACE, params[i]);
        sw_variable v = define(writer, ROW("v", LARGE));
        begin_step(writer);
        put_ramp(writer, v, 0, LARGE - 9, -1); /* hidden, unless threads reorder the blocks */
        put_ramp(writer, v, 0, MIB, 0);
        put_ramp(writer, v, MIB, LARGE - MIB, MIB);
        end_step(writer);
        close_writer(writer);
        sw_reader *reader = NULL;
        assert_ok(
            sw_reader_open(DATASET, OPTIONS(.params = "{\"read_threads\": 3}"), &reader, &failure));
        read_large(reader);
        run_in_child(read_large, reader);
        sw_reader_close(reader);
    }
}

static void abandon(void *writer) {
    sw_writer_abandon(writer);
}

TEST(a_forked_child_abandons_the_writer_without_harm_to_its_parent) {
    sw_writer *writer = open_writer(SW_REPLACE, NULL), *second = NULL;
    commit_number(writer, "n", 1);
    begin_step(writer);
    write_number(writer, "n", 2);
    uint64_t before = fingerprint(DATASET);
    run_in_child(abandon, writer);
    assert_int_equal(fingerprint(DATASET), before);
    assert_fails(sw_writer_open(DATASET, SW_APPEND, NULL, &second, &failure), SW_E_LOCKED, DATASET);
    end_step(writer);
    close_writer(writer);
    assert_history(1, 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(threads_and_forked_children_share_a_reader_its_arrays_and_series),
        scratch_test(threads_follow_a_live_writer_through_one_reader),
        scratch_test(threads_write_datasets_of_their_own),
        scratch_test(a_large_read_on_several_threads_is_exact_also_after_fork),
        scratch_test(a_forked_child_abandons_the_writer_without_harm_to_its_parent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
