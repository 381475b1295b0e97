/* Opening and freeing the native writer, and its public calls. */
#include "native/write/store.h"

#include <inttypes.h>

#include "attributes/set.h"

/* What the ranks of a shard have in shared memory. */
typedef struct shared_state {
    _Atomic uint64_t shard_end, leap_from;
    double claim_valid_until;
} shared_state;

static sw_status take_roles(swi_store *store, sw_error *error) {
    sw_comm *members = store->agreement.topology.members;
    shared_state *shared;
    SW_TRY(members->share(members, (void **)&shared, error));
    store->shard.end = &shared->shard_end;
    store->shard.leap_from = &shared->leap_from;
    store->claim.name = SWI_CLAIM_NAME;
    store->claim.valid_until = &shared->claim_valid_until;
    if (!store->agreement.group)
        return SW_OK;
    atomic_init(&shared->shard_end, 0);
    atomic_init(&shared->leap_from, SWI_NO_LEAP);
    shared->claim_valid_until = 0;
    if (!(store->aggregator = swi_allocate_zeroed(1, sizeof *store->aggregator)) ||
        (store->agreement.root && !(store->root = swi_allocate_zeroed(1, sizeof *store->root))))
        return SW_NO_MEMORY(error);
    return SW_OK;
}

static sw_status take_ownership(swi_store *store, sw_error *error) {
    swi_journal *journal = &store->root->journal;
    journal->setup = store->setup;
    journal->settings = store->setup->settings;
    journal->folder = &store->folder;
    journal->claim = &store->claim;
    return swi_take_ownership(journal, error);
}

static sw_status find_roots_folder(swi_store *store, sw_permissions permissions, sw_error *error) {
    sw_status status =
        sw_file_open(NULL, store->setup->path, SW_OPEN_FOLDER, &store->folder, error);
    store->folder.permissions = permissions;
    store->claim.folder = store->folder;
    if (status != SW_OK)
        return status;
    status = swi_claim_check(&store->claim, error);
    if (status == SW_E_LOCKED || (status == SW_E_IO && error->os_errno == ENOENT))
        return SW_FAIL(error, SW_E_MISMATCH,
                       "this rank sees another folder under the path than rank 0 does; all ranks "
                       "must share one filesystem");
    return status;
}

/* Before the dataset is changed, every rank has found the folder that rank 0 has claimed. */
static sw_status claim_together(swi_store *store, sw_error *error) {
    sw_comm *world = store->setup->comm;
    SW_TRY(sw_agree(world, store->root ? take_ownership(store, error) : SW_OK, error));
    struct {
        uint64_t token;
        sw_permissions permissions;
    } roots = {store->claim.token, store->folder.permissions};
    SW_TRY(world->broadcast(world, 0, &roots, sizeof roots, error));
    store->claim.token = roots.token;
    return sw_agree(world,
                    store->root ? swi_claim_check(&store->claim, error)
                                : find_roots_folder(store, roots.permissions, error),
                    error);
}

static sw_status open_root(swi_store *store, sw_error *error) {
    swi_store_root *root = store->root;
    swi_journal *journal = root->history.journal = &root->journal;
    root->synced_at = swi_now();
    journal->definitions = &store->agreement.root->attributes;
    SW_TRY(swi_open_dataset(journal, store->agreement.topology.groups, error));
    swi_step_table_init(&root->table, &journal->catalog, journal->header.attributes,
                        journal->floor);
    return swi_tracker_inherit(&store->agreement.root->attributes,
                               swi_bytes_view(&journal->attributes), error);
}

/* Rank 0 tells all ranks where the dataset stands, and each aggregator where its shard ends. */
static sw_status share_start(swi_store *store, sw_engine_setup *setup, sw_error *error) {
    sw_comm *world = setup->comm;
    swi_journal *journal = store->root ? &store->root->journal : NULL;
    uint64_t number = store->agreement.topology.group;
    struct {
        uint64_t seed, steps, lost_steps, segment_size, replaces, retain_steps;
    } start = {0};
    if (journal) {
        start.seed = journal->catalog.seed;
        start.steps = journal->steps;
        start.lost_steps = journal->lost_steps;
        start.segment_size = journal->header.identity.segment_size;
        start.replaces = journal->will_replace;
        start.retain_steps = setup->settings->retain_steps;
    }
    SW_TRY(world->broadcast(world, 0, &start, sizeof start, error));
    setup->first_step = start.steps;
    setup->lost_steps = start.lost_steps;
    if (start.replaces)
        store->folder.prefix = swi_replacement_prefix(start.seed, false);
    swi_shard *shard = &store->shard;
    shard->encoder.seed = start.seed;
    shard->file = (swi_segmented){.folder = &store->folder,
                                  .claim = &store->claim,
                                  .id = swi_id(SWI_SHARD, number),
                                  .segment_size = start.segment_size,
                                  .bulk = setup->settings};
    SWI_AUTO(swi_bytes_free) swi_bytes attributes = {0};
    SWI_AUTO(swi_bytes_free) swi_bytes received = {0};
    if (journal)
        swi_bytes_swap(&attributes, &journal->attributes);
    SW_TRY(swi_broadcast_bytes(world, &attributes, error));
    swi_bytes *ends = journal ? &journal->shard_ends : &received;
    /* To all ranks, so that a failure names the rank as the caller counts them. */
    SW_TRY(swi_broadcast_bytes(world, ends, error));
    if (store->aggregator) {
        *shard->end = swi_load_u64(ends->data + number * sizeof(uint64_t));
        *store->aggregator = (swi_aggregator){
            shard, {.file = &shard->file, .seed = start.seed}, .accepted_end = *shard->end};
    }
    if (start.retain_steps != setup->settings->retain_steps)
        SW_TRY(setup->set_retention(setup->context, start.retain_steps, error));
    if (store->aggregator)
        swi_aggregator_plan_leap(store->aggregator, *shard->end % swi_max(start.segment_size, 1) /
                                                        swi_max(start.retain_steps, 1));
    return swi_set_visit(swi_bytes_view(&attributes), setup->inherit, setup->context, error);
}

static sw_status open_files(swi_store *store, sw_engine_setup *setup, sw_error *error) {
    sw_status status = share_start(store, setup, error);
    if (status == SW_OK && store->aggregator)
        status = swi_shard_open(&store->shard, SW_OPEN_CREATE, error);
    SW_TRY(sw_agree(setup->comm, status, error));
    /* After this sync a missing shard is no crash's doing, and an append may refuse to go on. */
    if (store->root && swi_opens_durably(&store->root->journal))
        status = sw_folder_sync(&store->folder, 0, error);
    else if (!store->aggregator)
        status = swi_shard_open(&store->shard, SW_OPEN_UPDATE, error);
    SW_TRY(sw_agree(setup->comm, status, error));
    if (store->root) {
        store->root->journal.creating = false;
        store->root->journal.has_modified = true;
    }
    return SW_OK;
}

static sw_status open_together(swi_store *store, sw_engine_setup *setup, sw_error *error) {
    sw_agreement *agreement = &store->agreement;
    SW_TRY(swi_agreement_init(agreement, setup,
                              swi_min(setup->settings->aggregators, SWI_MAX_SHARDS),
                              &swi_store_participant, store, error));
    agreement->records.folder = &store->folder;
    store->shard.encoder.compressor.threads =
        swi_write_threads(setup->settings, agreement->topology.node_ranks);
    sw_status status = take_roles(store, error);
    if (status == SW_OK)
        status = setup->set_aggregators(setup->context, agreement->topology.groups, error);
    SW_TRY(sw_agree(setup->comm, status, error));
    SW_TRY(claim_together(store, error));
    SW_TRY(sw_agree(setup->comm, store->root ? open_root(store, error) : SW_OK, error));
    return open_files(store, setup, error);
}

sw_status sw_store_open(sw_engine_setup *setup, sw_store_policy policy, void **result,
                        sw_error *error) {
    swi_store *store = swi_allocate_zeroed(1, sizeof *store);
    sw_status status = sw_agree(setup->comm, store ? SW_OK : SW_NO_MEMORY(error), error);
    if (status != SW_OK || !store) {
        swi_free(store);
        return status;
    }
    store->setup = setup;
    store->shard.agreement = &store->agreement;
    store->shard.policy = policy;
    store->shard.buffer_size = setup->settings->buffer_size;
    status = open_together(store, setup, error);
    if (status == SW_OK)
        *result = store;
    else
        sw_store_free(store, false);
    return status;
}

sw_status sw_store_put(void *store, const sw_engine_put *put, sw_error *error) {
    return swi_shard_put(&((swi_store *)store)->shard, put, error);
}

sw_status sw_store_attributes(void *store, const sw_engine_attributes *update, sw_error *error) {
    return sw_agreement_attributes(&((swi_store *)store)->agreement, update, error);
}

sw_status sw_store_flush(void *store, sw_error *error) {
    return swi_shard_flush(&((swi_store *)store)->shard, error);
}

sw_status sw_store_round(void *store, sw_round *round, sw_error *error) {
    sw_agreement *agreement = &((swi_store *)store)->agreement;
    sw_status status = sw_agreement_round(agreement, round, error);
    uint64_t waiting = agreement->waiting_steps;
    if (status == SW_OK || !(round->closed || round->broken) || waiting == 0)
        return status;
    agreement->waiting_steps = 0;
    return swi_add_context(error, "%" PRIu64 " earlier %s not yet committed, and may be lost",
                           waiting, waiting == 1 ? "step was" : "steps were");
}

sw_status sw_store_first_row(void *store, const char *name, uint64_t *row, sw_error *error) {
    return sw_agreement_first_row(&((swi_store *)store)->agreement, name, row, error);
}

void sw_store_free(void *state, bool alone) {
    swi_store *store = state;
    swi_shard_free(&store->shard);
    if (store->root) {
        swi_step_table_free(&store->root->table);
        swi_journal_free(&store->root->journal, alone);
    }
    if (store->aggregator)
        swi_aggregator_free(store->aggregator);
    sw_file_close(&store->folder);
    swi_agreement_free(&store->agreement, alone);
    swi_free(store->root);
    swi_free(store->aggregator);
    swi_free(store);
}
