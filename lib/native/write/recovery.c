/* Working out where an append goes on. */
#include <inttypes.h>

#include "native/read/attributes.h"
#include "native/read/verify.h"
#include "native/write/opening.h"

/* Past the watermark, a power cut may have kept a step's entry and lost its data. */
static sw_status count_whole_steps(swi_dataset *dataset, const swi_header *header, uint64_t end,
                                   uint64_t *whole, sw_error *error) {
    *whole = swi_min(end, swi_max(header->durable_steps, header->base_steps));
    for (; *whole < end; (*whole)++) {
        sw_status status = swi_verify_contents(dataset, *whole, error);
        if (status != SW_OK)
            return status == SW_E_CORRUPT ? SW_OK : status;
    }
    return SW_OK;
}

static sw_status choose_steps(const sw_settings *settings, swi_dataset *dataset,
                              swi_journal *journal, swi_inheritance *inheritance, sw_error *error) {
    uint64_t end = settings->restart ? settings->restart_at : dataset->steps;
    if (end > dataset->steps)
        return SW_FAIL(error, SW_E_NO_STEP,
                       "restart_at is %" PRIu64 ", but it has only %" PRIu64 " steps", end,
                       (uint64_t)dataset->steps);
    if (dataset->first_step > 0 && end <= dataset->first_step)
        return SW_FAIL(error, SW_E_DROPPED,
                       "restart_at is %" PRIu64 ", but must be after the oldest step that is kept, "
                       "which is %" PRIu64,
                       end, (uint64_t)dataset->first_step);
    SW_TRY(count_whole_steps(dataset, &journal->header, end, &journal->steps, error));
    if (settings->restart && journal->steps < end)
        return swi_add_context(error, "restart_at is %" PRIu64 ", but step %" PRIu64 " was lost",
                               end, journal->steps);
    uint64_t size;
    SW_TRY(swi_dataset_size(dataset, swi_id(SWI_STEPS, 0), journal->steps * sizeof(swi_entry),
                            &size, error));
    uint64_t entries = swi_divide_up(size, sizeof(swi_entry));
    inheritance->takes_steps_back = entries > journal->steps;
    if (inheritance->takes_steps_back && !settings->restart)
        inheritance->lost_steps = entries - journal->steps;
    return SW_OK;
}

static sw_status adopt_shards(sw_string ends, swi_journal *journal, sw_error *error) {
    for (swi_parser parser = swi_parse(ends); parser.left > 0;) {
        uint64_t end = swi_take_at_most(&parser, INT64_MAX);
        swi_place last = swi_locate(journal->header.identity.segment_size,
                                    swi_id(SWI_SHARD, swi_shard_count(journal)), end - (end > 0));
        swi_file_name name = swi_name_of(last.file);
        uint64_t size;
        if (parser.failed || swi_shard_count(journal) == SWI_MAX_SHARDS)
            return SWI_MALFORMED(error, "the step's record in file \"catalog\"");
        SW_TRY(swi_size_of(journal->folder, name.text, &size, error));
        if (end > 0 && size <= last.offset)
            return swi_cut_short(name.text, last.offset + 1, error);
        swi_add_u64(&journal->shard_ends, end);
        SW_TRY(swi_bytes_check(&journal->shard_ends, error));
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

static sw_status adopt_last_step(swi_cache *cache, swi_journal *journal,
                                 swi_inheritance *inheritance, sw_error *error) {
    swi_ref of_step = {0};
    if (journal->steps > 0) {
        swi_entry entry;
        SW_TRY(swi_cache_entry(cache, journal->steps - 1, &entry, error));
        SW_TRY(swi_cache_load_step(cache, journal->steps - 1, error));
        SW_TRY(adopt_shards(cache->step.shard_ends, journal, error));
        journal->catalog_end = swi_ref_end(swi_entry_record(&entry));
        inheritance->last_step_end = journal->catalog_end;
        of_step = cache->step.attributes;
        inheritance->floor = swi_min(cache->step.floor, entry.offset);
    }
    SW_TRY(adopt_attributes(cache, journal, of_step, &inheritance->attributes, error));
    journal->catalog_end = swi_max(journal->catalog_end, swi_ref_end(journal->header.attributes));
    return SW_OK;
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

static sw_status examine(const sw_settings *settings, swi_dataset *dataset, swi_journal *journal,
                         swi_inheritance *inheritance, sw_error *error) {
    swi_cache *cache;
    SW_TRY(swi_dataset_start(dataset, &journal->header, error));
    SW_TRY(check_segment_size(settings->max_shard_size, dataset->identity.segment_size, error));
    SW_TRY(choose_steps(settings, dataset, journal, inheritance, error));
    SW_TRY(swi_cache_take(dataset, &cache, error));
    sw_status status = adopt_last_step(cache, journal, inheritance, error);
    swi_cache_give(cache);
    if (status == SW_E_CORRUPT)
        swi_add_context(error,
                        "cannot go on after its %" PRIu64 " steps (restart_at can take back "
                        "damaged ones, and `stepwell repair` saves the rest)",
                        journal->steps);
    return status;
}

sw_status swi_recover(const sw_engine_setup *setup, swi_journal *journal,
                      swi_inheritance *inheritance, sw_error *error) {
    swi_dataset *dataset;
    SW_TRY(swi_dataset_new(setup->path, true, &dataset, error));
    sw_status status = examine(setup->settings, dataset, journal, inheritance, error);
    swi_dataset_free(dataset);
    return status;
}
