/* Opening and freeing the native writer. Its rounds are in round.c. */
#include "native/write/store.h"

#include "native/format/attribute_set.h"
#include "native/write/opening.h"
#include "native/write/ownership.h"

/* What the ranks of a shard have in shared memory. */
typedef struct shared_state {
    _Atomic uint64_t shard_end;
    _Atomic double claim_valid_until;
} shared_state;

static bool has_files(const swi_store *store) {
    return store->stage.policy != SW_STORE_CHECK;
}

static sw_status allocate_roles(swi_store *store, sw_error *error) {
    const swi_topology *topology = &store->topology;
    int rank = store->setup->comm->rank;
    SW_TRY(swi_channel_init(&store->to_aggregator, topology->group, rank, &store->tidings, error));
    if (!topology->aggregators)
        return SW_OK;
    SW_TRY(swi_channel_init(&store->to_root, topology->aggregators, rank, &store->tidings, error));
    store->aggregator = swi_allocate_zeroed(1, sizeof *store->aggregator);
    store->root = rank == 0 ? swi_allocate_zeroed(1, sizeof *store->root) : NULL;
    if (!store->aggregator || (rank == 0 && !store->root))
        return SW_NO_MEMORY(error);
    return swi_aggregator_init(store->aggregator, &store->stage, &store->to_aggregator, error);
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

static sw_status open_root(swi_store *store, swi_inheritance *inheritance, sw_error *error) {
    swi_root *root = store->root;
    swi_journal *journal = &root->journal;
    journal->catalog.file = &journal->catalog_file;
    swi_tabulator_init(&root->tabulator, &journal->catalog, &store->tidings.rejected_attribute);
    root->synced_at = swi_now();
    if (has_files(store)) {
        SW_TRY(swi_open_dataset(journal, store->topology.shards, inheritance, error));
        root->tabulator.tally.journal = journal;
    }
    return swi_ledger_start(&root->tabulator.ledger, swi_bytes_view(&inheritance->attributes),
                            journal->header.attributes, inheritance->floor, error);
}

/* Rank 0 tells all ranks where the dataset stands, and each aggregator where its shard ends. */
static sw_status share_start(swi_store *store, sw_engine_setup *setup, swi_inheritance *inheritance,
                             sw_error *error) {
    sw_comm *world = setup->comm;
    swi_journal *journal = store->root ? &store->root->journal : NULL;
    uint64_t start[] = {
        journal ? journal->catalog.seed : 0, journal ? journal->steps : 0, inheritance->lost_steps,
        journal ? journal->header.identity.segment_size : 0, journal && journal->old_stands};
    SW_TRY(world->broadcast(world, 0, start, sizeof start, error));
    store->stage.encoder.seed = start[0];
    setup->first_step = start[1];
    setup->lost_steps = start[2];
    if (start[4])
        store->folder.prefix = swi_replacement_prefix(start[0], false);
    store->stage.outlet.shard = (swi_segmented){.folder = &store->folder,
                                                .claim = &store->claim,
                                                .id = swi_id(SWI_SHARD, store->topology.shard),
                                                .segment_size = start[3],
                                                .bulk = setup->settings};
    SW_TRY(swi_broadcast_bytes(world, &inheritance->attributes, error));
    swi_bytes received = {0};
    swi_bytes *ends = journal ? &journal->shard_ends : &received;
    /* To all ranks, so that a failure names the rank as the caller counts them. */
    sw_status status = swi_broadcast_bytes(world, ends, error);
    if (status == SW_OK && store->aggregator) {
        store->accepted_end = swi_load_u64(ends->data + store->topology.shard * sizeof(uint64_t));
        store->aggregator->tail.seed = start[0];
    }
    swi_bytes_free(&received);
    SW_TRY(status);
    return swi_set_visit(swi_bytes_view(&inheritance->attributes), setup->inherit, setup->context,
                         error);
}

static sw_status open_shard(swi_store *store, sw_access access, sw_error *error) {
    store->stage.records.folder = &store->folder;
    return swi_outlet_open(&store->stage.outlet, access, error);
}

static sw_status open_files(swi_store *store, sw_engine_setup *setup, swi_inheritance *inheritance,
                            sw_error *error) {
    sw_status status = share_start(store, setup, inheritance, error);
    if (status == SW_OK && store->aggregator) {
        *store->stage.outlet.shard_end = store->accepted_end;
        status = open_shard(store, SW_OPEN_CREATE, error);
    }
    SW_TRY(sw_agree(setup->comm, status, error));
    /* After this sync a missing shard is no crash's doing, and an append may refuse to go on. */
    if (store->root && swi_opens_durably(&store->root->journal))
        status = sw_folder_sync(&store->folder, 0, error);
    else if (!store->aggregator)
        status = open_shard(store, SW_OPEN_UPDATE, error);
    SW_TRY(sw_agree(setup->comm, status, error));
    if (store->root) {
        store->root->journal.creating = false;
        store->root->journal.has_begun = true;
    }
    return SW_OK;
}

static void use_shared_state(swi_store *store, shared_state *shared) {
    store->stage.outlet.shard_end = &shared->shard_end;
    store->claim.valid_until = &shared->claim_valid_until;
    if (store->topology.aggregators) {
        atomic_init(&shared->shard_end, 0);
        atomic_init(&shared->claim_valid_until, 0);
    }
}

static sw_status open_together(swi_store *store, sw_engine_setup *setup,
                               swi_inheritance *inheritance, sw_error *error) {
    sw_comm *world = setup->comm;
    void *shared = NULL;
    SW_TRY(swi_topology_build(world, setup->settings->aggregators, &store->topology, error));
    sw_status status = store->topology.group->share(store->topology.group, &shared, error);
    if (status == SW_OK)
        use_shared_state(store, shared);
    if (status == SW_OK)
        status = allocate_roles(store, error);
    if (status == SW_OK && has_files(store))
        status = setup->set_aggregators(setup->context, store->topology.shards, error);
    SW_TRY(sw_agree(world, status, error));
    if (has_files(store))
        SW_TRY(claim_together(store, error));
    SW_TRY(sw_agree(world, store->root ? open_root(store, inheritance, error) : SW_OK, error));
    return has_files(store) ? open_files(store, setup, inheritance, error) : SW_OK;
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
    store->stage.policy = policy;
    store->stage.outlet.buffer_size = setup->settings->buffer_size;
    swi_inheritance inheritance = {0};
    status = open_together(store, setup, &inheritance, error);
    swi_bytes_free(&inheritance.attributes);
    if (status == SW_OK)
        *result = store;
    else
        sw_store_free(store, false);
    return status;
}

void sw_store_observe(void *state, const sw_store_observer *observer) {
    swi_root *root = ((swi_store *)state)->root;
    if (root) {
        root->observer = *observer;
        root->tabulator.observer = &root->observer;
    }
}

sw_status sw_store_put(void *store, const sw_engine_put *put, sw_error *error) {
    return swi_stage_put(&((swi_store *)store)->stage, put, error);
}

sw_status sw_store_attributes(void *store, const sw_engine_attributes *news, sw_error *error) {
    return swi_stage_attributes(&((swi_store *)store)->stage, news, error);
}

sw_status sw_store_flush(void *store, sw_error *error) {
    return swi_stage_flush(&((swi_store *)store)->stage, error);
}

sw_status sw_store_first_row(void *store, const char *name, uint64_t *row, sw_error *error) {
    return swi_joins_first_row(&((swi_store *)store)->stage.joins, swi_string(name), row, error);
}

void sw_store_free(void *state, bool alone) {
    swi_store *store = state;
    swi_stage_free(&store->stage);
    if (store->root) {
        if (!alone && store->root->journal.settings)
            swi_release_ownership(&store->root->journal);
        swi_tabulator_free(&store->root->tabulator);
        swi_journal_free(&store->root->journal);
    }
    if (store->aggregator)
        swi_aggregator_free(store->aggregator);
    swi_channel_free(&store->to_root);
    swi_channel_free(&store->to_aggregator);
    swi_merge_free(&store->outgoing);
    sw_file_close(&store->folder);
    swi_topology_free(&store->topology, alone);
    swi_free(store->root);
    swi_free(store->aggregator);
    swi_free(store);
}
