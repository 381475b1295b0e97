#include "attributes/list.h"

#include <stdalign.h>
#include <stdlib.h>

#include "base/types.h"
#include "kernels/kernels.h"

static size_t string_count(const sw_attribute *attribute) {
    const sw_type_info *type = sw_type_describe(attribute->type);
    return swi_holds_text(attribute->type)
               ? attribute->size / type->size * type->parts->string_count
               : 0;
}

static sw_string *string_at(const sw_attribute *attribute, size_t index) {
    return sw_string_at(sw_type_describe(attribute->type), attribute->data, index);
}

static size_t add_capped(size_t a, size_t b) {
    return swi_min(a, 2 * SW_MAX_ATTRIBUTE_BYTES) + swi_min(b, 2 * SW_MAX_ATTRIBUTE_BYTES);
}

size_t swi_attribute_weight(const sw_attribute *attribute) {
    size_t framing = (size_t)(attribute->ndim + 2) * SWI_VARINT_MAX;
    if (swi_is_named(attribute->type))
        framing += strlen(sw_type_name(attribute->type));
    size_t weight = add_capped(strlen(attribute->name) + framing, attribute->size);
    for (size_t i = 0; i < string_count(attribute) && weight <= SW_MAX_ATTRIBUTE_BYTES; i++)
        weight = add_capped(weight, string_at(attribute, i)->size);
    return weight;
}

static char *copy_to(char **at, const void *data, size_t size) {
    char *start = *at;
    if (size > 0)
        memcpy(start, data, size);
    *at += size;
    return start;
}

static size_t aligned(size_t size) {
    return swi_divide_up(size, alignof(max_align_t)) * alignof(max_align_t);
}

sw_attribute *swi_attribute_copy(const sw_attribute *attribute) {
    size_t shape_size = (size_t)attribute->ndim * sizeof(uint64_t);
    size_t data_offset = aligned(sizeof(sw_attribute) + shape_size);
    size_t name_size = strlen(attribute->name) + 1;
    size_t size = data_offset + attribute->size + name_size;
    for (size_t i = 0; i < string_count(attribute); i++)
        size += string_at(attribute, i)->size + 1;
    sw_attribute *copy = swi_allocate(size);
    if (!copy)
        return NULL;
    *copy = *attribute;
    char *at = (char *)(copy + 1);
    copy->shape = (const uint64_t *)copy_to(&at, attribute->shape, shape_size);
    at = (char *)copy + data_offset;
    void *data = copy_to(&at, attribute->data, attribute->size);
    if (!swi_is_plain(attribute->type))
        sw_copy_elements(attribute->type, data, attribute->data,
                         attribute->size / sw_type_size(attribute->type));
    copy->data = data;
    copy->name = copy_to(&at, attribute->name, name_size);
    for (size_t i = 0; i < string_count(attribute); i++) {
        sw_string *string = string_at(copy, i);
        string->data = copy_to(&at, string->data, string->size);
        *at++ = '\0';
    }
    return copy;
}

uint64_t swi_attribute_id(sw_string owner, sw_string name) {
    return swi_hash(name, swi_hash(owner, 0)) | 1;
}

uint64_t swi_start_digest(sw_string name, sw_type type, int ndim, const uint64_t *shape) {
    uint64_t seed = swi_is_named(type) ? swi_hash(swi_string(sw_type_name(type)), 0) : type;
    return swi_hash((sw_string){(const char *)shape, (size_t)ndim * sizeof *shape},
                    swi_hash(name, seed));
}

uint64_t swi_attribute_digest(const sw_attribute *attribute) {
    uint64_t digest = swi_start_digest(swi_string(attribute->name), attribute->type,
                                       attribute->ndim, attribute->shape);
    sw_string bytes;
    for (swi_spans at = swi_spans_of(attribute); swi_next_span(&at, &bytes);)
        digest = swi_hash(bytes, digest);
    for (size_t i = 0; i < string_count(attribute); i++)
        digest = swi_hash(*string_at(attribute, i), digest);
    return digest | 1;
}

bool swi_next_span(swi_spans *self, sw_string *bytes) {
    const sw_parts *parts = self->type ? self->type->parts : NULL;
    if (!parts || parts->span_count == 0 || self->element == self->size)
        return false;
    sw_span span = parts->spans[self->span++];
    bool is_dense = span.size == self->type->size;
    *bytes = (sw_string){self->data ? self->data + self->element + span.offset : NULL,
                         is_dense ? self->size : span.size};
    if (self->span == parts->span_count) {
        self->span = 0;
        self->element += is_dense ? self->size : self->type->size;
    }
    return true;
}

sw_status swi_refuse_differing(sw_string attribute, sw_error *error) {
    return SW_FAIL(error, SW_E_MISMATCH,
                   "the blocks of a variable in a step share its attributes, but attribute %s "
                   "differs from that of an earlier block. Store such values as a variable",
                   sw_quote(attribute.data, attribute.size).text);
}

static int compare_names(const void *a, const void *b) {
    return strcmp((*(const sw_attribute *const *)a)->name, (*(const sw_attribute *const *)b)->name);
}

void swi_sort_attributes(swi_bytes *pointers) {
    if (pointers->size > sizeof(void *))
        qsort(pointers->data, pointers->size / sizeof(void *), sizeof(void *), compare_names);
}

static const sw_attribute **items_of(const sw_attributes *list) {
    return (const sw_attribute **)list->pointers.data;
}

sw_status swi_attributes_new(sw_attributes **list, sw_error *error) {
    *list = swi_allocate_zeroed(1, sizeof **list);
    return *list ? SW_OK : SW_NO_MEMORY(error);
}

sw_status swi_attributes_add(void *list, const sw_attribute *attribute, sw_error *error) {
    swi_bytes *pointers = &((sw_attributes *)list)->pointers;
    if (!swi_bytes_reserve(pointers, sizeof(sw_attribute *)))
        return SW_NO_MEMORY(error);
    const sw_attribute *copy = swi_attribute_copy(attribute);
    if (!copy)
        return SW_NO_MEMORY(error);
    swi_add_pointer(pointers, copy);
    return SW_OK;
}

sw_status swi_ignore_attribute(void *context, const sw_attribute *attribute, sw_error *error) {
    (void)context, (void)attribute, (void)error;
    return SW_OK;
}

sw_status swi_attributes_finish(sw_attributes **list, sw_status status) {
    if (status == SW_OK) {
        swi_sort_attributes(&(*list)->pointers);
    } else {
        sw_attributes_free(*list);
        *list = NULL;
    }
    return status;
}

size_t sw_attributes_count(const sw_attributes *attributes) {
    return attributes ? attributes->pointers.size / sizeof(sw_attribute *) : 0;
}

const sw_attribute *sw_attributes_at(const sw_attributes *attributes, size_t index) {
    return index < sw_attributes_count(attributes) ? items_of(attributes)[index] : NULL;
}

const sw_attribute *sw_attributes_find(const sw_attributes *attributes, const char *name) {
    if (!name || sw_attributes_count(attributes) == 0)
        return NULL;
    const sw_attribute *wanted = &(sw_attribute){.name = name};
    const sw_attribute **found =
        bsearch(&wanted, items_of(attributes), sw_attributes_count(attributes),
                sizeof(sw_attribute *), compare_names);
    return found ? *found : NULL;
}

void sw_attributes_free(sw_attributes *attributes) {
    if (!attributes)
        return;
    for (size_t i = 0; i < sw_attributes_count(attributes); i++)
        swi_free((void *)items_of(attributes)[i]);
    swi_bytes_free(&attributes->pointers);
    swi_free(attributes);
}
