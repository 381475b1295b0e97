/* What steps.c asks of a contender. Each is one file, linked into a program of its own. */
#ifndef BENCH_STORE_H
#define BENCH_STORE_H

#include <mpi.h>
#include <stddef.h>

/* Every variable is a 1-D array of doubles, of which each rank holds one block. */
typedef struct job {
    const char *path;
    const char *settings; /* in the contender's own notation */
    size_t steps, variables;
    size_t elements; /* in each block */
    MPI_Comm comm;   /* the whole job, or one side of a stream */
    size_t rank, ranks;
} job;

typedef struct store store;

/* `blocks` holds this rank's block of each variable, end to end, and is aligned to a page. */
store *open_writer(const job *work);
void write_step(store *self, size_t step, const double *blocks);

/* Steps are read in order. */
store *open_reader(const job *work);
void read_step(store *self, size_t step, double *blocks);

void close_store(store *self);

/* ---- From steps.c ---- */

#define PAGE 4096

_Noreturn void die(const char *message);

/* Zeroed, resident and aligned to a page. */
void *allocate(size_t size);

const char *name_of(size_t variable);

#endif
