#include "native/write/journal.h"

#include "native/format/step.h"

static sw_status write_record(swi_journal *journal, const swi_step_contents *contents,
                              uint64_t same_since, swi_ref *ref, sw_error *error) {
    swi_bytes_clear(&journal->ends);
    swi_add_varints(&journal->ends, (int)swi_shard_count(journal), swi_shard_ends(journal));
    SW_TRY(swi_bytes_check(&journal->ends, error));
    swi_step step = {journal->steps,       same_since,
                     contents->attributes, swi_bytes_view(&journal->ends),
                     contents->variables,  contents->root};
    swi_bytes_clear(&journal->record);
    swi_add_step(&journal->record, &step);
    SW_TRY(swi_bytes_check(&journal->record, error));
    sw_string record = swi_bytes_view(&journal->record);
    if (record.size > UINT32_MAX)
        return SW_FAIL(error, SW_E_ARGUMENT, "the step's record exceeds 4 GiB");
    swi_frame frame = {SWI_FRAME_MARKER, (uint32_t)record.size,
                       swi_hash(record, journal->catalog.seed)};
    SW_TRY(swi_append(&journal->catalog, (sw_string){(const char *)&frame, sizeof frame}, NULL,
                      error));
    *ref = (swi_ref){swi_appender_end(&journal->catalog), record.size, frame.checksum};
    SW_TRY(swi_append(&journal->catalog, record, NULL, error));
    return swi_appender_flush(&journal->catalog, error);
}

static sw_status sync_catalog(swi_journal *journal, sw_error *error) {
    if (!journal->folder_synced)
        SW_TRY(swi_folder_sync(journal->folder, journal->created_folders, error));
    journal->folder_synced = true;
    return swi_sync(&journal->catalog_file, error);
}

static sw_status raise_watermark(swi_journal *journal, sw_error *error) {
    SW_TRY(swi_sync(&journal->steps_file, error));
    journal->header.durable_steps = journal->steps;
    return swi_header_write(&journal->header_file, &journal->header, true, error);
}

static sw_status write_entry(swi_journal *journal, swi_ref record, bool durable, sw_error *error) {
    swi_entry entry =
        swi_entry_for(record, journal->header.epoch, journal->catalog.seed, journal->steps);
    if (durable)
        SW_TRY(sync_catalog(journal, error));
    SW_TRY(swi_write_behind(&journal->steps_file, journal->steps * sizeof entry,
                            (sw_string){(const char *)&entry, sizeof entry}, (sw_string){0},
                            error));
    journal->steps++;
    journal->catalog_end = journal->catalog.offset;
    return durable ? raise_watermark(journal, error) : SW_OK;
}

static sw_status break_on_failure(swi_journal *journal, sw_status status) {
    journal->broken |= status != SW_OK;
    return status;
}

sw_status swi_journal_commit(swi_journal *journal, const swi_step_contents *contents, bool durable,
                             sw_error *error) {
    bool starts_streak = !journal->in_streak || contents->names_digest != journal->names_digest;
    uint64_t same_since = starts_streak ? journal->steps : journal->same_since;
    swi_ref record;
    SW_TRY(write_record(journal, contents, same_since, &record, error));
    SW_TRY(break_on_failure(journal, write_entry(journal, record, durable, error)));
    journal->in_streak = true;
    journal->same_since = same_since;
    journal->names_digest = contents->names_digest;
    swi_indexer_note(journal->indexer, journal->steps, starts_streak, contents->variables,
                     contents->name_bytes);
    return SW_OK;
}

sw_status swi_journal_sync(swi_journal *journal, sw_error *error) {
    SW_TRY(break_on_failure(journal, sync_catalog(journal, error)));
    return break_on_failure(journal, raise_watermark(journal, error));
}

static sw_status write_closed_header(swi_journal *journal, swi_ref attributes, bool durable,
                                     sw_error *error) {
    if (durable) {
        SW_TRY(sync_catalog(journal, error));
        SW_TRY(swi_sync(&journal->steps_file, error));
        journal->header.durable_steps = journal->steps;
    }
    SW_TRY(swi_file_finish(&journal->catalog_file, error));
    SW_TRY(swi_file_finish(&journal->steps_file, error));
    journal->header.closed = true;
    journal->header.base_steps = journal->steps;
    journal->header.attributes = attributes;
    return swi_header_write(&journal->header_file, &journal->header, durable, error);
}

sw_status swi_journal_close(swi_journal *journal, swi_ref attributes, bool durable,
                            sw_error *error) {
    SW_TRY(swi_appender_flush(&journal->catalog, error));
    (void)swi_indexer_finish(journal->indexer, journal->steps, durable, &(sw_error){0});
    journal->folder_synced = false; /* the index has new files */
    return break_on_failure(journal, write_closed_header(journal, attributes, durable, error));
}

void swi_journal_roll_back(swi_journal *journal) {
    swi_appender_restart(&journal->catalog, journal->catalog_end);
    /* Only to give the space back: the next record goes over whatever stays. */
    if (journal->catalog_file.open && !journal->broken)
        (void)swi_truncate(&journal->catalog_file, journal->catalog_end, &(sw_error){0});
}

void swi_journal_free(swi_journal *journal) {
    swi_indexer_free(journal->indexer);
    swi_file_close(&journal->catalog_file);
    swi_file_close(&journal->steps_file);
    swi_file_close(&journal->header_file);
    swi_bytes_free(&journal->catalog.buffer);
    swi_bytes_free(&journal->shard_ends);
    swi_bytes_free(&journal->ends);
    swi_bytes_free(&journal->record);
}
