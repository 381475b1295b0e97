/* What every file of the engine uses. A plug-in sees only the public headers of the library. */
#ifndef HDF5_COMMON_H
#define HDF5_COMMON_H

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <stepwell_engine.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "records are stored as in memory");

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define NONE UINT64_MAX

#define TRY(call)                                                                                  \
    do {                                                                                           \
        sw_status tried_ = (call);                                                                 \
        if (tried_ != SW_OK)                                                                       \
            return tried_;                                                                         \
    } while (0)

/* Forms of sw_fail that show compilers and analysers which status comes back. */
#define FAIL(error, status, ...) (sw_fail(error, status, 0, __VA_ARGS__), (status))
#define FAIL_OS(error, cause, ...) (sw_fail(error, SW_E_IO, cause, __VA_ARGS__), SW_E_IO)
#define FAIL_CALL(error, cause, call) FAIL_OS(error, cause, "%s failed on the file", call)
#define NO_MEMORY(error) FAIL(error, SW_E_MEMORY, "out of memory")

/* Calls `release` on the variable when it goes out of scope. */
#define SCOPED(release) __attribute__((cleanup(release)))

#define QUOTED(name) (sw_quote(name, strlen(name)).text)

static inline uint64_t least(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

static inline uint64_t greatest(uint64_t a, uint64_t b) {
    return a > b ? a : b;
}

static inline bool is_text(sw_type type) {
    return type == SW_STRING || type == SW_BYTES;
}

/* Growing memory. All zero is empty. */
typedef struct buffer {
    char *data;
    size_t size, capacity;
    sw_charge charge;
} buffer;

/* Keeps the contents. After success, data is not NULL. */
sw_status buffer_resize(buffer *self, size_t size, sw_error *error);
sw_status buffer_append(buffer *self, const void *data, size_t size, sw_error *error);
void buffer_free(buffer *self);

/* Counts a descriptor that was just opened, unless that failed, and returns it. */
int counted(int fd);
int close_counted(int fd);

/* As fdatasync, with its time counted. */
int sync_data(int fd);

/* These transfer everything or give an errno, except that *got is short at the end of the file. */
int read_at(int fd, uint64_t offset, void *data, size_t size, size_t *got);
int write_at(int fd, uint64_t offset, const void *data, size_t size);

#endif
