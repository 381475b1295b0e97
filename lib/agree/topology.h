/* The groups of ranks. A group lies within one node, and its lowest rank is its aggregator; rank 0
 * is that of group 0. In the native format each group has a group of its own. */
#ifndef SWI_TOPOLOGY_H
#define SWI_TOPOLOGY_H

#include "net/comm.h"

typedef struct swi_topology {
    sw_comm *members;     /* of this rank's group */
    sw_comm *aggregators; /* NULL on other ranks; a rank in it is the number of a group */
    uint64_t group, groups;
    int node_ranks; /* on this rank's node */
} swi_topology;

/* Collective. `wanted` is 0 for the default. */
sw_status swi_topology_build(sw_comm *world, uint64_t wanted, swi_topology *topology,
                             sw_error *error);

void swi_topology_free(swi_topology *topology, bool alone);

#endif
