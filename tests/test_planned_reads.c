/* Reads that are large enough for many requests, several runs of a plan and the pool's threads. */
#include "support.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#define THREADS "{\"read_threads\": 3}"
#define STEPS 3
#define NOBODYS (-1)

static sw_reader *open_with(const char *path, const char *params) {
    sw_reader *reader = NULL;
    assert_ok(sw_reader_open(path, OPTIONS(.params = params), &reader, &failure));
    return reader;
}

/* ---- Any selection, against a plain array ---- */

typedef struct grid {
    uint64_t shape[3], elements;
    int32_t *values; /* of all steps */
} grid;

static int32_t *cell(const grid *self, uint64_t step, uint64_t i, uint64_t j, uint64_t k) {
    return &self->values[step * self->elements + (i * self->shape[1] + j) * self->shape[2] + k];
}

static void put_box(sw_writer *writer, sw_variable variable, const grid *self,
                    const uint64_t *start, const uint64_t *count, prng *random) {
    uint64_t step = sw_writer_describe(writer)->step;
    int32_t *box = allocate(count[0] * count[1] * count[2] * sizeof *box), *at = box;
    int32_t value = (int32_t)random_below(random, 1 << 30);
    for (uint64_t i = 0; i < count[0]; i++)
        for (uint64_t j = 0; j < count[1]; j++)
            for (uint64_t k = 0; k < count[2]; k++)
                *at++ = *cell(self, step, start[0] + i, start[1] + j, start[2] + k) = value++;
    assert_ok(sw_put(writer, variable, BLOCK(.ndim = 3, .start = start, .count = count), SW_INT32,
                     box, (size_t)(at - box) * sizeof *box, &failure));
    free(box);
}

static void random_box(const grid *self, uint64_t *start, uint64_t *count, prng *random) {
    for (int axis = 0; axis < 3; axis++) {
        bool whole = one_in(random, 2);
        start[axis] = whole ? 0 : random_below(random, self->shape[axis]);
        count[axis] = self->shape[axis] - start[axis];
        count[axis] = whole ? count[axis] : 1 + random_below(random, count[axis]);
    }
}

/* Step 0 is one block, step 1 has so many that they fill a plan, and those of step 2 overlap. */
static void write_grid(const grid *self, const char *params, prng *random) {
    sw_writer *writer = open_writer(SW_REPLACE, params);
    sw_variable v =
        define(writer, DEFINITION(.name = "v", .type = SW_INT32, .ndim = 3, .shape = self->shape,
                                  .fill = &(int32_t){NOBODYS}, .fill_size = sizeof(int32_t)));
    begin_step(writer);
    put_box(writer, v, self, DIMS(0, 0, 0), self->shape, random);
    end_step(writer);
    begin_step(writer);
    for (uint64_t i = 0; i < self->shape[0]; i++)
        for (uint64_t j = 0; j < self->shape[1]; j++)
            put_box(writer, v, self, DIMS(i, j, 0), DIMS(1, 1, self->shape[2]), random);
    end_step(writer);
    begin_step(writer);
    for (int block = 0; block < 5; block++) {
        uint64_t start[3], count[3];
        random_box(self, start, count, random);
        put_box(writer, v, self, start, count, random);
    }
    end_step(writer);
    close_writer(writer);
}

static void check_selection(const grid *self, const sw_series *series, int32_t *found,
                            prng *random) {
    uint64_t start[3], count[3], stride[3];
    random_box(self, start, count, random);
    for (int axis = 0; axis < 3; axis++) {
        stride[axis] = one_in(random, 3) ? 1 + random_below(random, count[axis]) : 1;
        count[axis] = (count[axis] - 1) / stride[axis] + 1;
    }
    assert_ok(sw_get_series(series, 0, STEPS, 1,
                            SELECTION(.ndim = 3, .start = start, .count = count, .stride = stride),
                            SW_INT32, found, STEPS * self->elements * sizeof *found, &failure));
    uint64_t wrong = 0;
    for (uint64_t step = 0; step < STEPS; step++)
        for (uint64_t i = 0; i < count[0]; i++)
            for (uint64_t j = 0; j < count[1]; j++)
                for (uint64_t k = 0; k < count[2]; k++)
                    wrong += *found++ != *cell(self, step, start[0] + i * stride[0],
                                               start[1] + j * stride[1], start[2] + k * stride[2]);
    assert_int_equal(wrong, 0);
}

TEST(any_selection_over_steps_is_that_of_a_plain_array) {
    for (uint64_t seed = 0; seed < seed_count(6); seed++) {
        prng random = {seed};
        grid self = {.shape = {2 + random_below(&random, 60), 2 + random_below(&random, 60)}};
        self.shape[2] = 700000 / self.shape[0] / self.shape[1] + random_below(&random, 2);
        self.elements = self.shape[0] * self.shape[1] * self.shape[2];
        size_t size = STEPS * self.elements * sizeof(int32_t);
        self.values = memset(allocate(size), NOBODYS, size);
        int32_t *found = allocate(size);
        write_grid(&self,
                   seed % 3 ? "{\"sync\": \"none\"}"
                            : "{\"sync\": \"none\", \"compression\": \"lz4\"}",
                   &random);
        sw_reader *reader = open_with(DATASET, seed % 2 ? "{\"read_threads\": 1}" : THREADS);
        sw_series *series = open_series(reader, "v");
        for (int i = 0; i < 12; i++)
            check_selection(&self, series, found, &random);
        sw_series_close(series);
        sw_reader_close(reader);
        free(found);
        free(self.values);
    }
}

/* ---- Failures ---- */

#define LENGTH (MIB / 2) /* 4 MiB of numbers */

static void write_ramps(const char *path, uint64_t steps) {
    sw_writer *writer = NULL;
    assert_ok(sw_writer_open(path, SW_REPLACE, OPTIONS(.params = "{\"sync\": \"none\"}"), &writer,
                             &failure));
    sw_variable v = define(writer, ROW("v", LENGTH));
    for (uint64_t step = 0; step < steps; step++) {
        begin_step(writer);
        put_ramp(writer, v, 0, LENGTH, 0);
        end_step(writer);
    }
    close_writer(writer);
}

TEST(a_series_names_the_first_damaged_step_whichever_thread_meets_it) {
    write_ramps(DATASET, 6);
    sw_writer *writer = open_writer(SW_APPEND, NULL);
    commit_number(writer, "v", 0); /* of another shape, which is found before any request runs */
    close_writer(writer);
    FILE *shard = fopen(DATASET "/shard.0", "r+b");
    assert_non_null(shard);
    for (long step = 2; step < 6; step += 2) {
        assert_int_equal(fseek(shard, (step * 4 + 3) * (long)MIB, SEEK_SET), 0);
        assert_true(fputs("damage", shard) >= 0);
    }
    assert_int_equal(fclose(shard), 0);
    int64_t *found = allocate(7 * LENGTH * sizeof *found);
    sw_reader *reader = open_with(DATASET, THREADS);
    sw_series *series = open_series(reader, "v");
    for (int i = 0; i < 10; i++)
        assert_fails(sw_get_series(series, 0, 6 + i % 2, 1, NULL, SW_INT64, found,
                                   7 * LENGTH * sizeof *found, &failure),
                     SW_E_CORRUPT, "step 2", "\"v\"", "checksum");
    sw_series_close(series);
    sw_reader_close(reader);
    free(found);
}

/* ---- The pool ---- */

/* A thread is still listed for a moment after it has been joined. */
static void assert_threads(size_t expected) {
    for (int tries = 0; tries < 20000 && count_files("/proc/self/task/*") != expected; tries++)
        (void)usleep(1000);
    assert_int_equal(count_files("/proc/self/task/*"), expected);
}

static void *do_nothing(void *context) {
    return context;
}

/* ThreadSanitizer starts a thread of its own along with the first. */
static size_t own_threads(void) {
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, do_nothing, NULL), 0);
    assert_int_equal(pthread_join(thread, NULL), 0);
    (void)usleep(100000);
    return count_files("/proc/self/task/*");
}

static void read_ramp(void *reader) {
    assert_ramp(reader, 0, "v", LENGTH, 0);
}

TEST(threads_outlast_a_read_and_end_at_a_fork_or_with_the_last_reader) {
    size_t own = own_threads();
    write_ramps(DATASET, 1);
    sw_reader *reader = open_with(DATASET, THREADS), *other = open_with(DATASET, THREADS);
    assert_threads(own);
    read_ramp(reader);
    read_ramp(other);
    assert_threads(own + 2);
    run_in_child(read_ramp, reader);
    assert_threads(own);
    read_ramp(reader);
    sw_reader_close(reader);
    assert_threads(own + 2);
    sw_reader_close(other);
    (void)usleep(100000);
    assert_int_equal(count_files("/proc/self/task/*"), own);
}

TEST(idle_threads_end_and_are_started_again) {
    size_t own = own_threads();
    write_ramps(DATASET, 1);
    sw_reader *reader = open_with(DATASET, THREADS);
    read_ramp(reader);
    assert_threads(own);
    read_ramp(reader);
    assert_threads(own + 2);
    sw_reader_close(reader);
}

typedef struct busy_reader {
    sw_reader *reader;
    atomic_bool stop;
    int mistakes;
} busy_reader;

static void *keep_reading(void *context) {
    static int64_t found[LENGTH];
    busy_reader *self = context;
    while (!self->stop)
        self->mistakes +=
            sw_read(self->reader, 0, "v", NULL, SW_INT64, found, sizeof found, NULL) ||
            found[LENGTH - 1] != LENGTH - 1;
    return NULL;
}

static void read_and_close(void *reader) {
    (void)alarm(60);
    read_ramp(reader);
    sw_reader_close(reader);
}

TEST(a_child_that_is_forked_in_the_middle_of_a_read_reads_too) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    skip(); /* A sanitizer's own locks do not survive such a fork. */
#endif
    pthread_t thread;
    /* With more segments than stay open, a fork also meets files that are being opened. */
    sw_writer *writer = open_writer(SW_REPLACE, "{\"sync\": \"none\", \"max_shard_size\": 32768}");
    begin_step(writer);
    put_ramp(writer, define(writer, ROW("v", LENGTH)), 0, LENGTH, 0);
    end_step(writer);
    close_writer(writer);
    busy_reader busy = {.reader = open_with(DATASET, THREADS)};
    assert_int_equal(pthread_create(&thread, NULL, keep_reading, &busy), 0);
    for (int i = 0; i < 100; i++)
        run_in_child(read_and_close, busy.reader);
    busy.stop = true;
    assert_int_equal(pthread_join(thread, NULL), 0);
    assert_int_equal(busy.mistakes, 0);
    sw_reader_close(busy.reader);
}

/* ---- What a storage asks for ---- */

static uint64_t reads_for_stride(sw_reader *reader, uint64_t stride) {
    static int64_t found[LENGTH];
    char path[4096];
    (void)snprintf(path, sizeof path, "%s/memory.storage.so", getenv("STEPWELL_ENGINE_PATH"));
    void *plugin = dlopen(path, RTLD_NOW);
    assert_non_null(plugin);
    const uint64_t *reads = dlsym(plugin, "memory_reads");
    uint64_t before = *reads;
    assert_ok(sw_read(reader, 0, "v", SELECTION(.ndim = 1, .stride = &stride), SW_INT64, found,
                      sizeof found, &failure));
    assert_int_equal(found[(LENGTH - 1) / stride], (LENGTH - 1) / stride * stride);
    uint64_t count = *reads - before;
    assert_int_equal(dlclose(plugin), 0);
    return count;
}

TEST(a_storage_gets_its_requests_in_flight_and_near_ranges_merged) {
    size_t own = own_threads();
    write_ramps("memory://ramp.sw", 1);
    sw_reader *reader = open_with("memory://ramp.sw", NULL);
    /* It merges across 16 KiB, and one read takes at most 2 MiB. */
    assert_in_range(reads_for_stride(reader, 16 * KIB / 8), 2, 6);
    assert_in_range(reads_for_stride(reader, 128 * KIB / 8), 32, 40);
    assert_threads(own + 3);
    sw_reader_close(reader);
    assert_int_equal(count_files("memory:*"), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(threads_outlast_a_read_and_end_at_a_fork_or_with_the_last_reader),
        scratch_test(idle_threads_end_and_are_started_again),
        scratch_test(a_storage_gets_its_requests_in_flight_and_near_ranges_merged),
        scratch_test(any_selection_over_steps_is_that_of_a_plain_array),
        scratch_test(a_series_names_the_first_damaged_step_whichever_thread_meets_it),
        scratch_test(a_child_that_is_forked_in_the_middle_of_a_read_reads_too),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
