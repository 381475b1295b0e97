#include "native/write/opening.h"

#include "native/format/step.h"
#include "native/write/replacement.h"

/* The sequence goes on from the old header's, so that the new one wins as soon as it is written. */
static void start_afresh(swi_journal *journal) {
    swi_header old = {0};
    (void)swi_header_read(&journal->header_file, false, &old, &(sw_error){0});
    journal->header = (swi_header){
        .identity = {{{swi_random(), swi_random()}}, journal->settings->max_shard_size},
        .sequence = old.sequence};
}

typedef struct securing {
    const sw_file *folder;
    uint64_t first_shard;
    bool metadata;
} securing;

static sw_status sync_file(void *context, const char *name, sw_error *error) {
    const securing *self = context;
    swi_file_id id = swi_id_of(name);
    bool wanted = swi_id_kind(id) == SWI_SHARD ? swi_id_shard(id) >= self->first_shard
                                               : self->metadata && swi_has_segments(id);
    return wanted ? swi_sync_by_name(self->folder, name, error) : SW_OK;
}

/* Syncs what an earlier writer left unsynced. Later syncs reach only the shards and segments in
 * use, so the others cannot wait, whatever the policy. */
static sw_status secure_kept_steps(swi_journal *journal, uint64_t shards_in_use, bool durable,
                                   sw_error *error) {
    bool all = durable || journal->header.identity.segment_size > 0;
    securing files = {journal->folder, all ? 0 : shards_in_use, all};
    if (journal->header.durable_steps == journal->steps)
        return SW_OK;
    SW_TRY(sw_folder_list(journal->folder, sync_file, &files, error));
    if (!all)
        return SW_OK;
    SW_TRY(sw_folder_sync(journal->folder, 1, error));
    journal->header.durable_steps = journal->steps;
    return SW_OK;
}

static sw_status trim_file(void *context, const char *name, sw_error *error) {
    const swi_journal *journal = context;
    swi_file_id id = swi_id_of(name);
    swi_file_kind kind = swi_id_kind(id);
    SW_TRY(sw_claim_hold(journal->claim, error));
    if (kind == SWI_ROWS && !journal->header.has_dropped_rows)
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

/* The header's new epoch takes steps back in one stroke; cutting the files only tidies up. */
static sw_status cut_back(swi_journal *journal, bool durable, bool takes_steps_back,
                          sw_error *error) {
    SW_TRY(swi_journal_write_header(journal, durable || takes_steps_back, error));
    SW_TRY(sw_folder_list(journal->folder, trim_file, journal, error));
    /* An old entry that returned after a power cut could pass for a later step. So could those
     * in a segment beyond a gap, which were never counted. */
    if (takes_steps_back)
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
        SW_TRY(swi_append(catalog, (sw_string){(const char *)&preamble, sizeof preamble}, NULL,
                          error));
    return swi_journal_store_settings(journal, error);
}

static sw_status open_own(swi_journal *journal, swi_file_kind kind, uint64_t end,
                          swi_segmented *file, sw_error *error) {
    *file = swi_journal_file(journal, kind);
    return swi_segmented_open(file, end, SW_OPEN_CREATE, error);
}

static sw_status secure_settings(swi_journal *journal, sw_error *error) {
    swi_segmented *catalog = &journal->catalog_file;
    SW_TRY(swi_segmented_sync(catalog, journal->catalog_end, error));
    return catalog->segment > 0 ? sw_folder_sync(journal->folder, 0, error) : SW_OK;
}

static sw_status begin_epoch(swi_journal *journal, uint64_t shards, bool appends,
                             const swi_recovered *recovered, sw_error *error) {
    swi_header *header = &journal->header;
    const sw_file *folder = journal->folder;
    bool durable = swi_opens_durably(journal);
    if (header->epoch == UINT32_MAX - 1)
        return SW_FAIL(error, SW_E_UNSUPPORTED, "it has been opened for writing too many times");
    SW_TRY(open_own(journal, SWI_STEPS, journal->steps * sizeof(swi_entry), &journal->steps_file,
                    error));
    SW_TRY(open_own(journal, SWI_CATALOG, journal->catalog_end, &journal->catalog_file, error));
    /* The watermark says nothing of the attributes that were set after the last step. */
    journal->catalog_file.synced = recovered->last_step_end;
    header->epoch++;
    header->closed = false;
    header->base_steps = journal->steps;
    header->durable_steps = swi_min(header->durable_steps, journal->steps);
    header->settings = (swi_ref){0};
    SW_TRY(secure_kept_steps(journal, shards, durable, error));
    SW_TRY(swi_indexer_open(journal->setup->path, folder, header, journal->steps, &journal->indexer,
                            error));
    if (appends)
        SW_TRY(cut_back(journal, durable, recovered->takes_steps_back, error));
    /* Whoever made the folder may never have synced its entry. */
    journal->unsynced_parents =
        journal->created_folders ? journal->created_folders : header->durable_steps == 0;
    if (durable) {
        SW_TRY(sw_folder_sync(folder, journal->unsynced_parents, error));
        journal->unsynced_parents = 0;
    }
    SW_TRY(start_catalog(journal, error));
    /* Or a power cut could bring back, as this writer's, the records that were cut off. */
    if (durable || recovered->takes_steps_back)
        SW_TRY(secure_settings(journal, error));
    return swi_journal_write_header(journal, durable, error);
}

sw_status swi_open_dataset(swi_journal *journal, uint64_t shards, swi_recovered *recovered,
                           sw_error *error) {
    bool appends = !journal->creating && journal->setup->mode == SW_APPEND;
    SW_TRY(swi_replacement_tidy(journal, error));
    if (appends)
        SW_TRY(swi_recover(journal, recovered, error));
    else
        start_afresh(journal);
    if (!appends && !journal->creating)
        SW_TRY(swi_replacement_begin(journal, error));
    SW_TRY(begin_epoch(journal, shards, appends, recovered, error));
    while (swi_shard_count(journal) < shards && !journal->shard_ends.failed)
        swi_add_u64(&journal->shard_ends, 0);
    return swi_bytes_check(&journal->shard_ends, error);
}
