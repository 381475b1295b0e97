/* Searches a table that table_writer.h wrote. */
#ifndef SWI_TABLE_H
#define SWI_TABLE_H

#include "native/format/table_writer.h"
#include "native/read/cache.h"

typedef struct swi_table {
    swi_cache *cache;
    swi_file_id file;
    sw_string root;
    uint64_t count;
} swi_table;

/* A cursor points into a cached page, so it is valid only until the cache is asked for another. */
typedef struct swi_cursor {
    bool valid; /* false past the last entry */
    uint64_t ordinal;
    sw_string key, value;

    swi_parser rest;
    uint64_t left_in_page;
    char key_bytes[SWI_MAX_KEY];
} swi_cursor;

/* The variables of cache->step. */
static inline swi_table swi_step_table(swi_cache *cache) {
    return (swi_table){cache, SWI_CATALOG_ID, cache->step.root, cache->step.variables};
}

static inline swi_table swi_run_table(swi_cache *cache, const swi_run *run) {
    return (swi_table){cache, swi_id(SWI_RUN, run->id), swi_bytes_view(&run->root), run->entries};
}

/* Goes to the first entry whose key is not less than `key`. */
sw_status swi_table_seek(const swi_table *table, sw_string key, swi_cursor *cursor,
                         sw_error *error);

sw_status swi_table_at(const swi_table *table, uint64_t ordinal, swi_cursor *cursor,
                       sw_error *error);
sw_status swi_table_next(const swi_table *table, swi_cursor *cursor, sw_error *error);

/* How many pages lie just below the root, unless they are leaves; and a read of one of them. */
uint64_t swi_table_upper_pages(const swi_table *table);
sw_status swi_table_load_upper(const swi_table *table, uint64_t index, sw_error *error);

/* Loads a step, and goes to its variable with that name. The cursor is not valid if it has none. */
static inline sw_status swi_find_variable(swi_cache *cache, uint64_t step, sw_string name,
                                          swi_cursor *cursor, sw_error *error) {
    SW_TRY(swi_cache_load_step(cache, step, error));
    swi_table table = swi_step_table(cache);
    SW_TRY(swi_table_seek(&table, name, cursor, error));
    cursor->valid = cursor->valid && swi_equal(cursor->key, name);
    return SW_OK;
}

#endif
