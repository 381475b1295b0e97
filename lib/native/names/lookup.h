/* A reader's questions about names: the index answers for the steps that it covers, and the catalog
 * for the rest. The functions are those of sw_reader_ops. */
#ifndef SWI_LOOKUP_H
#define SWI_LOOKUP_H

#include "native/read/cache.h"

sw_status swi_newest_step(void *dataset, const char *name, uint64_t end, uint64_t *step,
                          sw_error *error);
sw_status swi_visit_steps(void *dataset, const char *name, uint64_t from, uint64_t end,
                          sw_interval_visitor visit, void *context, sw_error *error);

sw_status swi_names_open(void *dataset, const char *prefix, uint64_t end, void **names,
                         sw_error *error);
sw_status swi_names_next(void *names, const char **name, sw_error *error);
void swi_names_close(void *names);

/* Brings cache->manifest up to the steps before `end`. */
void swi_consult_index(swi_cache *cache, uint64_t end);

/* After a run failed. A live writer may have merged it away, and then there is a newer manifest;
 * otherwise the index is done without. */
void swi_distrust_index(swi_cache *cache);

/* Moves *from up to the first step before *end whose names were lost when it was indexed, and *end
 * down to the end of that stretch of steps. If there is none, *from becomes *end. */
sw_status swi_find_lost(swi_cache *cache, uint64_t *from, uint64_t *end, sw_error *error);

#endif
