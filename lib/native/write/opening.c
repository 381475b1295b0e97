/* Starts a writer's epoch: syncs the steps that are kept, truncates the files to them, and writes
 * the header. */
#include "native/format/step.h"
#include "native/write/journal.h"

/* Under retain_steps, since only whole files are deleted. */
#define DEFAULT_SEGMENT_SIZE (64 * SWI_MIB)

/* The sequence number continues from the old header's, so that the first new copy to be written is
 * the one that counts. */
static void make_new_header(swi_journal *journal) {
    swi_header old = {0};
    (void)swi_header_read(&journal->header_file, false, &old, &(sw_error){0});
    const sw_settings *settings = journal->settings;
    uint64_t segment_size = settings->max_shard_size       ? settings->max_shard_size
                            : swi_uploads(journal->folder) ? SWI_UPLOAD_SEGMENT_SIZE
                            : settings->retain_steps       ? DEFAULT_SEGMENT_SIZE
                                                           : 0;
    journal->header = (swi_header){.identity = {{{swi_random(), swi_random()}}, segment_size},
                                   .sequence = old.sequence};
}

typedef struct files_to_sync {
    const sw_file *folder;
    uint64_t first_shard;
    bool metadata;
} files_to_sync;

static sw_status sync_file(void *context, const char *name, sw_error *error) {
    const files_to_sync *self = context;
    swi_file_id id = swi_id_of(name);
    bool wanted = swi_id_kind(id) == SWI_SHARD ? swi_id_shard(id) >= self->first_shard
                                               : self->metadata && swi_has_segments(id);
    return wanted ? swi_sync_by_name(self->folder, name, error) : SW_OK;
}

/* Syncs what an earlier writer left unsynced. This writer's later syncs reach only the shards and
 * segments that it uses, and would count the steps as durable. So the others are synced now,
 * whatever `sync` says. */
static sw_status sync_kept_steps(swi_journal *journal, uint64_t shards_in_use, bool durable,
                                 sw_error *error) {
    bool all = durable || journal->header.identity.segment_size > 0;
    files_to_sync files = {journal->folder, all ? 0 : shards_in_use, all};
    if (journal->header.durable_steps == journal->steps)
        return SW_OK;
    if (!swi_uploads(journal->folder)) /* where all that can be seen is safe */
        SW_TRY(sw_folder_list(journal->folder, sync_file, &files, error));
    if (!all)
        return SW_OK;
    SW_TRY(sw_folder_sync(journal->folder, 1, error));
    journal->header.durable_steps = journal->steps;
    return SW_OK;
}

static sw_status truncate_file(void *context, const char *name, sw_error *error) {
    const swi_journal *journal = context;
    swi_file_id id = swi_id_of(name);
    swi_file_kind kind = swi_id_kind(id);
    SW_TRY(sw_claim_hold(journal->claim, error));
    if ((kind == SWI_ROWS && !journal->header.has_dropped_rows) ||
        (kind == SWI_KEPT && !journal->header.has_kept))
        return sw_file_remove(journal->folder, name, error);
    if (!swi_has_segments(id))
        return SW_OK;
    if (kind == SWI_SHARD && swi_id_shard(id) >= swi_shard_count(journal))
        return sw_file_remove(journal->folder, name, error);
    uint64_t size = kind == SWI_SHARD     ? swi_shard_ends(journal)[swi_id_shard(id)]
                    : kind == SWI_CATALOG ? journal->catalog_end
                                          : journal->steps * sizeof(swi_entry);
    swi_place end = swi_locate(journal->header.identity.segment_size, id, size);
    if (swi_id_segment(id) > end.segment)
        return sw_file_remove(journal->folder, name, error);
    /* Even at its right size, a killed writer's shard has space allocated past its end. */
    return swi_id_segment(id) == end.segment
               ? swi_truncate_by_name(journal->folder, name, end.offset, error)
               : SW_OK;
}

/* Writing the header's new epoch takes the later steps back atomically. Truncating the files only
 * tidies up. */
static sw_status truncate_files(swi_journal *journal, bool durable, sw_error *error) {
    SW_TRY(swi_journal_write_header(journal, durable || journal->takes_steps_back, error));
    SW_TRY(sw_folder_list(journal->folder, truncate_file, journal, error));
    /* The truncation must be durable. An old entry that came back after a power cut could pass for
     * a later step, and so could the entries of a deleted segment beyond a gap. */
    if (journal->takes_steps_back)
        SW_TRY(swi_segmented_sync(&journal->steps_file, journal->steps * sizeof(swi_entry), error));
    return journal->header.identity.segment_size ? sw_folder_sync(journal->folder, 0, error)
                                                 : SW_OK;
}

static sw_status start_catalog(swi_journal *journal, sw_error *error) {
    swi_appender *catalog = &journal->catalog;
    swi_identity identity = journal->header.identity;
    swi_preamble preamble = swi_preamble_of(identity);
    uint64_t end = journal->catalog_end;
    *catalog = (swi_appender){&journal->catalog_file, swi_seed_of(identity.uuid), end, {0}};
    SW_TRY(swi_segmented_truncate(&journal->catalog_file, end, end, error));
    if (end == 0)
        SW_TRY(swi_append(catalog, SWI_BYTES_OF(preamble), NULL, error));
    return swi_journal_store_settings(journal, error);
}

static sw_status begin_epoch(swi_journal *journal, uint64_t shards, bool appends, sw_error *error) {
    swi_header *header = &journal->header;
    const sw_file *folder = journal->folder;
    bool durable = swi_opens_durably(journal);
    if (header->epoch == UINT32_MAX - 1)
        return SW_FAIL(error, SW_E_UNSUPPORTED, "it has been opened for writing too many times");
    journal->steps_file = swi_journal_file(journal, SWI_STEPS);
    journal->catalog_file = swi_journal_file(journal, SWI_CATALOG);
    SW_TRY(swi_segmented_open(&journal->steps_file, journal->steps * sizeof(swi_entry),
                              SW_OPEN_CREATE, error));
    SW_TRY(swi_segmented_open(&journal->catalog_file, journal->catalog_end, SW_OPEN_CREATE, error));
    /* The durable steps do not cover the attributes that were set after the last step. */
    journal->catalog_file.synced = journal->last_step_end;
    header->epoch++;
    header->closed = header->is_copy = false;
    header->base_steps = journal->steps;
    header->durable_steps = swi_min(header->durable_steps, journal->steps);
    header->settings = (swi_ref){0};
    header->times = (swi_time_spread){0};
    SW_TRY(sync_kept_steps(journal, shards, durable, error));
    SW_TRY(swi_indexer_open(journal->setup->path, folder, header, journal->steps, &journal->indexer,
                            error));
    if (appends)
        SW_TRY(truncate_files(journal, durable, error));
    /* Whoever made the folder may never have synced its entry. */
    journal->unsynced_parents =
        journal->created_folders ? journal->created_folders : header->durable_steps == 0;
    if (durable) {
        SW_TRY(sw_folder_sync(folder, journal->unsynced_parents, error));
        journal->unsynced_parents = 0;
    }
    SW_TRY(start_catalog(journal, error));
    /* Without this sync, a power cut could bring back the truncated records as this writer's. */
    if (durable || journal->takes_steps_back) {
        SW_TRY(swi_segmented_sync(&journal->catalog_file, journal->catalog_end, error));
        if (journal->catalog_file.segment > 0)
            SW_TRY(sw_folder_sync(folder, 0, error));
    }
    return swi_journal_write_header(journal, durable, error);
}

sw_status swi_open_dataset(swi_journal *journal, uint64_t shards, sw_error *error) {
    bool appends = !journal->creating && journal->setup->mode == SW_APPEND;
    SW_TRY(swi_replacement_tidy(journal, error));
    if (appends)
        SW_TRY(swi_recover(journal, error));
    else
        make_new_header(journal);
    if (!appends && !journal->creating)
        SW_TRY(swi_replacement_begin(journal, error));
    SW_TRY(begin_epoch(journal, shards, appends, error));
    while (swi_shard_count(journal) < shards && !journal->shard_ends.failed)
        swi_add_u64(&journal->shard_ends, 0);
    return swi_bytes_check(&journal->shard_ends, error);
}
