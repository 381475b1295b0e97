/* Attributes as structs: how one is copied, measured and hashed, and the sorted list that the
 * public sw_attributes is. set.h has the same attributes as bytes. */
#ifndef SWI_ATTRIBUTE_LIST_H
#define SWI_ATTRIBUTE_LIST_H

#include "base/bytes.h"

/* An array of pointers to attributes, sorted by name. A list owns its attributes, except for one
 * that is lent to an observer. */
struct sw_attributes {
    swi_bytes pointers;
};

/* Timestamps order definitions and steps. The `since` of an update is the timestamp at which its
 * definition was made, or one of the two values below. A stored step has used the definition if the
 * step contains its name and has that timestamp or a later one. */
#define SWI_STORED_DEFINITION 0       /* its rank has put it in a committed step */
#define SWI_NEW_DEFINITION UINT64_MAX /* no step has been committed since it was made */

/* The timestamp of the time just before a step begins, or of the time inside it. */
static inline uint64_t swi_timestamp(uint64_t step, bool inside) {
    return 2 * step + 1 + inside;
}

/* Returns what an attribute counts towards SW_MAX_ATTRIBUTE_BYTES, which is never less than its
 * stored size. */
size_t swi_attribute_weight(const sw_attribute *attribute);

/* Makes a deep copy in one allocation, to be released with swi_free. Returns NULL without memory.
 * An attribute of type 0 stands for the removal of its name. */
sw_attribute *swi_attribute_copy(const sw_attribute *attribute);

/* A hash that identifies one attribute of one variable, or of the dataset. It is never 0. */
uint64_t swi_attribute_id(sw_string owner, sw_string name);

/* A hash of the name and the value, by which values are compared. It is never 0. */
uint64_t swi_attribute_digest(const sw_attribute *attribute);

/* Its first part, to which the hash of each span and then of each string is chained. */
uint64_t swi_start_digest(sw_string name, sw_type type, int ndim, const uint64_t *shape);

/* A walk over the bytes of an attribute that are values, element by element; or all at once, if
 * nothing lies between them. Without `data` it gives only their sizes. */
typedef struct swi_spans {
    const sw_type_info *type;
    const char *data;
    size_t size, element, span;
} swi_spans;

static inline swi_spans swi_spans_of(const sw_attribute *attribute) {
    return (swi_spans){sw_type_describe(attribute->type), attribute->data, attribute->size, 0, 0};
}

bool swi_next_span(swi_spans *self, sw_string *bytes);

static inline bool swi_is_late(const char *name) {
    return strncmp(name, SW_LATE_PREFIX, sizeof SW_LATE_PREFIX - 1) == 0;
}

/* The error for an attribute that differs between the blocks that one rank puts in one step. */
sw_status swi_refuse_differing(sw_string attribute, sw_error *error);

/* Sorts an array of pointers to attributes by name. */
void swi_sort_attributes(swi_bytes *pointers);

sw_status swi_attributes_new(sw_attributes **list, sw_error *error);

/* An sw_attribute_visitor that adds a copy to the list. */
sw_status swi_attributes_add(void *list, const sw_attribute *attribute, sw_error *error);

/* An sw_attribute_visitor that does nothing, for reading attributes only to check them. */
sw_status swi_ignore_attribute(void *context, const sw_attribute *attribute, sw_error *error);

/* Sorts the list, or after a failure frees it and sets it to NULL. Returns `status`. */
sw_status swi_attributes_finish(sw_attributes **list, sw_status status);

#endif
