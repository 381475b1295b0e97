#include "native/write/commit.h"

#include "native/format/step.h"

static sw_status write_record(swi_journal *journal, const swi_step_contents *contents,
                              uint64_t same_since, swi_ref *ref, sw_error *error) {
    swi_bytes_clear(&journal->ends);
    swi_add_varints(&journal->ends, (int)swi_shard_count(journal), swi_shard_ends(journal));
    SW_TRY(swi_bytes_check(&journal->ends, error));
    swi_step step = {
        journal->steps,      same_since,     contents->attributes, swi_bytes_view(&journal->ends),
        contents->variables, contents->root, contents->floor,      journal->last_entry};
    swi_bytes_clear(&journal->record);
    swi_add_step(&journal->record, &step);
    SW_TRY(swi_bytes_check(&journal->record, error));
    sw_string record = swi_bytes_view(&journal->record);
    if (record.size > UINT32_MAX)
        return SW_FAIL(error, SW_E_ARGUMENT, "the step's record exceeds 4 GiB");
    swi_frame frame = {SWI_FRAME_MARKER, (uint32_t)record.size,
                       swi_hash(record, journal->catalog.seed)};
    SW_TRY(swi_append(&journal->catalog, SWI_BYTES_OF(frame), NULL, error));
    *ref = (swi_ref){swi_appender_end(&journal->catalog), record.size, frame.checksum};
    return swi_append(&journal->catalog, record, NULL, error);
}

/* What the indexer needs to know of a step. */
typedef struct streak_note {
    bool starts_streak;
    uint64_t names, name_bytes;
} streak_note;

/* The last point at which a step can fail and leave the writer whole. */
static sw_status accept_step(swi_journal *journal, const swi_step_contents *contents, bool flush,
                             sw_error *error) {
    streak_note note = {!journal->in_streak || contents->names_digest != journal->names_digest,
                        contents->variables, contents->name_bytes};
    uint64_t same_since = note.starts_streak ? journal->steps : journal->same_since;
    swi_ref record;
    journal->entries.failed = journal->streaks.failed = false;
    if (!swi_bytes_reserve(&journal->entries, sizeof(swi_entry)) ||
        !swi_bytes_reserve(&journal->streaks, sizeof note))
        return SW_NO_MEMORY(error);
    SW_TRY(write_record(journal, contents, same_since, &record, error));
    if (flush)
        SW_TRY(swi_appender_flush(&journal->catalog, error));
    swi_entry entry =
        swi_entry_for(record, journal->header.epoch, journal->catalog.seed, journal->steps++);
    journal->last_entry = entry.checksum;
    swi_add(&journal->entries, &entry, sizeof entry);
    swi_add(&journal->streaks, &note, sizeof note);
    journal->catalog_end = swi_appender_end(&journal->catalog);
    journal->in_streak = true;
    journal->same_since = same_since;
    journal->names_digest = contents->names_digest;
    return SW_OK;
}

static void drop_first(swi_bytes *bytes, size_t size) {
    bytes->size -= size;
    memmove(bytes->data, bytes->data + size, bytes->size);
}

static sw_status commit_waiting(swi_journal *journal, bool all_but_last, sw_error *error) {
    size_t waiting = journal->entries.size / sizeof(swi_entry);
    size_t count = waiting - all_but_last;
    uint64_t first = journal->steps - waiting;
    if (count == 0)
        return SW_OK;
    SW_TRY(swi_segmented_write(&journal->steps_file, first * sizeof(swi_entry),
                               (sw_string){journal->entries.data, count * sizeof(swi_entry)},
                               (sw_string){0}, error));
    const streak_note *notes = (const streak_note *)journal->streaks.data;
    for (size_t i = 0; i < count; i++)
        swi_indexer_note(journal->indexer, first + i + 1, notes[i].starts_streak, notes[i].names,
                         notes[i].name_bytes);
    drop_first(&journal->entries, count * sizeof(swi_entry));
    drop_first(&journal->streaks, count * sizeof(streak_note));
    return SW_OK;
}

/* Other ranks create segments without telling, so rank 0 goes by where the files end. */
static void note_new_segments(swi_journal *journal) {
    uint64_t size = journal->header.identity.segment_size;
    uint64_t digest = 0;
    for (size_t i = 0; size > 0 && i < swi_shard_count(journal) + 2; i++) {
        uint64_t end = i == 0   ? journal->catalog.offset
                       : i == 1 ? journal->steps * sizeof(swi_entry)
                                : swi_shard_ends(journal)[i - 2];
        uint64_t segments = swi_divide_up(end, size);
        digest = swi_hash(SWI_BYTES_OF(segments), digest);
    }
    if (digest == journal->segments)
        return;
    journal->segments = digest;
    journal->folder_synced = false;
    journal->rolled = true;
}

static sw_status sync_steps(swi_journal *journal, sw_error *error) {
    if (!journal->folder_synced)
        SW_TRY(sw_folder_sync(journal->folder, journal->unsynced_parents, error));
    journal->folder_synced = true;
    SW_TRY(swi_segmented_sync(&journal->steps_file, journal->steps * sizeof(swi_entry), error));
    journal->header.durable_steps = journal->steps;
    return SW_OK;
}

static sw_status commit(swi_journal *journal, swi_commit_plan plan, swi_ref attributes,
                        sw_error *error) {
    bool closing = plan.call == SW_CALL_CLOSE;
    if (closing && journal->will_replace && journal->has_failed)
        return SW_OK;
    if (closing || plan.durable)
        SW_TRY(swi_check_ownership(journal, closing, error));
    if (plan.durable)
        SW_TRY(swi_segmented_sync(&journal->catalog_file, journal->catalog.offset, error));
    SW_TRY(commit_waiting(journal, plan.defers_own, error));
    note_new_segments(journal);
    /* Old steps go only once the steps that replace them are safe. */
    if (plan.durable && (closing ? swi_has_steps_to_drop(journal) : swi_drop_is_due(journal))) {
        SW_TRY(sync_steps(journal, error));
        SW_TRY(swi_drop_steps(journal, error));
    }
    if (closing) {
        (void)swi_indexer_finish(journal->indexer, journal->steps, plan.durable, &(sw_error){0});
        journal->folder_synced = false; /* the index has new files */
    }
    if (plan.durable)
        SW_TRY(sync_steps(journal, error));
    if (closing) {
        SW_TRY(swi_segmented_finish(&journal->catalog_file, error));
        SW_TRY(swi_segmented_finish(&journal->steps_file, error));
        journal->header.closed = true;
        journal->header.base_steps = journal->steps;
        journal->header.attributes = attributes;
        swi_spread_add_own(&journal->header.times);
    }
    if (!closing && !plan.durable)
        return SW_OK;
    SW_TRY(swi_journal_write_header(journal, plan.durable, error));
    if (journal->will_replace && plan.call != SW_CALL_SYNC)
        SW_TRY(swi_replacement_commit(journal, error));
    return closing ? sw_file_finish(&journal->header_file, error) : SW_OK;
}

/* An older release must not take the step for damage, even after a power cut. */
sw_status swi_require_features(swi_journal *journal, unsigned features, sw_error *error) {
    if (!(features & ~journal->header.features))
        return SW_OK;
    journal->header.features |= features;
    sw_status status =
        swi_journal_write_header(journal, journal->settings->sync != SW_SYNC_NONE, error);
    journal->broken = status != SW_OK;
    return status;
}

sw_status swi_commit(swi_journal *journal, swi_commit_plan plan, const swi_step_contents *contents,
                     sw_error *error) {
    SW_TRY(plan.call == SW_CALL_END_STEP ? accept_step(journal, contents, plan.commits, error)
                                         : swi_journal_flush(journal, error));
    sw_status status = plan.commits ? commit(journal, plan, contents->attributes, error) : SW_OK;
    journal->broken = status != SW_OK;
    return status;
}

void swi_roll_back(swi_journal *journal) {
    uint64_t end = swi_appender_end(&journal->catalog);
    journal->has_failed = true;
    swi_appender_restart(&journal->catalog, journal->catalog_end);
    /* A sync in mid-step may have counted on a segment that the step then failed to create. */
    if (journal->header.identity.segment_size > 0)
        journal->folder_synced = false;
    /* Only to give the space back: the next record goes over whatever stays. */
    if (journal->catalog_file.open && !journal->broken)
        (void)swi_segmented_truncate(&journal->catalog_file, journal->catalog.offset, end,
                                     &(sw_error){0});
}
