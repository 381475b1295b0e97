#include "changes.h"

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
