/* Errors and arithmetic for the engines and the command, which see only the library's public
 * headers. All of this folder is inline, so that it adds no name to the library or to a plug-in. */
#ifndef ENGINES_BASICS_H
#define ENGINES_BASICS_H

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <stepwell_storage.h>
#include <string.h>
#include <time.h>

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)

#define TRY(call)                                                                                  \
    do {                                                                                           \
        sw_status tried_ = (call);                                                                 \
        if (tried_ != SW_OK)                                                                       \
            return tried_;                                                                         \
    } while (0)

/* Forms of sw_fail that show compilers and analysers which status comes back. */
#define FAIL(error, status, ...) (sw_fail(error, status, 0, __VA_ARGS__), (status))
#define FAIL_OS(error, cause, ...) (sw_fail(error, SW_E_IO, cause, __VA_ARGS__), SW_E_IO)
#define NO_MEMORY(error) FAIL(error, SW_E_MEMORY, "out of memory")

/* Calls `release` on the variable when it goes out of scope. */
#define SCOPED(release) __attribute__((cleanup(release)))

/* Quotes a user's text for a %s in a message. The result lasts to the end of the statement. */
#define QUOTED(name) (sw_quote(name, strlen(name)).text)

/* Gives a failure again that was kept for later calls, or SW_OK if *kept is all zero. */
static inline sw_status repeat_failure(const sw_error *kept, sw_error *error) {
    if (kept->status != SW_OK)
        *error = *kept;
    return kept->status;
}

static inline uint64_t least(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

static inline uint64_t greatest(uint64_t a, uint64_t b) {
    return a > b ? a : b;
}

static inline uint64_t divide_up(uint64_t length, uint64_t part) {
    return length == 0 ? 0 : (length - 1) / part + 1;
}

/* Whether the type is kept by its name, and has this in place of its number. */
static inline bool is_named(sw_type type) {
    return type > SW_BYTES;
}
#define NAMED_TYPE 255

static inline sw_kind kind_of(sw_type type) {
    return sw_type_describe(type)->kind;
}

/* Whether an element is one sw_string. */
static inline bool is_text(sw_type type) {
    return is_named(type) ? kind_of(type) == SW_KIND_SEQUENCE : type >= SW_STRING;
}

/* Whether it is, or has any among its fields. */
static inline bool holds_text(sw_type type) {
    return is_named(type) ? sw_parts_of(type)->string_count > 0 : type >= SW_STRING;
}

/* How many sw_string some elements hold, which take `size` bytes. */
static inline size_t count_strings(sw_type type, size_t size) {
    return holds_text(type) ? size / sw_type_size(type) * sw_parts_of(type)->string_count : 0;
}

static inline sw_string *nth_string(sw_type type, const void *elements, size_t index) {
    return sw_string_at(sw_type_describe(type), elements, index);
}

/* The type of a name that was stored or sent, where a bad one is damage. */
static inline sw_status stored_type(const char *name, sw_type *type, sw_error *error) {
    sw_status status = sw_type_named(name, type, error);
    return status == SW_E_ARGUMENT ? (error->status = SW_E_CORRUPT) : status;
}

/* Gives the product, or UINT64_MAX if that is too large. */
static inline uint64_t count_elements(int ndim, const uint64_t *count) {
    uint64_t elements = 1;
    for (int axis = 0; axis < ndim; axis++)
        if (__builtin_mul_overflow(elements, count[axis], &elements))
            elements = UINT64_MAX;
    return elements;
}

static inline size_t size_of_field(const sw_field *field) {
    return count_elements(field->ndim, field->shape) * sw_type_size(field->type);
}

static inline sw_string fill_bytes(const sw_array_info *info) {
    if (!info->fill)
        return (sw_string){"", 0};
    if (is_text(info->type))
        return *(const sw_string *)info->fill;
    return (sw_string){info->fill, sw_type_size(info->type)};
}

static inline sw_status write_at(sw_file *file, uint64_t offset, const void *data, size_t size,
                                 sw_error *error) {
    return sw_file_write(file, offset, (sw_string){data, size}, (sw_string){0}, error);
}

/* The time on a clock that never jumps. */
static inline double seconds_now(void) {
    struct timespec now = {0};
    (void)clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

#endif
