/* Building and passing on failures. Inside the library an sw_error is never NULL. */
#ifndef SWI_ERROR_H
#define SWI_ERROR_H

#include <stepwell_engine.h>

#define SW_TRY(call)                                                                               \
    do {                                                                                           \
        sw_status tried_ = (call);                                                                 \
        if (tried_ != SW_OK)                                                                       \
            return tried_;                                                                         \
    } while (0)

/* Marks a local variable on whose address `release` is called at the end of its block, so that
 * SW_TRY may return early. The variable must have an initialiser. */
#define SWI_AUTO(release) __attribute__((cleanup(release), unused))

/* sw_fail with no errno, in a form that shows compilers and analysers which status comes back. */
#define SW_FAIL(error, status, ...) (sw_fail(error, status, 0, __VA_ARGS__), (status))
#define SW_NO_MEMORY(error) (swi_describe_no_memory(error), SW_E_MEMORY)

/* The error for bytes that passed their checksum and still make no sense. */
#define SWI_MALFORMED(error, what) SW_FAIL(error, SW_E_CORRUPT, "%s is malformed", what)

/* In meter.c, which knows whether memory_limit was the cause. */
void swi_describe_no_memory(sw_error *error);

/* Puts "<context>: " in front of the message, and returns the error's status. */
sw_status swi_add_context(sw_error *error, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Adds the part that has failed as a context, unless the message starts with one. */
sw_status swi_blame_part(const char *path, sw_error *error);

/* The error for a step before `first_step`. */
sw_status swi_dropped(uint64_t first_step, sw_error *error);

/* sw_quote of a C string. */
sw_quoted swi_quote(const char *text);

/* Formats a shape as in "(512, 512, 3)". */
sw_quoted swi_format_dims(int ndim, const uint64_t *dims);

#endif
