#include "native/read/dataset.h"

#include <inttypes.h>

#include "native/read/cache.h"
#include "native/read/ending.h"

#define STEP_INDEX swi_id(SWI_STEPS, 0)
#define WRITER_POOL 8
#define ENTRIES_PER_READ 128
#define START_ATTEMPTS 8
#define UNCHECKED_STEPS 1024
#define STEPS_ON_TRUST ((uint64_t)1 << 20)

sw_status swi_dataset_new(const char *path, bool for_writer, swi_dataset **dataset,
                          sw_error *error) {
    *dataset = swi_allocate_zeroed(1, sizeof **dataset);
    if (!*dataset)
        return SW_NO_MEMORY(error);
    (*dataset)->for_writer = for_writer;
    swi_pool_init(&(*dataset)->pool, path,
                  for_writer ? WRITER_POOL : swi_max(4, swi_descriptor_limit() / 4));
    return SW_OK;
}

void swi_dataset_free(swi_dataset *dataset) {
    if (!dataset)
        return;
    for (size_t i = 0; i < SWI_IDLE_CACHES; i++)
        swi_cache_free(dataset->idle[i]);
    swi_pool_free(&dataset->pool);
    sw_file_close(&dataset->found_steps);
    swi_free(dataset);
}

void swi_dataset_identify(swi_dataset *dataset, swi_identity identity) {
    dataset->identity = identity;
    dataset->seed = swi_seed_of(identity.uuid);
}

void swi_dataset_expect_prefix(swi_dataset *dataset) {
    dataset->pool.prefix = swi_replacement_prefix(dataset->seed, true);
    dataset->previews = true;
}

swi_ending swi_dataset_ending(const swi_dataset *dataset) {
    uint64_t words[SWI_ENDING_WORDS];
    swi_ending ending;
    for (size_t i = 0; i < SWI_ENDING_WORDS; i++)
        words[i] = dataset->ending[i];
    memcpy(&ending, words, sizeof ending);
    return ending;
}

void swi_dataset_set_ending(swi_dataset *dataset, const swi_ending *ending) {
    for (size_t i = 0; i < SWI_ENDING_WORDS; i++)
        dataset->ending[i] = swi_load_u64((const char *)ending + i * sizeof(uint64_t));
}

sw_status swi_dataset_borrow(swi_dataset *dataset, swi_file_id id, swi_loan *loan,
                             sw_error *error) {
    if (swi_id_kind(id) != SWI_STEPS || !dataset->found_steps.storage)
        return swi_pool_borrow(&dataset->pool, id, loan, error);
    *loan = (swi_loan){.file = &dataset->found_steps};
    return SW_OK;
}

sw_status swi_dataset_read(swi_dataset *dataset, swi_file_id whole, uint64_t offset, void *data,
                           size_t size, size_t *got, sw_error *error) {
    *got = 0;
    for (size_t wanted = 0, read = 0; *got < size && read == wanted; *got += read) {
        swi_place place = swi_dataset_locate(dataset, whole, offset + *got);
        swi_loan loan;
        sw_status status = swi_dataset_borrow(dataset, place.file, &loan, error);
        if (status != SW_OK)
            return status == SW_E_CORRUPT && place.segment > 0 ? SW_OK : status;
        wanted = swi_min(size - *got, place.room);
        status =
            sw_file_read_some(loan.file, place.offset, (char *)data + *got, wanted, &read, error);
        swi_pool_return(&loan);
        SW_TRY(status);
    }
    return SW_OK;
}

sw_status swi_dataset_size(swi_dataset *dataset, swi_file_id whole, uint64_t from, uint64_t *size,
                           sw_error *error) {
    uint64_t segment_size = dataset->identity.segment_size;
    for (swi_place place = swi_locate(segment_size, whole, from);;
         place = swi_locate(segment_size, whole, *size)) {
        uint64_t own = 0;
        sw_status status = swi_pool_file_size(&dataset->pool, place.file, &own, error);
        if (status != SW_E_CORRUPT || place.segment == 0)
            SW_TRY(status);
        bool is_full = segment_size > 0 && own >= segment_size;
        *size = place.segment * segment_size + (is_full ? segment_size : own);
        if (!is_full)
            return SW_OK;
    }
}

sw_status swi_dataset_holds(swi_dataset *dataset, swi_file_id whole, swi_ref ref, bool *holds,
                            sw_error *error) {
    size_t got = 1;
    for (uint64_t at = ref.offset; at < swi_ref_end(ref) && got > 0;) {
        at += swi_min(swi_ref_end(ref) - at, swi_dataset_locate(dataset, whole, at).room);
        SW_TRY(swi_dataset_read(dataset, whole, at - 1, &(char){0}, 1, &got, error));
    }
    *holds = got > 0;
    return SW_OK;
}

/* Entries past the end of the file come back as zeros, which are never valid. */
static sw_status read_entries(swi_dataset *dataset, uint64_t first, size_t count,
                              swi_entry *entries, sw_error *error) {
    memset(entries, 0, count * sizeof *entries);
    for (size_t done = 0, size, got; done < count * sizeof *entries; done += size) {
        uint64_t offset = first * sizeof *entries + done;
        size = swi_min(count * sizeof *entries - done,
                       swi_dataset_locate(dataset, STEP_INDEX, offset).room);
        SW_TRY(swi_dataset_read(dataset, STEP_INDEX, offset, (char *)entries + done, size, &got,
                                error));
    }
    return SW_OK;
}

sw_status swi_dataset_entry(swi_dataset *dataset, uint64_t step, swi_entry *entry, bool *valid,
                            sw_error *error) {
    SW_TRY(read_entries(dataset, step, 1, entry, error));
    *valid = entry->checksum == swi_entry_checksum(entry, dataset->seed, step);
    return SW_OK;
}

/* One look at a header. */
typedef struct look {
    bool strict;
    swi_header header;
    sw_lock_state lock; /* just before it was read */
    bool is_preview;    /* it is `header.new`, and none of its steps counts yet */
} look;

static sw_status look_afresh(swi_dataset *dataset, swi_file_kind kind, look *seen,
                             sw_error *error) {
    sw_file file;
    SW_TRY(swi_pool_open(&dataset->pool, swi_id(kind, 0), &file, error));
    seen->lock = sw_lock_test(&file);
    sw_status status = swi_header_read(&file, seen->strict, &seen->header, error);
    sw_file_close(&file);
    seen->is_preview = kind == SWI_NEW_HEADER;
    if (seen->is_preview) {
        seen->header.base_steps = seen->header.durable_steps = 0;
        seen->header.closed = false;
    }
    sw_file folder;
    if (seen->is_preview && seen->lock == SW_LOCK_UNKNOWN &&
        swi_pool_folder(&dataset->pool, &folder, &(sw_error){0}) == SW_OK)
        seen->lock = sw_claim_test(&(sw_claim){.folder = folder, .name = SWI_CLAIM_NAME});
    return status;
}

static bool is_own(const swi_dataset *dataset, const swi_header *header) {
    return memcmp(&header->identity, &dataset->identity, sizeof header->identity) == 0;
}

/* The file that is open will do while a writer holds its lock. Otherwise it may have been replaced,
 * and a network filesystem may have kept old bytes of it. */
static bool look_at_locked(swi_dataset *dataset, look *seen) {
    swi_loan loan;
    sw_error ignored;
    if (swi_pool_borrow(&dataset->pool, swi_id(SWI_HEADER, 0), &loan, &ignored) != SW_OK)
        return false;
    seen->lock = sw_lock_test(loan.file);
    bool served = seen->lock == SW_LOCK_HELD &&
                  swi_header_read(loan.file, seen->strict, &seen->header, &ignored) == SW_OK;
    swi_pool_return(&loan);
    return served;
}

static sw_status look_at_header(swi_dataset *dataset, look *seen, sw_error *error) {
    if (dataset->previews) {
        sw_status status = look_afresh(dataset, SWI_NEW_HEADER, seen, error);
        if (status == SW_E_IO || (status == SW_OK && is_own(dataset, &seen->header)))
            return status;
        dataset->previews = seen->is_preview = false;
    }
    if (dataset->seen_locked && look_at_locked(dataset, seen))
        return SW_OK;
    SW_TRY(look_afresh(dataset, SWI_HEADER, seen, error));
    dataset->seen_locked = seen->lock == SW_LOCK_HELD;
    return SW_OK;
}

static bool is_committed(const swi_dataset *dataset, const swi_header *header,
                         const swi_entry *entry, uint64_t step) {
    return entry->checksum == swi_entry_checksum(entry, dataset->seed, step) &&
           (step < header->base_steps || entry->epoch == header->epoch);
}

typedef struct capacity {
    sw_file folder;
    uint64_t entries, frames;
} capacity;

static sw_status add_capacity(void *context, const char *name, sw_error *error) {
    capacity *self = context;
    swi_file_kind kind = swi_id_kind(swi_id_of(name));
    uint64_t size = 0;
    if (kind == SWI_STEPS || kind == SWI_CATALOG)
        SW_TRY(swi_size_of(&self->folder, name, &size, error));
    self->entries += kind == SWI_STEPS ? size / sizeof(swi_entry) : 0;
    self->frames += kind == SWI_CATALOG ? size / sizeof(swi_frame) : 0;
    return SW_OK;
}

/* A live writer deletes files while they are being looked at. */
static bool is_dropped_by_now(swi_dataset *dataset, uint64_t step) {
    look seen = {0};
    return look_at_header(dataset, &seen, &(sw_error){0}) == SW_OK && step < seen.header.first_step;
}

/* Callers loop over the steps, so a count far beyond what either file could hold is refused. The
 * last entry vouches for the length of its file, but not for other segments. */
static sw_status check_claim(swi_dataset *dataset, const swi_header *header, uint64_t known,
                             uint64_t steps, sw_error *error) {
    uint64_t kept = steps - swi_max(known, header->first_step);
    swi_entry last;
    bool valid;
    if (kept <= UNCHECKED_STEPS)
        return SW_OK;
    SW_TRY(swi_dataset_entry(dataset, steps - 1, &last, &valid, error));
    if (valid && (header->identity.segment_size == 0 || kept <= STEPS_ON_TRUST))
        return SW_OK;
    capacity files = {0};
    SW_TRY(swi_pool_folder(&dataset->pool, &files.folder, error));
    SW_TRY(sw_folder_list(&files.folder, add_capacity, &files, error));
    if (kept - UNCHECKED_STEPS <= swi_max(files.entries, files.frames) ||
        is_dropped_by_now(dataset, header->first_step))
        return SW_OK;
    return SW_FAIL(error, SW_E_CORRUPT,
                   "file \"steps\" is cut short, and so is file \"catalog\": they should hold "
                   "%" PRIu64 " steps (`stepwell repair` saves those that are left)",
                   kept);
}

static sw_status pass_over_tail(swi_dataset *dataset, const swi_header *header, uint64_t floor,
                                uint64_t *count, sw_error *error) {
    for (size_t batch = 1; *count > floor; batch = ENTRIES_PER_READ) {
        swi_entry entries[ENTRIES_PER_READ];
        size_t left = swi_min(batch, *count - floor);
        SW_TRY(read_entries(dataset, *count - left, left, entries, error));
        for (; left > 0; left--, (*count)--)
            if (is_committed(dataset, header, &entries[left - 1], *count - 1))
                return SW_OK;
    }
    return SW_OK;
}

static uint64_t segment_of_entry(const swi_dataset *dataset, uint64_t step) {
    return swi_dataset_locate(dataset, STEP_INDEX, step * sizeof(swi_entry)).segment;
}

/* Only a bad tail past the watermark of an unclosed dataset means "not yet". A bad entry anywhere
 * else counts as a step, and reading it reports the damage. */
static sw_status count_steps(swi_dataset *dataset, const look *seen, uint64_t known,
                             uint64_t *count, sw_error *error) {
    const swi_header *header = &seen->header;
    uint64_t claimed = swi_max(header->durable_steps, header->base_steps);
    if (claimed > known)
        SW_TRY(check_claim(dataset, header, known, claimed, error));
    *count = header->base_steps;
    if (header->closed || seen->is_preview)
        return SW_OK;
    uint64_t floor = swi_max(known, claimed);
    SW_TRY(swi_dataset_size(dataset, STEP_INDEX, floor * sizeof(swi_entry), count, error));
    *count = swi_max(*count / sizeof(swi_entry), floor);
    uint64_t last_segment = segment_of_entry(dataset, *count);
    sw_status status = pass_over_tail(dataset, header, floor, count, error);
    /* A rewinding writer is about to remove such segments, and will make new ones of their names.
     */
    if (segment_of_entry(dataset, *count) < last_segment)
        swi_pool_close_idle(&dataset->pool);
    if (status != SW_OK || (seen->lock == SW_LOCK_HELD && !dataset->for_writer))
        return status;
    uint64_t indexed = *count;
    look again = {.header = *header};
    SW_TRY(swi_find_ending(dataset, header, floor, count, error));
    /* Records that a new writer has added meanwhile are not the dead one's. */
    if (*count > indexed)
        SW_TRY(look_at_header(dataset, &again, error));
    if (again.header.epoch != header->epoch)
        *count = indexed;
    return SW_OK;
}

static sw_status explain_no_header(swi_dataset *dataset, look *seen, sw_error *error) {
    sw_file folder;
    bool holds;
    sw_error cause = *error;
    SW_TRY(swi_pool_folder(&dataset->pool, &folder, error));
    SW_TRY(swi_holds_dataset(&folder, &holds, error));
    if (!holds)
        return SW_FAIL(error, SW_E_NO_DATASET, "the folder holds no dataset");
    /* A writer may have filled it in the meantime. */
    if (look_at_header(dataset, seen, &(sw_error){0}) == SW_OK)
        return SW_OK;
    *error = cause;
    return error->status = SW_E_CORRUPT;
}

/* While the writer of a replacement lives, its dataset is the one to follow. */
static sw_status find_header(swi_dataset *dataset, look *seen, sw_error *error) {
    if (!dataset->for_writer) {
        sw_status status = look_afresh(dataset, SWI_NEW_HEADER, seen, error);
        if (status == SW_E_IO || (status == SW_OK && seen->lock == SW_LOCK_HELD))
            return status;
    }
    sw_status status = look_at_header(dataset, seen, error);
    return status == SW_E_NO_DATASET || status == SW_E_CORRUPT
               ? explain_no_header(dataset, seen, error)
               : status;
}

static sw_status start_from(swi_dataset *dataset, const look *seen, sw_error *error) {
    uint64_t steps;
    swi_dataset_identify(dataset, seen->header.identity);
    if (seen->header.replacing)
        swi_dataset_expect_prefix(dataset);
    dataset->first_step = seen->header.first_step;
    SW_TRY(count_steps(dataset, seen, 0, &steps, error));
    dataset->epoch = seen->header.epoch;
    dataset->steps = steps;
    return SW_OK;
}

/* If a writer replaces the dataset meanwhile, the count is of one's header and the other's files.
 */
sw_status swi_dataset_start(swi_dataset *dataset, swi_header *header, sw_error *error) {
    for (int attempt = 1;; attempt++) {
        look seen = {0};
        SW_TRY(find_header(dataset, &seen, error));
        *header = seen.header;
        sw_status status = start_from(dataset, &seen, error);
        if ((status == SW_OK && header->closed) || dataset->for_writer ||
            attempt == START_ATTEMPTS || look_at_header(dataset, &seen, &(sw_error){0}) != SW_OK ||
            is_own(dataset, &seen.header))
            return status;
        swi_pool_close_idle(&dataset->pool);
        swi_dataset_set_ending(dataset, &(swi_ending){0});
        dataset->pool.prefix = (sw_prefix){0};
    }
}

/* Tells whether it rose. */
static bool raise_to(_Atomic uint64_t *shared, uint64_t value) {
    uint64_t seen = *shared;
    while (seen < value && !atomic_compare_exchange_weak(shared, &seen, value))
        continue;
    return seen < value;
}

static bool is_deleted(swi_dataset *dataset) {
    sw_file folder;
    sw_error ignored;
    bool holds;
    return swi_pool_folder(&dataset->pool, &folder, &ignored) == SW_OK &&
           swi_holds_dataset(&folder, &holds, &ignored) == SW_OK && !holds;
}

static sw_status look_again(swi_dataset *dataset, look *seen, sw_error *error) {
    const swi_header *header = &seen->header;
    uint64_t steps = dataset->steps;
    uint32_t epoch = dataset->epoch;
    sw_status status = look_at_header(dataset, seen, error);
    if (status == SW_E_CORRUPT && is_deleted(dataset))
        return SW_FAIL(error, SW_E_REWOUND, "the dataset was deleted or replaced; open it again");
    SW_TRY(status);
    if (!is_own(dataset, header))
        return SW_FAIL(error, SW_E_REWOUND, "a writer has replaced the dataset; open it again");
    /* An open segment that a writer has removed pins its space, and hides a new one of its name. */
    if (raise_to(&dataset->first_step, header->first_step) || header->epoch > epoch)
        swi_pool_close_idle(&dataset->pool);
    if (header->epoch <= epoch || steps <= header->first_step)
        return SW_OK;
    swi_entry last;
    bool valid;
    SW_TRY(swi_dataset_entry(dataset, steps - 1, &last, &valid, error));
    if (header->base_steps >= steps &&
        (valid ? last.epoch <= epoch : is_dropped_by_now(dataset, steps - 1)))
        return SW_OK;
    return SW_FAIL(error, SW_E_REWOUND,
                   "a writer has rewound the dataset and taken back step %" PRIu64
                   "; open it again",
                   steps - 1);
}

sw_status swi_dataset_header(swi_dataset *dataset, swi_header *header, sw_error *error) {
    look seen = {0};
    sw_status status = look_again(dataset, &seen, error);
    *header = seen.header;
    return status;
}

sw_status swi_dataset_check_header(swi_dataset *dataset, swi_header *header, sw_error *error) {
    look seen = {.strict = true};
    sw_status status = look_again(dataset, &seen, error);
    *header = seen.header;
    return status;
}

bool swi_dataset_has_writer(swi_dataset *dataset) {
    look seen = {0};
    return look_at_header(dataset, &seen, &(sw_error){0}) != SW_OK || seen.lock != SW_LOCK_FREE;
}

sw_status swi_dataset_refresh(swi_dataset *dataset, sw_writer_state *state, sw_error *error) {
    look seen = {0};
    uint64_t steps;
    *state = SW_WRITER_CLOSED;
    if (dataset->found_steps.storage)
        return SW_OK;
    SW_TRY(look_again(dataset, &seen, error));
    /* This may be the last look, so it must not go by sizes from before the writer ended. */
    if (seen.lock == SW_LOCK_FREE && !seen.header.closed)
        swi_pool_revalidate(&dataset->pool);
    SW_TRY(count_steps(dataset, &seen, dataset->steps, &steps, error));
    /* The epoch goes first: a thread that sees the new steps must not take them for a rewind. */
    for (uint32_t known = dataset->epoch; known < seen.header.epoch;)
        atomic_compare_exchange_weak(&dataset->epoch, &known, seen.header.epoch);
    (void)raise_to(&dataset->steps, steps);
    /* The writer is gone only if nobody held the lock either before or after the steps were read.
     */
    if (!seen.header.closed)
        *state = seen.lock != SW_LOCK_FREE || swi_dataset_has_writer(dataset) ? SW_WRITER_ACTIVE
                                                                              : SW_WRITER_GONE;
    /* A replacement's writer on another machine may be alive, and this is then not the end.
     */
    if (seen.header.closed && seen.lock == SW_LOCK_UNKNOWN &&
        look_afresh(dataset, SWI_NEW_HEADER, &seen, &(sw_error){0}) == SW_OK &&
        seen.lock == SW_LOCK_UNKNOWN)
        *state = SW_WRITER_ACTIVE;
    return SW_OK;
}
