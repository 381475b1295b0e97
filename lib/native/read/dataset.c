#include "native/read/dataset.h"

#include <inttypes.h>

#include "native/read/cache.h"

#define WRITER_POOL 8
#define ENTRIES_PER_READ 128
#define UNCHECKED_STEPS 1024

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

void swi_dataset_identify(swi_dataset *dataset, swi_uuid uuid) {
    dataset->uuid = uuid;
    dataset->seed = swi_seed_of(uuid);
}

sw_status swi_dataset_borrow(swi_dataset *dataset, swi_file_id id, swi_loan *loan,
                             sw_error *error) {
    if (swi_id_kind(id) != SWI_STEPS || !dataset->found_steps.open)
        return swi_pool_borrow(&dataset->pool, id, loan, error);
    *loan = (swi_loan){.file = &dataset->found_steps};
    return SW_OK;
}

/* Entries past the end of the file come back as zeros, which are never valid. */
static sw_status read_entries(swi_dataset *dataset, uint64_t first, size_t count,
                              swi_entry *entries, sw_error *error) {
    swi_loan loan;
    size_t got;
    memset(entries, 0, count * sizeof *entries);
    SW_TRY(swi_dataset_borrow(dataset, swi_id(SWI_STEPS, 0), &loan, error));
    sw_status status = swi_read_some(loan.file, first * sizeof *entries, entries,
                                     count * sizeof *entries, &got, error);
    swi_pool_return(&loan);
    return status;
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

/* Callers loop over the steps, so a count far beyond what either file could hold is refused. */
static sw_status check_claim(swi_dataset *dataset, uint64_t steps, sw_error *error) {
    uint64_t size;
    if (steps <= UNCHECKED_STEPS)
        return SW_OK;
    SW_TRY(swi_pool_file_size(&dataset->pool, swi_id(SWI_STEPS, 0), &size, error));
    if (steps - UNCHECKED_STEPS <= size / sizeof(swi_entry))
        return SW_OK;
    SW_TRY(swi_pool_file_size(&dataset->pool, swi_id(SWI_CATALOG, 0), &size, error));
    if (steps - UNCHECKED_STEPS <= size / sizeof(swi_frame))
        return SW_OK;
    return SW_FAIL(error, SW_E_CORRUPT,
                   "file \"steps\" is cut short, and so is file \"catalog\": they should hold "
                   "%" PRIu64 " steps (`stepwell repair` saves those that are left)",
                   steps);
}

/* Only a bad tail past the watermark of an unclosed dataset means "not yet". A bad entry anywhere
 * else counts as a step, and reading it reports the damage. */
static sw_status count_steps(swi_dataset *dataset, const swi_header *header, uint64_t known,
                             uint64_t *count, sw_error *error) {
    uint64_t claimed = swi_max(header->durable_steps, header->base_steps);
    if (claimed > known)
        SW_TRY(check_claim(dataset, claimed, error));
    *count = header->base_steps;
    if (header->closed)
        return SW_OK;
    uint64_t floor = swi_max(known, claimed);
    SW_TRY(swi_pool_file_size(&dataset->pool, swi_id(SWI_STEPS, 0), count, error));
    *count = swi_max(*count / sizeof(swi_entry), floor);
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

/* A writer creates the header empty and fills it last, before any step. */
static sw_status explain_no_header(swi_dataset *dataset, sw_status status, sw_error *error) {
    swi_file folder;
    uint64_t header_size;
    uint64_t steps_size;
    sw_error cause = *error;
    SW_TRY(swi_pool_folder(&dataset->pool, &folder, error));
    SW_TRY(swi_size_of(&folder, swi_name_of(swi_id(SWI_STEPS, 0)).text, &steps_size, error));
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
    swi_dataset_identify(dataset, header->uuid);
    SW_TRY(count_steps(dataset, header, 0, &steps, error));
    dataset->epoch = header->epoch;
    dataset->steps = steps;
    return SW_OK;
}

sw_status swi_dataset_header(swi_dataset *dataset, swi_header *header, sw_error *error) {
    uint64_t steps = dataset->steps;
    uint32_t epoch = dataset->epoch;
    SW_TRY(read_header(dataset, header, error));
    if (memcmp(&header->uuid, &dataset->uuid, sizeof header->uuid) != 0)
        return SW_FAIL(error, SW_E_REWOUND, "a writer has replaced the dataset; open it again");
    if (header->epoch <= epoch || steps == 0)
        return SW_OK;
    swi_entry last;
    bool valid;
    SW_TRY(swi_dataset_entry(dataset, steps - 1, &last, &valid, error));
    if (header->base_steps >= steps && valid && last.epoch <= epoch)
        return SW_OK;
    return SW_FAIL(error, SW_E_REWOUND,
                   "a writer has rewound the dataset and dropped step %" PRIu64 "; open it again",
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
    for (uint64_t seen = dataset->steps; seen < steps;)
        atomic_compare_exchange_weak(&dataset->steps, &seen, steps);
    if (!header.closed)
        *state = had_writer || swi_dataset_has_writer(dataset) ? SW_WRITER_ACTIVE : SW_WRITER_GONE;
    return SW_OK;
}
