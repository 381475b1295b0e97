/* Python's indices and slices, for the axes of an array and for steps. */
#ifndef TOOLS_SLICES_H
#define TOOLS_SLICES_H

#include "base/basics.h"

#define MAX_SLICES 1024

/* The sign is kept apart from the size, because a length may need all 64 bits. */
typedef struct slice_number {
    bool given, negative;
    uint64_t size;
} slice_number;

typedef struct slice {
    enum {
        SLICE_INDEX, /* which uses only `start` */
        SLICE_RANGE,
        SLICE_ELLIPSIS
    } kind;
    slice_number start, stop, stride;
} slice;

typedef struct slice_list {
    int count;
    slice items[MAX_SLICES];
} slice_list;

/* The positions start + i * stride for i < count, taken from the last if `reversed`. */
typedef struct span {
    uint64_t start, count, stride;
    bool reversed;
} span;

/* These read a list such as "1, 2:8:2", with or without brackets. Only an array's slice may go
 * backward, or hold one "...". */
sw_status parse_array_slice(const char *text, slice_list *list, sw_error *error);
sw_status parse_steps(const char *text, slice_list *steps, sw_error *error);

/* A range is clipped to `length`; an index outside it gives false. */
bool resolve_slice(const slice *item, uint64_t length, span *result);

/* Fails if a single step that the list names is not among `length`. */
sw_status check_steps(const slice_list *steps, uint64_t length, sw_error *error);

/* Fails if the list names a single step, or a whole range, before `first`, the oldest kept step.
 * If only the given start of a range is before it, the user gets a note. */
sw_status check_kept(const slice_list *steps, uint64_t length, uint64_t first, sw_error *error);

/* Makes both of those checks, for the steps that the reader has. */
sw_status check_picked(const slice_list *steps, const sw_reader *reader, sw_error *error);

/* Gives the first listed step from `from` on, or `length` if there is none. */
uint64_t next_step(const slice_list *steps, uint64_t length, uint64_t from);

/* Gives the number of listed steps from `from` on. */
uint64_t count_steps(const slice_list *steps, uint64_t length, uint64_t from);

#endif
