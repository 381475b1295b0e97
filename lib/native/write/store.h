/* The native writer, as one rank has it.
 *
 * A put goes to the rank's stage. In a round, the stages of a shard's ranks stream to its
 * aggregator, the aggregators' summaries stream to rank 0, its tabulator makes the step's table,
 * its journal commits it, and a verdict of constant size goes to all. */
#ifndef SWI_STORE_H
#define SWI_STORE_H

#include "native/write/aggregator.h"
#include "native/write/tabulator.h"
#include "native/write/topology.h"

typedef struct swi_root {
    swi_journal journal;
    swi_tabulator tabulator;
    sw_store_observer observer;
    uint64_t accepted_steps; /* since opening */
    double synced_at;
} swi_root;

typedef struct swi_store {
    const sw_engine_setup *setup;
    swi_topology topology;
    sw_file folder; /* it has a prefix for as long as an older dataset stands */
    swi_claim claim;
    swi_stage stage;

    swi_tidings tidings;
    swi_channel to_aggregator, to_root;
    swi_merge outgoing;
    swi_aggregator *aggregator; /* NULL on other ranks */
    swi_root *root;             /* likewise */

    uint64_t accepted_end;  /* of the shard; only an aggregator knows it */
    uint64_t accepted_mark; /* in the outlet */
    uint64_t waiting;       /* steps that are accepted and not committed */
    bool sync_due;          /* the next step also raises the watermark */
    bool broken;
} swi_store;

#endif
