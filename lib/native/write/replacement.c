#include "native/write/replacement.h"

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

static sw_status remove_if_old(void *journal, const char *name, sw_error *error) {
    swi_file_kind kind = swi_id_kind(swi_id_of(name));
    return kind <= SWI_ROWS && kind != SWI_HEADER ? remove_file(journal, name, error) : SW_OK;
}

static sw_status give_plain_name(void *folder, const char *name, sw_error *error) {
    return swi_drop_prefix(folder, name, error);
}

static sw_status give_plain_names(swi_journal *journal, sw_error *error) {
    sw_file prefixed = journal->claim->folder;
    prefixed.prefix = prefix_of(&journal->header);
    SW_TRY(sw_folder_list(&prefixed, give_plain_name, &prefixed, error));
    SW_TRY(sw_folder_sync(&prefixed, 0, error));
    journal->header.replacing = false;
    return swi_journal_write_header(journal, true, error);
}

sw_status swi_replacement_commit(swi_journal *journal, sw_error *error) {
    sw_file *plain = &journal->claim->folder;
    SW_TRY(sw_claim_hold(journal->claim, error));
    SW_TRY(sw_file_rename(plain, SWI_NEW_HEADER_NAME, SWI_HEADER_NAME, error));
    journal->will_replace = false;
    /* Readers of the old dataset now look for its header again, and learn what has happened. */
    sw_lock_release(&journal->lock);
    SW_TRY(sw_folder_sync(plain, 0, error));
    SW_TRY(sw_folder_list(plain, remove_if_old, journal, error));
    SW_TRY(give_plain_names(journal, error));
    set_prefix(journal, (sw_prefix){0});
    return SW_OK;
}

static sw_status remove_if_abandoned(void *journal, const char *name, sw_error *error) {
    swi_file_kind kind = swi_id_kind(swi_id_of(name));
    return kind == SWI_REPLACEMENT || kind == SWI_NEW_HEADER ? remove_file(journal, name, error)
                                                             : SW_OK;
}

/* Old files that no new one displaces are left to the append, which cuts off what is not its own.
 */
sw_status swi_replacement_tidy(swi_journal *journal, sw_error *error) {
    sw_file *plain = &journal->claim->folder;
    sw_status status = swi_header_read(&journal->header_file, false, &journal->header, error);
    if (status == SW_E_IO)
        return status;
    /* Without a header, nothing tells whether the files with a prefix are all that is left. */
    if (status != SW_OK)
        return journal->setup->mode == SW_APPEND ? SW_OK
                                                 : remove_file(journal, SWI_NEW_HEADER_NAME, error);
    if (journal->header.replacing) {
        /* It may be the old dataset's, and can be made again. */
        SW_TRY(remove_file(journal, SWI_MANIFEST_NAME, error));
        SW_TRY(sw_folder_sync(plain, 0, error));
        SW_TRY(give_plain_names(journal, error));
    }
    return sw_folder_list(plain, remove_if_abandoned, journal, error);
}
