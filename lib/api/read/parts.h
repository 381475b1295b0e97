/* Several datasets read as one. They stand behind a table of an engine's calls, so that all the
 * rest of the reader knows nothing of parts. Each is a reader of its own, which is never refreshed.
 */
#ifndef SWI_PARTS_H
#define SWI_PARTS_H

#include "api/read/reader.h"
#include "sort/name_table.h"

#define SWI_MOST_PARTS 65536

typedef struct swi_part_reader {
    sw_reader reader;
    uint64_t first, end;   /* its steps, as the whole numbers them */
    uint64_t offset;       /* added to one of its own numbers, it gives that of the whole */
    sw_fingerprint before; /* of the earlier parts together */
} swi_part_reader;

typedef struct swi_parts {
    sw_reader *whole;
    void *shared; /* the engine's */
    uint64_t identity;
    bool has_corrections;

    /* Of part_names.c: the newest step of each name in each part. */
    _Atomic(swi_name_table *) table;
    _Atomic uint64_t misses; /* parts that were asked in vain, since the table was last tried */
    _Atomic int builder;     /* the process in which a thread is making it */

    size_t count;
    swi_part_reader at[];
} swi_parts;

/* Collective, in place of the engine's open. On success it gives the reader its state and calls. */
sw_status swi_open_parts(sw_reader *reader, sw_error *error);

/* The part that has a step, or the last for any later step. */
static inline swi_part_reader *swi_part_of(swi_parts *parts, uint64_t step) {
    size_t low = 0;
    for (size_t high = parts->count - 1; low < high;) {
        size_t middle = (low + high) / 2;
        if (parts->at[middle].end > step)
            high = middle;
        else
            low = middle + 1;
    }
    return &parts->at[low];
}

static inline sw_status swi_from_part(const swi_part_reader *part, sw_status status,
                                      sw_error *error) {
    if (status != SW_OK && status != SW_E_NO_VARIABLE)
        swi_blame_part(part->reader.opened.absolute_path, error);
    return status;
}

/* ---- part_names.c: the calls of sw_reader_ops on names ---- */

sw_status swi_parts_newest(void *parts, const char *name, uint64_t end, uint64_t *step,
                           sw_error *error);
sw_status swi_parts_visit(void *parts, const char *name, uint64_t from, uint64_t end,
                          sw_interval_visitor visit, void *context, sw_error *error);
sw_status swi_parts_names_open(void *parts, const char *prefix, uint64_t end, void **names,
                               sw_error *error);
sw_status swi_parts_names_next(void *names, const char **name, sw_error *error);
uint64_t swi_parts_names_step(const void *names);
void swi_parts_names_close(void *names);

/* How many row numbers of a name the parts before this one have used. */
sw_status swi_rows_before(swi_parts *parts, const swi_part_reader *part, const char *name,
                          uint64_t *rows, sw_error *error);

#endif
