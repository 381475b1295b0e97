/* Checked reads, and the bounded memory that makes them cheap. Each call or iterator takes a cache
 * of its own from the dataset and gives it back, so threads never share one. */
#ifndef SWI_CACHE_H
#define SWI_CACHE_H

#include "native/format/kept.h"
#include "native/format/manifest.h"
#include "native/read/dataset.h"
#include "sort/name_table.h"

#define SWI_WINDOWS 16
#define SWI_PAGES 256

/* Read-ahead in one file. It grows while reads stay near each other, and stops when they jump. */
typedef struct swi_window {
    swi_file_id file;
    uint64_t used_at;
    uint64_t last_start, last_end, ahead;
    uint64_t offset;
    swi_bytes bytes;
} swi_window;

typedef struct swi_page {
    swi_file_id file;
    swi_ref ref;
    uint64_t used_at;
    swi_bytes bytes;
} swi_page;

struct swi_cache {
    swi_chunk_reader chunks; /* comes first, so that the executor can borrow the cache as this */
    swi_dataset *dataset;
    uint64_t clock;
    uint64_t for_step; /* the step being read; if it is dropped, its bytes may vanish */
    swi_window windows[SWI_WINDOWS];
    swi_page pages[SWI_PAGES], large_page;

    /* With shared bytes, these take the place of the windows. */
    swi_span announced, last_read;
    swi_bytes announced_bytes; /* empty until they are first wanted */

    bool has_step;
    swi_step step; /* the last one loaded */
    swi_bytes record;

    swi_manifest manifest;
    uint64_t manifest_for; /* the step count that it was loaded for; 0 if it is not loaded */
    uint64_t bad_manifest; /* the checksum of a manifest whose runs were unreadable */
    swi_name_table tail;   /* of the steps after the manifest's */

    swi_kept kept;
    uint64_t kept_for; /* the first step that it was loaded for */

    swi_bytes text; /* a scratch buffer */
    swi_bytes walk; /* the state of blocks.c, kept here so that a small read allocates nothing */
};

/* A dataset with no steps yet. It borrows `path`, and owns the caches that are idle. */
sw_status swi_dataset_new(const char *path, bool for_writer, swi_dataset **dataset,
                          sw_error *error);
void swi_dataset_free(swi_dataset *dataset);

/* Makes a new dataset one of several parts, with `shared` as in sw_engine_setup. */
sw_status swi_dataset_share(swi_dataset *dataset, void **shared, sw_error *error);

/* Comes last in setting up a reader. It does nothing unless the storage is far away. */
sw_status swi_dataset_share_bytes(swi_dataset *dataset, const sw_settings *settings,
                                  sw_error *error);

sw_status swi_cache_take(swi_dataset *dataset, swi_cache **cache, sw_error *error);
void swi_cache_give(swi_cache **cache); /* accepts a NULL cache, and so suits SWI_AUTO */
void swi_cache_free(swi_cache *cache);

/* Reads and checks what a ref points to. */
sw_status swi_cache_fetch(swi_cache *cache, swi_file_id file, swi_ref ref, swi_bytes *bytes,
                          sw_error *error);

/* The same for a page that may be wanted again. The result lasts until the next such call. */
sw_status swi_cache_page(swi_cache *cache, swi_file_id file, swi_ref ref, sw_string *page,
                         sw_error *error);

/* Sets cache->kept. Its values count as of the first step cache->kept_for. */
sw_status swi_load_kept(swi_cache *cache, sw_error *error);

/* Sets cache->step. */
sw_status swi_cache_load_step(swi_cache *cache, uint64_t step, sw_error *error);

/* The same with a cache of its own, so that the record's strings are not valid. */
sw_status swi_read_step(swi_dataset *dataset, uint64_t step, swi_step *record, sw_error *error);

sw_status swi_cache_entry(swi_cache *cache, uint64_t step, swi_entry *entry, sw_error *error);

#endif
