#include "native/write/journal.h"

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

void swi_journal_close_files(swi_journal *journal) {
    swi_indexer_free(journal->indexer);
    journal->indexer = NULL;
    swi_segmented_close(&journal->catalog_file);
    swi_segmented_close(&journal->steps_file);
    sw_file_close(&journal->header_file);
}

void swi_journal_free(swi_journal *journal) {
    swi_journal_close_files(journal);
    sw_lock_release(&journal->new_lock);
    sw_lock_release(&journal->lock);
    swi_dropped_rows_free(&journal->dropped_rows);
    swi_bytes_free(&journal->catalog.buffer);
    swi_bytes_free(&journal->shard_ends);
    swi_bytes_free(&journal->entries);
    swi_bytes_free(&journal->streaks);
    swi_bytes_free(&journal->ends);
    swi_bytes_free(&journal->record);
}
