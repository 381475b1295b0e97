/* Watches one rank through a run of `count` items (steps or puts), and leaves what it saw in files
 * for runs.py. probe.py is its counterpart for Python jobs. */
#ifndef PROBE_H
#define PROBE_H

#include <stdint.h>
#include <stdio.h>

typedef struct probe {
    const char *dataset; /* whose page cache is counted; NULL on ranks other than 0 */
    uint64_t count, done;
    float *times; /* seconds for each item: elapsed, then on the processor */
    double elapsed, processor;
    FILE *samples, *times_file;
} probe;

_Noreturn void die(const char *message);

/* Takes the baseline, so call it after the job's own allocations and before the library's. */
void probe_start(probe *self, const char *folder, const char *dataset, int rank, uint64_t count);

/* Takes a sample, and starts timing the next item afresh. */
void probe_sample(probe *self);

/* Ends an item. */
void probe_tick(probe *self);

void probe_finish(probe *self);

#endif
