/* Working out where an append goes on.
 *
 * It keeps all steps up to the last that is intact, also any damaged ones among them. Later steps
 * are set aside: they stop counting and their numbers are used again, but their bytes stay where a
 * salvage finds them. Only restart_at takes anything back. */
#include <inttypes.h>

#include "native/read/attributes.h"
#include "native/read/ending.h"
#include "native/read/frames.h"
#include "native/read/verify.h"
#include "native/write/opening.h"
#include "native/write/retention.h"

static uint64_t trusted_steps(const swi_header *header) {
    return swi_max(header->durable_steps, header->base_steps);
}

static sw_status past_the_end(swi_dataset *dataset, const swi_journal *journal, sw_error *error) {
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
        return past_the_end(dataset, journal, error);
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

/* Past the watermark, a power cut may have kept a step's entry and lost its data. */
static sw_status find_last_intact(swi_dataset *dataset, swi_journal *journal, sw_error *error) {
    for (journal->steps = dataset->steps; journal->steps > trusted_steps(&journal->header);
         journal->steps--) {
        sw_status status = swi_verify_contents(dataset, journal->steps - 1, error);
        if (status != SW_E_CORRUPT)
            return status;
    }
    return SW_OK;
}

static sw_status choose_steps(swi_dataset *dataset, swi_journal *journal, swi_recovered *recovered,
                              sw_error *error) {
    bool restarts = journal->settings->restart;
    uint64_t size;
    SW_TRY((restarts ? choose_restart : find_last_intact)(dataset, journal, error));
    SW_TRY(swi_dataset_size(dataset, swi_id(SWI_STEPS, 0), journal->steps * sizeof(swi_entry),
                            &size, error));
    uint64_t entries =
        swi_max(swi_divide_up(size, sizeof(swi_entry)), swi_dataset_ending(dataset).recorded);
    recovered->takes_steps_back = restarts || entries > journal->steps;
    if (!restarts && entries > journal->steps)
        recovered->lost_steps = entries - journal->steps;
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

/* No crash takes a file or synced bytes away. They may yet turn up, as in a copy that is under way,
 * and writing on would bury them. */
static sw_status check_shard(const swi_journal *journal, size_t shard, uint64_t synced_end,
                             sw_error *error) {
    swi_place last = swi_locate(journal->header.identity.segment_size, swi_id(SWI_SHARD, shard),
                                synced_end - (synced_end > 0));
    sw_file file;
    uint64_t size;
    SW_TRY(swi_open_id(journal->folder, last.file, SW_OPEN_READ, &file, error));
    sw_status status = sw_file_size(&file, &size, error);
    sw_file_close(&file);
    SW_TRY(status);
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

/* The header has those that were set after the last step, as long as that is still the last. They
 * may never have been synced, and restart_at is the way to go on without what was lost. */
static sw_status adopt_attributes(swi_cache *cache, swi_journal *journal, swi_ref of_step,
                                  swi_bytes *set, sw_error *error) {
    swi_header *header = &journal->header;
    if (header->base_steps == journal->steps) {
        sw_status status = swi_load_attributes(cache, header->attributes, set, error);
        if (status != SW_E_CORRUPT || !journal->settings->restart)
            return status;
    }
    header->attributes = of_step;
    return swi_load_attributes(cache, of_step, set, error);
}

static sw_status adopt_last_step(swi_cache *cache, swi_journal *journal, swi_recovered *recovered,
                                 sw_error *error) {
    swi_ref of_step = {0};
    if (journal->steps > 0) {
        swi_entry entry;
        SW_TRY(swi_cache_entry(cache, journal->steps - 1, &entry, error));
        SW_TRY(swi_cache_load_step(cache, journal->steps - 1, error));
        SW_TRY(raise_shard_ends(cache->step.shard_ends, journal, error));
        journal->catalog_end = swi_ref_end(swi_entry_record(&entry));
        recovered->last_step_end = journal->catalog_end;
        journal->last_entry = entry.checksum;
        of_step = cache->step.attributes;
        recovered->floor = swi_min(cache->step.floor, entry.offset);
    }
    SW_TRY(adopt_attributes(cache, journal, of_step, &recovered->attributes, error));
    journal->catalog_end = swi_max(journal->catalog_end, swi_ref_end(journal->header.attributes));
    return SW_OK;
}

/* Finds the next record past the kept steps that is to stay. If the last writer died while it was
 * opening, those that it has not marked are the ones that its restart_at took back. */
static sw_status next_to_set_aside(swi_frames *frames, const swi_journal *journal,
                                   sw_error *error) {
    do
        SW_TRY(swi_frames_next(frames, error));
    while (frames->found && !frames->set_aside && journal->header.settings.size == 0);
    return SW_OK;
}

static sw_status spare_later_steps(swi_frames *frames, swi_journal *journal, sw_error *error) {
    for (;;) {
        SW_TRY(next_to_set_aside(frames, journal, error));
        if (!frames->found)
            return SW_OK;
        journal->catalog_end = swi_max(journal->catalog_end, frames->offset);
        SW_TRY(raise_shard_ends(frames->step.shard_ends, journal, error));
    }
}

static sw_status check_segment_size(uint64_t wanted, uint64_t stored, sw_error *error) {
    if (wanted == 0 || wanted == stored)
        return SW_OK;
    if (stored == 0)
        return SW_FAIL(error, SW_E_PARAMETER,
                       "it was created without max_shard_size; `stepwell convert` can add that");
    return SW_FAIL(error, SW_E_PARAMETER,
                   "it was created with a max_shard_size of %" PRIu64 ", not %" PRIu64
                   "; `stepwell convert` can change that",
                   stored, wanted);
}

/* Steps may seem lost only because the catalog is not yet there, or the header is another run's. */
static sw_status check_catalog(const swi_journal *journal, sw_error *error) {
    sw_file catalog;
    swi_identity identity;
    SW_TRY(swi_open_id(journal->folder, swi_id(SWI_CATALOG, 0), SW_OPEN_READ, &catalog, error));
    sw_status status = swi_preamble_read(&catalog, &identity, error);
    sw_file_close(&catalog);
    if (status == SW_OK && memcmp(&identity, &journal->header.identity, sizeof identity) != 0)
        return SW_FAIL(error, SW_E_CORRUPT,
                       "files \"header\" and \"catalog\" are of different datasets");
    return status;
}

static sw_status find_ends(swi_cache *cache, swi_frames *frames, swi_journal *journal,
                           swi_recovered *recovered, sw_error *error) {
    if (recovered->lost_steps > 0 && journal->steps == 0 && journal->header.settings.size > 0)
        SW_TRY(check_catalog(journal, error));
    SW_TRY(adopt_last_step(cache, journal, recovered, error));
    frames->offset = recovered->last_step_end;
    if (!journal->settings->restart)
        SW_TRY(spare_later_steps(frames, journal, error));
    return check_shards(cache, journal, error);
}

/* Changes no file. */
static sw_status examine(swi_frames *frames, swi_journal *journal, swi_recovered *recovered,
                         sw_error *error) {
    swi_dataset *dataset = frames->dataset;
    swi_cache *cache;
    SW_TRY(swi_dataset_start(dataset, &journal->header, error));
    SW_TRY(check_segment_size(journal->settings->max_shard_size, dataset->identity.segment_size,
                              error));
    SW_TRY(choose_steps(dataset, journal, recovered, error));
    SW_TRY(swi_cache_take(dataset, &cache, error));
    sw_status status = find_ends(cache, frames, journal, recovered, error);
    swi_cache_give(cache);
    if (status == SW_E_CORRUPT)
        swi_add_context(error,
                        "cannot go on after its %" PRIu64 " steps (restart_at can take back "
                        "damaged ones, and `stepwell repair` saves the rest)",
                        (uint64_t)(journal->settings->restart ? journal->steps : dataset->steps));
    return status;
}

/* Under the old epoch, so that they are the entries that readers have been making for themselves.
 */
static sw_status restore_entries(swi_frames *frames, const swi_journal *journal,
                                 swi_segmented *index, sw_error *error) {
    swi_ending ending = swi_dataset_ending(frames->dataset);
    if (ending.indexed >= swi_min(ending.recorded, journal->steps))
        return SW_OK;
    SW_TRY(swi_segmented_open(index, ending.indexed * sizeof(swi_entry), SW_OPEN_CREATE, error));
    for (frames->offset = ending.start;;) {
        SW_TRY(swi_frames_next(frames, error));
        uint64_t step = frames->step.number;
        if (!frames->found || step >= journal->steps)
            return swi_segmented_sync(index, journal->steps * sizeof(swi_entry), error);
        swi_entry entry =
            swi_entry_for(frames->record, journal->header.epoch, frames->dataset->seed, step);
        if (step >= ending.indexed)
            SW_TRY(swi_segmented_write(index, step * sizeof entry,
                                       (sw_string){(const char *)&entry, sizeof entry},
                                       (sw_string){0}, error));
    }
}

static sw_status mark_set_aside(swi_frames *frames, const swi_journal *journal, uint64_t from,
                                swi_segmented *catalog, sw_error *error) {
    const uint32_t marker = SWI_ASIDE_MARKER;
    for (frames->offset = from;;) {
        SW_TRY(next_to_set_aside(frames, journal, error));
        if (!frames->found)
            return catalog->open ? swi_segmented_sync(catalog, journal->catalog_end, error) : SW_OK;
        uint64_t offset = frames->record.offset - sizeof(swi_frame);
        if (!catalog->open)
            SW_TRY(swi_segmented_open(catalog, offset, SW_OPEN_UPDATE, error));
        SW_TRY(swi_segmented_write(catalog, offset,
                                   (sw_string){(const char *)&marker, sizeof marker},
                                   (sw_string){0}, error));
    }
}

/* A shard that lost its last bytes gets a hole in their place, since it may not be written again
 * before later steps vouch for its size. */
static sw_status lengthen_shard(const swi_journal *journal, size_t shard, sw_error *error) {
    uint64_t end = swi_shard_ends(journal)[shard];
    swi_place last = swi_locate(journal->header.identity.segment_size, swi_id(SWI_SHARD, shard),
                                end - (end > 0));
    sw_file file;
    uint64_t size;
    SW_TRY(swi_size_of(journal->folder, swi_name_of(last.file).text, &size, error));
    if (end == 0 || size > last.offset)
        return SW_OK;
    SW_TRY(sw_claim_hold(journal->claim, error));
    SW_TRY(swi_open_id(journal->folder, last.file, SW_OPEN_CREATE, &file, error));
    sw_status status = sw_file_truncate(&file, last.offset + 1, error);
    if (status == SW_OK)
        status = sw_file_sync(&file, error);
    sw_file_close(&file);
    return status;
}

/* Readers have seen the damaged steps, so their rows have had their numbers. */
static sw_status keep_rows_set_aside(swi_dataset *dataset, swi_journal *journal, sw_error *error) {
    swi_cache *cache;
    if (journal->settings->restart || journal->steps == dataset->steps)
        return SW_OK;
    journal->catalog.seed = dataset->seed;
    SW_TRY(swi_cache_take(dataset, &cache, error));
    sw_status status = swi_keep_rows(cache, journal, journal->steps, dataset->steps, error);
    swi_cache_give(cache);
    return status;
}

static sw_status mend(swi_frames *frames, swi_journal *journal, uint64_t last_step_end,
                      sw_error *error) {
    swi_segmented index = swi_journal_file(journal, SWI_STEPS);
    swi_segmented catalog = swi_journal_file(journal, SWI_CATALOG);
    journal->has_modified = true;
    SW_TRY(keep_rows_set_aside(frames->dataset, journal, error));
    sw_status status = restore_entries(frames, journal, &index, error);
    if (status == SW_OK && !journal->settings->restart)
        status = mark_set_aside(frames, journal, last_step_end, &catalog, error);
    for (size_t shard = 0; status == SW_OK && shard < swi_shard_count(journal); shard++)
        status = lengthen_shard(journal, shard, error);
    swi_segmented_close(&index);
    swi_segmented_close(&catalog);
    return status;
}

sw_status swi_recover(swi_journal *journal, swi_recovered *recovered, sw_error *error) {
    swi_frames frames = {.end = INT64_MAX};
    SW_TRY(swi_dataset_new(journal->setup->path, true, &frames.dataset, error));
    sw_status status = examine(&frames, journal, recovered, error);
    if (status == SW_OK)
        status = mend(&frames, journal, recovered->last_step_end, error);
    swi_frames_free(&frames);
    swi_dataset_free(frames.dataset);
    return status;
}
