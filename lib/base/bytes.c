#include "base/bytes.h"

bool swi_bytes_grow(swi_bytes *bytes, size_t extra) {
    size_t needed;
    char *data = NULL;
    if (!bytes->failed && !__builtin_add_overflow(bytes->size, extra, &needed)) {
        /* Large buffers grow by an eighth, to stay near what they hold. */
        size_t spare = bytes->capacity < SWI_MIB ? bytes->capacity : bytes->capacity / 8;
        needed = swi_max(swi_max(needed, 64), bytes->capacity + spare);
        data = swi_reallocate(bytes->data, needed);
    }
    if (!data) {
        bytes->failed = true;
        return false;
    }
    bytes->data = data;
    bytes->capacity = needed;
    return true;
}

void swi_bytes_free(swi_bytes *bytes) {
    swi_free(bytes->data);
    *bytes = (swi_bytes){0};
}

void swi_bytes_trim(swi_bytes *bytes, size_t keep) {
    size_t capacity = swi_max(swi_max(keep, bytes->size), 1);
    char *data = capacity < bytes->capacity ? swi_reallocate(bytes->data, capacity) : NULL;
    if (data) {
        bytes->data = data;
        bytes->capacity = capacity;
    }
}
