/* What rank 0 adds to the catalog for a step: its table of variables, and the attributes that have
 * changed.
 *
 * A set of attributes is stored as a chain of records: the whole set, and then changes to it. No
 * step refers to the catalog before its floor. Where the catalog has segments, the floor rises now
 * and then, and each chain starts anew when it is next needed, so that old segments can go. */
#ifndef SWI_STEP_TABLE_H
#define SWI_STEP_TABLE_H

#include "agree/agreement.h"
#include "native/format/table_writer.h"
#include "native/write/commit.h"

#define SWI_RECENT_RECORDS 256

typedef struct swi_attribute_chain {
    swi_ref ref;        /* to its last record; none for an empty set */
    uint64_t allowance; /* bytes of changes that may follow before the whole set is stored again */
    uint64_t floor;     /* when its first record was stored */
} swi_attribute_chain;

typedef struct swi_step_table {
    swi_appender *catalog;
    swi_table_writer table;
    swi_step_contents contents;
    swi_bytes entry;

    uint64_t floor;
    uint64_t stored_again; /* bytes of attributes, since the floor last rose */
    swi_attribute_chain dataset, accepted_dataset;
    /* Write-once variables often carry the same attributes, and then share one record. */
    swi_ref recent[SWI_RECENT_RECORDS];
} swi_step_table;

/* It starts as all zero. `attributes` are the dataset's, as an earlier writer left them. */
void swi_step_table_init(swi_step_table *self, swi_appender *catalog, swi_ref attributes,
                         uint64_t floor);

void swi_step_table_begin(swi_step_table *self, sw_call call);
sw_status swi_step_table_add(swi_step_table *self, const swi_agreed_variable *variable,
                             sw_error *error);

/* Stores the dataset's attributes, and completes self->contents. */
sw_status swi_step_table_finish(swi_step_table *self, swi_attribute_tracker *tracker,
                                sw_error *error);

/* Keeps or forgets what the round has stored. */
void swi_step_table_conclude(swi_step_table *self, bool accepted);

void swi_step_table_free(swi_step_table *self);

#endif
