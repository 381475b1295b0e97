/* Agreement between ranks: the round behind every end of a step, sync and close, and its rules.
 *
 * During a step, each rank keeps a record of each put and each update of attributes. A round is a
 * two-phase commit over a tree of two levels. The ranks of a group stream their records, sorted by
 * name, to the group's aggregator. That checks them against each other and streams one summary for
 * each name to rank 0, which checks those in turn and sends every rank the verdict.
 *
 * Whatever call a rank made and whatever has failed on it, it sends one stream and waits for one
 * verdict, so ranks cannot hang each other. Nothing here touches a dataset: an engine takes part
 * through a swi_participant. */
#ifndef SWI_AGREEMENT_H
#define SWI_AGREEMENT_H

#include "agree/attributes.h"
#include "agree/corrections.h"
#include "agree/gather.h"
#include "agree/report.h"
#include "agree/rows.h"
#include "agree/topology.h"
#include "sort/sorter.h"

/* Rank 0's answer to a round, which every rank gets. */
typedef struct swi_verdict {
    uint64_t rejected_attribute; /* as in sw_round, like `closed` and `broken` */
    uint32_t joined_names;
    uint8_t failed, closed, broken;

    /* The rest is the participant's. */
    uint8_t sync_due;     /* the next step is to be synced */
    uint8_t discarded;    /* a stream has no room for the step */
    uint64_t oldest_step; /* that a stream still holds */
} swi_verdict;

/* What a participant knows of one put. */
typedef struct swi_block_record {
    sw_string details; /* its own bytes, which come back to it on the aggregator */
    uint64_t offset;   /* of the block's data */
    bool is_inline;    /* the offset counts from the start of the rank's inline data */
    uint64_t digest;   /* of the values; it is only compared for a put of the whole variable */
} swi_block_record;

/* A variable of the step, on which all ranks agree. */
typedef struct swi_agreed_variable {
    sw_string name; /* also ends in a NUL */
    sw_string description;
    uint64_t rows; /* of a joined one */
    /* For each group with blocks that no put of the whole variable hides: its number as a varint,
     * and as a blob what end_blocks gave there. */
    sw_string parts;
    swi_step_attributes attributes;
} swi_agreed_variable;

/* An engine's share in a round, in the order of the calls. Any member may be NULL. A failure fails
 * the round on all ranks. */
typedef struct swi_participant {
    /* On every rank, with the rank's status so far, which it returns unless it fails itself. The
     * inline data goes to the aggregator with the records. */
    sw_status (*prepare)(void *self, sw_call call, sw_status status, sw_string *inline_data,
                         sw_error *error);

    /* On each aggregator. add_inline says where the bytes go, and the offsets of blocks then count
     * from there. A block that is `first` replaces all earlier ones. write_group comes once every
     * name is summarised, and says where the group's data ends. */
    sw_status (*begin_group)(void *self, sw_error *error);
    sw_status (*add_inline)(void *self, sw_string inline_data, uint64_t *offset, sw_error *error);
    sw_status (*add_block)(void *self, sw_string description, uint64_t rank, bool first,
                           const swi_block_record *block, sw_error *error);
    sw_status (*end_blocks)(void *self, sw_string description, sw_string *blocks, sw_error *error);
    sw_status (*write_group)(void *self, uint64_t *end, sw_error *error);

    /* On rank 0. `commit` is the last act that can fail, and comes only if nothing else has. Then
     * `decide` comes in any case, and may add to the verdict. */
    sw_status (*begin_table)(void *self, sw_error *error);
    swi_row_lookup look_up_rows;
    swi_step_lookup look_up_step;
    sw_status (*add_variable)(void *self, const swi_agreed_variable *variable, sw_error *error);
    sw_status (*commit)(void *self, sw_call call, sw_error *error);
    void (*decide)(void *self, swi_verdict *verdict);

    /* On every rank: whether data of accepted steps may be lost, and the reaction to the verdict.
     */
    bool (*is_broken)(const void *self);
    sw_status (*finish)(void *self, const swi_verdict *verdict, sw_error *error);

    /* Within a step, in place of swi_spill_records, when the records exceed their budget. */
    sw_status (*limit_records)(void *self, sw_error *error);
} swi_participant;

/* An aggregator's merge of its group's records. */
typedef struct swi_group {
    swi_source summaries; /* it makes them on demand, a batch at a time */
    struct sw_agreement *agreement;
    swi_merge merge;
    swi_rank_report report;
    swi_summary_builder builder;
    swi_bytes body, batch;
    uint64_t inline_offsets[]; /* for each rank of the group */
} swi_group;

/* Rank 0's merge of the groups' summaries, and what it remembers from step to step. */
typedef struct swi_root {
    uint64_t step, accepted_steps; /* the number of the open step; and how many since the open */
    uint64_t group_end;            /* that of its own group */
    bool has_dataset_update, has_corrections; /* in this round */
    swi_merge merge;
    swi_summary_builder builder;
    swi_attribute_tracker attributes;
    swi_row_counter rows;
    swi_recent_names recent;
    swi_bytes parts, description;
} swi_root;

struct sw_agreement {
    const sw_engine_setup *setup;
    sw_comm *world;
    const swi_participant *participant;
    void *self; /* the participant's */
    swi_topology topology;
    swi_gather to_aggregator, to_root;
    swi_group *group; /* NULL unless this rank is an aggregator */
    swi_root *root;   /* NULL unless it is rank 0 */

    swi_sorter records;
    size_t placed_records; /* so many of those in memory no longer refer to the inline data */
    swi_sorter grown;      /* the description of each put that has enlarged a shape */
    bool has_grown;
    swi_own_rows rows;
    swi_bytes body;
    swi_merge outgoing;

    swi_vote vote;
    uint64_t waiting_steps; /* accepted, and not yet committed; the participant keeps the count */
    bool broken;
    bool has_named_types; /* some record of this rank has had one */
};

/* Collective, on an agreement that is all zero. `groups` is 0 for the default. Free it also after a
 * failure. */
sw_status swi_agreement_init(sw_agreement *agreement, const sw_engine_setup *setup, uint64_t groups,
                             const swi_participant *participant, void *self, sw_error *error);
void swi_agreement_free(sw_agreement *agreement, bool alone);

/* In `commit`: what write_group gave in a group. */
static inline uint64_t swi_group_end(const sw_agreement *agreement, uint64_t group) {
    return group ? agreement->to_root.streams[group].head.group_end : agreement->root->group_end;
}

/* ---- records.c: within a step ---- */

/* Refuses a put that would exceed a limit. It comes before anything is done with the data. */
static inline sw_status swi_admit_put(sw_agreement *agreement, const sw_engine_put *put,
                                      sw_error *error) {
    return put->layout == SW_JOINED ? swi_add_own_rows(&agreement->rows, put->name, 0, error)
                                    : SW_OK;
}

sw_status swi_record_put(sw_agreement *agreement, const sw_engine_put *put,
                         const swi_block_record *block, sw_error *error);

/* Notes that the participant has itself written the inline data so far, at `offset`. */
void swi_place_inline(sw_agreement *agreement, uint64_t offset);

/* Moves the records to a scratch file. They must not refer to the inline data. */
sw_status swi_spill_records(sw_agreement *agreement, sw_error *error);

/* ---- growth.c ---- */

/* If a shape has grown in the step, this comes after the participant has prepared. */
sw_status swi_settle_shapes(sw_agreement *agreement, sw_error *error);

/* ---- group.c: an aggregator's share in a round ---- */

sw_status swi_group_new(sw_agreement *agreement, swi_group **group, sw_error *error);

/* Takes the inline data and starts the merge, after swi_gather_begin. */
sw_status swi_group_start(swi_group *group, sw_string inline_data, bool with_records,
                          sw_error *error);

static inline bool swi_group_is_summarised(const swi_group *group) {
    return !group->merge.source;
}

/* After a round: frees the scratch memory that large attributes have swollen. */
void swi_group_trim(swi_group *group);
void swi_group_free(swi_group *group);

/* ---- root.c: rank 0's share ---- */

sw_status swi_root_new(swi_vote *vote, swi_root **root, sw_error *error);

/* Gives the participant each variable of the summaries, which the caller has added to the merge. */
sw_status swi_root_merge(sw_agreement *agreement, sw_error *error);

/* Keeps or undoes what that has changed. */
void swi_root_conclude(swi_root *root, sw_call call, bool accepted);
void swi_root_free(swi_root *root);

#endif
