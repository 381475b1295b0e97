/* What the threads of one reader share: the files, and the view of which steps there are. The view
 * only moves on, and committed bytes never change, so nothing here needs a lock. */
#ifndef SWI_DATASET_H
#define SWI_DATASET_H

#include "chunk/extent.h"
#include "native/format/header.h"
#include "native/format/step.h"
#include "native/read/open_files.h"

#define SWI_IDLE_CACHES 8
#define SWI_STEP_INDEX swi_id(SWI_STEPS, 0)

typedef struct swi_cache swi_cache;

/* What ending.c has found of a dataset that its writer left unclosed. */
typedef struct swi_ending {
    uint64_t epoch;             /* of that writer */
    uint64_t indexed, recorded; /* the steps between these have a record and no entry... */
    uint64_t start, end;        /* ...and lie in this part of the catalog */
    swi_file_id short_file;     /* in which the first step that does not count has lost bytes */
    uint64_t index_is_damaged;  /* no kill explains that */
} swi_ending;

#define SWI_ENDING_WORDS (sizeof(swi_ending) / sizeof(uint64_t))

typedef struct swi_dataset {
    swi_open_files files;
    swi_chunk_source source; /* it lends the caches */
    swi_identity identity;
    uint64_t seed;

    _Atomic uint64_t steps, first_step;
    _Atomic uint32_t epoch; /* an entry from a later one has replaced a step of the view */

    _Atomic uint64_t ending[SWI_ENDING_WORDS];
    atomic_bool previews;    /* it is a replacement, whose header may still be the second one */
    atomic_bool seen_locked; /* at the last look, so the header that is open is probably current */

    bool for_writer;     /* it holds the lock, so nothing changes under it; caches are small */
    atomic_bool gave_up; /* waiting for late bytes was in vain once */
    sw_file found_steps; /* when salvaging, it stands in for the step index */
    _Atomic(swi_cache *) idle[SWI_IDLE_CACHES];
} swi_dataset;

void swi_dataset_identify(swi_dataset *dataset, swi_identity identity);

/* Makes it look for the files as those of a replacement. */
void swi_dataset_expect_prefix(swi_dataset *dataset);

/* Threads that look at one dead writer's files find the same, so these need not be one stroke. */
swi_ending swi_dataset_ending(const swi_dataset *dataset);
void swi_dataset_set_ending(swi_dataset *dataset, const swi_ending *ending);

static inline swi_place swi_dataset_locate(const swi_dataset *dataset, swi_file_id whole,
                                           uint64_t offset) {
    bool is_stand_in = dataset->found_steps.storage && swi_id_kind(whole) == SWI_STEPS;
    return swi_locate(is_stand_in ? 0 : dataset->identity.segment_size, whole, offset);
}

/* As sw_file_read_some, across segments. One that is missing, unless it is the first, is empty. */
sw_status swi_dataset_read(swi_dataset *dataset, swi_file_id whole, uint64_t offset, void *data,
                           size_t size, size_t *got, sw_error *error);

/* The size of a file, going by its segments from offset `from` on. */
sw_status swi_dataset_size(swi_dataset *dataset, swi_file_id whole, uint64_t from, uint64_t *size,
                           sw_error *error);

/* Whether every segment is long enough for its part of those bytes. */
sw_status swi_dataset_holds(swi_dataset *dataset, swi_file_id whole, swi_ref ref, bool *holds,
                            sw_error *error);

/* Reads the header afresh, and learns of dropped steps. SW_E_REWOUND if a step of the view has been
 * taken back. */
sw_status swi_dataset_header(swi_dataset *dataset, swi_header *header, sw_error *error);

/* The same, but any wrong byte in the file is damage. */
sw_status swi_dataset_check_header(swi_dataset *dataset, swi_header *header, sw_error *error);

/* Lends any of the dataset's files or segments. */
sw_status swi_dataset_borrow(swi_dataset *dataset, swi_file_id id, swi_loan *loan, sw_error *error);

/* Reads a step's entry, bypassing every cache. *valid tells if it is there and whole. */
sw_status swi_dataset_entry(swi_dataset *dataset, uint64_t step, swi_entry *entry, bool *valid,
                            sw_error *error);

/* Entries past the end of the file come back as zeros, which are never valid. */
sw_status swi_read_entries(swi_dataset *dataset, uint64_t first, size_t count, swi_entry *entries,
                           sw_error *error);

/* One look at a header. */
typedef struct swi_look {
    bool strict; /* set by the caller: any wrong byte in the file is damage */
    swi_header header;
    sw_lock_state lock; /* just before it was read */
    bool is_preview;    /* it is `header.new`, and none of its steps counts yet */
} swi_look;

/* These look at the header file of one kind; at whichever is the dataset's; and at that with the
 * checks of swi_dataset_header. */
sw_status swi_look_afresh(swi_dataset *dataset, swi_file_kind kind, swi_look *seen,
                          sw_error *error);
sw_status swi_look_at_header(swi_dataset *dataset, swi_look *seen, sw_error *error);
sw_status swi_look_again(swi_dataset *dataset, swi_look *seen, sw_error *error);

bool swi_is_dropped_by_now(swi_dataset *dataset, uint64_t step);

static inline bool swi_is_own_header(const swi_dataset *dataset, const swi_header *header) {
    return memcmp(&header->identity, &dataset->identity, sizeof header->identity) == 0;
}

/* Tells whether it rose. */
static inline bool swi_raise_to(_Atomic uint64_t *shared, uint64_t value) {
    uint64_t seen = *shared;
    while (seen < value && !atomic_compare_exchange_weak(shared, &seen, value))
        continue;
    return seen < value;
}

/* False only if it is certain that it has none. */
bool swi_dataset_has_writer(swi_dataset *dataset);

/* In steps.c. These learn which dataset it is and its steps, and take in those committed since. */
sw_status swi_dataset_start(swi_dataset *dataset, swi_header *header, sw_error *error);
sw_status swi_dataset_refresh(swi_dataset *dataset, sw_writer_state *state, sw_error *error);

/* In salvage.c: as swi_dataset_start, for a dataset whose header or step index is damaged. */
sw_status swi_dataset_salvage(swi_dataset *dataset, bool set_aside, sw_error *error);

#endif
