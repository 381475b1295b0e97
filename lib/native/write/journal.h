/* The files that only rank 0 writes, which are the header, the catalog and the step index, and how
 * far they have got. The modules that open the dataset, commit to it and drop from it share this.
 */
#ifndef SWI_JOURNAL_H
#define SWI_JOURNAL_H

#include <limits.h>

#include "native/format/appender.h"
#include "native/format/dropped_rows.h"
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
    uint64_t steps, catalog_end; /* as accepted */
    uint64_t last_entry;         /* its checksum */
    swi_bytes entries, streaks;  /* of the steps that wait to be committed */
    swi_bytes shard_ends;        /* a uint64_t for each shard that any writer has used */
    swi_indexer *indexer;
    swi_dropped_rows dropped_rows; /* empty until retention.c needs it */

    bool creating;      /* there was no dataset, and the open has not yet succeeded */
    bool has_modified;  /* to change the dataset that was there */
    bool will_replace;  /* this is a replacement, which has not yet taken the old dataset's place */
    bool has_failed;    /* in some round; closing then does not make it take that place */
    bool broken;        /* a commit or a sync failed, so what is on disk is in doubt */
    bool folder_synced; /* since a file was last created */
    int created_folders, unsynced_parents; /* the entries of the latter need syncing too */
    uint64_t segments;                     /* a digest of the segments that the files have got to */
    bool rolled;                           /* that has changed since steps were last dropped */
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

/* The step index or the catalog, yet to be opened. */
static inline swi_segmented swi_journal_file(const swi_journal *journal, swi_file_kind kind) {
    return (swi_segmented){.folder = journal->folder,
                           .id = swi_id(kind, 0),
                           .segment_size = journal->header.identity.segment_size,
                           .claim = journal->claim};
}

sw_status swi_journal_write_header(swi_journal *journal, bool durable, sw_error *error);

/* Writes what was added to the catalog, for good: a failed step no longer takes it back. */
sw_status swi_journal_flush(swi_journal *journal, sw_error *error);

/* Adds the settings to the catalog, for the header to refer to. */
sw_status swi_journal_store_settings(swi_journal *journal, sw_error *error);

void swi_journal_close_files(swi_journal *journal);

/* Touches no storage. */
void swi_journal_free(swi_journal *journal);

#endif
