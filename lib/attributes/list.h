/* Attributes in memory: checked, copied, and gathered into the public sw_attributes. */
#ifndef SWI_ATTRIBUTE_LIST_H
#define SWI_ATTRIBUTE_LIST_H

#include "base/bytes.h"

/* What an attribute counts towards SW_MAX_ATTRIBUTE_BYTES: never less than it takes when stored. */
size_t swi_attribute_weight(const sw_attribute *attribute);

/* One allocation, to be released with swi_free; NULL without memory. Type 0 makes a removal. */
sw_attribute *swi_attribute_copy(const sw_attribute *attribute);

/* Names one attribute of one owner in a constant size; never 0. */
uint64_t swi_attribute_id(sw_string owner, sw_string name);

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
