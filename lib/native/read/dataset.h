/* What the threads of one reader share: the files, and the view of which steps there are. The view
 * only moves on, and committed bytes never change, so nothing here needs a lock. */
#ifndef SWI_DATASET_H
#define SWI_DATASET_H

#include "native/format/header.h"
#include "native/format/step.h"
#include "native/read/pool.h"

#define SWI_IDLE_CACHES 8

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
    swi_pool pool;
    swi_identity identity;
    uint64_t seed;

    _Atomic uint64_t steps, first_step;
    _Atomic uint32_t epoch; /* an entry from a later one has replaced a step of the view */

    _Atomic uint64_t ending[SWI_ENDING_WORDS];
    atomic_bool previews;    /* it is a replacement, whose header may still be the second one */
    atomic_bool seen_locked; /* at the last look, so the header in the pool is probably current */

    bool for_writer;     /* it holds the lock, so nothing changes under it; caches are small */
    atomic_bool gave_up; /* waiting for late bytes was in vain once */
    sw_file found_steps; /* when salvaging, it stands in for the step index */
    _Atomic(swi_cache *) idle[SWI_IDLE_CACHES];
} swi_dataset;

/* It borrows `path` and has no steps yet. */
sw_status swi_dataset_new(const char *path, bool for_writer, swi_dataset **dataset,
                          sw_error *error);
void swi_dataset_free(swi_dataset *dataset);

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

/* Learns which dataset it is, and its steps. */
sw_status swi_dataset_start(swi_dataset *dataset, swi_header *header, sw_error *error);

/* Reads the header afresh, and learns of dropped steps. SW_E_REWOUND if a step of the view has been
 * taken back. */
sw_status swi_dataset_header(swi_dataset *dataset, swi_header *header, sw_error *error);

/* The same, but any wrong byte in the file is damage. */
sw_status swi_dataset_check_header(swi_dataset *dataset, swi_header *header, sw_error *error);

sw_status swi_dataset_refresh(swi_dataset *dataset, sw_writer_state *state, sw_error *error);

/* Lends any of the dataset's files or segments. */
sw_status swi_dataset_borrow(swi_dataset *dataset, swi_file_id id, swi_loan *loan, sw_error *error);

/* Reads a step's entry, bypassing every cache. *valid tells if it is there and whole. */
sw_status swi_dataset_entry(swi_dataset *dataset, uint64_t step, swi_entry *entry, bool *valid,
                            sw_error *error);

/* False only if it is certain that it has none. */
bool swi_dataset_has_writer(swi_dataset *dataset);

/* In salvage.c: as swi_dataset_start, for a dataset whose header or step index is damaged. */
sw_status swi_dataset_salvage(swi_dataset *dataset, bool set_aside, sw_error *error);

#endif
