#include "attributes/map.h"

#include "attributes/list.h"

typedef struct swi_attr_map_entry {
    swi_map_node node;
    sw_attribute *values[SWI_STAGED + 1]; /* by state; the last that is not NULL is current */
    uint64_t digest;                      /* of the committed value; 0 without one */
    uint64_t attempt;                     /* in which it was last set */
    struct swi_attr_map_entry *next_changed;
} entry;

static bool is_changed(const entry *at) {
    return at->values[SWI_PENDING] || at->values[SWI_STAGED];
}

static const sw_attribute *value_of(const entry *at) {
    for (int state = SWI_STAGED; at && state >= SWI_COMMITTED; state--)
        if (at->values[state])
            return at->values[state];
    return NULL;
}

static size_t weight_of(const sw_attribute *value) {
    return value && value->type ? swi_attribute_weight(value) : 0;
}

static entry *find(const swi_attr_map *map, const char *name) {
    return (entry *)swi_map_find(&map->entries, swi_string(name));
}

static void put_value(swi_attr_map *map, entry *at, swi_change_state state, sw_attribute *value) {
    size_t before = weight_of(value_of(at));
    swi_free(at->values[state]);
    at->values[state] = value;
    size_t after = weight_of(value_of(at));
    map->weight += after - before;
    size_t added = (size_t)(after > 0) - (before > 0);
    map->count += added;
    if (added && swi_starts_with(at->node.key, swi_string(SW_LATE_PREFIX)))
        map->late_count += added;
}

static void free_entry(swi_map_node *node) {
    for (int state = SWI_COMMITTED; state <= SWI_STAGED; state++)
        swi_free(((entry *)node)->values[state]);
    swi_free(node);
}

sw_status swi_attr_map_check_room(const swi_attr_map *map, const sw_attribute *const *changes,
                                  size_t count, sw_error *error) {
    size_t weight = map->weight;
    for (size_t i = 0; i < count; i++)
        weight += weight_of(changes[i]) - weight_of(value_of(find(map, changes[i]->name)));
    if (weight <= SW_MAX_ATTRIBUTE_BYTES)
        return SW_OK;
    return SW_FAIL(
        error, SW_E_ARGUMENT,
        "its attributes would exceed the limit of %zu bytes; store large values as variables",
        SW_MAX_ATTRIBUTE_BYTES);
}

sw_status swi_attr_map_set(swi_attr_map *map, const sw_attribute *attribute, swi_change_state state,
                           uint64_t attempt, sw_error *error) {
    sw_attribute *value = swi_attribute_copy(attribute);
    entry *at = find(map, attribute->name);
    if (value && !at)
        at = swi_map_add(&map->entries, swi_string(attribute->name), sizeof *at);
    if (!value || !at) {
        swi_free(value);
        return SW_NO_MEMORY(error);
    }
    if (state != SWI_COMMITTED && !is_changed(at)) {
        at->next_changed = map->changed;
        map->changed = at;
    }
    put_value(map, at, state, value);
    at->attempt = attempt;
    return SW_OK;
}

sw_status swi_attr_map_changes(const swi_attr_map *map, swi_bytes *pointers, sw_error *error) {
    swi_bytes_clear(pointers);
    for (const entry *at = map->changed; at; at = at->next_changed)
        swi_add_pointer(pointers, value_of(at));
    swi_sort_attributes(pointers);
    return swi_bytes_check(pointers, error);
}

static entry *next_entry(const swi_attr_map *map, const entry *at) {
    return (entry *)swi_map_next(&map->entries, at ? &at->node : NULL);
}

const sw_attribute *swi_attr_map_next(const swi_attr_map *map, const swi_map_node **cursor) {
    *cursor = swi_map_next(&map->entries, *cursor);
    return value_of((const entry *)*cursor);
}

sw_status swi_attr_map_values(const swi_attr_map *map, bool with_late, swi_bytes *pointers,
                              sw_error *error) {
    swi_bytes_clear(pointers);
    for (const entry *at = next_entry(map, NULL); at; at = next_entry(map, at))
        if (value_of(at)->type && (with_late || !swi_is_late(value_of(at)->name)))
            swi_add_pointer(pointers, value_of(at));
    swi_sort_attributes(pointers);
    return swi_bytes_check(pointers, error);
}

sw_status swi_attr_map_digests(const swi_attr_map *map, bool only_changed, swi_bytes *scratch,
                               swi_bytes *digests, sw_error *error) {
    swi_bytes_clear(scratch);
    for (const entry *at = only_changed ? map->changed : next_entry(map, NULL); at;
         at = only_changed ? at->next_changed : next_entry(map, at))
        if (at->digest)
            swi_add_pointer(scratch, at);
    SW_TRY(swi_bytes_check(scratch, error));
    const entry **sorted = (const entry **)scratch->data;
    swi_sort_nodes(scratch);
    swi_bytes_reset(digests);
    for (size_t i = 0; i < scratch->size / sizeof(entry *); i++)
        swi_add_record(digests, sorted[i]->node.key,
                       (sw_string){(const char *)&sorted[i]->digest, sizeof(uint64_t)});
    return swi_bytes_check(digests, error);
}

void swi_attr_map_trim(swi_attr_map *map, bool changes_too) {
    swi_change_state last = changes_too ? SWI_STAGED : SWI_COMMITTED;
    for (entry *at = next_entry(map, NULL); at; at = next_entry(map, at))
        for (swi_change_state state = SWI_COMMITTED; state <= last; state++)
            put_value(map, at, state, NULL);
    if (changes_too)
        map->changed = NULL;
}

static void drop_if_absent(swi_attr_map *map, entry *at) {
    if (!at->digest && weight_of(value_of(at)) == 0) {
        swi_map_remove(&map->entries, &at->node);
        free_entry(&at->node);
    }
}

void swi_attr_map_commit(swi_attr_map *map) {
    while (map->changed) {
        entry *at = map->changed;
        map->changed = at->next_changed;
        for (int state = SWI_PENDING; state <= SWI_STAGED; state++)
            if (at->values[state]) {
                swi_free(at->values[SWI_COMMITTED]);
                at->values[SWI_COMMITTED] = at->values[state];
                at->values[state] = NULL;
            }
        const sw_attribute *value = at->values[SWI_COMMITTED];
        at->digest = value->type ? swi_attribute_digest(value) : 0;
        drop_if_absent(map, at);
    }
}

void swi_attr_map_roll_back(swi_attr_map *map, sw_string owner, uint64_t rejected) {
    for (entry **link = &map->changed; *link;) {
        entry *at = *link;
        put_value(map, at, SWI_STAGED, NULL);
        if (rejected && swi_attribute_id(owner, at->node.key) == rejected)
            put_value(map, at, SWI_PENDING, NULL);
        if (is_changed(at)) {
            link = &at->next_changed;
        } else {
            *link = at->next_changed;
            drop_if_absent(map, at);
        }
    }
}

const sw_attribute *swi_attr_map_find(const swi_attr_map *map, const char *name) {
    const sw_attribute *value = value_of(find(map, name));
    return value && value->type ? value : NULL;
}

bool swi_attr_map_contradicts(const swi_attr_map *map, const sw_attribute *attribute,
                              uint64_t attempt) {
    const entry *at = find(map, attribute->name);
    return at && at->attempt == attempt &&
           swi_attribute_digest(value_of(at)) != swi_attribute_digest(attribute);
}

sw_status swi_attr_map_list(const swi_attr_map *map, sw_attributes **list, sw_error *error) {
    SW_TRY(swi_attributes_new(list, error));
    sw_status status = SW_OK;
    for (const entry *at = next_entry(map, NULL); at && status == SW_OK; at = next_entry(map, at))
        if (value_of(at)->type)
            status = swi_attributes_add(*list, value_of(at), error);
    return swi_attributes_finish(list, status);
}

void swi_attr_map_free(swi_attr_map *map) {
    swi_map_free(&map->entries, free_entry);
    *map = (swi_attr_map){0};
}
