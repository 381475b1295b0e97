/* Where the rows of joined variables ended in steps that were dropped, or that a copy left out, so
 * that a name which comes back does not number its rows twice. Only writers need it. */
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
    uint64_t others; /* the highest end of any name that found no room */
    uint64_t step;   /* the ends count for the names that no kept step from this one on joins */
    bool stored, changed; /* it was read or written; and has changed since */
} swi_dropped_rows;

/* Where rows may go on after `end` and then some steps whose rows cannot be counted. */
uint64_t swi_skip_rows(uint64_t end, uint64_t unreadable_steps);

/* The same for every name. */
void swi_dropped_rows_skip(swi_dropped_rows *rows, uint64_t unreadable_steps);

/* The row from which a name may go on. */
uint64_t swi_dropped_rows_end(const swi_dropped_rows *rows, sw_string name);

/* Raises a name's end, or with an empty name that of the others. */
sw_status swi_dropped_rows_note(swi_dropped_rows *rows, sw_string name, uint64_t end,
                                sw_error *error);

/* Into an empty one, which a failure leaves empty. */
sw_status swi_dropped_rows_read(const sw_file *folder, uint64_t seed, swi_dropped_rows *rows,
                                sw_error *error);

/* Replaces the file, durably. */
sw_status swi_dropped_rows_write(const sw_file *folder, uint64_t seed, swi_dropped_rows *rows,
                                 sw_error *error);

void swi_dropped_rows_free(swi_dropped_rows *rows);

#endif
