/* Finding out which steps a dataset has, at the open and at each refresh. */
#include <inttypes.h>

#include "exec/tasks.h"
#include "native/read/dataset.h"

#define ENTRIES_PER_READ 128
#define START_ATTEMPTS 8
#define UNCHECKED_STEPS 1024
#define STEPS_ON_TRUST ((uint64_t)1 << 20)
#define FAR_STEPS_ON_TRUST ((uint64_t)1 << 32) /* where a listing is slow, or impossible */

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
    swi_file_kind kind = swi_kind_of(name);
    uint64_t size = 0;
    if (kind == SWI_STEPS || kind == SWI_CATALOG)
        SW_TRY(swi_size_of(&self->folder, name, &size, error));
    self->entries += kind == SWI_STEPS ? size / sizeof(swi_entry) : 0;
    self->frames += kind == SWI_CATALOG ? size / sizeof(swi_frame) : 0;
    return SW_OK;
}

/* Callers loop over the steps, so a count far beyond what either file has room for is refused. A
 * valid last entry proves the length of its own segment, but not that of the others. */
static sw_status check_step_count(swi_dataset *dataset, const swi_header *header, uint64_t known,
                                  uint64_t steps, sw_error *error) {
    uint64_t kept = steps - swi_max(known, header->first_step);
    swi_entry last;
    bool valid;
    if (kept <= UNCHECKED_STEPS)
        return SW_OK;
    SW_TRY(swi_known_entry(dataset, steps - 1, &last, &valid, error));
    /* In a bucket, the step index may also be yet to come. */
    if (swi_dataset_is_far(dataset)
            ? kept <= (valid ? FAR_STEPS_ON_TRUST : STEPS_ON_TRUST)
            : valid && (header->identity.segment_size == 0 || kept <= STEPS_ON_TRUST))
        return SW_OK;
    capacity files = {0};
    SW_TRY(swi_files_folder(&dataset->files, &files.folder, error));
    SW_TRY(sw_folder_list(&files.folder, add_capacity, &files, error));
    if (kept - UNCHECKED_STEPS <= swi_max(files.entries, files.frames) ||
        swi_is_dropped_by_now(dataset, header->first_step))
        return SW_OK;
    return SW_FAIL(error, SW_E_CORRUPT,
                   "file \"steps\" is cut short, and so is file \"catalog\": they should hold "
                   "%" PRIu64 " steps (`stepwell repair` saves those that are left)",
                   kept);
}

static sw_status skip_uncommitted(swi_dataset *dataset, const swi_header *header, uint64_t least,
                                  uint64_t *count, sw_error *error) {
    for (size_t batch = 1; *count > least; batch = ENTRIES_PER_READ) {
        swi_entry entries[ENTRIES_PER_READ];
        size_t left = swi_min(batch, *count - least);
        SW_TRY(swi_read_entries(dataset, *count - left, left, entries, error));
        for (; left > 0; left--, (*count)--)
            if (is_committed(dataset, header, &entries[left - 1], *count - 1))
                return SW_OK;
    }
    return SW_OK;
}

static uint64_t segment_of_entry(const swi_dataset *dataset, uint64_t step) {
    return swi_dataset_locate(dataset, SWI_STEPS_ID, step * sizeof(swi_entry)).segment;
}

/* Invalid entries are uncommitted steps only at the end of an unclosed dataset, beyond its durable
 * steps. One anywhere else counts as a step, and reading that step reports the damage. */
static sw_status count_steps(swi_dataset *dataset, const swi_header_state *seen, uint64_t known,
                             uint64_t *count, sw_error *error) {
    const swi_header *header = &seen->header;
    uint64_t claimed = swi_max(header->durable_steps, header->base_steps);
    if (claimed > known)
        SW_TRY(check_step_count(dataset, header, known, claimed, error));
    dataset->has_corrections |= (header->features & SWI_CORRECTIONS) != 0;
    *count = header->base_steps;
    if (header->closed || seen->is_preview)
        return SW_OK;
    uint64_t least = swi_max(known, claimed);
    SW_TRY(swi_dataset_size(dataset, SWI_STEPS_ID, least * sizeof(swi_entry), count, error));
    *count = swi_max(*count / sizeof(swi_entry), least);
    uint64_t last_segment = segment_of_entry(dataset, *count);
    sw_status status = skip_uncommitted(dataset, header, least, count, error);
    /* A restarting writer is about to remove these segments, and to reuse their names. */
    if (segment_of_entry(dataset, *count) < last_segment)
        swi_files_close_idle(&dataset->files);
    SW_TRY(status);
    swi_header_state again = {.header = *header};
    /* The first step with a correction may have come since the header was read. */
    if (*count > least && !dataset->has_corrections && !dataset->for_writer &&
        swi_read_header(dataset, &again, &(sw_error){0}) == SW_OK)
        dataset->has_corrections |= (again.header.features & SWI_CORRECTIONS) != 0;
    if (seen->lock == SW_LOCK_HELD && !dataset->for_writer)
        return SW_OK;
    uint64_t indexed = *count;
    again.header = *header;
    SW_TRY(swi_find_ending(dataset, header, least, count, error));
    /* Records that a new writer has added meanwhile are not the dead one's. */
    if (*count > indexed)
        SW_TRY(swi_read_header(dataset, &again, error));
    if (again.header.epoch != header->epoch)
        *count = indexed;
    return SW_OK;
}

static sw_status explain_no_header(swi_dataset *dataset, swi_header_state *seen, sw_error *error) {
    sw_file folder;
    bool exists;
    sw_error cause = *error;
    SW_TRY(swi_files_folder(&dataset->files, &folder, error));
    sw_status status = swi_examine_folder(&folder, &exists, NULL, error);
    if (status == SW_E_UNSUPPORTED) { /* it cannot be listed */
        uint64_t size;
        status = swi_size_of(&folder, SWI_HEADER_NAME, &size, error);
        exists = size > 0;
    }
    SW_TRY(status);
    if (!exists)
        return SW_FAIL(error, SW_E_NO_DATASET, "the folder holds no dataset");
    /* A writer may have filled it in the meantime. */
    if (swi_read_header(dataset, seen, &(sw_error){0}) == SW_OK)
        return SW_OK;
    *error = cause;
    return error->status = SW_E_CORRUPT;
}

typedef struct first_look {
    swi_dataset *dataset;
    swi_header_state *seen;
} first_look;

/* The second task is only for shared bytes: it saves the first search for a name two round trips,
 * one for the manifest and one for the header after it. */
static sw_status take_first_look(void *context, size_t task, sw_error *error) {
    const first_look *self = context;
    SWI_AUTO(swi_bytes_free) swi_bytes manifest = {0};
    if (task == 0)
        return swi_read_header_file(self->dataset, SWI_NEW_HEADER, self->seen, error);
    if (swi_shared_manifest(self->dataset, &manifest, error) == SW_OK &&
        manifest.size >= sizeof(uint64_t))
        self->dataset->vouched_manifest = swi_load_u64(manifest.data);
    return SW_OK;
}

/* While the writer of a replacement lives, its dataset is the one to follow. */
static sw_status find_header(swi_dataset *dataset, swi_header_state *seen, sw_error *error) {
    if (!dataset->for_writer) {
        sw_status status =
            swi_run_reads(take_first_look, &(first_look){dataset, seen}, dataset->shared ? 2 : 1,
                          dataset->in_flight, 0, &(size_t){0}, error);
        /* A bucket that may not be listed refuses to say that a file is missing. */
        bool is_hidden = dataset->shared && status == SW_E_IO && error->os_errno == EACCES;
        if ((status == SW_E_IO && !is_hidden) || (status == SW_OK && seen->lock == SW_LOCK_HELD))
            return status;
    }
    sw_status status = swi_read_header(dataset, seen, error);
    return status == SW_E_NO_DATASET || status == SW_E_CORRUPT
               ? explain_no_header(dataset, seen, error)
               : status;
}

static sw_status start_from(swi_dataset *dataset, const swi_header_state *seen, sw_error *error) {
    uint64_t steps;
    swi_dataset_identify(dataset, seen->header.identity);
    if (seen->header.replacing)
        swi_dataset_expect_prefix(dataset);
    dataset->has_kept = seen->header.has_kept;
    dataset->first_step = seen->header.first_step;
    if (dataset->shared)
        dataset->steps = seen->header.base_steps; /* so that their entries may be shared */
    SW_TRY(count_steps(dataset, seen, 0, &steps, error));
    dataset->epoch = seen->header.epoch;
    dataset->steps = steps;
    return SW_OK;
}

/* A writer may replace the dataset while its steps are counted, so the count is then repeated. */
sw_status swi_dataset_start(swi_dataset *dataset, swi_header *header, sw_error *error) {
    for (int attempt = 1;; attempt++) {
        swi_header_state seen = {0};
        SW_TRY(find_header(dataset, &seen, error));
        *header = seen.header;
        sw_status status = start_from(dataset, &seen, error);
        if ((status == SW_OK && header->closed) || dataset->for_writer ||
            attempt == START_ATTEMPTS || swi_read_header(dataset, &seen, &(sw_error){0}) != SW_OK ||
            swi_is_own_header(dataset, &seen.header))
            return status;
        swi_files_close_idle(&dataset->files);
        swi_dataset_set_ending(dataset, &(swi_ending){0});
        dataset->files.prefix = (sw_prefix){0};
        dataset->shared_key = swi_random();
    }
}

sw_status swi_dataset_refresh(void *reader, sw_writer_state *state, sw_error *error) {
    swi_dataset *dataset = reader;
    swi_header_state seen = {0};
    uint64_t steps;
    *state = SW_WRITER_CLOSED;
    if (dataset->salvaged_index.storage)
        return SW_OK;
    SW_TRY(swi_recheck_header(dataset, &seen, error));
    /* This may be the last refresh, so it must not use file sizes cached before the writer
     * ended. */
    if (seen.lock == SW_LOCK_FREE && !seen.header.closed)
        swi_files_revalidate(&dataset->files);
    SW_TRY(count_steps(dataset, &seen, dataset->steps, &steps, error));
    /* The epoch goes first: a thread that sees the new steps must not take them for a rewind. */
    for (uint32_t known = dataset->epoch; known < seen.header.epoch;)
        atomic_compare_exchange_weak(&dataset->epoch, &known, seen.header.epoch);
    if (steps > dataset->steps)
        swi_dataset_forget(dataset, SWI_ALL_OF_MANIFEST);
    (void)swi_raise_to(&dataset->steps, steps);
    /* The writer is gone only if the lock was free both before and after the count. */
    if (!seen.header.closed)
        *state = seen.lock != SW_LOCK_FREE || swi_dataset_has_writer(dataset) ? SW_WRITER_ACTIVE
                                                                              : SW_WRITER_GONE;
    if (*state == SW_WRITER_GONE && swi_dataset_ending(dataset).short_file &&
        swi_may_be_uploading(dataset))
        *state = SW_WRITER_ACTIVE;
    /* Without locks, a `header.new` may belong to a live writer on another machine. */
    if (seen.header.closed && seen.lock == SW_LOCK_UNKNOWN &&
        swi_read_header_file(dataset, SWI_NEW_HEADER, &seen, &(sw_error){0}) == SW_OK &&
        seen.lock == SW_LOCK_UNKNOWN)
        *state = SW_WRITER_ACTIVE;
    return SW_OK;
}
