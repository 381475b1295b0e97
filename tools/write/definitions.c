#include "write/definitions.h"

#include <stdlib.h>

#include "write/attributes.h"
#include "write/rows.h"

#define SLOTS 2048
#define BUDGET (8 * MIB)

/* A name has one possible slot, and evicts whatever is there unless the open step has used it.
 * Other ranks may have made its puts, and a definition from an earlier step gives them its
 * attributes only if it outlives this one. */
typedef struct slot {
    char *name; /* NULL if free; the fill value's bytes follow it */
    sw_variable variable;
    sw_type type;
    sw_layout layout;
    bool joined; /* in the input */
    int ndim;
    sw_string fill; /* data is NULL without one */
    size_t weight;  /* of its attributes */
    uint64_t since; /* the step of the input that they are from */

    /* A joined definition serves for as long as each step's rows follow on from the last one's. */
    uint64_t first_row; /* that it was defined with */
    uint64_t next_step, next_row;
    uint64_t row_shape[SW_MAX_DIMS - 1];
} slot;

struct definitions {
    sw_reader *reader;
    sw_writer *writer;
    bool joins;
    size_t spent;
    slot *fresh;           /* the one taken last, if it was defined for that */
    slot slots[SLOTS + 1]; /* the last is for a name whose own is in use */
};

sw_status definitions_create(sw_reader *reader, sw_writer *writer, bool joins, definitions **kept,
                             sw_error *error) {
    *kept = calloc(1, sizeof **kept);
    if (!*kept)
        return NO_MEMORY(error);
    (*kept)->reader = reader;
    (*kept)->writer = writer;
    (*kept)->joins = joins;
    return SW_OK;
}

void definitions_free(definitions *kept) {
    for (size_t i = 0; kept && i <= SLOTS; i++)
        free(kept->slots[i].name);
    free(kept);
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
           place->joined == info->joined && !place->fill.data == !info->fill &&
           same_bytes(place->fill, fill_bytes(info)) &&
           (place->layout != SW_JOINED || follows_on(kept, place, info));
}

static size_t cost_of(const slot *place) {
    return place->name ? 2 * (strlen(place->name) + place->fill.size) + place->weight : 0;
}

static sw_status evict(definitions *kept, slot *place, sw_error *error) {
    if (!place->name)
        return SW_OK;
    sw_variable variable = place->variable;
    kept->spent -= cost_of(place);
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
                    .joined = info->joined,
                    .ndim = info->ndim,
                    .fill = {info->fill ? name + name_size : NULL, fill.size},
                    .since = NO_STEP,
                    .first_row = definition.first_row};
    kept->spent += cost_of(place);
    kept->fresh = place;
    if (definition.layout == SW_JOINED)
        memcpy(place->row_shape, info->shape + 1, row_shape_size(info));
    return SW_OK;
}

sw_status definitions_take(definitions *kept, const sw_array *array, sw_variable *variable,
                           sw_definition *definition, sw_error *error) {
    const sw_array_info *info = sw_array_describe(array);
    uint64_t next_step = sw_writer_describe(kept->writer)->step + 1;
    slot *place = slot_of(kept, info->name);
    if (place->name && place->next_step == next_step)
        place = &kept->slots[SLOTS];
    kept->fresh = NULL;
    if (!fits(kept, place, info) || kept->spent > BUDGET)
        TRY(define_in(kept, place, info, error));
    *variable = place->variable;
    *definition = definition_of(kept, info);
    definition->first_row = place->first_row;
    place->next_step = next_step;
    place->next_row = info->joined ? info->first_row + info->shape[0] : 0;

    bool marks_rows = info->joined && !kept->joins;
    attribute_owner owner = {kept->writer, variable, array, .kept = marks_rows ? FIRST_ROW : NULL};
    kept->spent -= place->weight;
    sw_status status =
        match_attributes(&owner, kept->reader, place->since, info->step, &place->weight, error);
    kept->spent += place->weight;
    TRY(status);
    place->since = info->step;
    return marks_rows ? set_number(kept->writer, variable, FIRST_ROW, info->first_row, error)
                      : SW_OK;
}

sw_status definitions_return(definitions *kept, sw_error *error) {
    slot *place = kept->fresh;
    if (!place || (place->weight > 0 && kept->spent <= BUDGET && place != &kept->slots[SLOTS]))
        return SW_OK;
    return evict(kept, place, error);
}

sw_status definitions_clear(definitions *kept, sw_error *error) {
    for (size_t i = 0; i <= SLOTS; i++)
        TRY(evict(kept, &kept->slots[i], error));
    return SW_OK;
}
