#include "write/definitions.h"

#include <stdlib.h>

#include "print/numbers.h"

#define SLOTS 2048
#define BUDGET (8 * MIB)

/* A name has one possible slot, and evicts whatever is there. */
typedef struct slot {
    char *name; /* NULL if free; the fill value's bytes follow it */
    sw_variable variable;
    sw_type type;
    sw_layout layout;
    int ndim;
    sw_string fill; /* data is NULL without one */
    size_t cost;
    bool has_attributes;

    /* A joined definition serves for as long as each step's rows follow on from the last one's. */
    uint64_t first_row; /* that it was defined with */
    uint64_t next_step, next_row;
    uint64_t row_shape[SW_MAX_DIMS - 1];
} slot;

struct definitions {
    sw_writer *writer;
    bool joins;
    size_t spent;
    slot *taken;
    slot slots[SLOTS];
};

static bool same_bytes(sw_string a, sw_string b) {
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

static bool same_value(const sw_attribute *a, const sw_attribute *b) {
    if (a->type != b->type || a->ndim != b->ndim)
        return false;
    for (int axis = 0; axis < a->ndim; axis++)
        if (a->shape[axis] != b->shape[axis])
            return false;
    if (!is_text_type(a->type))
        return same_bytes((sw_string){a->data, a->size}, (sw_string){b->data, b->size});
    for (size_t i = 0; i < a->size / sizeof(sw_string); i++)
        if (!same_bytes(((const sw_string *)a->data)[i], ((const sw_string *)b->data)[i]))
            return false;
    return true;
}

sw_attribute number_attribute(const char *name, const uint64_t *value) {
    return (sw_attribute){.name = name, .type = SW_UINT64, .data = value, .size = sizeof *value};
}

static bool has_name(const sw_attribute *attribute, const char *name) {
    return attribute && strcmp(attribute->name, name) == 0;
}

sw_status match_attributes(sw_writer *writer, const sw_variable *variable,
                           const sw_attributes *wanted, const sw_attribute *extra,
                           sw_error *error) {
    sw_attributes *present = NULL;
    TRY(sw_writer_attributes(writer, variable, &present, error));
    sw_status status = SW_OK;
    for (size_t i = 0; status == SW_OK && i < sw_attributes_count(present); i++) {
        const char *name = sw_attributes_at(present, i)->name;
        if (!sw_attributes_find(wanted, name) && !has_name(extra, name))
            status = sw_remove_attribute(writer, variable, name, error);
    }
    size_t count = sw_attributes_count(wanted);
    for (size_t i = 0; status == SW_OK && i <= count; i++) {
        const sw_attribute *attribute = i < count ? sw_attributes_at(wanted, i) : extra;
        if (!attribute || (i < count && has_name(extra, attribute->name)))
            continue;
        const sw_attribute *old = sw_attributes_find(present, attribute->name);
        if (!old || !same_value(old, attribute))
            status = sw_set_attribute(writer, variable, attribute, error);
    }
    sw_attributes_free(present);
    return status;
}

sw_status definitions_create(sw_writer *writer, bool joins, definitions **kept, sw_error *error) {
    *kept = calloc(1, sizeof **kept);
    if (!*kept)
        return NO_MEMORY(error);
    (*kept)->writer = writer;
    (*kept)->joins = joins;
    return SW_OK;
}

void definitions_free(definitions *kept) {
    for (size_t i = 0; kept && i < SLOTS; i++)
        free(kept->slots[i].name);
    free(kept);
}

void definitions_forget_rows(definitions *kept) {
    for (size_t i = 0; i < SLOTS; i++)
        kept->slots[i].next_row = UINT64_MAX;
}

static sw_definition definition_of(const definitions *kept, const sw_array_info *info) {
    bool joined = info->joined && kept->joins;
    return (sw_definition){SW_SIZED(sw_definition),
                           .name = info->name,
                           .type = info->type,
                           .layout = joined ? SW_JOINED : info->layout,
                           .ndim = info->ndim,
                           .shape = info->shape,
                           .fill = info->fill,
                           .fill_size = info->fill ? sw_type_size(info->type) : 0,
                           .first_row = joined ? info->first_row : 0};
}

static size_t row_shape_size(const sw_array_info *info) {
    return (size_t)(info->ndim - 1) * sizeof *info->shape;
}

static sw_string fill_bytes(const sw_array_info *info) {
    if (!info->fill)
        return (sw_string){"", 0};
    if (is_text_type(info->type))
        return *(const sw_string *)info->fill;
    return (sw_string){info->fill, sw_type_size(info->type)};
}

static slot *slot_of(definitions *kept, const char *name) {
    uint32_t hash = 2166136261U; /* FNV-1a */
    for (; *name; name++)
        hash = (hash ^ (unsigned char)*name) * 16777619U;
    return &kept->slots[hash % SLOTS];
}

static bool follows_on(const definitions *kept, const slot *place, const sw_array_info *info) {
    return place->next_step == sw_writer_describe(kept->writer)->step &&
           place->next_row == info->first_row &&
           memcmp(place->row_shape, info->shape + 1, row_shape_size(info)) == 0;
}

static bool fits(const definitions *kept, const slot *place, const sw_array_info *info) {
    return place->name && strcmp(place->name, info->name) == 0 && place->type == info->type &&
           place->layout == definition_of(kept, info).layout && place->ndim == info->ndim &&
           !place->fill.data == !info->fill && same_bytes(place->fill, fill_bytes(info)) &&
           (place->layout != SW_JOINED || follows_on(kept, place, info));
}

static sw_status evict(definitions *kept, slot *place, sw_error *error) {
    if (!place->name)
        return SW_OK;
    sw_variable variable = place->variable;
    kept->spent -= place->cost;
    free(place->name);
    *place = (slot){0};
    return sw_undefine(kept->writer, variable, error);
}

static sw_status define_in(definitions *kept, slot *place, const sw_array_info *info,
                           sw_error *error) {
    TRY(evict(kept, place, error));
    sw_definition definition = definition_of(kept, info);
    sw_variable variable;
    TRY(sw_define(kept->writer, &definition, &variable, error));
    size_t name_size = strlen(info->name) + 1;
    sw_string fill = fill_bytes(info);
    char *name = malloc(name_size + fill.size);
    if (!name)
        return NO_MEMORY(error);
    memcpy(name, info->name, name_size);
    if (fill.size > 0)
        memcpy(name + name_size, fill.data, fill.size);
    *place = (slot){.name = name,
                    .variable = variable,
                    .type = info->type,
                    .layout = definition.layout,
                    .ndim = info->ndim,
                    .fill = {info->fill ? name + name_size : NULL, fill.size},
                    .first_row = definition.first_row};
    if (definition.layout == SW_JOINED)
        memcpy(place->row_shape, info->shape + 1, row_shape_size(info));
    return SW_OK;
}

static size_t cost_of(const sw_attributes *attributes) {
    size_t cost = 0;
    for (size_t i = 0; i < sw_attributes_count(attributes); i++) {
        const sw_attribute *attribute = sw_attributes_at(attributes, i);
        cost += sizeof *attribute + strlen(attribute->name) + attribute->size;
        for (size_t k = 0; is_text_type(attribute->type) && k < attribute->size / sizeof(sw_string);
             k++)
            cost += ((const sw_string *)attribute->data)[k].size;
    }
    return cost;
}

sw_status definitions_take(definitions *kept, const sw_array *array, sw_variable *variable,
                           sw_definition *definition, sw_error *error) {
    const sw_array_info *info = sw_array_describe(array);
    slot *place = slot_of(kept, info->name);
    if (!fits(kept, place, info))
        TRY(define_in(kept, place, info, error));
    *definition = definition_of(kept, info);
    definition->first_row = place->first_row;
    place->next_step = sw_writer_describe(kept->writer)->step + 1;
    place->next_row = info->joined ? info->first_row + info->shape[0] : 0;
    sw_attributes *attributes = NULL;
    TRY(sw_array_attributes(array, &attributes, error));
    kept->spent -= place->cost;
    place->cost = 2 * (strlen(place->name) + place->fill.size) + cost_of(attributes);
    kept->spent += place->cost;
    place->has_attributes = sw_attributes_count(attributes) > 0;
    kept->taken = place;
    *variable = place->variable;
    sw_attribute first_row = number_attribute(FIRST_ROW, &info->first_row);
    sw_status status = match_attributes(kept->writer, variable, attributes,
                                        info->joined && !kept->joins ? &first_row : NULL, error);
    sw_attributes_free(attributes);
    return status;
}

sw_status definitions_return(definitions *kept, sw_error *error) {
    if (kept->taken->has_attributes && kept->spent <= BUDGET)
        return SW_OK;
    return evict(kept, kept->taken, error);
}
