/* How the parts of the command report failure, and the small helpers that all of them use. A
 * function returns a sw_status, and fills *error whenever that status has a message. */
#ifndef TOOLS_BASICS_H
#define TOOLS_BASICS_H

#include <inttypes.h>
#include <string.h>

#include <stepwell_storage.h>

#define TRY(call)                                                                                  \
    do {                                                                                           \
        sw_status tried = (call);                                                                  \
        if (tried != SW_OK)                                                                        \
            return tried;                                                                          \
    } while (0)

/* The command's own statuses, which are passed up like the library's. */
#define WRONG_USAGE ((sw_status)100) /* The exit status is 2. */
#define REPORTED ((sw_status)101)    /* The exit status is 1, and the user has been told why. */
#define STOPPED ((sw_status)102)     /* A signal came, or a write to the output failed. */
#define HANDED_OVER ((sw_status)103) /* Python does the rest; see python/handover.h. */

/* Unlike a call to sw_fail, these let the compiler see that the result is a failure. */
#define FAIL(error, status, ...) (sw_fail(error, status, 0, __VA_ARGS__), status)
#define FAIL_OS(error, cause, ...) (sw_fail(error, SW_E_IO, cause, __VA_ARGS__), SW_E_IO)
#define NO_MEMORY(error) FAIL(error, SW_E_MEMORY, "out of memory")

/* Quotes a user's text for a %s in a message. The result lasts to the end of the statement. */
#define QUOTED(string) (sw_quote(string, strlen(string)).text)

#define MIB ((size_t)1 << 20)
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

static inline const char *plural(uint64_t count) {
    return count == 1 ? "" : "s";
}

static inline sw_string string_of(const char *text) {
    return (sw_string){text, strlen(text)};
}

static inline bool same_bytes(sw_string a, sw_string b) {
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

static inline bool starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static inline bool is_text_type(sw_type type) {
    return type == SW_STRING || type == SW_BYTES;
}

#endif
