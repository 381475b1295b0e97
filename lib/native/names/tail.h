/* A reader's own index of the steps that no run covers: the few that a live or killed writer
 * leaves, or all if the name index is lost. Lookups that have to go through those steps earn it
 * credit to grow, so a single one pays nothing for it, and many take near-linear time together. */
#ifndef SWI_TAIL_H
#define SWI_TAIL_H

#include "native/read/cache.h"

/* Makes cache->tail start where cache->manifest ends, and grows it towards step `end`. */
void swi_tail_update(swi_cache *cache, uint64_t end);

/* After a lookup has gone through so many streaks that no index covers. */
void swi_tail_earn(swi_tail *tail, uint64_t streaks);

/* Visits, in order, the steps from `from` to before `end` that hold a name. */
sw_status swi_tail_visit(const swi_tail *tail, sw_string name, uint64_t from, uint64_t end,
                         sw_interval_visitor visit, void *context, sw_error *error);

/* The last of them before `end`. It leaves *step alone if there is none. */
sw_status swi_tail_newest(const swi_tail *tail, sw_string name, uint64_t end, uint64_t *step,
                          sw_error *error);

/* Leaves it empty. */
void swi_tail_clear(swi_tail *tail);

#endif
