#include "api/write/definitions.h"

#include "attributes/list.h"

typedef struct slot {
    swi_definition *definition;
    uint64_t next_free;
} slot;

static slot *slots_of(const swi_definitions *all) {
    return (slot *)all->slots.data;
}

static void link_into(swi_definition **list, swi_definition *definition) {
    definition->next = *list;
    definition->link = list;
    if (*list)
        (*list)->link = &definition->next;
    *list = definition;
}

static void unlink_from_list(swi_definition *definition) {
    if (!definition->link)
        return;
    *definition->link = definition->next;
    if (definition->next)
        definition->next->link = definition->link;
    definition->link = NULL;
}

static void empty(swi_definition *definition) {
    swi_bytes_free(&definition->shape);
    swi_free(definition->fill);
    definition->fill = NULL;
}

static void free_definition(swi_map_node *node) {
    empty((swi_definition *)node);
    swi_attr_map_free(&((swi_definition *)node)->attributes);
    swi_free(node);
}

static sw_status fill_in(swi_definitions *all, const sw_definition *given, swi_definition *made,
                         sw_error *error) {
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
        !swi_bytes_reserve(&all->slots, sizeof(slot)))
        return SW_NO_MEMORY(error);
    return swi_map_insert(&all->by_name, &made->node, error);
}

sw_status swi_definitions_add(swi_definitions *all, const sw_definition *given,
                              swi_definition **result, sw_error *error) {
    size_t length = strlen(given->name);
    swi_definition *made = swi_allocate_zeroed(1, sizeof *made + length + 1);
    if (!made)
        return SW_NO_MEMORY(error);
    memcpy(made->name, given->name, length);
    made->node.key = (sw_string){made->name, length};
    sw_status status = fill_in(all, given, made, error);
    if (status != SW_OK) {
        free_definition(&made->node);
        return status;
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
        empty(definition);
        swi_attr_map_trim(&definition->attributes, false);
        link_into(&all->ended, definition);
    } else {
        free_definition(&definition->node);
    }
}

void swi_definitions_note_change(swi_definitions *all, swi_definition *definition) {
    if (!definition->link)
        link_into(&all->changed, definition);
}

static void forget_ended(swi_definitions *all) {
    for (swi_definition *at = all->ended, *next; at; at = next) {
        next = at->next;
        free_definition(&at->node);
    }
    all->ended = NULL;
}

static bool is_new(const swi_definition *definition) {
    return !definition->known && !definition->stored;
}

/* Only rank 0 can tell whether other ranks put the name, on which it depends whether later changes
 * are stored. So it hears even of a definition without attributes, if that is not put here. */
bool swi_has_update(const swi_definitions *all, const swi_definition *definition,
                    uint64_t attempt) {
    return definition->attributes.changed ||
           (all->shared && is_new(definition) && definition->put_in != attempt);
}

uint64_t swi_definition_since(const swi_definition *definition) {
    if (is_new(definition))
        return SWI_NEW_DEFINITION;
    return definition->stored ? SWI_STORED_DEFINITION : definition->made_at;
}

void swi_definitions_commit(swi_definitions *all, uint64_t attempt) {
    for (swi_definition *at = all->changed; at; at = at->next) {
        at->known |= swi_has_update(all, at, attempt);
        at->stored |= at->put_in == attempt;
        swi_attr_map_commit(&at->attributes);
        at->link = NULL;
    }
    all->changed = NULL;
    all->lacked_memory = false;
    forget_ended(all);
}

void swi_definitions_roll_back(swi_definitions *all, sw_status failure,
                               uint64_t rejected_attribute) {
    for (swi_definition *at = all->changed; at; at = at->next) {
        swi_attr_map_roll_back(&at->attributes, at->node.key, rejected_attribute);
        if (!at->attributes.changed && !(all->shared && is_new(at)))
            unlink_from_list(at);
    }
    for (swi_definition *at = all->ended; at; at = at->next) {
        swi_attr_map_roll_back(&at->attributes, at->node.key, rejected_attribute);
        /* Nobody can take these changes back any more, so they could fail every step. */
        if (failure == SW_E_MEMORY && all->lacked_memory)
            swi_attr_map_trim(&at->attributes, true);
    }
    all->lacked_memory |= failure == SW_E_MEMORY;
}

void swi_definitions_free(swi_definitions *all) {
    forget_ended(all);
    swi_map_free(&all->by_name, free_definition);
    swi_bytes_free(&all->slots);
}
