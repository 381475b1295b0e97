/* The journal is rank 0's state of an open dataset: the files that only it writes (the header, the
 * catalog and the step index), and how far they have got.
 *
 * A writer first takes ownership of the folder, then works out which steps to keep, and only then
 * changes a file. So an open that is refused destroys nothing. Every later change first checks the
 * claim, so a writer that has lost the dataset to another one stops. */
#ifndef SWI_JOURNAL_H
#define SWI_JOURNAL_H

#include "agree/attributes.h"
#include "native/format/dropped_rows.h"
#include "native/format/kept.h"
#include "native/format/segmented.h"
#include "native/names/indexer.h"

typedef struct swi_journal {
    const sw_engine_setup *setup;
    const sw_settings *settings;
    char real_path[PATH_MAX]; /* where the folder was at the open */
    sw_file *folder;
    sw_claim *claim;
    sw_lock lock, new_lock; /* on the header that was there, and on a replacement's */
    sw_file header_file;
    swi_segmented steps_file, catalog_file;
    swi_header header;
    swi_appender catalog;
    uint64_t steps, catalog_end; /* counting the accepted steps, committed or not */
    uint64_t last_entry;         /* the checksum of the last step's entry */
    swi_bytes entries, streaks;  /* of the steps that wait to be committed */
    swi_bytes shard_ends;        /* a uint64_t for each shard that any writer has used */
    swi_indexer *indexer;
    swi_dropped_rows dropped_rows; /* empty until retention.c needs it */
    swi_kept kept;
    const swi_attribute_tracker *definitions; /* tells which variables are defined */

    /* What an append found. */
    uint64_t lost_steps;
    uint64_t floor, last_step_end; /* offsets in the catalog: see swi_step; where its record ends */
    bool takes_steps_back;         /* the files have more steps than are kept */
    swi_bytes attributes;          /* the dataset's, as a set; freed once all ranks have them */

    bool creating;      /* there was no dataset, and the open has not yet succeeded */
    bool has_modified;  /* this writer has begun to change the dataset's files */
    bool will_replace;  /* this is a replacement, and the old dataset is still in place */
    bool has_failed;    /* a round has failed, so a close must not replace the old dataset */
    bool broken;        /* a commit or a sync failed, so what is on disk is in doubt */
    bool folder_synced; /* no file has been created since the folder was synced */
    int created_folders, unsynced_parents; /* how many folders, from the dataset's upwards */
    uint64_t segments;                     /* a hash of how many segments each file has */
    bool rolled;                           /* a segment was added since steps were last dropped */
    bool in_streak;
    uint64_t same_since, names_digest;
    swi_bytes ends, record;
} swi_journal;

static inline uint64_t *swi_shard_ends(const swi_journal *journal) {
    return (uint64_t *)journal->shard_ends.data;
}

static inline size_t swi_shard_count(const swi_journal *journal) {
    return journal->shard_ends.size / sizeof(uint64_t);
}

/* Describes the step index or the catalog, ready for swi_segmented_open. */
static inline swi_segmented swi_journal_file(const swi_journal *journal, swi_file_kind kind) {
    return (swi_segmented){.folder = journal->folder,
                           .id = swi_id(kind, 0),
                           .segment_size = journal->header.identity.segment_size,
                           .claim = journal->claim};
}

/* ---- journal.c ---- */

sw_status swi_journal_write_header(swi_journal *journal, bool durable, sw_error *error);

/* Writes what was added to the catalog. A failed step can no longer take it back. */
sw_status swi_journal_flush(swi_journal *journal, sw_error *error);

/* Adds the settings to the catalog, for the header to refer to. */
sw_status swi_journal_store_settings(swi_journal *journal, sw_error *error);

/* Opens the folder and the header, creating them if need be, and takes the lock and the claim. It
 * changes nothing that a reader would see. */
sw_status swi_take_ownership(swi_journal *journal, sw_error *error);

/* Fails if the path leads to other files than the journal's, or another writer has changed them. */
sw_status swi_check_ownership(swi_journal *journal, bool closing, sw_error *error);

/* Both close the files and release the lock. Unless `alone`, they also give up the claim, and
 * delete what never became the dataset: an unfinished replacement, or all that a failed open
 * created. */
void swi_journal_close(swi_journal *journal, bool alone);
void swi_journal_free(swi_journal *journal, bool alone);

/* In mode SW_REPLACE, the old dataset stays whole until the new one has a step or is closed. The
 * new one grows beside it, in files with a prefix and with `header.new` as its header. Renaming
 * that to `header` replaces the dataset atomically. The other files then lose their prefix, and
 * until the header says that they all have, readers look for each under both names.
 *
 * `begin` takes a journal whose header has the new identity. `commit` needs all that the new header
 * refers to synced. `tidy` deals with a dead writer's replacement: it finishes one whose header was
 * renamed, and deletes any other. */
sw_status swi_replacement_begin(swi_journal *journal, sw_error *error);
sw_status swi_replacement_commit(swi_journal *journal, sw_error *error);
sw_status swi_replacement_tidy(swi_journal *journal, sw_error *error);

/* ---- opening.c and recovery.c ---- */

/* A replacement needs no sync until it takes the old dataset's place. */
static inline bool swi_opens_durably(const swi_journal *journal) {
    return journal->settings->sync != SW_SYNC_NONE && !journal->will_replace;
}

/* Makes a journal that owns its folder ready to commit steps on at least `shards` shards. */
sw_status swi_open_dataset(swi_journal *journal, uint64_t shards, sw_error *error);

/* Finds where an append goes on, and repairs the files for it. A refusal changes no file. */
sw_status swi_recover(swi_journal *journal, sw_error *error);

/* ---- retention.c ---- */

static inline bool swi_has_steps_to_drop(const swi_journal *journal) {
    uint64_t retained = journal->settings->retain_steps;
    return retained > 0 && journal->steps - journal->header.first_step > retained;
}

/* A drop costs a sync, so it waits until some file has gone on to a new segment. */
static inline bool swi_drop_is_due(const swi_journal *journal) {
    return journal->rolled && swi_has_steps_to_drop(journal);
}

/* Drops the steps beyond retain_steps. All steps must be committed and synced. */
sw_status swi_drop_steps(swi_journal *journal, sw_error *error);

/* In keeping.c. The first fills journal->kept at an append. The second updates it and its file for
 * a drop of the steps before `end`; the caller then writes the header. */
sw_status swi_inherit_kept(swi_journal *journal, sw_error *error);
sw_status swi_choose_kept(swi_journal *journal, uint64_t end, sw_error *error);

/* Fills journal->dropped_rows, unless that is done. */
sw_status swi_load_dropped_rows(swi_journal *journal, sw_error *error);

/* Records in the file `rows` the row numbers of steps that are about to be dropped or set aside, so
 * that they are not used again. The caller then writes the header. */
sw_status swi_keep_rows(swi_cache *cache, swi_journal *journal, uint64_t first, uint64_t end,
                        sw_error *error);

#endif
