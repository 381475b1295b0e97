#include "native/write/ownership.h"

#include <inttypes.h>

#include "native/format/step.h"

static sw_status refuse(const char *reason, sw_error *error) {
    sw_fail(error, SW_E_EXISTS, 0, "%s", reason);
    error->os_errno = EEXIST;
    return SW_E_EXISTS;
}

typedef struct survey {
    const sw_file *folder;
    bool has_catalog;
    bool recognised;   /* some file is plainly a dataset's */
    bool occupied;     /* some file is foreign, or holds anything */
    int files, blanks; /* the blanks are an empty header and an empty step index */
} survey;

/* What a crash leaves while the catalog is getting its first bytes. */
static bool is_half_created(const survey *found) {
    return found->files == 3 && found->blanks == 2 && found->has_catalog;
}

static sw_status survey_file(void *context, const char *name, sw_error *error) {
    survey *self = context;
    swi_file_kind kind = swi_id_kind(swi_id_of(name));
    uint64_t size = 0;
    if (kind == SWI_CLAIM)
        return SW_OK;
    if (kind != SWI_FOREIGN)
        SW_TRY(swi_size_of(self->folder, name, &size, error));
    self->occupied |= kind == SWI_FOREIGN || size > 0;
    self->has_catalog |= kind == SWI_CATALOG;
    self->files++;
    self->blanks += size == 0 && (kind == SWI_HEADER || kind == SWI_STEPS);
    if (size == 0 || self->recognised || (kind != SWI_HEADER && kind != SWI_CATALOG))
        return SW_OK;
    sw_file file;
    SW_TRY(sw_file_open(self->folder, name, SW_OPEN_READ, &file, error));
    sw_status status = swi_header_recognise(&file, &self->recognised, error);
    sw_file_close(&file);
    return status == SW_OK || error->os_errno == EISDIR ? SW_OK : status;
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
    if (status != SW_OK && error->os_errno == ENOTDIR && swi_kind_at(path) == SW_FILE)
        return refuse("a file is in the way; only a dataset of this engine is ever replaced",
                      error);
    if (status == SW_OK || error->os_errno != ENOENT)
        return status;
    SW_TRY(nothing_to_restart(journal->settings, error));
    SW_TRY(sw_folder_create(path, &journal->created_folders, error));
    return sw_file_open(NULL, path, SW_OPEN_FOLDER, journal->folder, error);
}

static sw_status look_inside(swi_journal *journal, bool *exists, sw_error *error) {
    SW_TRY(swi_holds_dataset(journal->folder, exists, error));
    if (*exists)
        return journal->setup->mode == SW_CREATE ? refuse("it exists already", error) : SW_OK;
    return nothing_to_restart(journal->settings, error);
}

static sw_status lock_header(swi_journal *journal, sw_error *error) {
    const sw_file *folder = journal->folder;
    survey found = {.folder = folder};
    bool exists;
    SW_TRY(sw_folder_list(folder, survey_file, &found, error));
    if (found.occupied && !found.recognised && !is_half_created(&found))
        return refuse("the folder holds other files; only a dataset is ever replaced", error);
    SW_TRY(look_inside(journal, &exists, error));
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
    /* Only now can it no longer change. */
    SW_TRY(look_inside(journal, &exists, error));
    journal->creating = !exists;
    return sw_file_open(folder, SWI_HEADER_NAME, SW_OPEN_UPDATE, &journal->header_file, error);
}

/* A folder that was only moved still gets its steps. */
static sw_status check_path(const swi_journal *journal, sw_error *error) {
    bool leads_here;
    SW_TRY(sw_file_is_named(NULL, journal->real_path, journal->folder, &leads_here, error));
    return leads_here || swi_kind_at(journal->real_path) == SW_MISSING ? SW_OK
                                                                       : swi_gone(".", error);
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
    SW_TRY(check_path(journal, error));
    SW_TRY(check_header(journal, error));
    SW_TRY(swi_segmented_check(&journal->steps_file, entries, all, error));
    return swi_segmented_check(&journal->catalog_file, journal->catalog.offset, all, error);
}

static sw_status remove_if_own(void *folder, const char *name, sw_error *error) {
    return swi_id_kind(swi_id_of(name)) <= SWI_ROWS ? sw_file_remove(folder, name, error) : SW_OK;
}

/* Whatever a failure leaves here, the next writer takes for the remains of a killed one. */
void swi_release_ownership(swi_journal *journal) {
    sw_claim *claim = journal->claim;
    sw_error ignored;
    swi_journal_close_files(journal);
    bool has_rubbish = journal->will_replace || journal->creating;
    bool is_owner = has_rubbish && swi_claim_check(claim, &ignored) == SW_OK;
    if (is_owner || journal->will_replace)
        (void)sw_folder_list(journal->folder, remove_if_own, journal->folder, &ignored);
    if (is_owner && journal->will_replace)
        (void)sw_file_remove(&claim->folder, SWI_NEW_HEADER_NAME, &ignored);
    sw_claim_release(claim, !journal->has_modified);
    sw_lock_release(&journal->new_lock);
    sw_lock_release(&journal->lock);
    if (journal->creating)
        swi_folder_uncreate(journal->setup->path, journal->created_folders);
    journal->will_replace = journal->creating = false;
}
