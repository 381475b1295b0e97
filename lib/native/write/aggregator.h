/* An aggregator's part of a round. It merges its ranks' records by name, adds their small data and
 * its long lists of blocks to the shard in one write, and yields one summary for each name.
 *
 * All its ranks are in the round by then, so the end of the shard is its own. */
#ifndef SWI_AGGREGATOR_H
#define SWI_AGGREGATOR_H

#include "native/write/channel.h"
#include "native/write/item_tree.h"
#include "native/write/plan.h"
#include "native/write/report.h"

typedef struct swi_aggregator {
    swi_source summaries; /* the shard is written by the time that this ends */
    swi_stage *stage;
    swi_channel *members;
    swi_plan plan; /* the caller sets it for each round */
    bool finished;
    uint64_t last_end, small_commits; /* of the shard; and how many in a row added little to it */

    uint64_t *bases; /* where each member's buffer went */
    swi_merge merge;
    swi_appender tail;
    swi_item_tree tree;
    swi_rank_report report;
    swi_agreement agreement;
    swi_bytes body, batch;
} swi_aggregator;

/* It starts as all zero. */
sw_status swi_aggregator_init(swi_aggregator *aggregator, swi_stage *stage, swi_channel *members,
                              sw_error *error);

/* After swi_receive_begin. */
sw_status swi_aggregator_start(swi_aggregator *aggregator, sw_error *error);

/* After a round: frees the scratch memory that large attributes have swollen. */
void swi_aggregator_shed(swi_aggregator *aggregator);

void swi_aggregator_free(swi_aggregator *aggregator);

#endif
