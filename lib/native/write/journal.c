#include "native/write/journal.h"

#include <inttypes.h>

#include "native/format/step.h"

sw_status swi_journal_write_header(swi_journal *journal, bool durable, sw_error *error) {
    SW_TRY(sw_claim_hold(journal->claim, error));
    return swi_header_write(&journal->header_file, &journal->header, durable, error);
}

sw_status swi_journal_flush(swi_journal *journal, sw_error *error) {
    SW_TRY(swi_appender_flush(&journal->catalog, error));
    journal->catalog_end = journal->catalog.offset;
    return SW_OK;
}

sw_status swi_journal_store_settings(swi_journal *journal, sw_error *error) {
    SW_TRY(swi_append(&journal->catalog, swi_string(journal->settings->json),
                      &journal->header.settings, error));
    return swi_journal_flush(journal, error);
}

/* ---- Ownership ---- */

static sw_status refuse(const char *reason, sw_error *error) {
    sw_fail(error, SW_E_EXISTS, 0, "%s", reason);
    error->os_errno = EEXIST;
    return SW_E_EXISTS;
}

static sw_status nothing_to_restart(const sw_settings *settings, sw_error *error) {
    if (!settings->restart || settings->restart_at == 0)
        return SW_OK;
    return SW_FAIL(error, SW_E_NO_STEP, "restart_at is %" PRIu64 ", but there is no dataset",
                   settings->restart_at);
}

static sw_status open_folder(swi_journal *journal, sw_error *error) {
    const char *path = journal->setup->path;
    sw_status status = sw_file_open(NULL, path, SW_OPEN_FOLDER, journal->folder, error);
    /* In a bucket, a folder can have an object's name, and would then hide it. */
    bool may_be_file = status == SW_OK ? swi_uploads(journal->folder) : error->os_errno == ENOTDIR;
    if (may_be_file && swi_kind_at(path) == SW_FILE)
        return refuse("a file is in the way; only a dataset of this engine is ever replaced",
                      error);
    if (status == SW_OK || error->os_errno != ENOENT)
        return status;
    SW_TRY(nothing_to_restart(journal->settings, error));
    SW_TRY(sw_folder_create(path, &journal->created_folders, error));
    return sw_file_open(NULL, path, SW_OPEN_FOLDER, journal->folder, error);
}

/* As swi_examine_folder, but it refuses a folder that does not suit the mode. */
static sw_status check_folder(swi_journal *journal, bool *exists, bool *is_foreign,
                              sw_error *error) {
    SW_TRY(swi_examine_folder(journal->folder, exists, is_foreign, error));
    if (is_foreign && *is_foreign)
        return refuse("the folder holds other files; only a dataset is ever replaced", error);
    if (*exists)
        return journal->setup->mode == SW_CREATE ? refuse("it exists already", error) : SW_OK;
    return nothing_to_restart(journal->settings, error);
}

static sw_status lock_header(swi_journal *journal, sw_error *error) {
    const sw_file *folder = journal->folder;
    bool exists;
    SW_TRY(check_folder(journal, &exists, &(bool){false}, error));
    sw_access access =
        exists && journal->setup->mode == SW_APPEND ? SW_OPEN_UPDATE : SW_OPEN_CREATE;
    sw_status status = sw_lock_take(folder, SWI_HEADER_NAME, access, &journal->lock, error);
    if (status != SW_OK && access == SW_OPEN_UPDATE && error->os_errno == ENOENT)
        return SW_FAIL(error, SW_E_CORRUPT,
                       "file \"header\" is missing (`stepwell repair` saves the steps)");
    return status;
}

sw_status swi_take_ownership(swi_journal *journal, sw_error *error) {
    sw_file *folder = journal->folder;
    bool exists;
    SW_TRY(open_folder(journal, error));
    (void)sw_path_resolve(journal->setup->path, journal->real_path, error);
    SW_TRY(lock_header(journal, error));
    /* New files are as private, or as shared, as the dataset's owner has made it. */
    sw_file_info header = {0};
    if (journal->created_folders == 0)
        SW_TRY(sw_file_describe(&journal->lock.file, NULL, &header, error));
    folder->permissions = header.permissions;
    journal->claim->folder = *folder;
    SW_TRY(sw_claim_take(journal->claim, &journal->lock, error));
    /* Another writer may have changed the folder before the claim was taken. */
    SW_TRY(check_folder(journal, &exists, NULL, error));
    journal->creating = !exists;
    return sw_file_open(folder, SWI_HEADER_NAME, SW_OPEN_UPDATE, &journal->header_file, error);
}

static sw_status check_header(const swi_journal *journal, sw_error *error) {
    const char *name = journal->will_replace ? SWI_NEW_HEADER_NAME : SWI_HEADER_NAME;
    swi_header stored;
    SW_TRY(swi_check_in_place(&journal->claim->folder, name, &journal->header_file, error));
    sw_status status = swi_header_read(&journal->header_file, false, &stored, error);
    if (status == SW_E_IO)
        return status;
    bool is_own = status == SW_OK && stored.sequence == journal->header.sequence &&
                  swi_seed_of(stored.identity.uuid) == journal->catalog.seed;
    return is_own ? SW_OK : swi_gone(name, error);
}

sw_status swi_check_ownership(swi_journal *journal, bool closing, sw_error *error) {
    bool all = closing && journal->settings->retain_steps == 0;
    uint64_t entries = journal->steps * sizeof(swi_entry) - journal->entries.size;
    SW_TRY(swi_claim_check(journal->claim, error));
    bool leads_here;
    SW_TRY(sw_file_is_named(NULL, journal->real_path, journal->folder, &leads_here, error));
    /* A folder that was only moved, with nothing in its place, still gets its steps. */
    if (!leads_here && swi_kind_at(journal->real_path) != SW_MISSING)
        return swi_gone(".", error);
    SW_TRY(check_header(journal, error));
    SW_TRY(swi_segmented_check(&journal->steps_file, entries, all, error));
    return swi_segmented_check(&journal->catalog_file, journal->catalog.offset, all, error);
}

/* Failures are ignored: the next writer treats what is left as a killed writer's files. */
static void release_claim(swi_journal *journal) {
    sw_claim *claim = journal->claim;
    sw_error ignored;
    bool is_unfinished = journal->will_replace || journal->creating;
    bool is_owner = is_unfinished && swi_claim_check(claim, &ignored) == SW_OK;
    if (is_owner || journal->will_replace)
        (void)swi_remove_files(journal->folder, SWI_CONTENTS | SWI_KIND(SWI_HEADER), NULL,
                               &ignored);
    if (is_owner && journal->will_replace)
        (void)sw_file_remove(&claim->folder, SWI_NEW_HEADER_NAME, &ignored);
    sw_claim_release(claim, !journal->has_modified);
}

void swi_journal_close(swi_journal *journal, bool alone) {
    swi_indexer_free(&journal->indexer);
    swi_segmented_close(&journal->catalog_file);
    swi_segmented_close(&journal->steps_file);
    sw_file_close(&journal->header_file);
    if (!alone && journal->claim)
        release_claim(journal);
    sw_lock_release(&journal->new_lock);
    sw_lock_release(&journal->lock);
    if (!alone && journal->creating)
        swi_folder_uncreate(journal->setup->path, journal->created_folders);
    journal->will_replace = journal->creating = false;
}

void swi_journal_free(swi_journal *journal, bool alone) {
    swi_journal_close(journal, alone);
    swi_dropped_rows_free(&journal->dropped_rows);
    swi_kept_free(&journal->kept);
    swi_bytes_free(&journal->attributes);
    swi_bytes_free(&journal->catalog.buffer);
    swi_bytes_free(&journal->shard_ends);
    swi_bytes_free(&journal->entries);
    swi_bytes_free(&journal->streaks);
    swi_bytes_free(&journal->ends);
    swi_bytes_free(&journal->record);
}

/* ---- Replacement ---- */

static void set_prefix(swi_journal *journal, sw_prefix prefix) {
    journal->folder->prefix = prefix;
    if (journal->indexer)
        swi_indexer_dataset(journal->indexer)->files.prefix = prefix;
}

static sw_prefix prefix_of(const swi_header *header) {
    return swi_replacement_prefix(swi_seed_of(header->identity.uuid), false);
}

sw_status swi_replacement_begin(swi_journal *journal, sw_error *error) {
    const sw_file *plain = &journal->claim->folder;
    journal->header.replacing = journal->will_replace = true;
    set_prefix(journal, prefix_of(&journal->header));
    sw_file_close(&journal->header_file);
    SW_TRY(sw_lock_take(plain, SWI_NEW_HEADER_NAME, SW_OPEN_NEW, &journal->new_lock, error));
    return sw_file_open(plain, SWI_NEW_HEADER_NAME, SW_OPEN_UPDATE, &journal->header_file, error);
}

static sw_status remove_file(const swi_journal *journal, const char *name, sw_error *error) {
    SW_TRY(sw_claim_hold(journal->claim, error));
    return sw_file_remove(&journal->claim->folder, name, error);
}

static sw_status give_plain_name(void *folder, const char *name, sw_error *error) {
    return swi_drop_prefix(folder, name, error);
}

static sw_status give_plain_names(swi_journal *journal, sw_error *error) {
    sw_file prefixed = journal->claim->folder;
    prefixed.prefix = prefix_of(&journal->header);
    SW_TRY(swi_change_files(&prefixed, give_plain_name, &prefixed, error));
    SW_TRY(sw_folder_sync(&prefixed, 0, error));
    journal->header.replacing = false;
    return swi_journal_write_header(journal, true, error);
}

sw_status swi_replacement_commit(swi_journal *journal, sw_error *error) {
    sw_file *plain = &journal->claim->folder;
    SW_TRY(sw_claim_hold(journal->claim, error));
    SW_TRY(sw_file_rename(plain, SWI_NEW_HEADER_NAME, SWI_HEADER_NAME, error));
    journal->will_replace = false;
    /* Once the lock is gone, readers of the old dataset open the header again, and find it
     * replaced. */
    sw_lock_release(&journal->lock);
    SW_TRY(sw_folder_sync(plain, 0, error));
    SW_TRY(swi_remove_files(plain, SWI_CONTENTS, journal->claim, error));
    SW_TRY(give_plain_names(journal, error));
    set_prefix(journal, (sw_prefix){0});
    return SW_OK;
}

/* Old files that no new one overwrites are left to the append, which removes what no step refers
 * to. */
sw_status swi_replacement_tidy(swi_journal *journal, sw_error *error) {
    sw_file *plain = &journal->claim->folder;
    sw_status status = swi_header_read(&journal->header_file, false, &journal->header, error);
    if (status == SW_E_IO)
        return status;
    /* Without a readable header, the files with a prefix may be the only dataset there is, so they
     * stay. */
    if (status != SW_OK)
        return journal->setup->mode == SW_APPEND ? SW_OK
                                                 : remove_file(journal, SWI_NEW_HEADER_NAME, error);
    if (journal->header.replacing) {
        /* The manifest may be the old dataset's, and the index can be built again. */
        SW_TRY(remove_file(journal, SWI_MANIFEST_NAME, error));
        SW_TRY(sw_folder_sync(plain, 0, error));
        SW_TRY(give_plain_names(journal, error));
    }
    return swi_remove_files(plain, SWI_KIND(SWI_REPLACEMENT) | SWI_KIND(SWI_NEW_HEADER),
                            journal->claim, error);
}
