#include "api/write/definitions.h"

#include "attributes/list.h"

typedef struct slot {
    swi_definition *definition;
    uint64_t next_free;
} slot;

static slot *slots_of(const swi_definitions *all) {
    return (slot *)all->slots.data;
}

static void unlink_from_list(swi_definition *definition) {
    if (definition->link.le_prev)
        LIST_REMOVE(definition, link);
    definition->link.le_prev = NULL;
}

static void free_shape_and_fill(swi_definition *definition) {
    swi_bytes_free(&definition->shape);
    swi_free(definition->fill);
    definition->fill = NULL;
}

static void free_definition(swi_map_node *node) {
    free_shape_and_fill((swi_definition *)node);
    swi_attr_map_free(&((swi_definition *)node)->attributes);
    swi_free(node);
}

sw_status swi_definitions_add(swi_definitions *all, const sw_definition *given,
                              swi_definition **result, sw_error *error) {
    swi_definition *made = swi_map_add(&all->by_name, swi_string(given->name), sizeof *made);
    if (!made)
        return SW_NO_MEMORY(error);
    made->type = given->type;
    made->layout = given->layout;
    made->ndim = given->ndim;
    made->first_row = given->first_row;
    if (given->layout != SW_LOCAL)
        swi_add(&made->shape, given->shape, (size_t)given->ndim * sizeof(uint64_t));
    if (given->fill)
        made->fill = swi_attribute_copy(
            &(sw_attribute){"", given->type, .data = given->fill, .size = given->fill_size});
    all->slots.failed = false;
    if (made->shape.failed || (given->fill && !made->fill) ||
        !swi_bytes_reserve(&all->slots, sizeof(slot))) {
        swi_map_remove(&all->by_name, &made->node);
        free_definition(&made->node);
        return SW_NO_MEMORY(error);
    }
    uint64_t index = all->free_slot ? all->free_slot - 1 : all->slots.size / sizeof(slot);
    if (all->free_slot)
        all->free_slot = slots_of(all)[index].next_free;
    else
        all->slots.size += sizeof(slot);
    slots_of(all)[index] = (slot){made, 0};
    made->handle = (sw_variable){index, ++all->generation};
    *result = made;
    return SW_OK;
}

sw_status swi_definitions_get(const swi_definitions *all, sw_variable handle,
                              swi_definition **found, sw_error *error) {
    bool exists = handle.slot < all->slots.size / sizeof(slot);
    swi_definition *definition = exists ? slots_of(all)[handle.slot].definition : NULL;
    if (!definition || definition->handle.generation != handle.generation)
        return SW_FAIL(error, SW_E_STALE,
                       "the variable's handle is stale: it was undefined, or is not this writer's");
    *found = definition;
    return SW_OK;
}

void swi_definitions_remove(swi_definitions *all, swi_definition *definition) {
    slots_of(all)[definition->handle.slot] = (slot){NULL, all->free_slot};
    all->free_slot = definition->handle.slot + 1;
    swi_map_remove(&all->by_name, &definition->node);
    unlink_from_list(definition);
    if (definition->known || (definition->stored && definition->attributes.changed)) {
        free_shape_and_fill(definition);
        swi_attr_map_trim(&definition->attributes, false);
        LIST_INSERT_HEAD(&all->ended, definition, link);
    } else {
        free_definition(&definition->node);
    }
}

void swi_definitions_note_change(swi_definitions *all, swi_definition *definition) {
    if (!definition->link.le_prev)
        LIST_INSERT_HEAD(&all->changed, definition, link);
}

static void forget_ended(swi_definitions *all) {
    for (swi_definition *at = LIST_FIRST(&all->ended), *next; at; at = next) {
        next = LIST_NEXT(at, link);
        free_definition(&at->node);
    }
    LIST_INIT(&all->ended);
}

static bool is_new(const swi_definition *definition) {
    return !definition->known && !definition->stored;
}

/* Whether later changes to a definition are stored depends on whether any rank puts its name, and
 * only rank 0 can tell that. So a new definition that this rank has not put gets an update even if
 * it has no attributes. */
bool swi_has_update(const swi_definitions *all, const swi_definition *definition,
                    uint64_t attempt) {
    return definition->attributes.changed || (all->shared && is_new(definition) &&
                                              (all->reports_all || definition->put_in != attempt));
}

uint64_t swi_definition_since(const swi_definition *definition) {
    if (is_new(definition))
        return SWI_NEW_DEFINITION;
    return definition->stored ? SWI_STORED_DEFINITION : definition->made_at;
}

/* The put values are a hash table with linear probing, which is emptied when it is half full. */
#define PUT_SLOTS 1024

typedef struct swi_put_value {
    uint64_t generation; /* the slot is free unless this is put_generation */
    uint64_t id, digest;
} put_value;

static void forget_put_values(swi_definitions *all) {
    all->put_generation++;
    all->put_count = 0;
}

/* Returns the slot that has the id, or else a free one. */
static put_value *put_slot(const swi_definitions *all, uint64_t id) {
    size_t at = (id >> 1) % PUT_SLOTS;
    while (all->put_values[at].generation == all->put_generation && all->put_values[at].id != id)
        at = (at + 1) % PUT_SLOTS;
    return &all->put_values[at];
}

void swi_remember_put_value(swi_definitions *all, sw_string variable, const sw_attribute *value) {
    if (!all->put_values || all->put_count == PUT_SLOTS / 2)
        forget_put_values(all);
    if (!all->put_values && !(all->put_values = swi_allocate_zeroed(PUT_SLOTS, sizeof(put_value))))
        return;
    uint64_t id = swi_attribute_id(variable, swi_string(value->name));
    put_value *found = put_slot(all, id);
    all->put_count += found->generation != all->put_generation;
    *found = (put_value){all->put_generation, id, swi_attribute_digest(value)};
}

sw_status swi_check_put_value(const swi_definitions *all, sw_string variable,
                              const sw_attribute *value, sw_error *error) {
    if (all->put_count == 0)
        return SW_OK;
    sw_string name = swi_string(value->name);
    const put_value *found = put_slot(all, swi_attribute_id(variable, name));
    if (found->generation != all->put_generation || found->digest == swi_attribute_digest(value))
        return SW_OK;
    return swi_refuse_differing(name, error);
}

void swi_definitions_commit(swi_definitions *all, uint64_t attempt) {
    for (swi_definition *at = LIST_FIRST(&all->changed); at; at = LIST_NEXT(at, link)) {
        at->known |= swi_has_update(all, at, attempt);
        at->stored |= at->put_in == attempt;
        swi_attr_map_commit(&at->attributes);
        at->link.le_prev = NULL;
    }
    LIST_INIT(&all->changed);
    all->lacked_memory = false;
    forget_put_values(all);
    forget_ended(all);
}

void swi_definitions_roll_back(swi_definitions *all, sw_status failure,
                               uint64_t rejected_attribute) {
    for (swi_definition *at = LIST_FIRST(&all->changed); at; at = LIST_NEXT(at, link)) {
        swi_attr_map_roll_back(&at->attributes, at->node.key, rejected_attribute);
        if (!at->attributes.changed && !(all->shared && is_new(at)))
            unlink_from_list(at);
    }
    for (swi_definition *at = LIST_FIRST(&all->ended); at; at = LIST_NEXT(at, link)) {
        swi_attr_map_roll_back(&at->attributes, at->node.key, rejected_attribute);
        /* The program cannot take back the changes of an undefined variable, so if they do not fit
         * in memory they would fail every step. */
        if (failure == SW_E_MEMORY && all->lacked_memory)
            swi_attr_map_trim(&at->attributes, true);
    }
    all->lacked_memory |= failure == SW_E_MEMORY;
    forget_put_values(all);
}

void swi_definitions_free(swi_definitions *all) {
    forget_ended(all);
    swi_map_free(&all->by_name, free_definition);
    swi_bytes_free(&all->slots);
    swi_free(all->put_values);
}
