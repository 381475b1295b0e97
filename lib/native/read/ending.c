/* Finds where the steps of an unclosed dataset end. */
#include "native/read/contents.h"
#include "native/read/frames.h"
#include "params/options.h"
#include "params/params.h"

/* How many bytes at a step's end are tested for zeros. A block has a checksum within fewer than
 * these, so an intact step rarely ends in so many zeros. */
#define PROBE (8 * SWI_KIB)
/* Callers loop over the steps, so a record whose number is further ahead is not believed. */
#define WIDEST_GAP ((uint64_t)1 << 24)

sw_status swi_last_settings(swi_dataset *dataset, const swi_header *header, sw_settings *settings,
                            bool *known, sw_error *error) {
    SWI_AUTO(swi_bytes_free) swi_bytes text = {0};
    swi_params *params = NULL;
    swi_ref ref = header->settings;
    SW_TRY(swi_bytes_resize(&text, swi_min(ref.size, SWI_MAX_PARAMS_TEXT), error));
    sw_status status = swi_dataset_read(dataset, SWI_CATALOG_ID, ref.offset, text.data, text.size,
                                        &text.size, error);
    swi_params_source source = {.text = swi_bytes_view(&text)};
    if (status == SW_OK && text.size > 0 && swi_hash(source.text, dataset->seed) == ref.checksum)
        status = swi_params_resolve(&source, 1, &(swi_params_target){.ranks = 1}, &params, error);
    *known = status == SW_OK && params;
    *settings = *known ? *swi_params_settings(params) : (sw_settings){0};
    settings->engine = settings->engine_options = settings->json = NULL;
    swi_params_free(params);
    return status == SW_E_IO || status == SW_E_MEMORY ? status : SW_OK;
}

sw_status swi_commit_lag(swi_dataset *dataset, const swi_header *header, uint64_t *lag,
                         sw_error *error) {
    sw_settings last;
    bool known;
    SW_TRY(swi_last_settings(dataset, header, &last, &known, error));
    bool waits = (last.async || last.commit_every > 1) && last.sync != SW_SYNC_STEP;
    /* Settings that cannot be read are taken for the worst. */
    *lag = !known ? SWI_MAX_COMMIT_EVERY + 1 : waits ? last.commit_every + last.async : 0;
    return SW_OK;
}

/* The settings are the first thing that a writer adds, so all records after them are its own. */
static sw_status count_records(swi_frames *frames, const swi_header *header, uint64_t indexed,
                               swi_ending *found, sw_error *error) {
    swi_entry last = {0};
    bool valid = false;
    if (indexed > 0)
        SW_TRY(swi_dataset_entry(frames->dataset, indexed - 1, &last, &valid, error));
    uint64_t start = swi_max(swi_ref_end(header->settings), valid ? last.offset + last.size : 0);
    found->start = found->end = frames->offset = swi_min(start, INT64_MAX);
    frames->end = INT64_MAX;
    do {
        SW_TRY(swi_frames_next(frames, error));
        if (frames->found && !frames->set_aside &&
            frames->step.number - found->recorded < WIDEST_GAP) {
            found->recorded = frames->step.number + 1;
            found->end = frames->offset;
        }
    } while (frames->found);
    return SW_OK;
}

/* Whether the entries show that their steps were never committed. A valid entry is of another
 * epoch, or a live writer has only just written it. Entries without their checksums are what a
 * crash in the middle of a commit leaves. */
static sw_status explain_entries(swi_dataset *dataset, const swi_ending *found, bool *explained,
                                 sw_error *error) {
    swi_entry first;
    swi_entry last;
    SW_TRY(swi_dataset_entry(dataset, found->indexed, &first, explained, error));
    SW_TRY(swi_dataset_entry(dataset, found->recorded - 1, &last, &(bool){false}, error));
    *explained |=
        first.offset != 0 && first.checksum == 0 && last.offset != 0 && last.checksum == 0;
    return SW_OK;
}

/* A record is written after its data, so its step is complete, unless the writer deferred commits.
 * In that case any kill leaves a few records without entries, and only a larger number shows that
 * entries were lost. */
static sw_status add_recorded_steps(swi_dataset *dataset, const swi_header *header,
                                    swi_ending *found, sw_error *error) {
    SWI_AUTO(swi_frames_free) swi_frames frames = {.dataset = dataset};
    uint64_t indexed = found->indexed;
    uint64_t lag;
    uint64_t size;
    SW_TRY(count_records(&frames, header, indexed, found, error));
    if (found->recorded == indexed)
        return SW_OK;
    bool explained;
    SW_TRY(explain_entries(dataset, found, &explained, error));
    if (explained) {
        found->recorded = indexed;
        return SW_OK;
    }
    SW_TRY(swi_commit_lag(dataset, header, &lag, error));
    SW_TRY(swi_dataset_size(dataset, SWI_STEPS_ID, indexed * sizeof(swi_entry), &size, error));
    uint64_t begun = swi_max(size / sizeof(swi_entry), indexed);
    if (found->recorded - indexed <= lag)
        found->recorded = swi_min(found->recorded, begun);
    found->index_is_damaged = found->recorded > indexed + (begun == indexed);
    return SW_OK;
}

/* Bytes that never arrived are past the file's end, or zeros. A file that is missing is damage. */
static sw_status probe(swi_dataset *dataset, swi_file_id file, uint64_t start, uint64_t end,
                       swi_file_id *short_file, sw_error *error) {
    static const char zeros[PROBE];
    char bytes[PROBE];
    size_t size = start < end ? swi_min(end - start, PROBE) : 0;
    size_t got;
    if (size == 0)
        return SW_OK;
    sw_status status = swi_dataset_read(dataset, file, end - size, bytes, size, &got, error);
    if (status == SW_OK && (got < size || memcmp(bytes, zeros, size) == 0))
        *short_file = swi_dataset_locate(dataset, file, end - size + got % size).file;
    return status == SW_E_CORRUPT ? SW_OK : status;
}

static sw_status probe_shards(swi_cache *cache, uint64_t step, swi_file_id *short_file,
                              sw_error *error) {
    SWI_AUTO(swi_bytes_free) swi_bytes own_ends = {0};
    SW_TRY(swi_bytes_assign(&own_ends, cache->step.shard_ends, error));
    sw_status status = step > 0 ? swi_cache_load_step(cache, step - 1, error) : SW_E_CORRUPT;
    if (status != SW_E_CORRUPT)
        SW_TRY(status);
    swi_parser starts = swi_parse(status == SW_OK ? cache->step.shard_ends : (sw_string){"", 0});
    swi_parser ends = swi_parse(swi_bytes_view(&own_ends));
    for (uint64_t shard = 0; ends.left > 0 && shard < SWI_MAX_SHARDS && !*short_file; shard++) {
        uint64_t start = starts.left > 0 ? swi_take_varint(&starts) : 0;
        SW_TRY(probe(cache->dataset, swi_id(SWI_SHARD, shard), start,
                     swi_take_at_most(&ends, INT64_MAX), short_file, error));
    }
    return SW_OK;
}

/* Finds the file that lacks the end of a step, or gives 0. A step with wrong bytes is damaged and
 * not unfinished, so it still counts, and reading it reports the damage. */
static sw_status find_short_file(swi_cache *cache, uint64_t step, swi_file_id *short_file,
                                 sw_error *error) {
    swi_entry entry;
    sw_status status = swi_cache_entry(cache, step, &entry, error);
    *short_file = status == SW_E_CORRUPT ? SWI_STEPS_ID : 0;
    if (status != SW_OK)
        return *short_file ? SW_OK : status;
    status = swi_cache_load_step(cache, step, error);
    if (status == SW_E_CORRUPT && entry.offset <= INT64_MAX)
        return probe(cache->dataset, SWI_CATALOG_ID, entry.offset, entry.offset + entry.size,
                     short_file, error);
    if (status == SW_OK)
        status = probe_shards(cache, step, short_file, error);
    if (status == SW_OK && *short_file)
        status = swi_verify_contents(cache->dataset, step, error);
    if (status == SW_OK)
        *short_file = 0;
    return status == SW_E_CORRUPT ? SW_OK : status;
}

static sw_status skip_unfinished(swi_dataset *trial, swi_ending *found, uint64_t least,
                                 uint64_t *count, sw_error *error) {
    SWI_AUTO(swi_cache_give) swi_cache *cache = NULL;
    SW_TRY(swi_cache_take(trial, &cache, error));
    for (swi_file_id short_file; *count > least; (*count)--) {
        SW_TRY(find_short_file(cache, *count - 1, &short_file, error));
        if (!short_file)
            break;
        found->short_file = short_file;
    }
    return SW_OK;
}

/* The steps are read through a temporary dataset, which other threads do not see and which does not
 * wait for late bytes. */
static sw_status try_last_steps(swi_dataset *dataset, const swi_header *header, swi_ending *found,
                                uint64_t least, uint64_t *count, sw_error *error) {
    swi_dataset *trial;
    sw_file folder;
    SW_TRY(swi_files_folder(&dataset->files, &folder, error));
    SW_TRY(swi_dataset_new(dataset->files.path, true, &trial, error));
    swi_dataset_identify(trial, dataset->identity);
    swi_dataset_set_ending(trial, found);
    trial->files.folder = &folder; /* on loan, since the path may lead elsewhere by now */
    trial->files.prefix = folder.prefix;
    trial->epoch = header->epoch;
    trial->first_step = header->first_step;
    trial->steps = *count;
    sw_status status = skip_unfinished(trial, found, least, count, error);
    trial->files.folder = NULL;
    swi_dataset_free(trial);
    return status;
}

sw_status swi_find_ending(swi_dataset *dataset, const swi_header *header, uint64_t least,
                          uint64_t *count, sw_error *error) {
    swi_ending found = swi_dataset_ending(dataset);
    bool has_entry = true;
    /* *count may include steps that an earlier call found only in the catalog. */
    if (found.epoch == header->epoch && found.indexed < *count && *count <= found.recorded)
        SW_TRY(swi_dataset_entry(dataset, *count - 1, &(swi_entry){0}, &has_entry, error));
    uint64_t indexed = has_entry ? *count : found.indexed;
    found = (swi_ending){.epoch = header->epoch, .indexed = indexed, .recorded = indexed};
    if (header->settings.size > 0)
        SW_TRY(add_recorded_steps(dataset, header, &found, error));
    *count = swi_max(found.recorded, *count);
    if (*count > least)
        SW_TRY(try_last_steps(dataset, header, &found, least, count, error));
    swi_dataset_set_ending(dataset, &found);
    return SW_OK;
}
