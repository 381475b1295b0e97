/* The native writer's share in a round, in the order in which the agreement calls for it. */
#include "native/write/journal.h"
#include "native/write/store.h"

/* Syncing now and then keeps recovery short. */
#define SECONDS_BETWEEN_SYNCS 60.0

/* A round that replaces an older dataset must be durable, since that one then goes. */
static swi_commit_plan plan_round(const swi_store *store, sw_call call) {
    const sw_settings *settings = store->setup->settings;
    bool replaces = store->folder.prefix.text[0];
    swi_commit_plan plan = {.call = call, .commits = true};
    if (call != SW_CALL_END_STEP) {
        plan.durable = call == SW_CALL_SYNC || settings->sync != SW_SYNC_NONE ||
                       settings->retain_steps > 0 || replaces;
    } else if (settings->sync == SW_SYNC_STEP || store->sync_due || replaces) {
        plan.durable = true;
    } else if (swi_uploads(&store->folder)) {
        /* Nobody could see a commit without a sync, and a part of one would look like damage. */
        plan.commits = plan.durable = store->agreement.waiting_steps + 1 >= settings->commit_every;
    } else {
        plan.defers_own = settings->async;
        plan.commits = store->agreement.waiting_steps + !plan.defers_own >= settings->commit_every;
    }
    return plan;
}

static sw_status prepare(void *self, sw_call call, sw_status status, sw_string *inline_data,
                         sw_error *error) {
    swi_store *store = self;
    store->plan = plan_round(store, call);
    if (call == SW_CALL_END_STEP && store->shard.uses_array_codecs)
        store->agreement.vote.features |= SWI_ARRAY_CODECS;
    if (call != SW_CALL_SYNC && store->agreement.has_named_types)
        store->agreement.vote.features |= SWI_NAMED_TYPES;
    return swi_shard_prepare(&store->shard, store->plan, status, inline_data, error);
}

/* ---- On an aggregator ---- */

static sw_status begin_group(void *self, sw_error *error) {
    swi_store *store = self;
    return swi_aggregator_begin(store->aggregator, store->plan, error);
}

static sw_status add_inline(void *store, sw_string inline_data, uint64_t *offset, sw_error *error) {
    return swi_aggregator_add_inline(((swi_store *)store)->aggregator, inline_data, offset, error);
}

static sw_status add_block(void *store, sw_string description, uint64_t rank, bool first,
                           const swi_block_record *block, sw_error *error) {
    return swi_aggregator_add_block(((swi_store *)store)->aggregator, description, rank, first,
                                    block, error);
}

static sw_status end_blocks(void *store, sw_string description, sw_string *items, sw_error *error) {
    return swi_aggregator_end_blocks(((swi_store *)store)->aggregator, description, items, error);
}

static sw_status write_group(void *self, uint64_t *end, sw_error *error) {
    swi_store *store = self;
    SW_TRY(swi_aggregator_write(store->aggregator, store->plan, end, error));
    store->agreement.vote.rolls |= swi_aggregator_will_roll(store->aggregator);
    return SW_OK;
}

/* ---- On rank 0 ---- */

static swi_attribute_tracker *tracker_of(swi_store *store) {
    return &store->agreement.root->attributes;
}

static sw_status begin_table(void *self, sw_error *error) {
    swi_store *store = self;
    swi_step_table_begin(&store->root->table, store->plan.call);
    if (store->agreement.waiting_steps > 0)
        return SW_OK;
    return swi_drop_late_attributes(&store->root->history, &tracker_of(store)->dataset, error);
}

static sw_status look_up_rows(void *self, sw_string name, uint64_t *rows, sw_error *error) {
    swi_store *store = self;
    uint64_t committed = store->root->journal.steps - store->agreement.waiting_steps;
    return swi_find_rows(&store->root->history, committed, name, rows, error);
}

static sw_status look_up_step(void *self, const char *name, uint64_t *step, sw_error *error) {
    swi_store *store = self;
    uint64_t committed = store->root->journal.steps - store->agreement.waiting_steps;
    return swi_find_step(&store->root->history, committed, name, step, error);
}

static sw_status add_variable(void *store, const swi_agreed_variable *variable, sw_error *error) {
    return swi_step_table_add(&((swi_store *)store)->root->table, variable, error);
}

static sw_status commit(void *self, sw_call call, sw_error *error) {
    (void)call;
    swi_store *store = self;
    swi_store_root *root = store->root;
    unsigned features = (unsigned)store->agreement.vote.features |
                        (store->agreement.root->has_corrections ? SWI_CORRECTIONS : 0);
    SW_TRY(swi_require_features(&root->journal, features, error));
    SW_TRY(swi_step_table_finish(&root->table, tracker_of(store), error));
    for (uint64_t shard = 0; shard < store->agreement.topology.groups; shard++)
        swi_shard_ends(&root->journal)[shard] = swi_group_end(&store->agreement, shard);
    if (store->plan.call == SW_CALL_CLOSE)
        root->journal.header.times = store->agreement.vote.times;
    return swi_commit(&root->journal, store->plan, &root->table.contents, error);
}

static bool sync_is_due(swi_store *store, bool synced) {
    const swi_journal *journal = &store->root->journal;
    /* The next step will start a segment, and can then drop the oldest step at once. */
    bool will_drop = store->agreement.vote.rolls &&
                     journal->steps - journal->header.first_step >= journal->settings->retain_steps;
    if (will_drop || swi_drop_is_due(journal))
        return true;
    if (store->setup->settings->sync != SW_SYNC_CLOSE)
        return false;
    double now = swi_now();
    if (synced)
        store->root->synced_at = now;
    return now - store->root->synced_at > SECONDS_BETWEEN_SYNCS;
}

static void decide(void *self, swi_verdict *verdict) {
    swi_store *store = self;
    swi_journal *journal = &store->root->journal;
    swi_step_table_conclude(&store->root->table, !verdict->failed);
    if (verdict->failed)
        swi_roll_back(journal);
    verdict->broken |= journal->broken || swi_segmented_has_lost_writes(&journal->catalog_file);
    verdict->sync_due = sync_is_due(store, store->plan.durable && !verdict->failed);
    /* Before any rank returns, in case it opens the dataset again at once. */
    if (verdict->closed && (!verdict->failed || verdict->broken))
        swi_journal_close(journal, false);
}

/* ---- On every rank ---- */

static bool is_broken(const void *store) {
    return swi_shard_is_broken(&((const swi_store *)store)->shard);
}

/* Gives back the failed step's space, which matters most when the disk is full. The shard's ranks
 * wait for each other before and after, since none may be writing meanwhile. */
static sw_status roll_back_shard(swi_store *store, sw_error *error) {
    sw_comm *members = store->agreement.topology.members;
    swi_shard_drain(&store->shard);
    SW_TRY(members->minimum(members, &(int64_t){0}, 1, error));
    if (store->aggregator)
        swi_aggregator_roll_back(store->aggregator);
    return members->broadcast(members, 0, &(char){0}, 1, error);
}

static sw_status finish(void *self, const swi_verdict *verdict, sw_error *error) {
    swi_store *store = self;
    swi_commit_plan plan = store->plan;
    uint64_t *waiting = &store->agreement.waiting_steps;
    bool accepts_step = !verdict->failed && plan.call == SW_CALL_END_STEP;
    store->sync_due = verdict->sync_due;
    if (verdict->failed && !verdict->broken)
        SW_TRY(roll_back_shard(store, error));
    if (!verdict->failed)
        *waiting = plan.commits ? plan.defers_own : *waiting + 1;
    if (accepts_step && store->aggregator)
        swi_aggregator_accept(store->aggregator);
    /* Rank 0 has renamed the files of a replacement, and no background thread is using the folder.
     */
    if (accepts_step && store->folder.prefix.text[0]) {
        store->folder.prefix = (sw_prefix){0};
        if (swi_uploads(&store->folder)) /* An open object does not follow its new name. */
            sw_file_close(&store->shard.file.file);
    }
    if (verdict->failed || plan.call != SW_CALL_SYNC)
        swi_shard_end_step(&store->shard, accepts_step);
    return SW_OK;
}

static sw_status limit_records(void *store, sw_error *error) {
    return swi_shard_limit_records(&((swi_store *)store)->shard, error);
}

const swi_participant swi_store_participant = {
    .prepare = prepare,
    .begin_group = begin_group,
    .add_inline = add_inline,
    .add_block = add_block,
    .end_blocks = end_blocks,
    .write_group = write_group,
    .begin_table = begin_table,
    .look_up_rows = look_up_rows,
    .look_up_step = look_up_step,
    .add_variable = add_variable,
    .commit = commit,
    .decide = decide,
    .is_broken = is_broken,
    .finish = finish,
    .limit_records = limit_records,
};
