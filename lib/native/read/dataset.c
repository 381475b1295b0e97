#include "native/read/dataset.h"

#include <inttypes.h>

#include "native/read/cache.h"

#define STEP_INDEX swi_id(SWI_STEPS, 0)
#define WRITER_POOL 8
#define ENTRIES_PER_READ 128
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
    swi_file_close(&dataset->found_steps);
    swi_free(dataset);
}

void swi_dataset_identify(swi_dataset *dataset, swi_identity identity) {
    dataset->identity = identity;
    dataset->seed = swi_seed_of(identity.uuid);
}

sw_status swi_dataset_borrow(swi_dataset *dataset, swi_file_id id, swi_loan *loan,
                             sw_error *error) {
    if (swi_id_kind(id) != SWI_STEPS || !dataset->found_steps.open)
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
        status = swi_read_some(loan.file, place.offset, (char *)data + *got, wanted, &read, error);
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

static sw_status read_header(swi_dataset *dataset, swi_header *header, sw_error *error) {
    swi_loan loan;
    SW_TRY(swi_pool_borrow(&dataset->pool, swi_id(SWI_HEADER, 0), &loan, error));
    sw_status status = swi_header_read(loan.file, false, header, error);
    swi_pool_return(&loan);
    return status;
}

static bool is_committed(const swi_dataset *dataset, const swi_header *header,
                         const swi_entry *entry, uint64_t step) {
    return entry->checksum == swi_entry_checksum(entry, dataset->seed, step) &&
           (step < header->base_steps || entry->epoch == header->epoch);
}

typedef struct capacity {
    swi_file folder;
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
    swi_header header;
    return read_header(dataset, &header, &(sw_error){0}) == SW_OK && step < header.first_step;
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
    SW_TRY(swi_folder_list(&files.folder, add_capacity, &files, error));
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
static sw_status count_steps(swi_dataset *dataset, const swi_header *header, uint64_t known,
                             uint64_t *count, sw_error *error) {
    uint64_t claimed = swi_max(header->durable_steps, header->base_steps);
    if (claimed > known)
        SW_TRY(check_claim(dataset, header, known, claimed, error));
    *count = header->base_steps;
    if (header->closed)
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
    return status;
}

/* A writer creates the header empty and fills it last, before any step. */
static sw_status explain_no_header(swi_dataset *dataset, sw_status status, sw_error *error) {
    swi_file folder;
    uint64_t header_size;
    uint64_t steps_size;
    sw_error cause = *error;
    SW_TRY(swi_pool_folder(&dataset->pool, &folder, error));
    SW_TRY(swi_size_of(&folder, swi_name_of(STEP_INDEX).text, &steps_size, error));
    SW_TRY(swi_size_of(&folder, SWI_HEADER_NAME, &header_size, error));
    bool just_written = status == SW_E_NO_DATASET && header_size > 0;
    if (just_written || (header_size <= SWI_HEADER_COPY_SIZE && steps_size == 0))
        return SW_FAIL(error, SW_E_NO_DATASET, "the folder holds no dataset");
    *error = cause;
    return error->status = SW_E_CORRUPT;
}

sw_status swi_dataset_start(swi_dataset *dataset, swi_header *header, sw_error *error) {
    sw_status status = read_header(dataset, header, error);
    if (status == SW_E_NO_DATASET || status == SW_E_CORRUPT) {
        status = explain_no_header(dataset, status, error);
        /* The writer may have got there in the meantime. */
        if (status == SW_E_CORRUPT && read_header(dataset, header, &(sw_error){0}) == SW_OK)
            status = SW_OK;
    }
    SW_TRY(status);
    uint64_t steps;
    swi_dataset_identify(dataset, header->identity);
    dataset->first_step = header->first_step;
    SW_TRY(count_steps(dataset, header, 0, &steps, error));
    dataset->epoch = header->epoch;
    dataset->steps = steps;
    return SW_OK;
}

/* Tells whether it rose. */
static bool raise_to(_Atomic uint64_t *shared, uint64_t value) {
    uint64_t seen = *shared;
    while (seen < value && !atomic_compare_exchange_weak(shared, &seen, value))
        continue;
    return seen < value;
}

sw_status swi_dataset_header(swi_dataset *dataset, swi_header *header, sw_error *error) {
    uint64_t steps = dataset->steps;
    uint32_t epoch = dataset->epoch;
    SW_TRY(read_header(dataset, header, error));
    if (memcmp(&header->identity, &dataset->identity, sizeof header->identity) != 0)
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

bool swi_dataset_has_writer(swi_dataset *dataset) {
    swi_loan loan;
    if (swi_pool_borrow(&dataset->pool, swi_id(SWI_HEADER, 0), &loan, &(sw_error){0}) != SW_OK)
        return true;
    bool locked = swi_may_be_locked(loan.file);
    swi_pool_return(&loan);
    return locked;
}

sw_status swi_dataset_refresh(swi_dataset *dataset, sw_writer_state *state, sw_error *error) {
    *state = SW_WRITER_CLOSED;
    if (dataset->found_steps.open)
        return SW_OK;
    /* The writer is gone only if nobody held the lock either before or after the steps were read.
     */
    bool had_writer = swi_dataset_has_writer(dataset);
    swi_header header;
    uint64_t steps;
    SW_TRY(swi_dataset_header(dataset, &header, error));
    SW_TRY(count_steps(dataset, &header, dataset->steps, &steps, error));
    /* The epoch goes first: a thread that sees the new steps must not take them for a rewind. */
    for (uint32_t seen = dataset->epoch; seen < header.epoch;)
        atomic_compare_exchange_weak(&dataset->epoch, &seen, header.epoch);
    (void)raise_to(&dataset->steps, steps);
    if (!header.closed)
        *state = had_writer || swi_dataset_has_writer(dataset) ? SW_WRITER_ACTIVE : SW_WRITER_GONE;
    return SW_OK;
}
