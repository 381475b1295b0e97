#include "changes.h"

#include "boxes.h"

/* Followed by the shape, the elements, the name with its NUL, and zeros up to a multiple of 8.
 * Strings are all their sizes and then all their bytes. */
typedef struct change {
    uint64_t size; /* all of it */
    uint64_t data_size;
    uint32_t type, ndim;
} change;

#define BAD_CHANGES(error) FAIL(error, SW_E_CORRUPT, "the dataset's attributes are damaged")

static sw_status add_elements(buffer *changes, const sw_attribute *attribute, sw_error *error) {
    if (!is_text(attribute->type))
        return buffer_append(changes, attribute->data, attribute->size, error);
    const sw_string *strings = attribute->data;
    size_t count = attribute->size / sizeof *strings;
    for (size_t i = 0; i < count; i++)
        TRY(buffer_append(changes, &(uint64_t){strings[i].size}, sizeof(uint64_t), error));
    for (size_t i = 0; i < count; i++)
        TRY(buffer_append(changes, strings[i].data, strings[i].size, error));
    return SW_OK;
}

sw_status changes_add(buffer *changes, const sw_attribute *attribute, sw_error *error) {
    change head = {.type = attribute->type, .ndim = attribute->type ? attribute->ndim : 0};
    size_t start = changes->size;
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

static const uint64_t *shape_of(const change *self) {
    return (const uint64_t *)(self + 1);
}

static const char *data_of(const change *self) {
    return (const char *)(shape_of(self) + self->ndim);
}

static const char *name_of(const change *self) {
    return data_of(self) + self->data_size;
}

/* *found is NULL at the end. */
static sw_status change_at(const buffer *changes, size_t at, const change **found,
                           sw_error *error) {
    size_t left = changes->size - at;
    *found = NULL;
    if (left == 0)
        return SW_OK;
    const change *self = (const change *)(changes->data + at);
    if (left < sizeof *self || self->size > left || self->size % 8 != 0 || self->type > SW_BYTES ||
        self->ndim > SW_MAX_DIMS || self->data_size > left ||
        sizeof *self + self->ndim * sizeof(uint64_t) + self->data_size >= self->size ||
        changes->data[at + self->size - 1] != '\0' || strlen(name_of(self)) > SW_MAX_NAME)
        return BAD_CHANGES(error);
    *found = self;
    return SW_OK;
}

sw_status changes_merge(const buffer *older, const buffer *newer, bool keep_removals,
                        buffer *result, sw_error *error) {
    SCOPED(buffer_free) buffer merged = {0};
    for (size_t old_at = 0, new_at = 0;;) {
        const change *old, *new;
        TRY(change_at(older, old_at, &old, error));
        TRY(change_at(newer, new_at, &new, error));
        if (!old && !new)
            break;
        int order = !old ? 1 : !new ? -1 : strcmp(name_of(old), name_of(new));
        const change *winner = order < 0 ? old : new;
        if (winner->type || keep_removals)
            TRY(buffer_append(&merged, winner, winner->size, error));
        old_at += order <= 0 ? old->size : 0;
        new_at += order >= 0 ? new->size : 0;
    }
    buffer replaced = *result;
    *result = merged;
    merged = replaced;
    return SW_OK;
}

static const change *find_settled(const attribute_set *self, const char *name) {
    const size_t *offsets = (const size_t *)self->offsets.data;
    for (size_t low = 0, high = self->offsets.size / sizeof *offsets; low < high;) {
        size_t middle = low + (high - low) / 2;
        const change *found = (const change *)(self->merged.data + offsets[middle]);
        int order = strcmp(name_of(found), name);
        if (order == 0)
            return found;
        if (order < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return NULL;
}

sw_status attribute_set_change(attribute_set *self, buffer *changes, sw_error *error) {
    size_t kept = 0;
    for (size_t at = 0, old_at = 0; at < changes->size;) {
        const change *new, *old;
        TRY(change_at(changes, at, &new, error));
        TRY(change_at(&self->recent, old_at, &old, error));
        int order = old ? strcmp(name_of(old), name_of(new)) : 1;
        if (order < 0) {
            old_at += old->size;
            continue;
        }
        if (order > 0)
            old = find_settled(self, name_of(new));
        size_t size = new->size;
        if (!old ? new->type != 0 : old->size != size || memcmp(old, new, size) != 0) {
            memmove(changes->data + kept, new, size);
            kept += size;
        }
        at += size;
    }
    changes->size = kept;
    return kept ? changes_merge(&self->recent, changes, true, &self->recent, error) : SW_OK;
}

sw_status attribute_set_merge(attribute_set *self, sw_error *error) {
    self->offsets.size = 0;
    TRY(changes_merge(&self->merged, &self->recent, false, &self->merged, error));
    buffer_free(&self->recent);
    for (size_t at = 0; at < self->merged.size;) {
        TRY(buffer_append(&self->offsets, &at, sizeof at, error));
        at += ((const change *)(self->merged.data + at))->size;
    }
    return SW_OK;
}

void attribute_set_free(attribute_set *self) {
    buffer_free(&self->merged);
    buffer_free(&self->offsets);
    buffer_free(&self->recent);
}

static sw_status decode_strings(const change *self, uint64_t count, buffer *strings,
                                sw_error *error) {
    if (count > self->data_size / sizeof(uint64_t))
        return BAD_CHANGES(error);
    const uint64_t *sizes = (const uint64_t *)data_of(self);
    const char *text = (const char *)(sizes + count);
    TRY(buffer_resize(strings, count * sizeof(sw_string), error));
    for (uint64_t i = 0; i < count; text += sizes[i++]) {
        if (sizes[i] > (size_t)(name_of(self) - text))
            return BAD_CHANGES(error);
        ((sw_string *)strings->data)[i] = (sw_string){text, sizes[i]};
    }
    return SW_OK;
}

sw_status changes_visit(const buffer *changes, sw_attribute_visitor visit, void *context,
                        sw_error *error) {
    SCOPED(buffer_free) buffer strings = {0};
    const change *each;
    for (size_t at = 0;; at += each->size) {
        TRY(change_at(changes, at, &each, error));
        if (!each)
            return SW_OK;
        sw_attribute attribute = {name_of(each),  each->type,    (int)each->ndim,
                                  shape_of(each), data_of(each), each->data_size};
        uint64_t count = count_elements(attribute.ndim, attribute.shape);
        if (is_text(attribute.type)) {
            TRY(decode_strings(each, count, &strings, error));
            attribute.data = strings.data;
            attribute.size = strings.size;
        } else if (attribute.type && count != attribute.size / sw_type_size(attribute.type)) {
            return BAD_CHANGES(error);
        }
        TRY(visit(context, &attribute, error));
    }
}
