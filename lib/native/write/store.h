/* The native writer, as one rank has it.
 *
 * A put's data goes to the rank's shard, and its record to the agreement. In a round, each
 * aggregator completes its shard, and rank 0 adds the step's table to the catalog and commits it.
 */
#ifndef SWI_STORE_H
#define SWI_STORE_H

#include "native/write/aggregator.h"
#include "native/write/history.h"
#include "native/write/step_table.h"

/* What only rank 0 has. */
typedef struct swi_store_root {
    swi_journal journal;
    swi_step_table table;
    swi_history history;
    double synced_at;
} swi_store_root;

typedef struct swi_store {
    sw_agreement agreement;
    const sw_engine_setup *setup;
    sw_file folder; /* it has a prefix for as long as an older dataset stands */
    sw_claim claim;
    swi_shard shard;
    swi_aggregator *aggregator; /* NULL on other ranks */
    swi_store_root *root;       /* likewise */

    swi_commit_plan plan; /* of the round that is under way */
    bool sync_due;        /* the next step is synced */
} swi_store;

/* In participant.c. */
extern const swi_participant swi_store_participant;

#endif
