/* A stable sort of any number of records in bounded memory: the owner spills what is held as a
 * sorted run to a scratch file whenever it has grown too large. All zero is an empty sorter. */
#ifndef SWI_SORTER_H
#define SWI_SORTER_H

#include "sort/merge.h"
#include "storage/storage.h"

/* What owners let a sorter hold. */
#define SWI_SORTER_BUDGET SWI_MIB

typedef struct swi_sorter {
    swi_source held_source;
    const sw_file *folder; /* for the scratch file; NULL: the system's place */

    swi_bytes records;
    swi_bytes offsets; /* of each record, as size_t */
    bool out_of_order;
    size_t next;

    sw_file scratch;
    uint64_t scratch_end;
    swi_bytes runs;
} swi_sorter;

/* Adds a record whose body is `head` followed by `tail`. */
sw_status swi_sorter_add(swi_sorter *sorter, sw_string key, sw_string head, sw_string tail,
                         sw_error *error);

/* The records in memory, and the bytes that they and their sorting take. */
static inline size_t swi_sorter_count(const swi_sorter *sorter) {
    return sorter->offsets.size / sizeof(size_t);
}

static inline size_t swi_sorter_size(const swi_sorter *sorter) {
    return sorter->records.size + 2 * sorter->offsets.size;
}

/* The body of a record in memory, by order of addition, to be changed in place. */
char *swi_sorter_body(swi_sorter *sorter, size_t index);

sw_status swi_sorter_spill(swi_sorter *sorter, sw_error *error);

/* Spills if it holds more than its budget. */
static inline sw_status swi_sorter_limit(swi_sorter *sorter, sw_error *error) {
    return swi_sorter_size(sorter) > SWI_SORTER_BUDGET ? swi_sorter_spill(sorter, error) : SW_OK;
}

/* Adds all records to a merge, from sources with this tag. Then the sorter must be cleared. */
sw_status swi_sorter_drain(swi_sorter *sorter, swi_merge *merge, uint64_t tag, sw_error *error);

void swi_sorter_clear(swi_sorter *sorter);
void swi_sorter_free(swi_sorter *sorter);

#endif
