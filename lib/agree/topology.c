#include "agree/topology.h"

/* Ranks scale on files of their own and not on a shared one, up to what a node's disks can take. */
#define DEFAULT_GROUPS 8

/* Each node gets one group, and of the rest a share in proportion to its other ranks. */
static sw_status count_extra_groups(sw_comm *world, const sw_comm *node, uint64_t wanted,
                                    swi_topology *topology, int *extra_here, sw_error *error) {
    uint64_t ranks = (uint64_t)world->size;
    uint64_t spare_here = (uint64_t)node->size - 1;
    uint64_t spare_before;
    uint64_t spare;
    SW_TRY(world->sum(world, node->rank == 0 ? spare_here : 0, &spare_before, &spare, error));
    uint64_t nodes = ranks - spare;
    topology->groups = swi_max(nodes, swi_min(wanted ? wanted : DEFAULT_GROUPS, ranks));
    uint64_t extra = topology->groups - nodes;
    *extra_here =
        spare ? (int)((spare_before + spare_here) * extra / spare - spare_before * extra / spare)
              : 0;
    return SW_OK;
}

static sw_status split_node(sw_comm *world, sw_comm *node, uint64_t wanted, swi_topology *topology,
                            sw_error *error) {
    int extra;
    SW_TRY(count_extra_groups(world, node, wanted, topology, &extra, error));
    sw_status status = node->broadcast(node, 0, &extra, sizeof extra, error);
    int colour = (int)((int64_t)node->rank * (extra + 1) / node->size);
    if (status == SW_OK)
        status = node->split(node, colour, &topology->members, error);
    return sw_agree(world, status, error);
}

sw_status swi_topology_build(sw_comm *world, uint64_t wanted, swi_topology *topology,
                             sw_error *error) {
    sw_comm *node = NULL;
    SW_TRY(world->split(world, SW_COMM_NODE, &node, error));
    topology->node_ranks = node->size;
    sw_status status = split_node(world, node, wanted, topology, error);
    swi_comm_release(node, false);
    SW_TRY(status);
    sw_comm *members = topology->members;
    SW_TRY(
        world->split(world, members->rank == 0 ? 0 : SW_COMM_NONE, &topology->aggregators, error));
    topology->group = topology->aggregators ? (uint64_t)topology->aggregators->rank : 0;
    return members->broadcast(members, 0, &topology->group, sizeof topology->group, error);
}

void swi_topology_free(swi_topology *topology, bool alone) {
    swi_comm_release(topology->aggregators, alone);
    swi_comm_release(topology->members, alone);
}
