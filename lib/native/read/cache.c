#include "native/read/cache.h"

#include <inttypes.h>

#include "exec/tasks.h"
#include "native/read/frames.h"

#define NEAR (8 * SWI_KIB)
#define LEAST_AHEAD (2 * SWI_KIB)
#define MOST_AHEAD (64 * SWI_KIB)
#define MOST_ANNOUNCED (16 * SWI_MIB) /* the largest extent */
#define LARGE_PAGE (12 * SWI_KIB)
#define KEPT_BUFFER SWI_MIB
#define WRITER_PAGES 8
#define WRITER_FILES 8
#define WAYS 8
#define PIECES_AT_ONCE 64

/* How long bytes that a live writer has committed may take to show up on a network filesystem. */
#define RETRY_SECONDS 5.0
#define RETRY_PAUSE 0.02

void swi_cache_free(swi_cache *cache) {
    if (!cache)
        return;
    for (size_t i = 0; i < SWI_WINDOWS; i++)
        swi_bytes_free(&cache->windows[i].bytes);
    for (size_t i = 0; i < SWI_PAGES; i++)
        swi_bytes_free(&cache->pages[i].bytes);
    swi_bytes_free(&cache->large_page.bytes);
    swi_bytes_free(&cache->record);
    swi_bytes_free(&cache->announced_bytes);
    swi_name_table_clear(&cache->tail);
    swi_bytes_free(&cache->text);
    swi_bytes_free(&cache->walk);
    swi_manifest_free(&cache->manifest);
    swi_kept_free(&cache->kept);
    swi_chunk_reader_free(&cache->chunks);
    swi_free(cache);
}

/* Each thread looks first in a slot of its own, and so gets back the cache that it last used. */
static size_t own_slot(void) {
    static _Atomic size_t threads;
    static _Thread_local size_t number;
    return number ? number : (number = ++threads);
}

/* Pages stay, since they go by their checksum. */
static void turn_to(swi_cache *cache, swi_dataset *dataset) {
    if (cache->dataset == dataset)
        return;
    cache->dataset = dataset;
    cache->chunks.source = &dataset->source;
    cache->chunks.values.chunks.end = cache->chunks.text.chunks.end = 0;
    cache->has_step = false;
    cache->manifest_for = cache->bad_manifest = cache->kept_for = 0;
    swi_kept_free(&cache->kept);
    swi_manifest_keep(&cache->manifest, 0);
    swi_name_table_clear(&cache->tail);
    for (size_t i = 0; i < SWI_WINDOWS; i++)
        cache->windows[i].file = 0;
}

/* A cache of another part is taken only once there is no room for a further one. */
static swi_cache *take_idle(swi_dataset *dataset) {
    __typeof__(&dataset->resources->idle[0]) idle = dataset->resources->idle;
    bool is_full = true;
    for (size_t first = own_slot(), i = first; i < first + SWI_IDLE_CACHES; i++) {
        size_t at = i % SWI_IDLE_CACHES;
        swi_cache *cache = atomic_load_explicit(&idle[at].cache, memory_order_relaxed);
        is_full &= cache != NULL;
        if (cache && atomic_load_explicit(&idle[at].of, memory_order_relaxed) == dataset &&
            (cache = atomic_exchange(&idle[at].cache, NULL)))
            return cache;
    }
    static _Thread_local size_t turn;
    return is_full ? atomic_exchange(&idle[(own_slot() + turn++) % SWI_IDLE_CACHES].cache, NULL)
                   : NULL;
}

sw_status swi_cache_take(swi_dataset *dataset, swi_cache **cache, sw_error *error) {
    if (!(*cache = take_idle(dataset)) && !(*cache = swi_allocate_zeroed(1, sizeof **cache)))
        return SW_NO_MEMORY(error);
    turn_to(*cache, dataset);
    return SW_OK;
}

void swi_cache_give(swi_cache **taken) {
    swi_cache *cache = *taken;
    if (!cache)
        return;
    cache->chunks.table_of.size = 0;
    swi_chunk_reader_trim(&cache->chunks);
    if (cache->announced_bytes.data)
        swi_bytes_free(&cache->announced_bytes);
    if (cache->large_page.bytes.capacity > KEPT_BUFFER) {
        swi_bytes_free(&cache->large_page.bytes);
        cache->large_page.file = 0;
    }
    const swi_dataset *dataset = cache->dataset;
    __typeof__(&dataset->resources->idle[0]) idle = dataset->resources->idle;
    for (size_t first = own_slot(), i = first; i < first + SWI_IDLE_CACHES; i++) {
        size_t at = i % SWI_IDLE_CACHES;
        if (atomic_load_explicit(&idle[at].cache, memory_order_relaxed))
            continue;
        atomic_store_explicit(&idle[at].of, dataset, memory_order_relaxed);
        if (atomic_compare_exchange_strong(&idle[at].cache, &(swi_cache *){NULL}, cache))
            return;
    }
    swi_cache_free(cache);
}

static swi_window *window_for(swi_cache *cache, swi_file_id file) {
    swi_window *window = cache->windows;
    for (swi_window *other = window; other < cache->windows + SWI_WINDOWS && window->file != file;
         other++)
        if (other->file == file || other->used_at < window->used_at)
            window = other;
    if (window->file != file) {
        window->file = file;
        window->bytes.size = window->last_start = window->last_end = window->ahead = 0;
    }
    window->used_at = ++cache->clock;
    return window;
}

static bool copy_from(const swi_window *window, uint64_t offset, size_t size, char *target) {
    if (offset < window->offset || offset + size > window->offset + window->bytes.size)
        return false;
    memcpy(target, window->bytes.data + (offset - window->offset), size);
    return true;
}

static sw_status read_missed(swi_window *window, const sw_file *file, size_t most_ahead,
                             uint64_t offset, size_t size, char *target, sw_error *error) {
    bool near = offset <= window->last_end + NEAR && offset + size + NEAR >= window->last_start;
    window->ahead = near ? swi_min(swi_max(2 * window->ahead, LEAST_AHEAD), most_ahead) : 0;
    if (size > window->ahead / 8)
        return sw_file_read(file, offset, target, size, error);
    bool backwards = offset < window->last_start;
    window->offset = offset - (backwards ? swi_min(offset, window->ahead / 2) : 0);
    SW_TRY(swi_bytes_resize(&window->bytes, window->ahead, error));
    sw_status status = sw_file_read_some(file, window->offset, window->bytes.data, window->ahead,
                                         &window->bytes.size, error);
    if (status == SW_OK && !copy_from(window, offset, size, target))
        return swi_cut_short(file->name, offset + size, error);
    return status;
}

/* Drops the read-ahead of entries beyond the reader's steps. All other bytes are checked against a
 * checksum in their parent, but an entry carries its own. So a stale one would still pass after a
 * restart had replaced its step. */
static void forget_entries_from(swi_window *window, uint64_t offset) {
    window->bytes.size =
        swi_min(window->bytes.size, swi_max(offset, window->offset) - window->offset);
}

static sw_status read_in_segment(swi_cache *cache, swi_place place, size_t size, char *target,
                                 sw_error *error) {
    swi_dataset *dataset = cache->dataset;
    swi_window *window = window_for(cache, place.file);
    sw_status status = SW_OK;
    if (!copy_from(window, place.offset, size, target)) {
        swi_loan loan;
        size_t most_ahead = dataset->for_writer ? MOST_AHEAD / 4 : MOST_AHEAD;
        uint64_t unseen = dataset->steps * sizeof(swi_entry);
        SW_TRY(swi_dataset_borrow(dataset, place.file, &loan, error));
        status = read_missed(window, loan.file, most_ahead, place.offset, size, target, error);
        swi_files_return(&loan);
        status = swi_note_missing(status, place.file, error);
        if (swi_id_kind(place.file) == SWI_STEPS && !dataset->for_writer)
            forget_entries_from(window, unseen - place.segment * dataset->identity.segment_size);
    }
    window->last_start = place.offset;
    window->last_end = place.offset + size;
    return status;
}

/* A small span is better served by the shared bytes, and so is one that goes on from the last. */
static void will_read(swi_chunk_reader *reader, swi_span span) {
    swi_cache *cache = (swi_cache *)reader;
    uint64_t size = span.end - span.start;
    bool goes_on =
        size > 0 &&
        span.start - atomic_exchange(&cache->dataset->last_announced, span.end) + NEAR <= 2 * NEAR;
    bool is_own = size > (goes_on ? SWI_MOST_PER_READ : NEAR) && size <= MOST_ANNOUNCED;
    cache->announced = is_own ? span : (swi_span){0};
    swi_bytes_clear(&cache->announced_bytes);
}

static sw_status read_far(swi_cache *cache, swi_span wanted, char *target, sw_error *error) {
    swi_dataset *dataset = cache->dataset;
    swi_span span = cache->announced;
    swi_bytes *bytes = &cache->announced_bytes;
    size_t size = wanted.end - wanted.start, whole = span.end - span.start, got = 0;
    cache->last_read = wanted;
    if (wanted.file != span.file || wanted.start < span.start || wanted.end > span.end) {
        SW_TRY(
            swi_dataset_read_shared(dataset, wanted.file, wanted.start, target, size, &got, error));
    } else {
        if (bytes->size == 0 && size < whole && swi_bytes_reserve(bytes, whole))
            SW_TRY(swi_dataset_read(dataset, span.file, span.start, bytes->data, whole,
                                    &bytes->size, error));
        if (wanted.end - span.start <= bytes->size)
            memcpy(target, bytes->data + (wanted.start - span.start), got = size);
        else
            SW_TRY(swi_dataset_read(dataset, wanted.file, wanted.start, target, size, &got, error));
    }
    if (got == size)
        return SW_OK;
    cache->last_read = (swi_span){0};
    swi_place place = swi_dataset_locate(dataset, wanted.file, wanted.start + got);
    return SW_FAIL(error, SW_E_CORRUPT,
                   "file \"%s\" is missing or cut short: it should hold at least %" PRIu64 " bytes",
                   swi_name_of(place.file).text, place.offset + swi_min(size - got, place.room));
}

static sw_status read_unchecked(swi_cache *cache, swi_file_id file, uint64_t offset, size_t size,
                                char *target, sw_error *error) {
    if (offset > INT64_MAX - size)
        return SWI_MALFORMED(error, "a reference");
    swi_feed *feed = cache->dataset->feed;
    if (feed)
        return feed->read(feed, cache->for_step, file, offset, size, target, error);
    if (cache->dataset->shared && !(file == SWI_STEPS_ID && cache->dataset->salvaged_index.storage))
        return read_far(cache, (swi_span){file, offset, offset + size}, target, error);
    for (size_t done = 0, part; done < size; done += part) {
        swi_place place = swi_dataset_locate(cache->dataset, file, offset + done);
        part = swi_min(size - done, place.room);
        SW_TRY(read_in_segment(cache, place, part, target + done, error));
    }
    return SW_OK;
}

/* A writer replaces the file before it raises the first step, so the file is read after that. */
sw_status swi_load_kept(swi_cache *cache, sw_error *error) {
    swi_dataset *dataset = cache->dataset;
    uint64_t first = dataset->first_step;
    sw_file folder;
    if (cache->kept_for == first)
        return SW_OK;
    swi_kept_free(&cache->kept);
    cache->kept_for = 0;
    if (dataset->has_kept && first > 0) {
        SW_TRY(swi_files_folder(&dataset->files, &folder, error));
        SW_TRY(swi_kept_read(&folder, dataset->seed, &cache->kept, error));
    }
    cache->kept_for = first;
    return SW_OK;
}

/* Whether the step being read is gone, with no value that has outlived it. */
static bool is_gone(swi_cache *cache) {
    if (cache->for_step >= cache->dataset->first_step)
        return false;
    if (swi_load_kept(cache, &(sw_error){0}) != SW_OK)
        return true;
    for (size_t i = 0; i < swi_kept_count(&cache->kept); i++) {
        const swi_kept_value *value = swi_kept_at(&cache->kept, i);
        if (value->step == cache->for_step && swi_kept_counts(value, cache->kept_for) &&
            !swi_starts_with(value->name, swi_string(SW_CORRECTION_PREFIX)))
            return false;
    }
    return true;
}

typedef struct retry {
    int attempts;
    double deadline;
} retry;

/* Decides whether bytes that failed their checksum are read again, which SW_OK means. They need not
 * be damage: they may have been read ahead of their commit, belong to a step that was since taken
 * back or dropped, still be on their way from another node, or have been garbled by a network. */
static sw_status allow_retry(swi_cache *cache, swi_file_id file, retry *state, sw_error *error) {
    swi_dataset *dataset = cache->dataset;
    for (size_t i = 0; i < SWI_WINDOWS; i++)
        cache->windows[i].bytes.size = 0;
    swi_bytes_clear(&cache->announced_bytes);
    swi_dataset_forget(dataset, cache->last_read);
    bool is_far = swi_dataset_is_far(dataset);
    bool was_short = dataset->shared && !cache->last_read.file; /* and has been asked again */
    if (++state->attempts < (is_far ? SWI_FAR_ATTEMPTS : 2) && !was_short)
        return SW_OK;
    if (dataset->for_writer || dataset->feed || swi_id_kind(file) == SWI_RUN)
        return SW_E_CORRUPT;
    swi_header header;
    sw_error cause;
    sw_status status = swi_dataset_header(dataset, &header, &cause);
    bool salvaged = dataset->salvaged_index.storage;
    if (status == SW_E_REWOUND && !salvaged) {
        *error = cause;
        return status;
    }
    if (is_gone(cache))
        return swi_dropped(dataset->first_step, error);
    if (status != SW_OK || salvaged || is_far)
        return SW_E_CORRUPT;
    /* One retry with freshly opened files is made even if the writer has ended. */
    if (state->attempts > 2) {
        if (header.closed || cache->for_step < header.base_steps || dataset->gave_up ||
            !swi_dataset_has_writer(dataset))
            return SW_E_CORRUPT;
        if (state->deadline == 0)
            state->deadline = swi_now() + RETRY_SECONDS;
        dataset->gave_up = swi_now() > state->deadline;
        swi_sleep(RETRY_PAUSE);
    }
    swi_files_revalidate(&dataset->files);
    return SW_OK;
}

static sw_status damaged(const swi_cache *cache, swi_file_id file, uint64_t offset, size_t size,
                         sw_error *error) {
    swi_place place = swi_dataset_locate(cache->dataset, file, offset);
    return SW_FAIL(error, SW_E_CORRUPT,
                   "file \"%s\"%s is damaged: the %zu bytes at offset %" PRIu64
                   " fail their checksum",
                   swi_name_of(place.file).text, size > place.room ? " or a segment after it" : "",
                   size, place.offset);
}

static sw_status check_pieces(const swi_cache *cache, swi_file_id file, uint64_t offset,
                              sw_string bytes, size_t piece, const char *expected,
                              sw_error *error) {
    uint64_t found[PIECES_AT_ONCE];
    for (size_t at = 0, i = 0; at < bytes.size; at += piece, i++) {
        size_t left = bytes.size - at;
        if (i % PIECES_AT_ONCE == 0)
            swi_hash_pieces((sw_string){bytes.data + at, swi_min(left, PIECES_AT_ONCE * piece)},
                            piece, cache->dataset->seed, found);
        if (found[i % PIECES_AT_ONCE] != swi_load_u64(expected + i * sizeof *found))
            return damaged(cache, file, offset + at, swi_min(piece, left), error);
    }
    return SW_OK;
}

static sw_status read_checked(swi_cache *cache, swi_file_id file, swi_stored_bytes at,
                              const void *checksums, sw_error *error) {
    for (retry state = {0};;) {
        sw_status status = read_unchecked(cache, file, at.offset, at.size, at.target, error);
        if (status == SW_OK)
            status = check_pieces(cache, file, at.offset, (sw_string){at.target, at.size}, at.piece,
                                  checksums, error);
        if (status != SW_E_CORRUPT)
            return status;
        SW_TRY(allow_retry(cache, file, &state, error));
    }
}

/* Checks that every segment has its part of the bytes, so that a bad size causes no large
 * allocation. */
static sw_status check_present(swi_cache *cache, swi_file_id file, swi_ref ref, sw_error *error) {
    for (retry state = {0};;) {
        sw_status status = SW_OK;
        for (uint64_t at = ref.offset; at < swi_ref_end(ref) && status == SW_OK;) {
            at += swi_min(swi_ref_end(ref) - at, swi_dataset_locate(cache->dataset, file, at).room);
            status = read_unchecked(cache, file, at - 1, 1, &(char){0}, error);
        }
        if (status != SW_E_CORRUPT)
            return status;
        SW_TRY(allow_retry(cache, file, &state, error));
    }
}

sw_status swi_cache_fetch(swi_cache *cache, swi_file_id file, swi_ref ref, swi_bytes *bytes,
                          sw_error *error) {
    if (ref.size == 0 || ref.offset > INT64_MAX)
        return SWI_MALFORMED(error, "a reference");
    if (ref.size > KEPT_BUFFER)
        SW_TRY(check_present(cache, file, ref, error));
    SW_TRY(swi_bytes_resize(bytes, ref.size, error));
    swi_stored_bytes whole = {ref.offset, ref.size, ref.size, bytes->data};
    return read_checked(cache, file, whole, &ref.checksum, error);
}

static bool is_page(const swi_page *slot, swi_file_id file, swi_ref ref) {
    return slot->file == file && memcmp(&slot->ref, &ref, sizeof ref) == 0;
}

/* The page cache is set-associative. Returns the slot that has the page, or else the least recently
 * used one of its set. */
static swi_page *slot_for(swi_cache *cache, swi_file_id file, swi_ref ref) {
    bool keeps_few = cache->dataset->for_writer || cache->dataset->shared;
    size_t sets = (keeps_few ? WRITER_PAGES : SWI_PAGES) / WAYS;
    swi_page *set = &cache->pages[(ref.checksum & (sets - 1)) * WAYS];
    swi_page *slot = set;
    for (swi_page *other = set + 1; other < set + WAYS && !is_page(slot, file, ref); other++)
        if (is_page(other, file, ref) || other->used_at < slot->used_at)
            slot = other;
    slot->used_at = ++cache->clock;
    return slot;
}

sw_status swi_cache_page(swi_cache *cache, swi_file_id file, swi_ref ref, sw_string *page,
                         sw_error *error) {
    swi_page *slot = ref.size > LARGE_PAGE ? &cache->large_page : slot_for(cache, file, ref);
    if (!is_page(slot, file, ref)) {
        slot->file = 0;
        /* Pages differ a little in size, and growing would double the slot. */
        if (ref.size > slot->bytes.capacity)
            swi_bytes_free(&slot->bytes);
        SW_TRY(swi_cache_fetch(cache, file, ref, &slot->bytes, error));
        slot->file = file;
        slot->ref = ref;
    }
    *page = swi_bytes_view(&slot->bytes);
    return SW_OK;
}

/* Computes the entry of a step that has a record in the catalog but no entry in the step index. */
static sw_status entry_from_catalog(swi_dataset *dataset, uint64_t step, swi_entry *entry,
                                    bool *found, sw_error *error) {
    swi_ending ending = swi_dataset_ending(dataset);
    swi_header header = {.epoch = (uint32_t)ending.epoch};
    swi_ref record;
    *found = false;
    if (step < ending.indexed || step >= ending.recorded)
        return SW_OK;
    SW_TRY(swi_find_record(dataset, ending.start, ending.end, step, &record, error));
    /* A later writer has restored the entry, or may have put another step in its place. */
    if (!dataset->for_writer)
        SW_TRY(swi_dataset_header(dataset, &header, error));
    *found = record.size > 0 && header.epoch == ending.epoch;
    *entry = swi_entry_for(record, header.epoch, dataset->seed, step);
    return SW_OK;
}

sw_status swi_cache_entry(swi_cache *cache, uint64_t step, swi_entry *entry, sw_error *error) {
    swi_file_id file = SWI_STEPS_ID;
    uint64_t offset = step * sizeof *entry;
    cache->for_step = step;
    for (retry state = {0};;) {
        sw_status status = read_unchecked(cache, file, offset, sizeof *entry, (char *)entry, error);
        if (status == SW_OK &&
            (entry->checksum != swi_entry_checksum(entry, cache->dataset->seed, step) ||
             entry->epoch > cache->dataset->epoch))
            status = damaged(cache, file, offset, sizeof *entry, error);
        if (status != SW_E_CORRUPT)
            return status;
        sw_error cause = *error;
        bool found;
        SW_TRY(entry_from_catalog(cache->dataset, step, entry, &found, error));
        if (found)
            return SW_OK;
        *error = cause;
        SW_TRY(allow_retry(cache, file, &state, error));
    }
}

static sw_status find_record(swi_cache *cache, uint64_t step, swi_ref *record, sw_error *error) {
    swi_feed *feed = cache->dataset->feed;
    swi_entry entry;
    if (feed)
        return feed->find(feed, step, record, error);
    SW_TRY(swi_cache_entry(cache, step, &entry, error));
    *record = swi_entry_record(&entry);
    return SW_OK;
}

sw_status swi_cache_load_step(swi_cache *cache, uint64_t step, sw_error *error) {
    cache->for_step = step;
    if (cache->has_step && cache->step.number == step)
        return SW_OK;
    swi_ref record;
    cache->has_step = false;
    SW_TRY(find_record(cache, step, &record, error));
    SW_TRY(swi_cache_fetch(cache, SWI_CATALOG_ID, record, &cache->record, error));
    if (!swi_parse_step(swi_bytes_view(&cache->record), &cache->step) || cache->step.number != step)
        return SWI_MALFORMED(error, "the step's record in file \"catalog\"");
    cache->has_step = true;
    return SW_OK;
}

sw_status swi_read_step(swi_dataset *dataset, uint64_t step, swi_step *record, sw_error *error) {
    SWI_AUTO(swi_cache_give) swi_cache *cache = NULL;
    SW_TRY(swi_cache_take(dataset, &cache, error));
    SW_TRY(swi_cache_load_step(cache, step, error));
    *record = cache->step;
    return SW_OK;
}

/* ---- A dataset as the source of its chunks ---- */

static sw_status take_reader(void *dataset, swi_chunk_reader **reader, sw_error *error) {
    swi_cache *cache;
    SW_TRY(swi_cache_take(dataset, &cache, error));
    *reader = &cache->chunks;
    return SW_OK;
}

static void give_reader(swi_chunk_reader *reader) {
    swi_cache_give(&(swi_cache *){(swi_cache *)reader});
}

static bool fetch_block(swi_chunk_reader *reader, const swi_stored_block *block,
                        swi_stored_bytes at) {
    swi_cache *cache = (swi_cache *)reader;
    uint64_t own_step = cache->for_step;
    sw_error ignored;
    cache->for_step = block->step;
    sw_status status = read_unchecked(cache, block->file, at.offset, at.size, at.target, &ignored);
    cache->for_step = own_step;
    return status == SW_OK;
}

static sw_status read_block(swi_chunk_reader *reader, const swi_stored_block *block,
                            swi_stored_bytes pieces, const void *checksums, sw_error *error) {
    swi_cache *cache = (swi_cache *)reader;
    uint64_t own_step = cache->for_step;
    cache->for_step = block->step;
    sw_status status = read_checked(cache, block->file, pieces, checksums, error);
    cache->for_step = own_step;
    /* A plan runs after the calls that know of parts have returned. */
    return status != SW_OK && cache->dataset->is_part
               ? swi_blame_part(cache->dataset->files.path, error)
               : status;
}

sw_status swi_dataset_new(const char *path, bool for_writer, swi_dataset **dataset,
                          sw_error *error) {
    const sw_storage *storage;
    SW_TRY(swi_storage_of(NULL, path, &storage, error));
    swi_dataset *made = *dataset = swi_allocate_zeroed(1, sizeof *made);
    swi_resources *resources = made ? swi_allocate_zeroed(1, sizeof *resources) : NULL;
    if (!resources) {
        swi_free(made);
        *dataset = NULL;
        return SW_NO_MEMORY(error);
    }
    resources->owner = made;
    resources->slots.size =
        for_writer ? WRITER_FILES : swi_min(swi_max(4, swi_descriptor_limit() / 4), SWI_FILE_SLOTS);
    made->resources = resources;
    made->source = (swi_chunk_source){made,
                                      storage->requests_in_flight,
                                      storage->merge_gap,
                                      take_reader,
                                      give_reader,
                                      fetch_block,
                                      read_block,
                                      0,
                                      NULL};
    made->for_writer = for_writer;
    made->files.path = path;
    made->files.slots = &resources->slots;
    return SW_OK;
}

sw_status swi_dataset_share(swi_dataset *dataset, void **shared, sw_error *error) {
    dataset->is_part = true;
    if (!*shared) {
        *shared = dataset->resources;
        return SW_OK;
    }
    swi_free(dataset->resources);
    dataset->resources = *shared;
    dataset->files.slots = &dataset->resources->slots;
    sw_status status = swi_files_go_by_path(&dataset->files, error);
    /* The open tells what is wrong with the path. */
    return status == SW_E_IO ? SW_OK : status;
}

sw_status swi_dataset_share_bytes(swi_dataset *dataset, const sw_settings *settings,
                                  sw_error *error) {
    swi_resources *resources = dataset->resources;
    if (!swi_dataset_is_far(dataset))
        return SW_OK;
    if (!resources->shared)
        SW_TRY(sw_byte_cache_new(settings->memory_limit, &resources->shared, error));
    dataset->shared = resources->shared;
    dataset->shared_key = swi_random();
    dataset->in_flight = swi_read_threads(settings, dataset->source.requests_in_flight);
    dataset->source.will_read = will_read;
    return SW_OK;
}

void swi_dataset_free(swi_dataset *dataset) {
    if (!dataset)
        return;
    swi_resources *resources = dataset->resources;
    if (resources->owner == dataset) {
        for (size_t i = 0; i < SWI_IDLE_CACHES; i++)
            swi_cache_free(resources->idle[i].cache);
        swi_close_slots(&resources->slots);
        sw_byte_cache_free(resources->shared);
        swi_free(resources);
    }
    swi_files_free(&dataset->files);
    sw_file_close(&dataset->salvaged_index);
    swi_free(dataset);
}
