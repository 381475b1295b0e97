#include "agree/live_values.h"

#include <stdlib.h>

#include "attributes/set.h"
#include "kernels/kernels.h"

/* ---- Counts ---- */

static void add_count(swi_bytes *counts, sw_string name, uint64_t digest, uint64_t added) {
    swi_add(counts, &(swi_value_count){swi_hash(name, 0), digest, added}, sizeof(swi_value_count));
}

void swi_count_set(swi_bytes *counts, sw_string changes) {
    for (swi_set_walk at = swi_set_start(changes); !at.at_end; swi_set_advance(&at))
        if (at.value.size > 0)
            add_count(counts, at.name, swi_record_digest(at.name, at.value), 1);
}

void swi_count_released(swi_bytes *counts, sw_string digests) {
    for (swi_set_walk at = swi_set_start(digests); !at.at_end; swi_set_advance(&at))
        add_count(counts, at.name, swi_load_u64(at.value.data), UINT64_MAX);
}

static int compare_digests(const void *a, const void *b) {
    uint64_t first = ((const swi_value_count *)a)->digest;
    uint64_t second = ((const swi_value_count *)b)->digest;
    return (first > second) - (first < second);
}

void swi_sum_counts(swi_bytes *counts) {
    swi_value_count *all = (swi_value_count *)counts->data;
    size_t count = counts->size / sizeof *all;
    size_t last = 0;
    if (count < 2)
        return;
    qsort(all, count, sizeof *all, compare_digests);
    for (size_t i = 1; i < count; i++) {
        if (all[i].digest == all[last].digest)
            all[last].added += all[i].added;
        else
            all[++last] = all[i];
    }
    counts->size = (last + 1) * sizeof *all;
}

/* ---- Values ---- */

typedef struct usage {
    uint64_t definitions; /* the reference count */
    uint64_t order; /* higher for a value that was set later; 0 once a removal has hidden it */
} usage;

typedef struct live_value {
    struct live_value *next;
    usage committed, staged;
    uint64_t digest;
    size_t size;
    char data[];
} live_value;

typedef struct swi_live_name {
    swi_map_node node;
    LIST_ENTRY(swi_live_name) link;
    live_value *values;
    const live_value *of_step;  /* the value that the open step stores, or NULL */
    uint64_t stored_digest;     /* in the newest committed step; 0 for none */
    uint32_t stored_size;       /* of its record there */
    bool is_touched, is_stored; /* in this round */
} live_name;

static void touch(swi_live_values *values, live_name *name) {
    if (name->is_touched)
        return;
    if (name->link.le_prev)
        LIST_REMOVE(name, link);
    LIST_INSERT_HEAD(&values->changed, name, link);
    name->is_touched = true;
}

static live_value *find_value(const live_name *name, uint64_t digest) {
    live_value *value = name ? name->values : NULL;
    while (value && value->digest != digest)
        value = value->next;
    return value;
}

static const live_value *current_value(const live_name *name) {
    const live_value *newest = NULL;
    for (const live_value *at = name->values; at; at = at->next) {
        bool lives = at->staged.definitions > 0 || at->staged.order > at->committed.order;
        if (lives && at->staged.order > (newest ? newest->staged.order : 0))
            newest = at;
    }
    return newest;
}

static uint64_t digest_of(const live_value *value) {
    return value ? value->digest : 0;
}

static size_t record_size(const live_name *name, const live_value *value) {
    size_t size = value ? value->size : 0;
    return swi_varint_size(name->node.key.size) + name->node.key.size + swi_varint_size(size) +
           size;
}

static sw_status change(swi_live_values *values, sw_string key, sw_string data, sw_error *error) {
    SWI_SCOPE_KIND(SW_MEMORY_DEFINITIONS);
    live_name *name = (live_name *)swi_map_find(&values->names, key);
    if (!name && !(name = swi_map_add(&values->names, key, sizeof *name)))
        return SW_NO_MEMORY(error);
    touch(values, name);
    uint64_t last = 0;
    for (live_value *at = name->values; at; at = at->next) {
        last = swi_max(last, at->staged.order);
        if (data.size == 0)
            at->staged.order = 0;
    }
    if (data.size == 0)
        return SW_OK;
    uint64_t digest = swi_record_digest(key, data);
    live_value *value = find_value(name, digest);
    if (!value) {
        if (!(value = swi_allocate(sizeof *value + data.size)))
            return SW_NO_MEMORY(error);
        *value = (live_value){name->values, .digest = digest, .size = data.size};
        swi_put(value->data, data.data, data.size);
        name->values = value;
    }
    value->staged.order = last + 1;
    return SW_OK;
}

sw_status swi_live_update(swi_live_values *values, sw_string changes, sw_string counts,
                          sw_error *error) {
    for (swi_set_walk at = swi_set_start(changes); !at.at_end; swi_set_advance(&at))
        SW_TRY(change(values, at.name, at.value, error));
    for (size_t i = 0; i < counts.size / sizeof(swi_value_count); i++) {
        const swi_value_count *count = (const swi_value_count *)counts.data + i;
        live_name *name = (live_name *)swi_map_find_hash(&values->names, count->name_hash);
        live_value *value = find_value(name, count->digest);
        if (value) {
            touch(values, name);
            value->staged.definitions += count->added;
        }
    }
    return SW_OK;
}

static bool differs_from_stored(const live_name *name) {
    return digest_of(name->of_step) != name->stored_digest;
}

size_t swi_live_store(swi_live_values *values, size_t *set_size) {
    size_t changes_size = 0;
    for (live_name *at = LIST_FIRST(&values->changed); at; at = LIST_NEXT(at, link)) {
        at->is_touched = at->is_stored = true;
        at->of_step = current_value(at);
        size_t size = record_size(at, at->of_step);
        *set_size += (at->of_step ? size : 0) - at->stored_size;
        changes_size += differs_from_stored(at) ? size : 0;
    }
    return changes_size;
}

sw_status swi_live_encode(const swi_live_values *values, bool only_changes, swi_bytes *scratch,
                          swi_bytes *set, sw_error *error) {
    swi_bytes_clear(scratch);
    for (const live_name *at = LIST_FIRST(&values->changed); at; at = LIST_NEXT(at, link))
        if (only_changes ? differs_from_stored(at) : at->of_step != NULL)
            swi_add_pointer(scratch, at);
    for (const live_name *at = LIST_FIRST(&values->stored); at && !only_changes;
         at = LIST_NEXT(at, link))
        if (at->of_step)
            swi_add_pointer(scratch, at);
    SW_TRY(swi_bytes_check(scratch, error));
    const live_name **names = (const live_name **)scratch->data;
    swi_sort_nodes(scratch);
    swi_bytes_clear(set);
    for (size_t i = 0; i < scratch->size / sizeof(live_name *); i++) {
        const live_value *value = names[i]->of_step;
        swi_add_record(set, names[i]->node.key,
                       value ? (sw_string){value->data, value->size} : (sw_string){0});
    }
    return swi_bytes_check(set, error);
}

bool swi_live_has_stored(const swi_live_values *values, sw_string name, sw_string value) {
    const live_name *found = (const live_name *)swi_map_find(&values->names, name);
    return (found ? found->stored_digest : 0) == (value.size ? swi_record_digest(name, value) : 0);
}

static void conclude_name(live_name *name, bool committed) {
    if (committed && name->is_stored) {
        name->stored_digest = digest_of(name->of_step);
        name->stored_size = name->of_step ? (uint32_t)record_size(name, name->of_step) : 0;
    }
    for (live_value **link = &name->values, *at; (at = *link);) {
        at->committed = at->staged = committed ? at->staged : at->committed;
        if (at->committed.definitions > 0) {
            link = &at->next;
        } else {
            *link = at->next;
            swi_free(at);
        }
    }
    name->of_step = current_value(name);
    name->is_touched = name->is_stored = false;
}

void swi_live_conclude(swi_live_values *values, bool committed) {
    for (live_name *at = LIST_FIRST(&values->changed), *next; at && at->is_touched; at = next) {
        next = LIST_NEXT(at, link);
        conclude_name(at, committed);
        if (!at->values && !at->stored_digest) {
            LIST_REMOVE(at, link);
            swi_map_remove(&values->names, &at->node);
            swi_free(at);
        } else if (!differs_from_stored(at)) {
            LIST_REMOVE(at, link);
            LIST_INSERT_HEAD(&values->stored, at, link);
        }
    }
}

static void free_name(swi_map_node *node) {
    for (live_value *at = ((live_name *)node)->values, *next; at; at = next) {
        next = at->next;
        swi_free(at);
    }
    swi_free(node);
}

void swi_live_free(swi_live_values *values) {
    swi_map_free(&values->names, free_name);
}
