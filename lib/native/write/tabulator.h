/* Rank 0's part of a round: it merges the aggregators' summaries into the step's table. */
#ifndef SWI_TABULATOR_H
#define SWI_TABULATOR_H

#include "attributes/list.h"
#include "native/format/table_writer.h"
#include "native/write/journal.h"
#include "native/write/ledger.h"
#include "native/write/tally.h"
#include "sort/merge.h"

typedef struct swi_tabulator {
    swi_merge merge; /* the caller adds the sources, each tagged with its shard */
    swi_ledger ledger;
    swi_tally tally;
    const sw_store_observer *observer;
    sw_attributes dataset_changes; /* for the observer, lent by the ledger */
    bool has_shown_dataset;        /* to the observer, since a round last stood */
    uint64_t step;
    uint64_t swept_step; /* at which late attributes were last held against the kept steps */

    swi_table_writer table;
    swi_agreement agreement;
    swi_bytes parts, renumbered, entry;
} swi_tabulator;

/* It starts as all zero. */
void swi_tabulator_init(swi_tabulator *tabulator, swi_appender *catalog,
                        uint64_t *rejected_attribute);

/* Takes in all of the merge. The contents last until the next call. */
sw_status swi_tabulate(swi_tabulator *tabulator, swi_step_contents *contents, sw_error *error);

/* Tells the observer, if there is one, that the round stands. */
sw_status swi_tabulator_announce(swi_tabulator *tabulator, sw_call call, sw_error *error);

/* As swi_aggregator_shed. */
void swi_tabulator_shed(swi_tabulator *tabulator);

void swi_tabulator_free(swi_tabulator *tabulator);

#endif
