/* The limit for shuffled batches: one pread for each sample, on some threads, with no checksum.
 *
 *     scattered FILE SAMPLES SAMPLE_BYTES BATCH THREADS
 *
 * A sample starts with its number. SAMPLES is a multiple of BATCH. */
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define MOST_THREADS 64

static int fd;
static size_t samples, size, batch;
static uint64_t *order;
static char *target;
static _Atomic size_t *taken; /* of each batch */
static pthread_barrier_t batch_ends;

static void check(bool succeeded, const char *what) {
    if (!succeeded) {
        (void)fprintf(stderr, "error: cannot %s\n", what);
        exit(1);
    }
}

static void *read_batches(void *unused) {
    for (size_t first = 0; first < samples; first += batch) {
        (void)pthread_barrier_wait(&batch_ends);
        for (size_t i; (i = taken[first / batch]++) < batch;) {
            const uint64_t *number = &order[first + i];
            check(pread(fd, target + i * size, size, (off_t)(*number * size)) == (ssize_t)size &&
                      memcmp(target + i * size, number, sizeof *number) == 0,
                  "read a sample");
        }
    }
    (void)pthread_barrier_wait(&batch_ends);
    return unused;
}

static void shuffle(void) {
    uint64_t state = 3;
    for (size_t i = 0; i < samples; i++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        size_t other = (state >> 33) % (i + 1);
        order[i] = order[other];
        order[other] = i;
    }
}

static double now(void) {
    struct timespec time;
    check(clock_gettime(CLOCK_MONOTONIC, &time) == 0, "read the clock");
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

int main(int argc, char **argv) {
    check(argc == 6, "go without five arguments");
    samples = strtoul(argv[2], NULL, 10);
    size = strtoul(argv[3], NULL, 10);
    batch = strtoul(argv[4], NULL, 10);
    unsigned threads = (unsigned)strtoul(argv[5], NULL, 10);
    check(samples && size && batch && samples % batch == 0 && threads && threads <= MOST_THREADS,
          "use these numbers");
    check((fd = open(argv[1], O_RDONLY)) >= 0, "open the file");
    order = calloc(samples, sizeof *order);
    taken = calloc(samples / batch, sizeof *taken);
    target = calloc(batch, size);
    check(order && taken && target && pthread_barrier_init(&batch_ends, NULL, threads) == 0,
          "allocate");
    memset(target, 1, batch * size);
    shuffle();
    pthread_t helpers[MOST_THREADS];
    double began = now();
    for (unsigned i = 1; i < threads; i++)
        check(pthread_create(&helpers[i], NULL, read_batches, NULL) == 0, "start a thread");
    read_batches(NULL);
    printf("{\"rate\": %f}\n", (double)samples / (now() - began));
    for (unsigned i = 1; i < threads; i++)
        check(pthread_join(helpers[i], NULL) == 0, "join a thread");
}
