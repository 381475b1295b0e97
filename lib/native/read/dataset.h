/* What the threads of one reader share: the open files, and the snapshot, which is the range of
 * steps that the reader knows of. The snapshot only moves forward, and committed bytes never
 * change, so nothing here needs a lock. */
#ifndef SWI_DATASET_H
#define SWI_DATASET_H

#include "chunk/extent.h"
#include "native/format/header.h"
#include "native/format/step.h"
#include "native/read/open_files.h"

#define SWI_IDLE_CACHES 32

typedef struct swi_cache swi_cache;

/* What ending.c has found of a dataset that its writer left unclosed. */
typedef struct swi_ending {
    uint64_t epoch;             /* of that writer */
    uint64_t indexed, recorded; /* the steps between these have a record but no entry */
    uint64_t start, end;        /* the part of the catalog that has those records */
    swi_file_id short_file;    /* the file that lacks bytes of the first step that does not count */
    uint64_t index_is_damaged; /* more entries are missing than a crash explains */
} swi_ending;

#define SWI_ENDING_WORDS (sizeof(swi_ending) / sizeof(uint64_t))

/* The descriptors and caches of a dataset, or of all the parts of one reader. */
typedef struct swi_resources {
    struct swi_dataset *owner;
    swi_file_slots slots;
    sw_byte_cache *shared;
    struct {
        _Atomic(swi_cache *) cache;
        _Atomic(const struct swi_dataset *) of; /* a hint at the dataset that it last served */
        char padding[48]; /* so that no two threads write to one line of the processor's cache */
    } idle[SWI_IDLE_CACHES];
} swi_resources;

/* Stands in for the files of a dataset that comes through a stream. */
typedef struct swi_feed {
    /* Finds a step's record in the catalog. */
    sw_status (*find)(struct swi_feed *feed, uint64_t step, swi_ref *record, sw_error *error);
    /* Reads bytes of the catalog or of a shard, to which that step refers. */
    sw_status (*read)(struct swi_feed *feed, uint64_t step, swi_file_id file, uint64_t offset,
                      size_t size, char *target, sw_error *error);
} swi_feed;

typedef struct swi_dataset {
    swi_feed *feed; /* or NULL */
    swi_resources *resources;
    bool is_part;
    swi_open_files files;
    swi_chunk_source source; /* it lends the caches */
    swi_identity identity;
    uint64_t seed;

    /* Only for a reader whose storage is far away. Its threads then share the bytes that they have
     * fetched, in place of each reading ahead. */
    sw_byte_cache *shared;
    uint64_t shared_key;
    unsigned in_flight;
    _Atomic uint64_t last_announced;   /* where that span ended */
    _Atomic uint64_t vouched_manifest; /* the checksum of one that the header was read after */
    _Atomic uint64_t warmed_manifest;  /* and of one whose upper pages have been fetched */

    _Atomic uint64_t steps, first_step;
    _Atomic uint32_t epoch; /* an entry of a later one has replaced a step of the snapshot */

    _Atomic uint64_t ending[SWI_ENDING_WORDS];
    atomic_bool has_corrections; /* some header has had the feature */
    atomic_bool has_kept;        /* set before the first step rises */
    atomic_bool previews;        /* it is a replacement, whose header may still be `header.new` */
    atomic_bool was_open;        /* the header was not closed at its last read */
    atomic_bool seen_locked; /* the header was locked at its last read, so it is probably current */

    bool for_writer;        /* its owner has the lock, so no file changes; caches are small */
    atomic_bool gave_up;    /* a wait for late bytes has timed out, so there will be no other */
    sw_file salvaged_index; /* when salvaging, a scratch file that replaces the step index */
} swi_dataset;

void swi_dataset_identify(swi_dataset *dataset, swi_identity identity);

/* Makes the dataset look for its files under the prefix of a replacement first. */
void swi_dataset_expect_prefix(swi_dataset *dataset);

/* These are not atomic as a whole. That is safe, because all threads find the same ending. */
swi_ending swi_dataset_ending(const swi_dataset *dataset);
void swi_dataset_set_ending(swi_dataset *dataset, const swi_ending *ending);

static inline swi_place swi_dataset_locate(const swi_dataset *dataset, swi_file_id whole,
                                           uint64_t offset) {
    bool is_stand_in = dataset->salvaged_index.storage && swi_id_kind(whole) == SWI_STEPS;
    return swi_locate(is_stand_in ? 0 : dataset->identity.segment_size, whole, offset);
}

/* As sw_file_read_some, across segments. A missing segment, except the first, counts as empty. */
sw_status swi_dataset_read(swi_dataset *dataset, swi_file_id whole, uint64_t offset, void *data,
                           size_t size, size_t *got, sw_error *error);

/* The same through the shared bytes. Those may be stale, so the caller checks them, and if they
 * fail, forgets them. */
sw_status swi_dataset_read_shared(swi_dataset *dataset, swi_file_id whole, uint64_t offset,
                                  void *data, size_t size, size_t *got, sw_error *error);
void swi_dataset_forget(swi_dataset *dataset, swi_span span);

/* Gives the shared copy of the manifest's file, which is empty if there is none. */
sw_status swi_shared_manifest(swi_dataset *dataset, swi_bytes *bytes, sw_error *error);
#define SWI_ALL_OF_MANIFEST ((swi_span){swi_id(SWI_MANIFEST, 0), 0, UINT64_MAX})

/* The size of a file, going by its segments from offset `from` on. */
sw_status swi_dataset_size(swi_dataset *dataset, swi_file_id whole, uint64_t from, uint64_t *size,
                           sw_error *error);

/* Whether every segment is long enough for its part of those bytes. */
sw_status swi_dataset_has_bytes(swi_dataset *dataset, swi_file_id whole, swi_ref ref, bool *holds,
                                sw_error *error);

/* Reads the header again, and updates first_step. Gives SW_E_REWOUND if a step of the snapshot has
 * been taken back. */
sw_status swi_dataset_header(swi_dataset *dataset, swi_header *header, sw_error *error);

/* Lends any of the dataset's files or segments. */
sw_status swi_dataset_borrow(swi_dataset *dataset, swi_file_id id, swi_loan *loan, sw_error *error);

/* Reads a step's entry, bypassing every cache. *valid tells if it is there and whole. */
sw_status swi_dataset_entry(swi_dataset *dataset, uint64_t step, swi_entry *entry, bool *valid,
                            sw_error *error);

/* The same, but an entry of the snapshot may come from the shared bytes. */
sw_status swi_known_entry(swi_dataset *dataset, uint64_t step, swi_entry *entry, bool *valid,
                          sw_error *error);

/* Entries past the end of the file come back as zeros, which are never valid. */
sw_status swi_read_entries(swi_dataset *dataset, uint64_t first, size_t count, swi_entry *entries,
                           sw_error *error);

/* The result of reading a header. */
typedef struct swi_header_state {
    bool strict; /* set by the caller: any wrong byte in the file is damage */
    swi_header header;
    sw_lock_state lock; /* just before it was read */
    bool is_preview;    /* it is `header.new`, and none of its steps counts yet */
} swi_header_state;

/* The first reads `header` or `header.new`, as `kind` says. The second reads whichever of them is
 * the dataset's. The third adds the checks of swi_dataset_header. */
sw_status swi_read_header_file(swi_dataset *dataset, swi_file_kind kind, swi_header_state *seen,
                               sw_error *error);
sw_status swi_read_header(swi_dataset *dataset, swi_header_state *seen, sw_error *error);
sw_status swi_recheck_header(swi_dataset *dataset, swi_header_state *seen, sw_error *error);

/* Whether a live writer has dropped the step meanwhile, which explains a missing file. */
bool swi_is_dropped_by_now(swi_dataset *dataset, uint64_t step);

static inline bool swi_is_own_header(const swi_dataset *dataset, const swi_header *header) {
    return memcmp(&header->identity, &dataset->identity, sizeof header->identity) == 0;
}

/* Raises *shared to at least `value`, and returns whether it rose. */
static inline bool swi_raise_to(_Atomic uint64_t *shared, uint64_t value) {
    uint64_t seen = *shared;
    while (seen < value && !atomic_compare_exchange_weak(shared, &seen, value))
        continue;
    return seen < value;
}

static inline bool swi_dataset_is_far(const swi_dataset *dataset) {
    return dataset->source.requests_in_flight > 0 && !dataset->feed;
}

/* Whether it is far away, and so new that another tool may still be sending its files: its
 * header is recent, or yet to come. */
bool swi_may_be_uploading(swi_dataset *dataset);

/* Returns false only if the dataset certainly has no writer. */
bool swi_dataset_has_writer(swi_dataset *dataset);

/* In steps.c. The first finds the dataset's identity and steps. The second adds the steps that were
 * committed since. */
sw_status swi_dataset_start(swi_dataset *dataset, swi_header *header, sw_error *error);
sw_status swi_dataset_refresh(void *reader, sw_writer_state *state, sw_error *error);

/* In salvage.c: as swi_dataset_start, for a dataset whose header or step index is damaged. */
sw_status swi_dataset_salvage(swi_dataset *dataset, bool set_aside, sw_error *error);

/* In ending.c. The files of an unclosed dataset may be out of step: after a power cut, in a copy
 * made while it grew, or because one was truncated. This corrects *count, the number of steps in
 * the step index. It adds the steps that only the catalog has, and then takes off the last ones
 * whose bytes never arrived, down to `least`. It sets the dataset's `ending`. */
sw_status swi_find_ending(swi_dataset *dataset, const swi_header *header, uint64_t least,
                          uint64_t *count, sw_error *error);

/* The numbers and flags among the last writer's settings, if they can be read. */
sw_status swi_last_settings(swi_dataset *dataset, const swi_header *header, sw_settings *settings,
                            bool *known, sw_error *error);

/* Finds how many records the last writer can have added to the catalog ahead of their data. That is
 * 0 without async and commit_every. */
sw_status swi_commit_lag(swi_dataset *dataset, const swi_header *header, uint64_t *lag,
                         sw_error *error);

#endif
