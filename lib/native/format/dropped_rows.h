/* The file `rows`. It records where each joined variable's rows ended in steps that were dropped,
 * or that a copy left out, so that a name which comes back does not use a row number twice. Only
 * writers need it. Its size is bounded: the names that find no room share one end, the highest of
 * theirs. */
#ifndef SWI_DROPPED_ROWS_H
#define SWI_DROPPED_ROWS_H

#include "base/map.h"
#include "native/format/files.h"

typedef struct swi_named_end {
    swi_map_node node;
    uint64_t end;
} swi_named_end;

/* All zero is empty. */
typedef struct swi_dropped_rows {
    swi_map ends;
    size_t name_bytes;
    uint64_t others;      /* the highest end of any name that found no room */
    uint64_t step;        /* an end applies only if no kept step from this one on joins the name */
    bool stored, changed; /* it has been read or written; it has changed since then */
} swi_dropped_rows;

/* Returns the next safe row number after `end` and some steps whose rows cannot be counted. */
uint64_t swi_skip_rows(uint64_t end, uint64_t unreadable_steps);

/* Applies swi_skip_rows to the end of every name. */
void swi_dropped_rows_skip(swi_dropped_rows *rows, uint64_t unreadable_steps);

/* Returns the first row number that a name has not used. */
uint64_t swi_dropped_rows_end(const swi_dropped_rows *rows, sw_string name);

/* Raises a name's end to at least `end`. An empty name stands for those that found no room. */
sw_status swi_dropped_rows_note(swi_dropped_rows *rows, sw_string name, uint64_t end,
                                sw_error *error);

/* Reads the file into an empty struct, which stays empty after a failure. */
sw_status swi_dropped_rows_read(const sw_file *folder, uint64_t seed, swi_dropped_rows *rows,
                                sw_error *error);

/* Replaces the file, durably. */
sw_status swi_dropped_rows_write(const sw_file *folder, uint64_t seed, swi_dropped_rows *rows,
                                 sw_error *error);

void swi_dropped_rows_free(swi_dropped_rows *rows);

#endif
