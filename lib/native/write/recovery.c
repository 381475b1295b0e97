/* Works out where an append goes on.
 *
 * An append keeps all steps up to the last that is intact, including any damaged ones before it.
 * Later steps are set aside: they stop counting and their numbers are used again, but their bytes
 * stay where a salvage finds them. Only restart_at takes steps back. */
#include <inttypes.h>

#include "native/read/contents.h"
#include "native/read/dataset.h"
#include "native/read/frames.h"
#include "native/write/journal.h"

static uint64_t trusted_steps(const swi_header *header) {
    return swi_max(header->durable_steps, header->base_steps);
}

static sw_status refuse_past_the_end(swi_dataset *dataset, const swi_journal *journal,
                                     sw_error *error) {
    uint64_t lag = 0;
    if (!journal->header.closed && journal->header.settings.size > 0)
        SW_TRY(swi_commit_lag(dataset, &journal->header, &lag, error));
    return SW_FAIL(
        error, SW_E_NO_STEP, "restart_at is %" PRIu64 ", but it has only %" PRIu64 " steps%s",
        journal->settings->restart_at, (uint64_t)dataset->steps,
        lag > 0 ? ". Its last writer put commits off with async or commit_every, and did not "
                  "close; call sync before saving a checkpoint that counts on its steps"
                : "");
}

static sw_status choose_restart(swi_dataset *dataset, swi_journal *journal, sw_error *error) {
    uint64_t end = journal->steps = journal->settings->restart_at;
    if (end > dataset->steps)
        return refuse_past_the_end(dataset, journal, error);
    if (dataset->first_step > 0 && end <= dataset->first_step)
        return SW_FAIL(error, SW_E_DROPPED,
                       "restart_at is %" PRIu64 ", but must be after the oldest step that is kept, "
                       "which is %" PRIu64,
                       end, (uint64_t)dataset->first_step);
    if (end > trusted_steps(&journal->header) &&
        swi_verify_contents(dataset, end - 1, error) != SW_OK)
        return swi_add_context(error, "restart_at is %" PRIu64 ", but step %" PRIu64 " was lost",
                               end, end - 1);
    return SW_OK;
}

/* Beyond the durable steps, a power cut may have kept a step's entry and lost its data. */
static sw_status find_last_intact(swi_dataset *dataset, swi_journal *journal, sw_error *error) {
    for (journal->steps = dataset->steps; journal->steps > trusted_steps(&journal->header);
         journal->steps--) {
        sw_status status = swi_verify_contents(dataset, journal->steps - 1, error);
        if (status != SW_E_CORRUPT)
            return status;
    }
    return SW_OK;
}

static sw_status choose_steps(swi_dataset *dataset, swi_journal *journal, sw_error *error) {
    bool restarts = journal->settings->restart;
    uint64_t size;
    SW_TRY((restarts ? choose_restart : find_last_intact)(dataset, journal, error));
    SW_TRY(
        swi_dataset_size(dataset, SWI_STEPS_ID, journal->steps * sizeof(swi_entry), &size, error));
    uint64_t entries =
        swi_max(swi_divide_up(size, sizeof(swi_entry)), swi_dataset_ending(dataset).recorded);
    journal->takes_steps_back = restarts || entries > journal->steps;
    if (!restarts && entries > journal->steps)
        journal->lost_steps = entries - journal->steps;
    return SW_OK;
}

static sw_status raise_shard_ends(sw_string ends, swi_journal *journal, sw_error *error) {
    swi_parser parser = swi_parse(ends);
    for (size_t shard = 0; parser.left > 0; shard++) {
        uint64_t end = swi_take_at_most(&parser, INT64_MAX);
        if (parser.failed || shard == SWI_MAX_SHARDS)
            return SWI_MALFORMED(error, "the step's record in file \"catalog\"");
        if (shard == swi_shard_count(journal))
            swi_add_u64(&journal->shard_ends, 0);
        SW_TRY(swi_bytes_check(&journal->shard_ends, error));
        swi_shard_ends(journal)[shard] = swi_max(swi_shard_ends(journal)[shard], end);
    }
    return SW_OK;
}

/* Refuses a shard that lacks synced bytes. No crash loses those, so they may still turn up, as in a
 * copy that is under way, and appending would overwrite them. */
static sw_status check_shard(const swi_journal *journal, size_t shard, uint64_t synced_end,
                             sw_error *error) {
    swi_place last = swi_locate(journal->header.identity.segment_size, swi_id(SWI_SHARD, shard),
                                synced_end - (synced_end > 0));
    SWI_AUTO(sw_file_close) sw_file file = {0};
    uint64_t size;
    SW_TRY(swi_open_id(journal->folder, last.file, SW_OPEN_READ, &file, error));
    SW_TRY(sw_file_size(&file, &size, error));
    return synced_end == 0 || size > last.offset ? SW_OK
                                                 : swi_cut_short(file.name, last.offset + 1, error);
}

static sw_status check_shards(swi_cache *cache, const swi_journal *journal, sw_error *error) {
    uint64_t synced = swi_min(journal->steps, trusted_steps(&journal->header));
    sw_status status = synced > 0 ? swi_cache_load_step(cache, synced - 1, error) : SW_OK;
    if (status != SW_OK)
        return status == SW_E_CORRUPT ? SW_OK : status;
    swi_parser ends = swi_parse(synced > 0 ? cache->step.shard_ends : (sw_string){"", 0});
    for (size_t shard = 0; shard < swi_shard_count(journal); shard++) {
        uint64_t synced_end = ends.left > 0 ? swi_take_varint(&ends) : 0;
        /* A restart that was cut short may have deleted the shards of what had been set aside. */
        if (journal->header.settings.size > 0 ? swi_shard_ends(journal)[shard] > 0 : synced_end > 0)
            SW_TRY(check_shard(journal, shard, synced_end, error));
    }
    return SW_OK;
}

/* The header refers to the attributes that were set after the last step, unless steps have
 * followed. Those attributes may never have been synced. If they are lost, restart_at goes on with
 * the last step's. */
static sw_status choose_attributes(swi_cache *cache, swi_journal *journal, swi_ref of_step,
                                   sw_error *error) {
    swi_header *header = &journal->header;
    if (header->base_steps == journal->steps) {
        sw_status status =
            swi_load_attributes(cache, header->attributes, &journal->attributes, error);
        if (status != SW_E_CORRUPT || !journal->settings->restart)
            return status;
    }
    header->attributes = of_step;
    return swi_load_attributes(cache, of_step, &journal->attributes, error);
}

static sw_status load_last_step(swi_cache *cache, swi_journal *journal, sw_error *error) {
    swi_ref of_step = {0};
    if (journal->steps > 0) {
        swi_entry entry;
        SW_TRY(swi_cache_entry(cache, journal->steps - 1, &entry, error));
        SW_TRY(swi_cache_load_step(cache, journal->steps - 1, error));
        SW_TRY(raise_shard_ends(cache->step.shard_ends, journal, error));
        journal->catalog_end = swi_ref_end(swi_entry_record(&entry));
        journal->last_step_end = journal->catalog_end;
        journal->last_entry = entry.checksum;
        of_step = cache->step.attributes;
        journal->floor = swi_min(cache->step.floor, entry.offset);
    }
    SW_TRY(choose_attributes(cache, journal, of_step, error));
    journal->catalog_end = swi_max(journal->catalog_end, swi_ref_end(journal->header.attributes));
    return SW_OK;
}

/* Finds the next record to set aside. A header without settings means that the last writer died
 * while it was opening. The records that it left unmarked are then those that its restart_at took
 * back, so they are skipped. */
static sw_status next_to_set_aside(swi_frames *frames, const swi_journal *journal,
                                   sw_error *error) {
    do
        SW_TRY(swi_frames_next(frames, error));
    while (frames->found && !frames->set_aside && journal->header.settings.size == 0);
    return SW_OK;
}

static sw_status check_segment_size(const swi_journal *journal, uint64_t stored, sw_error *error) {
    const sw_settings *settings = journal->settings;
    uint64_t wanted = settings->max_shard_size;
    if (swi_uploads(journal->folder) && (stored == 0 || stored > SWI_LARGEST_UPLOAD))
        return SW_FAIL(error, SW_E_UNSUPPORTED,
                       "its files are not cut into segments, which an append in a bucket needs; "
                       "`stepwell copy` makes a copy that has them");
    if (stored == 0 && (wanted > 0 || settings->retain_steps > 0))
        return SW_FAIL(error, SW_E_PARAMETER,
                       "it was created without max_shard_size%s; `stepwell convert` can add that",
                       wanted ? "" : ", which retain_steps needs");
    if (wanted == 0 || wanted == stored)
        return SW_OK;
    return SW_FAIL(error, SW_E_PARAMETER,
                   "it was created with a max_shard_size of %" PRIu64 ", not %" PRIu64
                   "; `stepwell convert` can change that",
                   stored, wanted);
}

/* Before all steps are given up as lost, checks that the catalog exists and belongs to this
 * header. */
static sw_status check_catalog(const swi_journal *journal, sw_error *error) {
    SWI_AUTO(sw_file_close) sw_file catalog = {0};
    swi_identity identity;
    SW_TRY(swi_open_id(journal->folder, SWI_CATALOG_ID, SW_OPEN_READ, &catalog, error));
    SW_TRY(swi_preamble_read(&catalog, &identity, error));
    if (memcmp(&identity, &journal->header.identity, sizeof identity) != 0)
        return SW_FAIL(error, SW_E_CORRUPT,
                       "files \"header\" and \"catalog\" are of different datasets");
    return SW_OK;
}

/* Sets where the files end, which is after the steps that are set aside. Changes no file. */
static sw_status find_ends(swi_cache *cache, swi_frames *frames, swi_journal *journal,
                           sw_error *error) {
    if (journal->lost_steps > 0 && journal->steps == 0 && journal->header.settings.size > 0)
        SW_TRY(check_catalog(journal, error));
    SW_TRY(load_last_step(cache, journal, error));
    for (frames->offset = journal->last_step_end; !journal->settings->restart;) {
        SW_TRY(next_to_set_aside(frames, journal, error));
        if (!frames->found)
            break;
        journal->catalog_end = swi_max(journal->catalog_end, frames->offset);
        SW_TRY(raise_shard_ends(frames->step.shard_ends, journal, error));
    }
    return check_shards(cache, journal, error);
}

/* Writes the entries that the step index lacks for records in the catalog. They get the old epoch,
 * so that they equal those that readers have been computing for themselves. */
static sw_status restore_entries(swi_frames *frames, const swi_journal *journal, sw_error *error) {
    SWI_AUTO(swi_segmented_close) swi_segmented index = swi_journal_file(journal, SWI_STEPS);
    swi_ending ending = swi_dataset_ending(frames->dataset);
    if (ending.indexed >= swi_min(ending.recorded, journal->steps))
        return SW_OK;
    SW_TRY(swi_segmented_open(&index, ending.indexed * sizeof(swi_entry), SW_OPEN_CREATE, error));
    for (frames->offset = ending.start;;) {
        SW_TRY(swi_frames_next(frames, error));
        uint64_t step = frames->step.number;
        if (!frames->found || step >= journal->steps)
            return swi_segmented_sync(&index, journal->steps * sizeof(swi_entry), error);
        swi_entry entry =
            swi_entry_for(frames->record, journal->header.epoch, frames->dataset->seed, step);
        if (step >= ending.indexed)
            SW_TRY(swi_segmented_write(&index, step * sizeof entry, SWI_BYTES_OF(entry),
                                       (sw_string){0}, error));
    }
}

static sw_status mark_set_aside(swi_frames *frames, const swi_journal *journal, sw_error *error) {
    SWI_AUTO(swi_segmented_close) swi_segmented catalog = swi_journal_file(journal, SWI_CATALOG);
    const uint32_t marker = SWI_ASIDE_MARKER;
    for (frames->offset = journal->last_step_end;;) {
        SW_TRY(next_to_set_aside(frames, journal, error));
        if (!frames->found)
            return catalog.open ? swi_segmented_sync(&catalog, journal->catalog_end, error) : SW_OK;
        uint64_t offset = frames->record.offset - sizeof(swi_frame);
        if (!catalog.open)
            SW_TRY(swi_segmented_open(&catalog, offset, SW_OPEN_UPDATE, error));
        SW_TRY(swi_segmented_write(&catalog, offset, SWI_BYTES_OF(marker), (sw_string){0}, error));
    }
}

/* Extends a shard that lost its last bytes with a hole. Later steps record its size, even if they
 * add nothing to it. */
static sw_status lengthen_shard(const swi_journal *journal, size_t shard, sw_error *error) {
    uint64_t end = swi_shard_ends(journal)[shard];
    swi_place last = swi_locate(journal->header.identity.segment_size, swi_id(SWI_SHARD, shard),
                                end - (end > 0));
    SWI_AUTO(sw_file_close) sw_file file = {0};
    uint64_t size;
    SW_TRY(swi_size_of(journal->folder, swi_name_of(last.file).text, &size, error));
    if (end == 0 || size > last.offset)
        return SW_OK;
    SW_TRY(sw_claim_hold(journal->claim, error));
    SW_TRY(swi_open_id(journal->folder, last.file, SW_OPEN_CREATE, &file, error));
    SW_TRY(sw_file_truncate(&file, last.offset + 1, error));
    return sw_file_sync(&file, error);
}

static sw_status repair(swi_cache *cache, swi_frames *frames, swi_journal *journal,
                        sw_error *error) {
    bool sets_aside = !journal->settings->restart;
    journal->has_modified = true;
    journal->catalog.seed = frames->dataset->seed;
    /* Readers have seen the damaged steps, so their row numbers must not be used again. */
    if (sets_aside && journal->steps < frames->dataset->steps)
        SW_TRY(swi_keep_rows(cache, journal, journal->steps, frames->dataset->steps, error));
    SW_TRY(restore_entries(frames, journal, error));
    if (sets_aside)
        SW_TRY(mark_set_aside(frames, journal, error));
    for (size_t shard = 0; shard < swi_shard_count(journal); shard++)
        SW_TRY(lengthen_shard(journal, shard, error));
    return SW_OK;
}

static sw_status inherit_retention(swi_dataset *dataset, const swi_journal *journal,
                                   sw_error *error) {
    sw_settings last;
    bool known;
    if (!journal->settings->inherits_retention || dataset->identity.segment_size == 0)
        return SW_OK;
    SW_TRY(swi_last_settings(dataset, &journal->header, &last, &known, error));
    return known ? journal->setup->set_retention(journal->setup->context, last.retain_steps, error)
                 : SW_OK;
}

static sw_status recover(swi_dataset *dataset, swi_journal *journal, sw_error *error) {
    SWI_AUTO(swi_frames_free) swi_frames frames = {dataset, .end = INT64_MAX};
    SWI_AUTO(swi_cache_give) swi_cache *cache = NULL;
    SW_TRY(swi_dataset_start(dataset, &journal->header, error));
    SW_TRY(inherit_retention(dataset, journal, error));
    SW_TRY(check_segment_size(journal, dataset->identity.segment_size, error));
    SW_TRY(swi_inherit_kept(journal, error));
    SW_TRY(choose_steps(dataset, journal, error));
    SW_TRY(swi_cache_take(dataset, &cache, error));
    sw_status status = find_ends(cache, &frames, journal, error);
    if (status == SW_OK)
        return repair(cache, &frames, journal, error);
    if (status == SW_E_CORRUPT)
        swi_add_context(error,
                        "cannot go on after its %" PRIu64 " steps (restart_at can take back "
                        "damaged ones, and `stepwell repair` saves the rest)",
                        (uint64_t)(journal->settings->restart ? journal->steps : dataset->steps));
    return status;
}

sw_status swi_recover(swi_journal *journal, sw_error *error) {
    swi_dataset *dataset;
    SW_TRY(swi_dataset_new(journal->setup->path, true, &dataset, error));
    sw_status status = recover(dataset, journal, error);
    swi_dataset_free(dataset);
    return status;
}
