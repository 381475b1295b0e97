/* A job of more ranks than a machine can hold, as a communicator. Every rank runs the real library,
 * but one after another: a rank runs when its first message is asked for.
 *
 * That works for one step, because messages only go up and broadcasts only down. A communicator's
 * first rank has run before the others, who get its broadcasts from a tape. Where the tape ends,
 * at the step's verdict, they get SW_E_TIMEOUT and must abandon their writer.
 *
 * Rank 0 is the calling process and all others are in one child of it, so the caller's memory and
 * processor time are those of rank 0 alone. */
#ifndef SIMULATION_H
#define SIMULATION_H

#include <stepwell_engine.h>

typedef struct traffic {
    uint64_t messages, bytes;
} traffic;

typedef struct simulation {
    int nodes, ranks_per_node;
    bool round_robin; /* ranks are dealt to the nodes in turn, not in blocks */
    void (*run_rank)(sw_comm *world);
    traffic from_members, from_aggregators; /* what rank 0 received */
} simulation;

/* Calls run_rank for rank 0, and so for all. The job must have one shard for each node. */
void simulate(simulation *job);

_Noreturn void die(const char *message);

#endif
