/* The cache for files that are far away, over files whose bytes follow from their offsets. */
#include "support.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <stepwell_storage.h>

#define FILE_SIZE (8 * MIB + 777)
#define THREADS 4

typedef struct source {
    char version;
    bool fails;
    _Atomic size_t requests, bytes;
} source;

static char byte_at(const source *file, uint64_t offset) {
    return (char)(offset + (offset >> 8) + (offset >> 16) + (uint64_t)file->version);
}

static sw_status serve(void *context, uint64_t offset, void *data, size_t size, size_t *got,
                       sw_error *error) {
    source *file = context;
    if (file->fails)
        return sw_fail(error, SW_E_IO, 0, "it is down");
    for (*got = 0; *got < size && offset + *got < FILE_SIZE; ++*got)
        ((char *)data)[*got] = byte_at(file, offset + *got);
    file->requests++;
    file->bytes += *got;
    return SW_OK;
}

static bool reads_right(sw_byte_cache *cache, source *file, uint64_t offset, size_t size) {
    sw_far_file far = {(uintptr_t)file, serve, file};
    char *data = malloc(size + 1);
    size_t got, left = offset < FILE_SIZE ? FILE_SIZE - offset : 0;
    bool is_right = data &&
                    !sw_byte_cache_read(cache, &far, offset, data, size, &got, &(sw_error){0}) &&
                    got == (size < left ? size : left);
    for (size_t i = 0; is_right && i < got; i++)
        is_right = data[i] == byte_at(file, offset + i);
    free(data);
    return is_right;
}

static sw_byte_cache *new_cache(uint64_t memory_limit) {
    sw_byte_cache *cache;
    assert_ok(sw_byte_cache_new(memory_limit, &cache, &failure));
    return cache;
}

typedef struct crowd {
    sw_byte_cache *cache;
    source files[2];
    _Atomic unsigned seeds, mistakes;
} crowd;

static void *read_at_random(void *context) {
    crowd *self = context;
    unsigned seed = ++self->seeds;
    for (int i = 0; i < 100; i++) {
        uint64_t offset = (uint64_t)rand_r(&seed) % (FILE_SIZE + 100 * KIB);
        size_t size = (size_t)rand_r(&seed) % (1U << (i % 19));
        self->mistakes += !reads_right(self->cache, &self->files[i % 2], offset, size);
    }
    return NULL;
}

TEST(threads_get_the_right_bytes_under_any_limit_and_none_is_fetched_twice_if_all_fit) {
    for (uint64_t limit = 0; limit <= 16 * MIB; limit = limit ? 16 * limit : 64 * KIB) {
        crowd all = {new_cache(limit), .files = {{.version = 1}, {.version = 2}}};
        pthread_t threads[THREADS];
        for (int i = 0; i < THREADS; i++)
            assert_int_equal(pthread_create(&threads[i], NULL, read_at_random, &all), 0);
        for (int i = 0; i < THREADS; i++)
            assert_int_equal(pthread_join(threads[i], NULL), 0);
        assert_int_equal(all.mistakes, 0);
        assert_true(limit || all.files[0].bytes <= FILE_SIZE);
        sw_byte_cache_free(all.cache);
    }
}

TEST(scans_in_both_directions_at_once_take_few_requests) {
    sw_byte_cache *cache = new_cache(0);
    source file = {0};
    for (uint64_t at = 0; at < FILE_SIZE / 2; at += 3000) {
        assert_true(reads_right(cache, &file, at, 100));
        assert_true(reads_right(cache, &file, FILE_SIZE - at - 100, 100));
    }
    assert_in_range(file.requests, 2, 18);
    sw_byte_cache_free(cache);
}

TEST(bytes_stay_until_they_are_forgotten_and_a_failure_does_not) {
    sw_byte_cache *cache = new_cache(0);
    source file = {.fails = true};
    assert_false(reads_right(cache, &file, MIB, 10));
    file.fails = false;
    assert_true(reads_right(cache, &file, MIB, 10));
    file.version++;
    sw_byte_cache_forget(cache, (uintptr_t)&file, 0, MIB);
    assert_false(reads_right(cache, &file, MIB, 10));
    sw_byte_cache_forget(cache, (uintptr_t)&file, MIB, MIB + 1);
    assert_true(reads_right(cache, &file, MIB, 10));
    sw_byte_cache_free(cache);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(
            threads_get_the_right_bytes_under_any_limit_and_none_is_fetched_twice_if_all_fit),
        scratch_test(scans_in_both_directions_at_once_take_few_requests),
        scratch_test(bytes_stay_until_they_are_forgotten_and_a_failure_does_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
