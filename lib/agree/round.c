/* The course of a round on each rank, and the agreement's own life. */
#include "agree/agreement.h"

/* Each try costs a round, and forgets one attribute that the ranks differ on. */
#define MOST_TRIES_TO_RESTATE 64

/* A sync in mid-step leaves that step's records alone. */
static bool takes_records(sw_call call) {
    return call != SW_CALL_SYNC;
}

static void complete_vote(sw_agreement *self) {
    if (self->participant->is_broken)
        self->vote.broken |= self->participant->is_broken(self->self);
}

/* ---- A rank that is no aggregator ---- */

static sw_status send_records(sw_agreement *self, sw_call call, sw_string inline_data,
                              sw_error *error) {
    swi_gather *gather = &self->to_aggregator;
    swi_merge *merge = &self->outgoing;
    SW_TRY(swi_send(gather, SWI_BYTES_OF(inline_data.size), error));
    SW_TRY(swi_send(gather, inline_data, error));
    swi_merge_clear(merge);
    if (takes_records(call))
        SW_TRY(swi_sorter_drain(&self->records, merge, error));
    for (;;) {
        SW_TRY(swi_merge_next(merge, error));
        if (!merge->source)
            return SW_OK;
        SW_TRY(swi_send_record(gather, merge->key, merge->body, error));
    }
}

/* ---- An aggregator ---- */

static sw_status start_group(sw_agreement *self, sw_call call, sw_string inline_data,
                             sw_status status, sw_error *error) {
    SW_TRY(swi_gather_begin(&self->to_aggregator, status, error));
    /* A rank that made another call has prepared for that one, and its data may not be written. */
    SW_TRY(swi_check_calls(&self->vote, error));
    if (self->participant->begin_group)
        SW_TRY(self->participant->begin_group(self->self, error));
    return swi_group_start(self->group, inline_data, takes_records(call), error);
}

static sw_status write_group(sw_agreement *self, uint64_t *end, sw_error *error) {
    return self->participant->write_group ? self->participant->write_group(self->self, end, error)
                                          : SW_OK;
}

static sw_status send_summaries(sw_agreement *self, uint64_t *end, sw_error *error) {
    swi_source *summaries = &self->group->summaries;
    while (!swi_group_is_summarised(self->group)) {
        SW_TRY(summaries->refill(summaries, error));
        SW_TRY(swi_send(&self->to_root, summaries->window, error));
    }
    return write_group(self, end, error);
}

/* ---- Rank 0 ---- */

/* In a small step, the first batch of summaries is all of them. Rank 0 then writes its group's data
 * while the other aggregators write theirs, and otherwise once the merge has drawn the last. */
static sw_status merge_summaries(sw_agreement *self, sw_status status, sw_error *error) {
    swi_root *root = self->root;
    if (status == SW_OK)
        status = swi_merge_add(&root->merge, &self->group->summaries, error);
    bool writes_first = swi_group_is_summarised(self->group);
    if (status == SW_OK && writes_first)
        status = write_group(self, &root->group_end, error);
    SW_TRY(swi_gather_begin(&self->to_root, status, error));
    for (uint64_t group = 1; group < self->topology.groups; group++)
        SW_TRY(swi_merge_add(&root->merge, &self->to_root.streams[group].source, error));
    SW_TRY(swi_check_calls(&self->vote, error));
    SW_TRY(swi_root_merge(self, error));
    return writes_first ? SW_OK : write_group(self, &root->group_end, error);
}

static swi_verdict decide(sw_agreement *self, sw_call call, sw_status status, sw_error *error) {
    const swi_participant *participant = self->participant;
    status = merge_summaries(self, status, error);
    swi_gather_end(&self->to_aggregator);
    swi_gather_end(&self->to_root);
    if (swi_check_calls(&self->vote, error) != SW_OK)
        status = SW_E_MISMATCH;
    if (status == SW_OK && participant->commit)
        status = participant->commit(self->self, call, error);
    swi_root_conclude(self->root, call, status == SW_OK);
    if (status != SW_OK)
        swi_name_failing_rank(self->world, error);
    complete_vote(self);
    swi_verdict verdict = {.rejected_attribute = self->vote.rejected_attribute,
                           .joined_names = self->root->rows.names,
                           .failed = status != SW_OK,
                           .closed = self->vote.callers[SW_CALL_CLOSE] != SWI_NOBODY,
                           .broken = self->vote.broken != 0};
    if (participant->decide)
        participant->decide(self->self, &verdict);
    return verdict;
}

/* ---- Every rank ---- */

/* The way up the tree. Only rank 0 returns a verdict; a failure to send reaches it as a vote. */
static swi_verdict cast_vote(sw_agreement *self, sw_call call, sw_status status, sw_error *error) {
    sw_string inline_data = {0};
    uint64_t group_end = 0;
    if (self->participant->prepare)
        status = self->participant->prepare(self->self, call, status, &inline_data, error);
    if (status == SW_OK && self->has_grown && takes_records(call))
        status = swi_settle_shapes(self, error);
    if (self->group)
        status = start_group(self, call, inline_data, status, error);
    if (self->root)
        return decide(self, call, status, error);
    if (status == SW_OK)
        status = self->group ? send_summaries(self, &group_end, error)
                             : send_records(self, call, inline_data, error);
    if (self->group)
        swi_gather_end(&self->to_aggregator);
    complete_vote(self);
    if (call == SW_CALL_CLOSE)
        swi_spread_add_own(&self->vote.times);
    (void)swi_send_end(self->group ? &self->to_root : &self->to_aggregator, status, group_end,
                       error);
    return (swi_verdict){0};
}

static sw_status share_verdict(sw_comm *world, swi_verdict *verdict, sw_error *error) {
    if (world->size == 1)
        return SW_OK;
    double start = swi_now();
    sw_status status = world->broadcast(world, 0, verdict, sizeof *verdict, error);
    swi_count_since(SW_COUNT_WAIT_NANOSECONDS, start);
    SW_TRY(status);
    return verdict->failed ? world->broadcast(world, 0, error, sizeof *error, error) : SW_OK;
}

static sw_status follow_verdict(sw_agreement *self, sw_call call, const swi_verdict *verdict,
                                sw_error *error) {
    if (verdict->failed || call == SW_CALL_END_STEP)
        swi_bytes_reset(&self->rows.first_rows);
    if (self->participant->finish)
        SW_TRY(self->participant->finish(self->self, verdict, error));
    if (!verdict->failed && verdict->joined_names > 0)
        SW_TRY(swi_share_first_rows(&self->rows, self->world, verdict->joined_names,
                                    self->root ? &self->root->rows : NULL, error));
    if (verdict->failed || takes_records(call)) {
        swi_sorter_clear(&self->records);
        swi_clear_own_rows(&self->rows);
        self->placed_records = 0;
        if (self->has_grown)
            swi_sorter_free(&self->grown);
        self->has_grown = false;
    }
    return SW_OK;
}

static sw_status run_round(sw_agreement *self, sw_round *round, sw_error *error) {
    sw_status status = SW_OK;
    self->vote = swi_vote_of(round->call, self->world->rank, self->broken);
    if (round->failure) {
        *error = *round->failure;
        status = error->status;
    } else if (self->broken) {
        status = SW_FAIL(error, SW_E_ORDER, "an earlier commit or sync failed");
    }
    swi_verdict verdict = cast_vote(self, round->call, status, error);
    /* Under memory_limit, the next step's puts need this memory back. */
    if (self->group)
        swi_group_trim(self->group);
    /* These stand if the ranks can no longer reach each other. */
    round->closed = round->call == SW_CALL_CLOSE;
    round->broken = self->broken = true;
    SW_TRY(share_verdict(self->world, &verdict, error));
    SW_TRY(follow_verdict(self, round->call, &verdict, error));
    round->closed = verdict.closed;
    round->broken = self->broken = verdict.broken;
    round->rejected_attribute = verdict.rejected_attribute;
    return verdict.failed ? error->status : SW_OK;
}

/* Closes after a failed round, with the attributes that outlive it unless they are what fails. */
static sw_status close_after_failure(sw_agreement *self, const sw_round *failed, sw_error *error) {
    uint64_t rejected = failed->rejected_attribute;
    for (int tries = 0; failed->restate && tries < MOST_TRIES_TO_RESTATE; tries++) {
        sw_error cause;
        sw_round round = {.call = SW_CALL_CLOSE};
        if (failed->restate(failed->context, self, rejected, &cause) != SW_OK)
            round.failure = &cause;
        sw_status status = run_round(self, &round, error);
        if (status == SW_OK || round.broken)
            return status;
        rejected = round.rejected_attribute;
        if (!rejected)
            break;
    }
    return run_round(self, &(sw_round){.call = SW_CALL_CLOSE}, error);
}

sw_status sw_agreement_round(sw_agreement *agreement, sw_round *round, sw_error *error) {
    sw_status status = run_round(agreement, round, error);
    if (status == SW_OK || !round->closed || round->broken)
        return status;
    /* The accepted steps still deserve a proper close, and its failure is the graver one. */
    sw_error graver;
    if (close_after_failure(agreement, round, &graver) != SW_OK)
        *error = graver;
    return error->status;
}

/* ---- Making and freeing ---- */

static sw_status take_roles(sw_agreement *self, sw_error *error) {
    const swi_topology *topology = &self->topology;
    int rank = self->world->rank;
    SW_TRY(swi_gather_init(&self->to_aggregator, topology->members, rank, &self->vote, error));
    if (!topology->aggregators)
        return SW_OK;
    SW_TRY(swi_gather_init(&self->to_root, topology->aggregators, rank, &self->vote, error));
    SW_TRY(swi_group_new(self, &self->group, error));
    return rank == 0 ? swi_root_new(&self->vote, &self->root, error) : SW_OK;
}

sw_status swi_agreement_init(sw_agreement *agreement, const sw_engine_setup *setup, uint64_t groups,
                             const swi_participant *participant, void *self, sw_error *error) {
    sw_comm *world = agreement->world = setup->comm;
    agreement->setup = setup;
    agreement->participant = participant;
    agreement->self = self;
    SW_TRY(swi_topology_build(world, groups, &agreement->topology, error));
    return sw_agree(world, take_roles(agreement, error), error);
}

void swi_agreement_free(sw_agreement *agreement, bool alone) {
    swi_root_free(agreement->root);
    swi_group_free(agreement->group);
    swi_gather_free(&agreement->to_root);
    swi_gather_free(&agreement->to_aggregator);
    swi_topology_free(&agreement->topology, alone);
    swi_sorter_free(&agreement->records);
    swi_sorter_free(&agreement->grown);
    swi_free_own_rows(&agreement->rows);
    swi_merge_free(&agreement->outgoing);
    swi_bytes_free(&agreement->body);
}
