/* How the parts of the command report failure, and the small helpers that all of them use. A
 * function returns a sw_status, and fills *error whenever that status has a message. */
#ifndef TOOLS_BASICS_H
#define TOOLS_BASICS_H

#include "engines/common/basics.h"

/* The command's own statuses, which are passed up like the library's. */
#define WRONG_USAGE ((sw_status)100) /* The exit status is 2. */
#define REPORTED ((sw_status)101)    /* The exit status is 1, and the user has been told why. */
#define STOPPED ((sw_status)102)     /* A signal came, or a write to the output failed. */
#define HANDED_OVER ((sw_status)103) /* Python does the rest; see python/handover.h. */

/* OWNED(sw_array) declares a pointer that is closed when it goes out of scope. It needs a value. */
#define OWNED(type) SCOPED(release_##type) __typeof__(type) *
#define RELEASED_BY(type, release)                                                                 \
    static inline void release_##type(__typeof__(type) *const *pointer) {                          \
        release(*pointer);                                                                         \
    }
RELEASED_BY(sw_reader, sw_reader_close)
RELEASED_BY(sw_array, sw_array_close)
RELEASED_BY(sw_blocks, sw_blocks_close)
RELEASED_BY(sw_names, sw_names_close)
RELEASED_BY(sw_series, sw_series_close)
RELEASED_BY(sw_attributes, sw_attributes_free)
RELEASED_BY(char, free)

static inline const char *plural(uint64_t count) {
    return count == 1 ? "" : "s";
}

static inline sw_string string_of(const char *text) {
    return (sw_string){text, strlen(text)};
}

static inline bool same_bytes(sw_string a, sw_string b) {
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

static inline bool has_padding(sw_type type) {
    const sw_parts *parts = sw_parts_of(type);
    return parts->span_bytes + parts->string_count * sizeof(sw_string) < sw_type_size(type);
}

static inline bool starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

#endif
