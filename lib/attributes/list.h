/* Attributes in memory: checked, copied, and gathered into the public sw_attributes. */
#ifndef SWI_ATTRIBUTE_LIST_H
#define SWI_ATTRIBUTE_LIST_H

#include "base/bytes.h"

/* It owns what the pointers point to, unless it is only lent to an observer. */
struct sw_attributes {
    swi_bytes pointers;
};

/* The `since` of sw_engine_attributes is one of these, or the timestamp at which the definition was
 * made. It has described a step if some step that holds its name has a timestamp that is not
 * earlier.
 */
#define SWI_STORED_DEFINITION 0       /* its own rank has put it in a committed step */
#define SWI_NEW_DEFINITION UINT64_MAX /* no step has been committed since it was made */

static inline uint64_t swi_timestamp(uint64_t step, bool inside) {
    return 2 * step + 1 + inside;
}

/* What an attribute counts towards SW_MAX_ATTRIBUTE_BYTES: never less than it takes when stored. */
size_t swi_attribute_weight(const sw_attribute *attribute);

/* One allocation, to be released with swi_free; NULL without memory. Type 0 makes a removal. */
sw_attribute *swi_attribute_copy(const sw_attribute *attribute);

/* Names one attribute of one owner in a constant size; never 0. */
uint64_t swi_attribute_id(sw_string owner, sw_string name);

/* Stands for the name and the value, or the removal; never 0. */
uint64_t swi_attribute_digest(const sw_attribute *attribute);

static inline bool swi_is_late(const char *name) {
    return strncmp(name, SW_LATE_PREFIX, sizeof SW_LATE_PREFIX - 1) == 0;
}

/* The error for an attribute that differs between the blocks that one rank puts in one step. */
sw_status swi_refuse_differing(sw_string attribute, sw_error *error);

/* Sorts pointers to attributes by name. */
void swi_sort_attributes(const sw_attribute **attributes, size_t count);

sw_status swi_attributes_new(sw_attributes **list, sw_error *error);

/* An sw_attribute_visitor that adds a copy to the list. */
sw_status swi_attributes_add(void *list, const sw_attribute *attribute, sw_error *error);

/* One that does nothing, for reading attributes only to check them. */
sw_status swi_ignore_attribute(void *context, const sw_attribute *attribute, sw_error *error);

/* Sorts the list, or after a failure frees it and sets it to NULL. Returns `status`. */
sw_status swi_attributes_finish(sw_attributes **list, sw_status status);

#endif
