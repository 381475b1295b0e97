/* A list of attributes, or of changes to them, encoded in name order. Type 0 removes an attribute.
 * The stream engine sends this form and the hdf5 engine stores it, so it must not change. */
#ifndef ENGINES_CHANGES_H
#define ENGINES_CHANGES_H

#include "buffer.h"

/* Followed by the shape, the elements, the name with its NUL, and zeros up to a multiple of 8.
 * Strings are all their sizes and then all their bytes. With NAMED_TYPE, the elements start with
 * the type's name and 1 to 8 zeros; records that hold strings come before those, with zeros for
 * each. */
typedef struct change {
    uint64_t size; /* all of it */
    uint64_t data_size;
    uint32_t type, ndim;
} change;

#define BAD_CHANGES(error) FAIL(error, SW_E_CORRUPT, "the dataset's attributes are damaged")

static inline sw_status add_elements(buffer *changes, const sw_attribute *attribute,
                                     sw_error *error) {
    sw_type type = attribute->type;
    size_t count = count_strings(type, attribute->size);
    if (is_named(type)) {
        TRY(buffer_append(changes, sw_type_name(type), strlen(sw_type_name(type)), error));
        TRY(buffer_append(changes, &(uint64_t){0}, 8 - changes->size % 8, error));
    }
    if (!is_text(type)) {
        TRY(buffer_append(changes, attribute->data, attribute->size, error));
        for (size_t i = 0; i < count; i++)
            *nth_string(type, changes->data + changes->size - attribute->size, i) = (sw_string){0};
    }
    for (size_t i = 0; i < count; i++)
        TRY(buffer_append(changes, &nth_string(type, attribute->data, i)->size, sizeof(uint64_t),
                          error));
    for (size_t i = 0; i < count; i++) {
        const sw_string *string = nth_string(type, attribute->data, i);
        TRY(buffer_append(changes, string->data, string->size, error));
    }
    return SW_OK;
}

static inline sw_status add_change(buffer *changes, const sw_attribute *attribute,
                                   sw_error *error) {
    change head = {.type = is_named(attribute->type) ? NAMED_TYPE : attribute->type,
                   .ndim = attribute->type ? attribute->ndim : 0};
    size_t start = changes->size;
    /* Room is made at once, or the name after a large value would make the buffer grow again. */
    size_t rest = sizeof head + head.ndim * sizeof(uint64_t) + strlen(attribute->name) + 8;
    TRY(buffer_reserve(changes, start + (attribute->type ? attribute->size : 0) + rest, error));
    TRY(buffer_append(changes, &head, sizeof head, error));
    TRY(buffer_append(changes, attribute->shape, head.ndim * sizeof(uint64_t), error));
    size_t data_start = changes->size;
    if (attribute->type)
        TRY(add_elements(changes, attribute, error));
    head.data_size = changes->size - data_start;
    TRY(buffer_append(changes, attribute->name, strlen(attribute->name), error));
    TRY(buffer_append(changes, &(uint64_t){0}, 8 - changes->size % 8, error));
    head.size = changes->size - start;
    memcpy(changes->data + start, &head, sizeof head);
    return SW_OK;
}

/* `list` may be NULL. What the buffer holds before must be a multiple of 8 bytes. */
static inline sw_status changes_add(buffer *changes, const sw_attributes *list, sw_error *error) {
    for (size_t i = 0; i < sw_attributes_count(list); i++)
        TRY(add_change(changes, sw_attributes_at(list, i), error));
    return SW_OK;
}

static inline const uint64_t *shape_of(const change *self) {
    return (const uint64_t *)(self + 1);
}

static inline const char *data_of(const change *self) {
    return (const char *)(shape_of(self) + self->ndim);
}

static inline const char *name_of(const change *self) {
    return data_of(self) + self->data_size;
}

/* *found is NULL at the end. */
static inline sw_status change_at(const buffer *changes, size_t at, const change **found,
                                  sw_error *error) {
    size_t left = changes->size - at;
    *found = NULL;
    if (left == 0)
        return SW_OK;
    const change *self = (const change *)(changes->data + at);
    if (left < sizeof *self || self->size > left || self->size % 8 != 0 ||
        (self->type > SW_BYTES && self->type != NAMED_TYPE) || self->ndim > SW_MAX_DIMS ||
        self->data_size > left ||
        sizeof *self + self->ndim * sizeof(uint64_t) + self->data_size >= self->size ||
        changes->data[at + self->size - 1] != '\0' || strlen(name_of(self)) > SW_MAX_NAME)
        return BAD_CHANGES(error);
    *found = self;
    return SW_OK;
}

static inline sw_status decode_strings(sw_attribute *attribute, uint64_t elements, buffer *decoded,
                                       sw_error *error) {
    const sw_type_info *type = sw_type_describe(attribute->type);
    size_t own = is_text(attribute->type) ? 0 : type->size;
    if (elements > attribute->size / (own + type->parts->string_count * sizeof(uint64_t)))
        return BAD_CHANGES(error);
    const char *data = attribute->data, *end = data + attribute->size;
    size_t count = elements * type->parts->string_count;
    const uint64_t *sizes = (const uint64_t *)(data + elements * own);
    const char *text = (const char *)(sizes + count);
    TRY(buffer_resize(decoded, elements * type->size, error));
    if (elements * own > 0)
        memcpy(decoded->data, data, elements * own);
    for (uint64_t i = 0; i < count; text += sizes[i++]) {
        if (sizes[i] > (size_t)(end - text))
            return BAD_CHANGES(error);
        *sw_string_at(type, decoded->data, i) = (sw_string){text, sizes[i]};
    }
    attribute->data = decoded->data;
    attribute->size = decoded->size;
    return SW_OK;
}

static inline sw_status decode_type(sw_attribute *attribute, sw_error *error) {
    const char *name = attribute->data;
    size_t taken = strnlen(name, attribute->size) / 8 * 8 + 8;
    if (taken > attribute->size)
        return BAD_CHANGES(error);
    attribute->data = name + taken;
    attribute->size -= taken;
    return stored_type(name, &attribute->type, error);
}

static inline sw_status changes_visit(const buffer *changes, sw_attribute_visitor visit,
                                      void *context, sw_error *error) {
    SCOPED(buffer_free) buffer strings = {0};
    const change *each;
    for (size_t at = 0;; at += each->size) {
        TRY(change_at(changes, at, &each, error));
        if (!each)
            return SW_OK;
        sw_attribute attribute = {name_of(each),  each->type,    (int)each->ndim,
                                  shape_of(each), data_of(each), each->data_size};
        uint64_t count = count_elements(attribute.ndim, attribute.shape);
        if (each->type == NAMED_TYPE)
            TRY(decode_type(&attribute, error));
        if (holds_text(attribute.type))
            TRY(decode_strings(&attribute, count, &strings, error));
        else if (attribute.type && count != attribute.size / sw_type_size(attribute.type))
            return BAD_CHANGES(error);
        TRY(visit(context, &attribute, error));
    }
}

#endif
