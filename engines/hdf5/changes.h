/* A set of changes to attributes, encoded in name order. Type 0 removes an attribute. */
#ifndef HDF5_CHANGES_H
#define HDF5_CHANGES_H

#include "common.h"

/* The name must follow those that are there. */
sw_status changes_add(buffer *changes, const sw_attribute *attribute, sw_error *error);

/* Replaces *result, which may be either of the others, by the two sets in one. */
sw_status changes_merge(const buffer *older, const buffer *newer, bool keep_removals,
                        buffer *result, sw_error *error);

/* Keeps only the changes that make a difference to `attributes`. */
sw_status changes_drop_idle(buffer *changes, const buffer *attributes, sw_error *error);

sw_status changes_visit(const buffer *changes, sw_attribute_visitor visit, void *context,
                        sw_error *error);

#endif
