#include "write/definitions.h"

#include "write/attributes.h"

#define SLOTS 2048
#define BUDGET (8 * MIB)
/* Attributes of fewer bytes are not worth keeping until their name has come a second time. Most
 * names of samples never do, and a full cache slows every step. */
#define FEW_BYTES 1024

/* The cache is direct-mapped: a name has one possible slot, and evicts whatever is there. But it
 * never evicts a definition that the open step has used. Other ranks may have made that one's puts,
 * and those get its attributes only if it lasts to the end of the step. */
typedef struct slot {
    char *name; /* NULL if free; the fill value's bytes follow it */
    sw_variable variable;
    sw_type type;
    sw_layout layout;
    int ndim;
    const char *compression;
    sw_string fill; /* data is NULL without one */
    size_t attribute_bytes;
    uint64_t since; /* the step of the input whose attributes it has */

    /* A joined definition is reused only while each step's rows continue those of the last. */
    uint64_t first_row; /* that it was defined with */
    uint64_t next_step, next_row;
    uint64_t row_shape[SW_MAX_DIMS - 1];
} slot;

struct definitions {
    sw_reader *reader;
    sw_writer *writer;
    size_t bytes;
    slot *just_defined;    /* by the latest definitions_take, or NULL */
    bool is_repeated;      /* Its name has probably come before. */
    uint32_t seen[SLOTS];  /* the hash of the last name that wanted each slot */
    slot slots[SLOTS + 1]; /* The last is for a name whose own slot is in use. */
};

sw_status definitions_create(sw_reader *reader, sw_writer *writer, definitions **cache,
                             sw_error *error) {
    *cache = calloc(1, sizeof **cache);
    if (!*cache)
        return NO_MEMORY(error);
    (*cache)->reader = reader;
    (*cache)->writer = writer;
    return SW_OK;
}

void definitions_free(definitions *cache) {
    for (size_t i = 0; cache && i <= SLOTS; i++)
        free(cache->slots[i].name);
    free(cache);
}

static sw_definition definition_of(const sw_array_info *info) {
    return (sw_definition){SW_SIZED(sw_definition),
                           .name = info->name,
                           .type = info->type,
                           .layout = info->joined ? SW_JOINED : info->layout,
                           .ndim = info->ndim,
                           .shape = info->shape,
                           .fill = info->fill,
                           .fill_size = info->fill ? sw_type_size(info->type) : 0,
                           .first_row = info->joined ? info->first_row : 0};
}

static size_t row_shape_size(const sw_array_info *info) {
    return (size_t)(info->ndim - 1) * sizeof *info->shape;
}

static uint32_t hash_of(const char *name) {
    uint32_t hash = 2166136261U; /* FNV-1a */
    for (; *name; name++)
        hash = (hash ^ (unsigned char)*name) * 16777619U;
    return hash;
}

static bool continues_rows(const definitions *cache, const slot *entry, const sw_array_info *info) {
    return entry->next_step == sw_writer_describe(cache->writer)->step &&
           entry->next_row == info->first_row &&
           memcmp(entry->row_shape, info->shape + 1, row_shape_size(info)) == 0;
}

static bool fits(const definitions *cache, const slot *entry, const sw_array_info *info) {
    return entry->name && strcmp(entry->name, info->name) == 0 && entry->type == info->type &&
           entry->layout == definition_of(info).layout && entry->ndim == info->ndim &&
           !entry->fill.data == !info->fill && same_bytes(entry->fill, fill_bytes(info)) &&
           (entry->layout != SW_JOINED || continues_rows(cache, entry, info));
}

static size_t cost_of(const slot *entry) {
    return entry->name ? 2 * (strlen(entry->name) + entry->fill.size) + entry->attribute_bytes : 0;
}

static sw_status evict(definitions *cache, slot *entry, sw_error *error) {
    if (!entry->name)
        return SW_OK;
    sw_variable variable = entry->variable;
    cache->bytes -= cost_of(entry);
    free(entry->name);
    *entry = (slot){0};
    return sw_undefine(cache->writer, variable, error);
}

static sw_status define_in(definitions *cache, slot *entry, const sw_array_info *info,
                           const char *compression, sw_error *error) {
    TRY(evict(cache, entry, error));
    sw_definition definition = definition_of(info);
    definition.compression = compression;
    sw_variable variable;
    TRY(sw_define(cache->writer, &definition, &variable, error));
    size_t name_size = strlen(info->name) + 1;
    sw_string fill = fill_bytes(info);
    char *name = malloc(name_size + fill.size);
    if (!name)
        return NO_MEMORY(error);
    memcpy(name, info->name, name_size);
    if (fill.size > 0)
        memcpy(name + name_size, fill.data, fill.size);
    *entry = (slot){.name = name,
                    .variable = variable,
                    .type = info->type,
                    .layout = definition.layout,
                    .ndim = info->ndim,
                    .compression = compression,
                    .fill = {info->fill ? name + name_size : NULL, fill.size},
                    .since = NO_STEP,
                    .first_row = definition.first_row};
    cache->bytes += cost_of(entry);
    cache->just_defined = entry;
    if (definition.layout == SW_JOINED)
        memcpy(entry->row_shape, info->shape + 1, row_shape_size(info));
    return SW_OK;
}

sw_status definitions_take(definitions *cache, const sw_array *array, const sw_array *labelled,
                           const char *compression, sw_variable *variable,
                           sw_definition *definition, sw_error *error) {
    const sw_array_info *info = sw_array_describe(array);
    uint64_t next_step = sw_writer_describe(cache->writer)->step + 1;
    uint32_t hash = hash_of(info->name);
    slot *entry = &cache->slots[hash % SLOTS];
    cache->is_repeated = cache->seen[hash % SLOTS] == hash;
    cache->seen[hash % SLOTS] = hash;
    if (entry->name && entry->next_step == next_step)
        entry = &cache->slots[SLOTS];
    cache->just_defined = NULL;
    if (!fits(cache, entry, info) || entry->compression != compression || cache->bytes > BUDGET)
        TRY(define_in(cache, entry, info, compression, error));
    *variable = entry->variable;
    *definition = definition_of(info);
    definition->first_row = entry->first_row;
    definition->compression = compression;
    entry->next_step = next_step;
    entry->next_row = info->joined ? info->first_row + info->shape[0] : 0;

    attribute_owner owner = {.writer = cache->writer, .variable = variable, .array = labelled};
    uint64_t step = sw_array_describe(labelled)->step;
    cache->bytes -= entry->attribute_bytes;
    sw_status status =
        match_attributes(&owner, cache->reader, entry->since, step, &entry->attribute_bytes, error);
    cache->bytes += entry->attribute_bytes;
    TRY(status);
    entry->since = step;
    return SW_OK;
}

sw_status definitions_return(definitions *cache, sw_error *error) {
    slot *entry = cache->just_defined;
    if (!entry || (entry->attribute_bytes > (cache->is_repeated ? 0 : FEW_BYTES) &&
                   cache->bytes <= BUDGET && entry != &cache->slots[SLOTS]))
        return SW_OK;
    return evict(cache, entry, error);
}

sw_status definitions_clear(definitions *cache, sw_error *error) {
    for (size_t i = 0; i <= SLOTS; i++)
        TRY(evict(cache, &cache->slots[i], error));
    return SW_OK;
}
