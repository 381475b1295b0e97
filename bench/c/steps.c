/* Writes or reads the same variables step after step, and prints the times as JSON.
 *
 *     mpirun -n RANKS steps-CONTENDER ACTION PATH SETTINGS STEPS VARIABLES ELEMENTS [COMPUTE_MS]
 *
 * write  times open to close as "seconds", and goes on to fsync every file for "synced_seconds".
 *        Before each step it computes for COMPUTE_MS, which neither time includes.
 * read   times open to close, and looks at the first element of each block.
 * check  reads, and compares every element.
 * stream half of the ranks write and the others read. It times from when both have opened to the
 *        reading of the last step. `stream-check` also compares every element.
 */
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <mpi.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "store.h"

#define LARGEST_NUMBER 10000000
#define NAME_SIZE 24

static job work;
static char (*names)[NAME_SIZE];

void die(const char *message) {
    (void)fprintf(stderr, "error: %s\n", message);
    MPI_Abort(MPI_COMM_WORLD, 1);
    exit(1);
}

void *allocate(size_t size) {
    void *memory;
    if (posix_memalign(&memory, PAGE, size) != 0)
        die("out of memory");
    return memset(memory, 0, size);
}

const char *name_of(size_t variable) {
    return names[variable];
}

/* Element `index` of this rank's blocks: noise, the same in every step. */
static double value_at(size_t index) {
    uint64_t bits = (index * work.ranks + work.rank + 1) * UINT64_C(0x9e3779b97f4a7c15);
    return (double)((bits ^ bits >> 29) * UINT64_C(0xbf58476d1ce4e5b9) >> 11) * 0x1p-53;
}

/* The first element of a block instead says which block it is. */
static double stamp_of(size_t step, size_t variable) {
    return (double)((step * work.variables + variable) * work.ranks + work.rank + 1);
}

static double time_on_all_ranks(void) {
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Wtime();
}

/* The ranks take the files in turn. */
static int sync_file(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    static size_t seen;
    if (seen++ % work.ranks != work.rank)
        return 0;
    int fd = open(path, O_RDONLY);
    return fd < 0 || fsync(fd) != 0 || close(fd) != 0;
}

/* Returns the time that it took. */
static double compute(double seconds) {
    double start = MPI_Wtime(), now = start;
    while (now - start < seconds)
        now = MPI_Wtime();
    return now - start;
}

static void fill(double *blocks) {
    for (size_t i = 0; i < work.variables * work.elements; i++)
        blocks[i] = value_at(i);
}

static void stamp_and_write(store *writer, size_t step, double *blocks) {
    for (size_t variable = 0; variable < work.variables; variable++)
        blocks[variable * work.elements] = stamp_of(step, variable);
    write_step(writer, step, blocks);
}

static void write_all(double *blocks, double compute_seconds) {
    fill(blocks);
    double start = time_on_all_ranks();
    store *writer = open_writer(&work);
    for (size_t step = 0; step < work.steps; step++) {
        if (compute_seconds > 0)
            start += compute(compute_seconds);
        stamp_and_write(writer, step, blocks);
    }
    close_store(writer);
    double closed = time_on_all_ranks();
    if (nftw(work.path, sync_file, 16, FTW_PHYS) != 0)
        die(strerror(errno));
    double synced = time_on_all_ranks();
    if (work.rank == 0)
        printf("{\"seconds\": %.9f, \"synced_seconds\": %.9f}\n", closed - start, synced - start);
}

static void check_step(size_t step, double *blocks, bool thorough) {
    for (size_t variable = 0; variable < work.variables; variable++) {
        size_t first = variable * work.elements;
        bool right = blocks[first] == stamp_of(step, variable);
        for (size_t i = first + 1; thorough && i < first + work.elements; i++) {
            right &= blocks[i] == value_at(i);
            blocks[i] = -1; /* so that the next step cannot pass on this one's values */
        }
        if (!right)
            die("wrong values were read back");
    }
}

static void read_all(double *blocks, bool thorough) {
    double start = time_on_all_ranks();
    store *reader = open_reader(&work);
    for (size_t step = 0; step < work.steps; step++) {
        read_step(reader, step, blocks);
        check_step(step, blocks, thorough);
    }
    close_store(reader);
    double closed = time_on_all_ranks();
    if (work.rank == 0)
        printf("{\"seconds\": %.9f}\n", closed - start);
}

static void stream_all(double *blocks, bool thorough) {
    if (work.ranks % 2 != 0)
        die("a stream needs an even number of ranks");
    work.ranks /= 2;
    bool writes = work.rank < work.ranks;
    work.rank %= work.ranks;
    MPI_Comm_split(MPI_COMM_WORLD, writes, 0, &work.comm);
    if (writes)
        fill(blocks);

    store *side = writes ? open_writer(&work) : open_reader(&work);
    double start = time_on_all_ranks();
    for (size_t step = 0; step < work.steps; step++) {
        if (writes) {
            stamp_and_write(side, step, blocks);
        } else {
            read_step(side, step, blocks);
            check_step(step, blocks, thorough);
        }
    }
    double seconds = MPI_Wtime() - start;
    close_store(side);
    MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    if (writes && work.rank == 0)
        printf("{\"seconds\": %.9f}\n", seconds);
    MPI_Comm_free(&work.comm);
}

static size_t number(const char *text) {
    char *end;
    unsigned long value = strtoul(text, &end, 10);
    if (*end || value < 1 || value > LARGEST_NUMBER)
        die("a count must be from 1 to 10000000");
    return value;
}

int main(int argc, char **argv) {
    int rank, ranks, threading;
    /* Some contenders have threads of their own. */
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &threading);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (argc < 7 || argc > 8)
        die("expected ACTION PATH SETTINGS STEPS VARIABLES ELEMENTS [COMPUTE_MS]");
    work = (job){.path = argv[2],
                 .settings = argv[3],
                 .steps = number(argv[4]),
                 .variables = number(argv[5]),
                 .elements = number(argv[6]),
                 .comm = MPI_COMM_WORLD,
                 .rank = (size_t)rank,
                 .ranks = (size_t)ranks};

    names = allocate(work.variables * sizeof *names);
    for (size_t variable = 0; variable < work.variables; variable++)
        (void)snprintf(names[variable], NAME_SIZE, "v%zu", variable);
    double *blocks = allocate(work.variables * work.elements * sizeof(double));

    if (strcmp(argv[1], "write") == 0)
        write_all(blocks, argc == 8 ? (double)number(argv[7]) / 1000 : 0);
    else if (strcmp(argv[1], "read") == 0 || strcmp(argv[1], "check") == 0)
        read_all(blocks, strcmp(argv[1], "check") == 0);
    else if (strcmp(argv[1], "stream") == 0 || strcmp(argv[1], "stream-check") == 0)
        stream_all(blocks, strcmp(argv[1], "stream-check") == 0);
    else
        die("the action must be write, read, check, stream or stream-check");
    free(blocks);
    free(names);
    MPI_Finalize();
    return 0;
}
