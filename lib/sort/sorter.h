/* A stable external sort. Records collect in memory, and are spilled as a sorted run to a scratch
 * file whenever they exceed a budget. The result is a merge of the runs and of what is still in
 * memory. All zero is an empty sorter. */
#ifndef SWI_SORTER_H
#define SWI_SORTER_H

#include "sort/merge.h"
#include "storage/storage.h"

/* The bytes that a sorter should keep in memory. */
#define SWI_SORTER_BUDGET SWI_MIB

typedef struct swi_sorter {
    swi_source memory_source; /* comes first, so that it can be cast to its sorter */
    const sw_file *folder;    /* for the scratch file; NULL: the system's place */

    swi_bytes records;
    swi_bytes offsets; /* of each record, as size_t */
    /* The records' numbers, as uint32_t, in sorted order. It outlasts a clear, since a writer
     * mostly adds the same keys in the same order again. */
    swi_bytes order;
    bool out_of_order;
    size_t next;

    sw_file scratch;
    uint64_t scratch_end;
    swi_bytes runs;

    swi_merge merge; /* of swi_sorter_next, which leaves the current record in it */
    bool merging;
} swi_sorter;

/* Adds a record, and spills if the sorter is over its budget. */
sw_status swi_sorter_add(swi_sorter *sorter, sw_string key, sw_string body, sw_error *error);

/* Adds a record whose body is `head` followed by `tail`, and leaves spilling to the caller. */
sw_status swi_sorter_append(swi_sorter *sorter, sw_string key, sw_string head, sw_string tail,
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

/* There are two ways to read the result. swi_sorter_next gives it record by record, as
 * swi_merge_next does, and the sorter can then only be freed. swi_sorter_drain adds it to a larger
 * merge, from sources whose tag is 0, and the sorter can be cleared when that is done. */
sw_status swi_sorter_next(swi_sorter *sorter, sw_error *error);
sw_status swi_sorter_drain(swi_sorter *sorter, swi_merge *merge, sw_error *error);

void swi_sorter_clear(swi_sorter *sorter);
void swi_sorter_free(swi_sorter *sorter);

#endif
