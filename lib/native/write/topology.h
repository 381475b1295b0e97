/* Who writes which shard. The ranks of a shard form a group within one node; its lowest rank is the
 * aggregator, and rank 0 is the aggregator of shard 0. */
#ifndef SWI_TOPOLOGY_H
#define SWI_TOPOLOGY_H

#include "comm/comm.h"

typedef struct swi_topology {
    sw_comm *group;
    sw_comm *aggregators; /* NULL on other ranks; a rank in it is the number of a shard */
    uint64_t shard, shards;
} swi_topology;

/* Collective. `wanted` is 0 for the default. */
sw_status swi_topology_build(sw_comm *world, uint64_t wanted, swi_topology *topology,
                             sw_error *error);

void swi_topology_free(swi_topology *topology, bool alone);

#endif
