#include "identity.h"

#include <sys/random.h>
#include <unistd.h>
#include <xxhash.h>

#define SAMPLE_BYTES (64 * KIB)

/* The times of files advance in ticks, of at most this on a local disk. */
#define TICK_NANOSECONDS 11000000

static sw_fingerprint hash(const void *data, size_t size, uint64_t seed) {
    XXH128_hash_t result = XXH3_128bits_withSeed(data, size, seed);
    return (sw_fingerprint){{result.low64, result.high64}};
}

sw_fingerprint identity_random(void) {
    /* The time and the process stand in where a sandbox refuses the call. */
    struct timespec now = {0};
    (void)clock_gettime(CLOCK_REALTIME, &now);
    uint64_t parts[5] = {(uint64_t)now.tv_sec, (uint64_t)now.tv_nsec, (uint64_t)getpid()};
    ssize_t got = getrandom(parts + 3, 2 * sizeof *parts, GRND_NONBLOCK);
    return hash(parts, sizeof parts, (uint64_t)got);
}

sw_status identity_of_file(const sw_file *file, sw_fingerprint *identity, sw_error *error) {
    SCOPED(buffer_free) buffer sample = {0};
    sw_file_info info;
    struct timespec now = {0};
    TRY(sw_file_describe(file, NULL, &info, error));
    /* A further change within the tick of the last one would leave the times as they are. */
    (void)clock_gettime(CLOCK_REALTIME, &now);
    uint64_t age = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec - info.changed;
    if (age < TICK_NANOSECONDS)
        (void)nanosleep(&(struct timespec){0, (long)(TICK_NANOSECONDS - age)}, NULL);
    /* The device is left out, since each machine that mounts it has its own number for it. */
    uint64_t size = info.size;
    uint64_t parts[6] = {info.identity[1], size, info.modified, info.changed};
    /* Both ends of the file count too, for filesystems whose ticks are seconds. */
    TRY(buffer_resize(&sample, least(size, SAMPLE_BYTES), error));
    for (size_t end = 0, got; end < 2; end++) {
        TRY(sw_file_read_some(file, end * (size - sample.size), sample.data, sample.size, &got,
                              error));
        parts[4 + end] = XXH3_64bits(sample.data, got);
    }
    *identity = hash(parts, sizeof parts, 0);
    return SW_OK;
}

uint64_t identity_word(sw_fingerprint identity, uint64_t step) {
    return XXH3_64bits_withSeed(&identity, sizeof identity, step);
}
