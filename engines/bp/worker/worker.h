/* The worker of ../protocol.h. No function here returns after a failure. */
#ifndef BP_WORKER_WORKER_H
#define BP_WORKER_WORKER_H

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../protocol.h"
#include "adios2.h"

_Static_assert(sizeof(size_t) == sizeof(uint64_t), "ADIOS2's sizes are used as ours");

/* ---- main.c ---- */

_Noreturn void fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* These are for ADIOS2's results. It has printed the cause of a failure. */
void check(int status);
void *need(void *handle);

void *allocate(size_t count, size_t size); /* zeroed */
void send_bytes(const void *data, size_t size);
void send_header(message_kind kind, const char *name, size_t size);

/* ---- cursor.c ---- */

typedef struct bp_data {
    const char *path;
    const char *engine; /* "BP3", "BP4" or "BP5" */
} bp_data;

/* One open of the data by ADIOS2. All zero is closed. */
typedef struct cursor {
    void *adios, *io, *engine;
    uint64_t steps; /* those that it has begun; or with random access, all that it has */
    bool in_step;
} cursor;

void open_cursor(cursor *self, const bp_data *data, int mode);
void close_cursor(cursor *self);

/* Moves forward to a step, opening the data if need be, and returns a STEP_ status. The IO then has
 * the attributes that are new in that step. */
int enter_step(cursor *self, const bp_data *data, uint64_t step);

/* Reads the variable's selection, which must have that many elements. */
void get_selection(const cursor *self, void *variable, uint64_t elements, void *target);

/* ---- survey.c, read.c ---- */

void survey(const bp_data *data, const request *asked);
void read_region(const bp_data *data, const request *asked);

#endif
