#include "write/attributes.h"

#include "read/dataset.h"

/* Attributes that take fewer bytes than this are quicker to list than their changes are to find. */
#define FEW_BYTES 1024

/* Compares all but padding and strings. */
static bool same_spans(const sw_attribute *a, const sw_attribute *b) {
    const sw_type_info *type = sw_type_describe(a->type);
    const sw_parts *parts = type->parts;
    if (parts->span_bytes == type->size)
        return same_bytes((sw_string){a->data, a->size}, (sw_string){b->data, b->size});
    for (size_t at = 0; at < a->size; at += type->size)
        for (size_t i = 0; i < parts->span_count; i++)
            if (memcmp((const char *)a->data + at + parts->spans[i].offset,
                       (const char *)b->data + at + parts->spans[i].offset,
                       parts->spans[i].size) != 0)
                return false;
    return true;
}

static bool same_value(const sw_attribute *a, const sw_attribute *b) {
    if (a->type != b->type || a->ndim != b->ndim)
        return false;
    for (int axis = 0; axis < a->ndim; axis++)
        if (a->shape[axis] != b->shape[axis])
            return false;
    for (size_t i = 0; i < count_strings(a->type, a->size); i++)
        if (!same_bytes(*nth_string(a->type, a->data, i), *nth_string(b->type, b->data, i)))
            return false;
    return same_spans(a, b);
}

static size_t bytes_of(const sw_attribute *attribute) {
    size_t bytes = sizeof *attribute + strlen(attribute->name) + attribute->size;
    for (size_t i = 0; i < count_strings(attribute->type, attribute->size); i++)
        bytes += nth_string(attribute->type, attribute->data, i)->size;
    return bytes;
}

static bool is_left_out(const attribute_owner *owner, const char *name) {
    return owner->without_late && starts_with(name, SW_LATE_PREFIX);
}

/* `wanted` is either all attributes, of which the output has `present`, or only the changes, with
 * `present` NULL. Removals go first, so that the attributes never exceed their limit on the way. */
static sw_status apply(const attribute_owner *owner, const sw_attributes *present,
                       const sw_attributes *wanted, size_t *bytes, sw_error *error) {
    const sw_attributes *candidates = present ? present : wanted;
    for (size_t i = 0; i < sw_attributes_count(candidates); i++) {
        const char *name = sw_attributes_at(candidates, i)->name;
        const sw_attribute *value = sw_attributes_find(wanted, name);
        bool is_removed = is_left_out(owner, name) ? present != NULL : !value || value->type == 0;
        if (is_removed)
            TRY(sw_remove_attribute(owner->writer, owner->variable, name, error));
    }
    for (size_t i = 0; i < sw_attributes_count(wanted); i++) {
        const sw_attribute *value = sw_attributes_at(wanted, i);
        const sw_attribute *old = sw_attributes_find(present, value->name);
        *bytes += bytes_of(value);
        if (value->type == 0 || is_left_out(owner, value->name))
            continue;
        if (!old || !same_value(old, value))
            TRY(sw_set_attribute(owner->writer, owner->variable, value, error));
    }
    return SW_OK;
}

sw_status match_attributes(const attribute_owner *owner, sw_reader *reader, uint64_t since,
                           uint64_t step, size_t *bytes, sw_error *error) {
    const char *name = owner->array ? sw_array_describe(owner->array)->name : NULL;
    OWNED(sw_attributes) wanted = NULL;
    OWNED(sw_attributes) present = NULL;
    if (*bytes < FEW_BYTES)
        since = NO_STEP;
    /* If the changes cannot be found, all attributes are compared. A failure that matters shows
     * again there. */
    if (since == NO_STEP ||
        sw_attribute_changes(reader, name, since, step, &wanted, error) != SW_OK || !wanted) {
        *bytes = 0;
        TRY(owner->array ? sw_array_attributes(owner->array, &wanted, error)
                         : sw_reader_attributes(reader, step, &wanted, error));
        TRY(sw_writer_attributes(owner->writer, owner->variable, &present, error));
    }
    return apply(owner, present, wanted, bytes, error);
}

sw_status set_number(sw_writer *writer, const sw_variable *variable, const char *name,
                     uint64_t value, sw_error *error) {
    sw_attribute number = {.name = name, .type = SW_UINT64, .data = &value, .size = sizeof value};
    return sw_set_attribute(writer, variable, &number, error);
}

bool get_number(const sw_attribute *attribute, uint64_t *value) {
    if (!attribute || attribute->type != SW_UINT64 || attribute->ndim != 0)
        return false;
    memcpy(value, attribute->data, sizeof *value);
    return true;
}

/* The value that holds a variable's late attributes starts with the size of the variable's name,
 * as a varint, and then that name. */
static bool find_owner(const sw_attribute *late, char owner[static SW_MAX_NAME + 1]) {
    const unsigned char *bytes = late->data;
    if (late->type != SW_UINT8 || late->size < 2)
        return false;
    size_t start = bytes[0] < 128 ? 1 : 2;
    size_t size = start == 1 ? bytes[0] : bytes[0] - 128U + 128U * bytes[1];
    if (size == 0 || size > SW_MAX_NAME || size > late->size - start)
        return false;
    *(char *)mempcpy(owner, bytes + start, size) = '\0';
    return true;
}

sw_status copy_late_attributes(sw_reader *reader, sw_writer *writer, newest_check check,
                               void *context, sw_error *error) {
    OWNED(sw_attributes) attributes = NULL;
    TRY(sw_reader_attributes(reader, SW_NEWEST, &attributes, error));
    for (size_t i = 0; i < sw_attributes_count(attributes); i++) {
        const sw_attribute *attribute = sw_attributes_at(attributes, i);
        char owner[SW_MAX_NAME + 1];
        bool copied = starts_with(attribute->name, SW_LATE_PREFIX);
        if (copied && find_owner(attribute, owner))
            TRY(check(context, owner, &copied, error));
        if (copied)
            TRY(sw_set_attribute(writer, NULL, attribute, error));
    }
    return SW_OK;
}
