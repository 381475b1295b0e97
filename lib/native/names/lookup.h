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
uint64_t swi_names_step(const void *names);
void swi_names_close(void *names);

#endif
