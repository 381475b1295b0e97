/* The attributes of one variable or of the dataset, with the changes that no step has committed.
 *
 * A name has up to three values, one in each state below, and the last of them is its current
 * value. A value of type 0 is a removal. A change costs the same however many attributes there are.
 * All zero is an empty map. */
#ifndef SWI_ATTRIBUTE_MAP_H
#define SWI_ATTRIBUTE_MAP_H

#include "base/map.h"

typedef struct swi_attr_map {
    swi_map entries;
    struct swi_attr_map_entry *changed; /* a list of the entries with uncommitted values */
    size_t weight, count;               /* of the current values, without removals */
    size_t late_count;                  /* of those whose names start with SW_LATE_PREFIX */
} swi_attr_map;

typedef enum swi_change_state {
    SWI_COMMITTED,
    SWI_PENDING, /* waits for any step to commit, so it outlives a failed one */
    SWI_STAGED   /* belongs to the open step, and is undone if that fails */
} swi_change_state;

/* Refuses changes that would take the map past SW_MAX_ATTRIBUTE_BYTES. */
sw_status swi_attr_map_check_room(const swi_attr_map *map, const sw_attribute *const *changes,
                                  size_t count, sw_error *error);

/* Copies the attribute into the map. `attempt` numbers the open step, or is 0 outside a step. A
 * failure changes nothing. */
sw_status swi_attr_map_set(swi_attr_map *map, const sw_attribute *attribute, swi_change_state state,
                           uint64_t attempt, sw_error *error);

/* Returns the current value, or NULL if there is none or it is a removal. */
const sw_attribute *swi_attr_map_find(const swi_attr_map *map, const char *name);

/* Iterates over the current values in any order, removals included, and returns NULL at the end.
 * *cursor starts as NULL. */
const sw_attribute *swi_attr_map_next(const swi_attr_map *map, const swi_map_node **cursor);

/* These fill an array with pointers, sorted by name, to the changes or to the current values. */
sw_status swi_attr_map_changes(const swi_attr_map *map, swi_bytes *pointers, sw_error *error);
sw_status swi_attr_map_values(const swi_attr_map *map, bool with_late, swi_bytes *pointers,
                              sw_error *error);

/* Copies the current values into a new list. */
sw_status swi_attr_map_list(const swi_attr_map *map, sw_attributes **list, sw_error *error);

/* Fills *digests with a set (set.h) that has the digest of each committed value, or with
 * `only_changed`, of each that a change is about to replace. */
sw_status swi_attr_map_digests(const swi_attr_map *map, bool only_changed, swi_bytes *scratch,
                               swi_bytes *digests, sw_error *error);

/* Whether the attribute was set to a different value during the step with that attempt number. */
bool swi_attr_map_contradicts(const swi_attr_map *map, const sw_attribute *attribute,
                              uint64_t attempt);

void swi_attr_map_commit(swi_attr_map *map);

/* Undoes the staged changes after a failed step. It also undoes a pending change whose
 * swi_attribute_id is `rejected`, since that would fail every later step too. */
void swi_attr_map_roll_back(swi_attr_map *map, sw_string owner, uint64_t rejected);

/* Frees the committed values and keeps only their digests. With `changes_too`, all uncommitted
 * changes are discarded as well. */
void swi_attr_map_trim(swi_attr_map *map, bool changes_too);

void swi_attr_map_free(swi_attr_map *map);

#endif
