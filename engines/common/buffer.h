/* Memory that counts in the statistics, and against memory_limit. */
#ifndef ENGINES_BUFFER_H
#define ENGINES_BUFFER_H

#include "basics.h"

/* All zero is empty, and counts as SW_MEMORY_BUFFERS. A call that fails changes nothing. */
typedef struct buffer {
    char *data;
    size_t size, capacity;
    sw_memory_kind kind;
    sw_charge charge;
} buffer;

/* `capacity` is not 0, nor less than the size. */
static inline sw_status buffer_set_capacity(buffer *self, size_t capacity, sw_error *error) {
    TRY(sw_set_charge(&self->charge, self->kind, greatest(capacity, self->capacity), error));
    char *data = capacity <= PTRDIFF_MAX ? realloc(self->data, capacity) : NULL;
    if (data) {
        self->data = data;
        self->capacity = capacity;
    }
    (void)sw_set_charge(&self->charge, self->kind, self->capacity, NULL);
    return data ? SW_OK : NO_MEMORY(error);
}

/* Makes room for `size` bytes in all. After success, data is not NULL. */
static inline sw_status buffer_reserve(buffer *self, size_t size, sw_error *error) {
    if (self->data && size <= self->capacity)
        return SW_OK;
    /* A large buffer grows by an eighth, to stay near what it holds. */
    size_t spare = self->capacity < MIB ? self->capacity / 2 + 256 : self->capacity / 8;
    return buffer_set_capacity(self, greatest(size, self->capacity + spare), error);
}

/* Sets the size, and keeps the contents. */
static inline sw_status buffer_resize(buffer *self, size_t size, sw_error *error) {
    TRY(buffer_reserve(self, size, error));
    self->size = size;
    return SW_OK;
}

static inline sw_status buffer_append(buffer *self, const void *data, size_t size,
                                      sw_error *error) {
    if (size > SIZE_MAX - self->size)
        return NO_MEMORY(error);
    TRY(buffer_resize(self, self->size + size, error));
    if (size > 0)
        memcpy(self->data + self->size - size, data, size);
    return SW_OK;
}

/* Empties the buffer, and leaves its memory to the caller, uncounted. */
static inline char *buffer_detach(buffer *self) {
    char *data = self->data;
    (void)sw_set_charge(&self->charge, self->kind, 0, NULL);
    *self = (buffer){.kind = self->kind};
    return data;
}

static inline void buffer_free(buffer *self) {
    free(buffer_detach(self));
}

/* Empties a buffer that is kept for reuse, and frees it if a large use has swollen it. */
static inline void buffer_reset(buffer *self) {
    if (self->capacity > 256 * KIB)
        buffer_free(self);
    self->size = 0;
}

/* A zeroed struct of `size` bytes whose first member is its sw_charge. NULL means SW_E_MEMORY. */
static inline void *charged_new(size_t size, sw_memory_kind kind, sw_error *error) {
    buffer memory = {.kind = kind};
    if (buffer_set_capacity(&memory, size, error) != SW_OK)
        return NULL;
    return memcpy(memset(memory.data, 0, size), &memory.charge, sizeof memory.charge);
}

static inline void charged_free(void *object) {
    sw_charge *charge = object;
    if (charge)
        (void)sw_set_charge(charge, charge->kind, 0, NULL);
    free(object);
}

#endif
