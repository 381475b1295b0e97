/* Reads stored attributes. A record holds changes to an earlier record, or a whole set. */
#ifndef SWI_READ_ATTRIBUTES_H
#define SWI_READ_ATTRIBUTES_H

#include "native/read/cache.h"

/* Replaces *set by the attributes as of the record at `ref`. */
sw_status swi_load_attributes(swi_cache *cache, swi_ref ref, swi_bytes *set, sw_error *error);

/* The record is kept for as long as `step` is. */
sw_status swi_visit_attributes(swi_dataset *dataset, uint64_t step, swi_ref ref,
                               sw_attribute_visitor visit, void *context, sw_error *error);

/* As in sw_reader_ops. The changes are known if the later record builds on the earlier one. */
sw_status swi_attribute_changes(void *dataset, const char *name, uint64_t since, uint64_t step,
                                bool *known, sw_attribute_visitor visit, void *context,
                                sw_error *error);

#endif
