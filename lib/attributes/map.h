/* The attributes of one variable or of the dataset, and the changes to them that have yet to be
 * committed. A change costs the same however many there are. All zero is empty. */
#ifndef SWI_ATTRIBUTE_MAP_H
#define SWI_ATTRIBUTE_MAP_H

#include "base/map.h"

typedef struct swi_attr_map {
    swi_map entries;
    struct swi_attr_map_entry *changed;
    size_t weight, count; /* of the attributes in force */
    size_t late_count;    /* of those whose names start with SW_LATE_PREFIX */
} swi_attr_map;

typedef enum swi_change_state {
    SWI_COMMITTED, /* inherited from an earlier writer */
    SWI_PENDING,   /* it outlives a failed step */
    SWI_STAGED     /* it falls with the open step */
} swi_change_state;

/* Refuses changes that would take the map past its limit. */
sw_status swi_attr_map_check_room(const swi_attr_map *map, const sw_attribute *const *changes,
                                  size_t count, sw_error *error);

/* Type 0 removes the attribute. `attempt` is the one at a step that is open, or 0. A failure
 * changes nothing. */
sw_status swi_attr_map_set(swi_attr_map *map, const sw_attribute *attribute, swi_change_state time,
                           uint64_t attempt, sw_error *error);

/* These replace *pointers by one to each change, or to each attribute in force, sorted by name. */
sw_status swi_attr_map_changes(const swi_attr_map *map, swi_bytes *pointers, sw_error *error);
sw_status swi_attr_map_values(const swi_attr_map *map, bool with_late, swi_bytes *pointers,
                              sw_error *error);

/* Visits the attributes in force and the removals that are not yet committed, in any order. */
sw_status swi_attr_map_visit(const swi_attr_map *map, sw_attribute_visitor visit, void *context,
                             sw_error *error);

/* Replaces *digests by a record of the name and the digest of each committed value, or only of
 * those that have been changed since, sorted by name. */
sw_status swi_attr_map_digests(const swi_attr_map *map, bool only_changed, swi_bytes *scratch,
                               swi_bytes *digests, sw_error *error);

/* Frees the committed values but for their digests, and with `changes_too` forgets all changes. */
void swi_attr_map_trim(swi_attr_map *map, bool changes_too);

void swi_attr_map_commit(swi_attr_map *map);

/* After a failed step. The attribute whose id is `rejected` would fail every later step too. */
void swi_attr_map_roll_back(swi_attr_map *map, sw_string owner, uint64_t rejected);

/* The value in force, or NULL. */
const sw_attribute *swi_attr_map_find(const swi_attr_map *map, const char *name);

/* Whether it has a value, or a removal that is not yet committed. */
bool swi_attr_map_mentions(const swi_attr_map *map, const char *name);

/* Whether the attribute was given another value than this one during that attempt at a step. */
bool swi_attr_map_contradicts(const swi_attr_map *map, const sw_attribute *attribute,
                              uint64_t attempt);

sw_status swi_attr_map_list(const swi_attr_map *map, sw_attributes **list, sw_error *error);
void swi_attr_map_free(swi_attr_map *map);

#endif
