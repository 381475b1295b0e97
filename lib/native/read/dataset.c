#include "native/read/dataset.h"

#include <inttypes.h>
#include <time.h>

/* So long after the header came, what is missing is damage. */
#define UPLOAD_SECONDS 3600
/* Few manifests are larger, and those take a request more. */
#define USUAL_MANIFEST (256 * SWI_KIB)

void swi_dataset_identify(swi_dataset *dataset, swi_identity identity) {
    dataset->identity = identity;
    dataset->seed = swi_seed_of(identity.uuid);
}

void swi_dataset_expect_prefix(swi_dataset *dataset) {
    dataset->files.prefix = swi_replacement_prefix(dataset->seed, true);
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
    if (swi_id_kind(id) != SWI_STEPS || !dataset->salvaged_index.storage)
        return swi_files_borrow(&dataset->files, id, loan, error);
    *loan = (swi_loan){.file = &dataset->salvaged_index};
    return SW_OK;
}

sw_status swi_dataset_read(swi_dataset *dataset, swi_file_id whole, uint64_t offset, void *data,
                           size_t size, size_t *got, sw_error *error) {
    *got = 0;
    for (size_t wanted = 0, read = 0; *got < size && read == wanted; *got += read) {
        swi_place place = swi_dataset_locate(dataset, whole, offset + *got);
        swi_loan loan;
        sw_status status = swi_dataset_borrow(dataset, place.file, &loan, error);
        wanted = swi_min(size - *got, place.room);
        if (status == SW_OK) {
            status = sw_file_read_some(loan.file, place.offset, (char *)data + *got, wanted, &read,
                                       error);
            swi_files_return(&loan);
        }
        if ((status = swi_note_missing(status, place.file, error)) != SW_OK)
            return status == SW_E_CORRUPT && place.segment > 0 ? SW_OK : status;
    }
    return SW_OK;
}

typedef struct far_file {
    swi_dataset *dataset;
    swi_file_id id;
} far_file;

/* An entry beyond the reader's steps is never kept. All other bytes are checked against a checksum
 * in their parent, but a stale entry would still pass after a restart had replaced its step. */
static sw_status fetch(void *context, uint64_t offset, void *data, size_t size, size_t *got,
                       sw_error *error) {
    const far_file *self = context;
    uint64_t end = self->id == SWI_STEPS_ID ? self->dataset->steps * sizeof(swi_entry) : UINT64_MAX;
    size = swi_min(size, end - swi_min(offset, end));
    sw_status status = swi_dataset_read(self->dataset, self->id, offset, data, size, got, error);
    return status == SW_E_CORRUPT ? SW_OK : status; /* a missing file is an empty one */
}

static sw_status read_as_fetched(swi_dataset *dataset, swi_file_id whole, uint64_t offset,
                                 void *data, size_t size, size_t *got, sw_error *error) {
    sw_far_file file = {dataset->shared_key ^ whole, fetch, &(far_file){dataset, whole}};
    return sw_byte_cache_read(dataset->shared, &file, offset, data, size, got, error);
}

void swi_dataset_forget(swi_dataset *dataset, swi_span span) {
    if (dataset->shared)
        sw_byte_cache_forget(dataset->shared, dataset->shared_key ^ span.file, span.start,
                             span.end);
}

/* The file may have grown since. And a piece may start in a segment that is short or deleted. */
sw_status swi_dataset_read_shared(swi_dataset *dataset, swi_file_id whole, uint64_t offset,
                                  void *data, size_t size, size_t *got, sw_error *error) {
    for (int attempt = 0; attempt < 2; attempt++) {
        SW_TRY(read_as_fetched(dataset, whole, offset, data, size, got, error));
        if (*got == size)
            return SW_OK;
        swi_dataset_forget(dataset, (swi_span){whole, offset + *got, offset + size});
    }
    return swi_dataset_read(dataset, whole, offset, data, size, got, error);
}

sw_status swi_shared_manifest(swi_dataset *dataset, swi_bytes *bytes, sw_error *error) {
    size_t size = 0;
    for (size_t room = USUAL_MANIFEST, got; size == bytes->size && room <= SWI_MOST_SMALL_SIZE;
         room *= 2, size += got) {
        SW_TRY(swi_bytes_resize(bytes, room, error));
        SW_TRY(read_as_fetched(dataset, swi_id(SWI_MANIFEST, 0), size, bytes->data + size,
                               room - size, &got, error));
    }
    bytes->size = size;
    return SW_OK;
}

sw_status swi_dataset_size(swi_dataset *dataset, swi_file_id whole, uint64_t from, uint64_t *size,
                           sw_error *error) {
    uint64_t segment_size = dataset->identity.segment_size;
    for (swi_place place = swi_locate(segment_size, whole, from);;
         place = swi_locate(segment_size, whole, *size)) {
        uint64_t own = 0;
        sw_status status = swi_files_size(&dataset->files, place.file, &own, error);
        if (status != SW_E_CORRUPT || place.segment == 0)
            SW_TRY(status);
        bool is_full = segment_size > 0 && own >= segment_size;
        *size = place.segment * segment_size + (is_full ? segment_size : own);
        if (!is_full)
            return SW_OK;
    }
}

sw_status swi_dataset_has_bytes(swi_dataset *dataset, swi_file_id whole, swi_ref ref, bool *present,
                                sw_error *error) {
    size_t got = 1;
    for (uint64_t at = ref.offset; at < swi_ref_end(ref) && got > 0;) {
        at += swi_min(swi_ref_end(ref) - at, swi_dataset_locate(dataset, whole, at).room);
        SW_TRY(swi_dataset_read(dataset, whole, at - 1, &(char){0}, 1, &got, error));
    }
    *present = got > 0;
    return SW_OK;
}

static sw_status read_entries_once(swi_dataset *dataset, uint64_t first, size_t count,
                                   swi_entry *entries, sw_error *error) {
    memset(entries, 0, count * sizeof *entries);
    for (size_t done = 0, size, got; done < count * sizeof *entries; done += size) {
        uint64_t offset = first * sizeof *entries + done;
        size = swi_min(count * sizeof *entries - done,
                       swi_dataset_locate(dataset, SWI_STEPS_ID, offset).room);
        SW_TRY(swi_dataset_read(dataset, SWI_STEPS_ID, offset, (char *)entries + done, size, &got,
                                error));
    }
    return SW_OK;
}

/* Callers take an invalid entry for a step that was never committed, so it must not be one that a
 * network has garbled. */
sw_status swi_read_entries(swi_dataset *dataset, uint64_t first, size_t count, swi_entry *entries,
                           sw_error *error) {
    for (int attempt = 1;; attempt++) {
        SW_TRY(read_entries_once(dataset, first, count, entries, error));
        if (!swi_dataset_is_far(dataset) || attempt == SWI_FAR_ATTEMPTS)
            return SW_OK;
        size_t i = 0;
        while (i < count &&
               (entries[i].offset + entries[i].checksum == 0 ||
                entries[i].checksum == swi_entry_checksum(&entries[i], dataset->seed, first + i)))
            i++;
        if (i == count)
            return SW_OK;
    }
}

sw_status swi_dataset_entry(swi_dataset *dataset, uint64_t step, swi_entry *entry, bool *valid,
                            sw_error *error) {
    SW_TRY(swi_read_entries(dataset, step, 1, entry, error));
    *valid = entry->checksum == swi_entry_checksum(entry, dataset->seed, step);
    return SW_OK;
}

sw_status swi_known_entry(swi_dataset *dataset, uint64_t step, swi_entry *entry, bool *valid,
                          sw_error *error) {
    swi_span span = {SWI_STEPS_ID, step * sizeof *entry, (step + 1) * sizeof *entry};
    if (dataset->shared && step < dataset->steps && !dataset->salvaged_index.storage) {
        *entry = (swi_entry){0};
        SW_TRY(read_as_fetched(dataset, span.file, span.start, entry, sizeof *entry, &(size_t){0},
                               error));
        if ((*valid = entry->checksum == swi_entry_checksum(entry, dataset->seed, step)))
            return SW_OK;
        swi_dataset_forget(dataset, span);
    }
    return swi_dataset_entry(dataset, step, entry, valid, error);
}

/* Where a look at the lock takes a round trip, a closed dataset does without. */
static sw_status read_with_lock(const swi_dataset *dataset, const sw_file *file,
                                swi_header_state *seen, sw_error *error) {
    seen->lock = SW_LOCK_FREE;
    if (dataset->shared && !dataset->was_open) {
        SW_TRY(swi_header_read(file, seen->strict, &seen->header, error));
        if (seen->header.closed && !seen->header.replacing)
            return SW_OK;
    }
    seen->lock = sw_lock_test(file);
    return swi_header_read(file, seen->strict, &seen->header, error);
}

sw_status swi_read_header_file(swi_dataset *dataset, swi_file_kind kind, swi_header_state *seen,
                               sw_error *error) {
    sw_file file;
    SW_TRY(swi_files_open(&dataset->files, swi_id(kind, 0), &file, error));
    sw_status status =
        swi_note_missing(read_with_lock(dataset, &file, seen, error), swi_id(kind, 0), error);
    sw_file_close(&file);
    if (status == SW_OK)
        dataset->was_open = !seen->header.closed;
    seen->is_preview = kind == SWI_NEW_HEADER;
    if (seen->is_preview) {
        seen->header.base_steps = seen->header.durable_steps = 0;
        seen->header.closed = false;
    }
    sw_file folder;
    if (status == SW_OK && seen->is_preview && seen->lock == SW_LOCK_UNKNOWN &&
        swi_files_folder(&dataset->files, &folder, &(sw_error){0}) == SW_OK)
        seen->lock = sw_claim_test(&(sw_claim){.folder = folder, .name = SWI_CLAIM_NAME});
    return status;
}

/* The header that is already open can be used while a writer has its lock. Otherwise it may have
 * been replaced, or a network filesystem may have cached old bytes of it. */
static bool read_locked_header(swi_dataset *dataset, swi_header_state *seen) {
    swi_loan loan;
    sw_error ignored;
    if (swi_files_borrow(&dataset->files, swi_id(SWI_HEADER, 0), &loan, &ignored) != SW_OK)
        return false;
    seen->lock = sw_lock_test(loan.file);
    bool served = seen->lock == SW_LOCK_HELD &&
                  swi_header_read(loan.file, seen->strict, &seen->header, &ignored) == SW_OK;
    swi_files_return(&loan);
    return served;
}

sw_status swi_read_header(swi_dataset *dataset, swi_header_state *seen, sw_error *error) {
    if (dataset->previews) {
        sw_status status = swi_read_header_file(dataset, SWI_NEW_HEADER, seen, error);
        if (status == SW_E_IO || (status == SW_OK && swi_is_own_header(dataset, &seen->header)))
            return status;
        dataset->previews = seen->is_preview = false;
    }
    if (dataset->seen_locked && !dataset->shared && read_locked_header(dataset, seen))
        return SW_OK;
    SW_TRY(swi_read_header_file(dataset, SWI_HEADER, seen, error));
    dataset->seen_locked = seen->lock == SW_LOCK_HELD;
    return SW_OK;
}

bool swi_is_dropped_by_now(swi_dataset *dataset, uint64_t step) {
    swi_header_state seen = {0};
    return swi_read_header(dataset, &seen, &(sw_error){0}) == SW_OK &&
           step < seen.header.first_step;
}

static bool is_deleted(swi_dataset *dataset) {
    sw_file folder;
    sw_error ignored;
    bool present;
    return swi_files_folder(&dataset->files, &folder, &ignored) == SW_OK &&
           swi_examine_folder(&folder, &present, NULL, &ignored) == SW_OK && !present;
}

sw_status swi_recheck_header(swi_dataset *dataset, swi_header_state *seen, sw_error *error) {
    const swi_header *header = &seen->header;
    uint64_t steps = dataset->steps;
    uint32_t epoch = dataset->epoch;
    sw_status status = swi_read_header(dataset, seen, error);
    if (status == SW_E_CORRUPT && is_deleted(dataset))
        return SW_FAIL(error, SW_E_REWOUND, "the dataset was deleted or replaced; open it again");
    SW_TRY(status);
    if (!swi_is_own_header(dataset, header))
        return SW_FAIL(error, SW_E_REWOUND, "a writer has replaced the dataset; open it again");
    dataset->has_kept = header->has_kept;
    /* A removed segment that stays open keeps its disk space, and hides a new file of the same
     * name. */
    if (swi_raise_to(&dataset->first_step, header->first_step) || header->epoch > epoch)
        swi_files_close_idle(&dataset->files);
    if (header->epoch <= epoch || steps <= header->first_step)
        return SW_OK;
    swi_entry last;
    bool valid;
    SW_TRY(swi_dataset_entry(dataset, steps - 1, &last, &valid, error));
    if (header->base_steps >= steps &&
        (valid ? last.epoch <= epoch : swi_is_dropped_by_now(dataset, steps - 1)))
        return SW_OK;
    return SW_FAIL(error, SW_E_REWOUND,
                   "a writer has rewound the dataset and taken back step %" PRIu64
                   "; open it again",
                   steps - 1);
}

sw_status swi_dataset_header(swi_dataset *dataset, swi_header *header, sw_error *error) {
    swi_header_state seen = {0};
    sw_status status = swi_recheck_header(dataset, &seen, error);
    *header = seen.header;
    return status;
}

bool swi_dataset_has_writer(swi_dataset *dataset) {
    swi_header_state seen = {0};
    return swi_read_header(dataset, &seen, &(sw_error){0}) != SW_OK || seen.lock != SW_LOCK_FREE;
}

bool swi_may_be_uploading(swi_dataset *dataset) {
    sw_file folder;
    sw_file_info header;
    sw_error ignored;
    return dataset->shared && swi_files_folder(&dataset->files, &folder, &ignored) == SW_OK &&
           sw_file_describe(&folder, SWI_HEADER_NAME, &header, &ignored) == SW_OK &&
           (header.kind == SW_MISSING ||
            header.modified / 1000000000 + UPLOAD_SECONDS > (uint64_t)time(NULL));
}
