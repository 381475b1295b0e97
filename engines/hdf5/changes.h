/* Merging sets of changes to attributes (common/changes.h). */
#ifndef HDF5_CHANGES_H
#define HDF5_CHANGES_H

#include "../common/changes.h"

/* Replaces *result, which may be either of the others, by the two sets in one. */
sw_status changes_merge(const buffer *older, const buffer *newer, bool keep_removals,
                        buffer *result, sw_error *error);

/* Attributes to which a change costs little, however many they are. All zero is empty. */
typedef struct attribute_set {
    buffer merged;  /* as of the last attribute_set_merge */
    buffer offsets; /* of each of those, for a binary search */
    buffer recent;  /* the changes since */
} attribute_set;

/* Applies the changes, and keeps in *changes only those that made a difference. */
sw_status attribute_set_change(attribute_set *self, buffer *changes, sw_error *error);

/* Brings `merged` up to date. It is also needed after `merged` has been replaced. */
sw_status attribute_set_merge(attribute_set *self, sw_error *error);

void attribute_set_free(attribute_set *self);

#endif
