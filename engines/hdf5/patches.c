#include "patches.h"

/* Followed by its bytes. Patches may overlap, but then hold the same bytes there. */
typedef struct patch {
    uint64_t offset, size;
} patch;

/* Gives the bytes of the patch at *at and moves on, or gives NULL at the end. */
static char *next_patch(const buffer *patches, size_t *at, patch *found) {
    if (patches->size - *at < sizeof *found)
        return NULL;
    memcpy(found, patches->data + *at, sizeof *found);
    size_t first = *at + sizeof *found;
    if (found->size > patches->size - first || found->offset > (uint64_t)INT64_MAX)
        return NULL;
    *at = first + found->size;
    return patches->data + first;
}

/* Copies the bytes that two ranges of the file share, and counts them. */
static size_t copy_shared(patch to, char *target, patch from, const char *source) {
    uint64_t first = greatest(to.offset, from.offset);
    uint64_t end = least(to.offset + to.size, from.offset + from.size);
    if (first >= end)
        return 0;
    memcpy(target + (first - to.offset), source + (first - from.offset), end - first);
    return end - first;
}

int patches_add(buffer *patches, uint64_t offset, const void *data, size_t size) {
    patch added = {offset, size}, old;
    bool is_held = false;
    char *bytes;
    for (size_t at = 0; (bytes = next_patch(patches, &at, &old));)
        is_held |= copy_shared(old, bytes, added, data) == size;
    if (is_held)
        return 0;
    size_t end = patches->size;
    if (buffer_resize(patches, end + sizeof added + size, NULL) != SW_OK)
        return ENOMEM;
    memcpy(patches->data + end, &added, sizeof added);
    memcpy(patches->data + end + sizeof added, data, size);
    return 0;
}

void patches_overlay(const buffer *patches, uint64_t offset, void *data, size_t size) {
    patch each;
    const char *bytes;
    for (size_t at = 0; (bytes = next_patch(patches, &at, &each));)
        copy_shared((patch){offset, size}, data, each, bytes);
}

sw_status patches_apply(const buffer *patches, sw_file *file, sw_error *error) {
    patch each;
    const char *bytes;
    for (int pass = 0; pass < 2; pass++)
        for (size_t at = 0; (bytes = next_patch(patches, &at, &each));)
            if ((each.offset == 0) == (pass == 0))
                TRY(write_at(file, each.offset, bytes, each.size, error));
    return SW_OK;
}
