/* The two sources of which steps contain which name: the catalog, and the runs made from it. Both
 * give records whose key is a name and whose body is an sw_interval. */
#ifndef SWI_SCAN_H
#define SWI_SCAN_H

#include "native/read/table.h"
#include "sort/sorter.h"

/* The weight of a name is its length and this. */
#define SWI_NAME_OVERHEAD 32

/* The steps from `first` to before `end` have the same names as step `readable`. */
typedef struct swi_streak {
    uint64_t first, end, readable;
} swi_streak;

/* Finds the first streak from step `from` on, up to `end`. If it starts after `from`, the steps in
 * between are damaged, *error describes that, and the streak may be empty. */
sw_status swi_next_streak(swi_cache *cache, uint64_t from, uint64_t end, swi_streak *streak,
                          sw_error *error);

/* Visits each streak's names that have the prefix, and advances *from, until step `end` or until
 * the names weigh `most_weight`. Damage does not fail the call: it is visited as SWI_LOST_NAMES,
 * with *error describing it. */
sw_status swi_visit_catalog(swi_cache *cache, sw_string prefix, uint64_t *from, uint64_t end,
                            uint64_t most_weight, swi_name_visitor visit, void *context,
                            sw_error *error);

/* A visitor that adds to a sorter. */
sw_status swi_sort_name(void *sorter, sw_string name, sw_interval steps, sw_error *error);

/* Reads the manifest and keeps the runs that match the dataset, cut off at step `end`. An index
 * that cannot be read is an empty one, since the catalog has all the answers. */
void swi_load_manifest(swi_dataset *dataset, uint64_t end, swi_manifest *manifest);

typedef struct swi_run_source {
    swi_source source;
    swi_table table;
    uint64_t first_step, end_step;
    uint64_t next;
    swi_bytes records;
} swi_run_source;

/* Starts at the first name not less than `from`. The source must be all zero or a used one. */
sw_status swi_run_source_start(swi_run_source *source, swi_cache *cache, const swi_run *run,
                               sw_string from, sw_error *error);
void swi_run_source_free(swi_run_source *source);

/* The entry at a cursor, with its steps cut down to those from `from` to before `end`. */
sw_status swi_run_entry(const swi_cursor *cursor, uint64_t from, uint64_t end, sw_string *name,
                        sw_interval *steps, sw_error *error);

#endif
