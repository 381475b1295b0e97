/* One collective call on the native writer. Whatever call a rank made and whatever has failed on
 * it, it sends one stream up and waits for one verdict, so ranks cannot hang each other. */
#include <inttypes.h>

#include "native/write/ownership.h"
#include "native/write/retention.h"
#include "native/write/store.h"

/* Up to this much data goes to the aggregator, to share its write; a rank writes more by itself. */
#define MOST_TO_SEND (64 * SWI_KIB)
/* Raising the watermark now and then keeps recovery short. */
#define SECONDS_BETWEEN_SYNCS 60.0
/* Each try costs a round, and forgets one attribute that the ranks differ on. */
#define MOST_TRIES_TO_RESTATE 64

typedef struct verdict {
    uint64_t rejected_attribute;
    uint32_t joined_names;
    uint8_t failed, closed, broken, sync_due;
} verdict;

static sw_status send_stage(swi_store *store, bool with_stage, swi_merge *merge, sw_error *error) {
    swi_channel *channel = &store->to_aggregator;
    sw_string data = with_stage ? swi_outlet_pending(&store->stage.outlet) : (sw_string){0};
    uint64_t size = data.size;
    SW_TRY(swi_send(channel, (sw_string){(const char *)&size, sizeof size}, error));
    SW_TRY(swi_send(channel, data, error));
    swi_merge_clear(merge);
    if (with_stage)
        SW_TRY(swi_sorter_drain(&store->stage.records, merge, 0, error));
    for (;;) {
        SW_TRY(swi_merge_next(merge, error));
        if (!merge->source)
            return SW_OK;
        SW_TRY(swi_send_record(channel, merge->key, merge->body, error));
    }
}

static sw_status send_summaries(swi_store *store, sw_error *error) {
    swi_source *summaries = &store->aggregator->summaries;
    while (!store->aggregator->finished) {
        SW_TRY(summaries->refill(summaries, error));
        SW_TRY(swi_send(&store->to_root, summaries->window, error));
    }
    return SW_OK;
}

/* Rank 0 starts on its own shard before it waits for the others, who are busy with theirs. */
static sw_status tabulate(swi_store *store, swi_plan plan, sw_status status,
                          swi_step_contents *contents, sw_error *error) {
    swi_tabulator *tabulator = &store->root->tabulator;
    swi_merge_clear(&tabulator->merge);
    if (status == SW_OK)
        status = swi_merge_add(&tabulator->merge, &store->aggregator->summaries, error);
    SW_TRY(swi_receive_begin(&store->to_root, status, error));
    for (uint64_t shard = 1; shard < store->topology.shards; shard++)
        SW_TRY(swi_merge_add(&tabulator->merge, &store->to_root.streams[shard].source, error));
    SW_TRY(swi_callers_check(&store->tidings.callers, error));
    tabulator->step = store->setup->first_step + store->root->accepted_steps;
    swi_tally_begin(&tabulator->tally, tabulator->step, tabulator->step - store->waiting);
    if (plan.call == SW_CALL_END_STEP)
        swi_ledger_raise_floor(&tabulator->ledger);
    return swi_tabulate(tabulator, contents, error);
}

static sw_status commit(swi_store *store, swi_plan plan, const swi_step_contents *contents,
                        sw_error *error) {
    swi_root *root = store->root;
    swi_journal *journal = &root->journal;
    if (store->stage.policy == SW_STORE_CHECK) {
        sw_status status = swi_tabulator_announce(&root->tabulator, plan.call, error);
        journal->broken = status != SW_OK;
        swi_appender_restart(&journal->catalog, 0);
        return status;
    }
    swi_shard_ends(journal)[0] = *store->stage.outlet.shard_end;
    for (uint64_t shard = 1; shard < store->topology.shards; shard++)
        swi_shard_ends(journal)[shard] = store->to_root.streams[shard].head.shard_end;
    return swi_journal_apply(journal, plan, contents, error);
}

static bool sync_is_due(swi_store *store, bool synced) {
    if (swi_drop_is_due(&store->root->journal))
        return true;
    if (store->setup->settings->sync != SW_SYNC_CLOSE)
        return false;
    double now = swi_now();
    if (synced)
        store->root->synced_at = now;
    return now - store->root->synced_at > SECONDS_BETWEEN_SYNCS;
}

static void note_lost_writes(swi_store *store) {
    store->tidings.broken |= store->stage.outlet.shard.file.lost_errno != 0;
}

static verdict judge(swi_store *store, swi_plan plan, sw_status status, sw_error *error) {
    swi_journal *journal = &store->root->journal;
    swi_tidings *tidings = &store->tidings;
    swi_step_contents contents = {0};
    status = tabulate(store, plan, status, &contents, error);
    swi_receive_end(&store->to_aggregator);
    swi_receive_end(&store->to_root);
    if (swi_callers_check(&tidings->callers, error) != SW_OK)
        status = SW_E_MISMATCH;
    if (status == SW_OK)
        status = commit(store, plan, &contents, error);
    swi_ledger_conclude(&store->root->tabulator.ledger, status == SW_OK);
    swi_tally_conclude(&store->root->tabulator.tally, status == SW_OK);
    store->root->accepted_steps += status == SW_OK && plan.call == SW_CALL_END_STEP;
    if (status != SW_OK) {
        swi_claim_failure(store->setup->comm, error);
        swi_journal_roll_back(journal);
    }
    note_lost_writes(store);
    verdict result = {.rejected_attribute = tidings->rejected_attribute,
                      .joined_names = store->root->tabulator.tally.names,
                      .failed = status != SW_OK,
                      .closed = tidings->callers.rank[SW_CALL_CLOSE] != SWI_NOBODY,
                      .broken = tidings->broken || journal->broken ||
                                journal->catalog_file.file.lost_errno,
                      .sync_due = sync_is_due(store, plan.durable && status == SW_OK)};
    /* Before any rank returns, in case it opens the dataset again at once. */
    if (journal->settings && result.closed && (!result.failed || result.broken))
        swi_release_ownership(journal);
    return result;
}

/* Sees to it that this rank's data is written, as far as the round will commit it. A write that
 * failed in the background may have been an accepted step's, and nothing can be committed after
 * that. */
static sw_status settle_data(swi_store *store, swi_plan plan, sw_status status, sw_error *error) {
    swi_outlet *outlet = &store->stage.outlet;
    if (status == SW_OK && plan.takes_stage && swi_outlet_pending(outlet).size > MOST_TO_SEND)
        status = swi_stage_flush(&store->stage, error);
    uint64_t mark = !plan.commits ? 0
                    : plan.trails ? store->accepted_mark
                                  : swi_outlet_mark(outlet);
    sw_status written =
        swi_outlet_wait(outlet, status == SW_OK ? mark : swi_outlet_mark(outlet), error);
    store->tidings.broken |= written != SW_OK;
    return written == SW_OK ? status : written;
}

/* A sync or a close vouches for what was committed, so that must still be where readers look. */
static sw_status check_shard(swi_store *store, swi_plan plan, sw_error *error) {
    const swi_segmented *shard = &store->stage.outlet.shard;
    bool closing = plan.call == SW_CALL_CLOSE;
    if (!shard->open || !(closing || plan.durable))
        return SW_OK;
    uint64_t written = swi_min(store->accepted_end, store->aggregator->tail.offset);
    sw_status status = swi_segmented_check(
        shard, written, closing && store->setup->settings->retain_steps == 0, error);
    store->tidings.broken |= status != SW_OK;
    return status;
}

/* Returns the verdict on rank 0. */
static verdict play_part(swi_store *store, swi_plan plan, sw_status status, sw_error *error) {
    swi_aggregator *aggregator = store->aggregator;
    status = settle_data(store, plan, status, error);
    if (!aggregator) {
        if (status == SW_OK)
            status = send_stage(store, plan.takes_stage, &store->outgoing, error);
        note_lost_writes(store);
        (void)swi_send_end(&store->to_aggregator, status, 0, error);
        return (verdict){0};
    }
    aggregator->plan = plan;
    status = swi_receive_begin(&store->to_aggregator, status, error);
    /* A rank that made another call has not waited for the writes that this plan would sync. */
    if (status == SW_OK)
        status = swi_callers_check(&store->tidings.callers, error);
    if (status == SW_OK)
        status = check_shard(store, plan, error);
    if (status == SW_OK)
        status = swi_aggregator_start(aggregator, error);
    if (store->root)
        return judge(store, plan, status, error);
    if (status == SW_OK)
        status = send_summaries(store, error);
    swi_receive_end(&store->to_aggregator);
    note_lost_writes(store);
    (void)swi_send_end(&store->to_root, status, *store->stage.outlet.shard_end, error);
    return (verdict){0};
}

/* Gives back the failed step's space, which matters most when the disk is full. No rank of the
 * shard may be writing meanwhile. */
static sw_status roll_back_shard(swi_store *store, sw_error *error) {
    sw_comm *group = store->topology.group;
    swi_outlet *outlet = &store->stage.outlet;
    (void)swi_outlet_wait(outlet, swi_outlet_mark(outlet), &(sw_error){0});
    SW_TRY(group->minimum(group, &(int64_t){0}, 1, error));
    if (store->aggregator) {
        swi_appender *tail = &store->aggregator->tail;
        uint64_t end = swi_max(*outlet->shard_end, swi_appender_end(tail));
        *outlet->shard_end = store->accepted_end;
        swi_appender_restart(tail, store->accepted_end);
        if (outlet->shard.open)
            (void)swi_segmented_truncate(&outlet->shard, tail->offset, end, &(sw_error){0});
    }
    return group->broadcast(group, 0, &(char){0}, 1, error);
}

static void note_success(swi_store *store, swi_plan plan) {
    store->waiting = plan.commits ? plan.trails : store->waiting + 1;
    if (plan.call != SW_CALL_END_STEP)
        return;
    /* Rank 0 has done so already, and a thread that writes in the background is idle. */
    if (store->folder.prefix.text[0])
        store->folder.prefix = (sw_prefix){0};
    store->accepted_mark = swi_outlet_mark(&store->stage.outlet);
    if (store->aggregator)
        store->accepted_end = swi_appender_end(&store->aggregator->tail);
}

static sw_status share_verdict(sw_comm *world, verdict *result, sw_error *error) {
    if (world->size == 1)
        return SW_OK;
    double start = swi_now();
    sw_status status = world->broadcast(world, 0, result, sizeof *result, error);
    swi_count_since(SW_COUNT_WAIT_NANOSECONDS, start);
    return status;
}

static sw_status number_rows(swi_store *store, uint32_t names, sw_error *error) {
    if (names == 0)
        return SW_OK;
    double start = swi_now();
    sw_string first_rows =
        store->root ? swi_bytes_view(&store->root->tabulator.tally.first_rows) : (sw_string){0};
    sw_status status =
        swi_joins_number(&store->stage.joins, store->setup->comm, names, first_rows, error);
    swi_count_since(SW_COUNT_WAIT_NANOSECONDS, start);
    return status;
}

static sw_status run_round(swi_store *store, sw_round *round, sw_error *error) {
    sw_comm *world = store->setup->comm;
    store->tidings = (swi_tidings){swi_callers_of(round->call, world->rank), 0, store->broken};
    sw_status status = SW_OK;
    if (round->failure) {
        *error = *round->failure;
        status = error->status;
    } else if (store->broken) {
        status = SW_FAIL(error, SW_E_ORDER, "an earlier commit or sync failed");
    }
    swi_plan plan = swi_plan_round(store->setup->settings, round->call, store->waiting,
                                   store->sync_due, store->folder.prefix.text[0]);
    verdict result = play_part(store, plan, status, error);
    round->closed = round->call == SW_CALL_CLOSE;
    round->broken = store->broken = true;
    /* Now, or under memory_limit the next step's puts might never get as far as a round. */
    if (store->aggregator)
        swi_aggregator_shed(store->aggregator);
    if (store->root)
        swi_tabulator_shed(&store->root->tabulator);
    SW_TRY(share_verdict(world, &result, error));
    if (result.failed || plan.call == SW_CALL_END_STEP)
        swi_bytes_reset(&store->stage.joins.first_rows);
    if (result.failed) {
        SW_TRY(world->broadcast(world, 0, error, sizeof *error, error));
        if (!result.broken)
            SW_TRY(roll_back_shard(store, error));
    } else {
        note_success(store, plan);
        SW_TRY(number_rows(store, result.joined_names, error));
    }
    if (result.failed || plan.takes_stage)
        swi_stage_clear(&store->stage);
    round->closed = result.closed;
    round->broken = store->broken = result.broken;
    round->rejected_attribute = result.rejected_attribute;
    store->sync_due = result.sync_due;
    return result.failed ? error->status : SW_OK;
}

/* Closes after a failed round, with the attributes that outlive it unless they are what fails. */
static sw_status close_after_failure(swi_store *store, const sw_round *failed, sw_error *error) {
    uint64_t rejected = failed->rejected_attribute;
    for (int tries = 0; failed->restate && tries < MOST_TRIES_TO_RESTATE; tries++) {
        sw_error cause;
        sw_round round = {.call = SW_CALL_CLOSE};
        if (failed->restate(failed->context, store, rejected, &cause) != SW_OK)
            round.failure = &cause;
        sw_status status = run_round(store, &round, error);
        if (status == SW_OK || round.broken)
            return status;
        rejected = round.rejected_attribute;
        if (!rejected)
            break;
    }
    return run_round(store, &(sw_round){.call = SW_CALL_CLOSE}, error);
}

sw_status sw_store_round(void *state, sw_round *round, sw_error *error) {
    swi_store *store = state;
    sw_status status = run_round(store, round, error);
    if (status == SW_OK || !(round->closed || round->broken))
        return status;
    /* The accepted steps still deserve a proper close, and its failure is the graver news. */
    sw_error graver;
    if (!round->broken && close_after_failure(store, round, &graver) != SW_OK)
        *error = graver;
    if (store->waiting > 0 && store->stage.policy != SW_STORE_CHECK)
        swi_add_context(error, "%" PRIu64 " earlier %s not yet committed, and may be lost",
                        store->waiting, store->waiting == 1 ? "step was" : "steps were");
    store->waiting = 0;
    return error->status;
}
