/* Where the rows of joined variables ended in steps that were dropped, so that a name which comes
 * back does not number its rows twice. Only writers need it. */
#ifndef SWI_DROPPED_ROWS_H
#define SWI_DROPPED_ROWS_H

#include "base/map.h"
#include "native/format/files.h"

/* All zero is empty. */
typedef struct swi_dropped_rows {
    swi_map ends;
    size_t name_bytes;
    uint64_t others; /* the highest end of any name that found no room */
    bool changed;    /* since it was read or written */
} swi_dropped_rows;

/* The row from which a name may go on, if no kept step has it. */
uint64_t swi_dropped_rows_end(const swi_dropped_rows *rows, sw_string name);

sw_status swi_dropped_rows_note(swi_dropped_rows *rows, sw_string name, uint64_t end,
                                sw_error *error);

/* Into an empty one, which a failure leaves empty. */
sw_status swi_dropped_rows_read(const swi_file *folder, uint64_t seed, swi_dropped_rows *rows,
                                sw_error *error);

/* Replaces the file, durably. */
sw_status swi_dropped_rows_write(const swi_file *folder, uint64_t seed, swi_dropped_rows *rows,
                                 sw_error *error);

void swi_dropped_rows_free(swi_dropped_rows *rows);

#endif
