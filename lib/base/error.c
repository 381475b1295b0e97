#include "base/error.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Appends as many whole characters as fit. */
static void append(sw_error *error, const char *text) {
    size_t used = strlen(error->message);
    size_t length = strlen(text);
    if (length >= sizeof error->message - used) {
        length = sizeof error->message - used - 1;
        while (length > 0 && (text[length] & 0xc0) == 0x80)
            length--;
    }
    memcpy(error->message + used, text, length);
    error->message[used + length] = '\0';
}

__attribute__((format(printf, 2, 0))) static void set_message(sw_error *error, const char *format,
                                                              va_list arguments) {
    char text[sizeof error->message + 4];
    if (vsnprintf(text, sizeof text, format, arguments) < 0)
        text[0] = '\0';
    error->message[0] = '\0';
    append(error, text);
}

sw_status sw_fail(sw_error *error, sw_status status, int os_errno, const char *format, ...) {
    if (!error)
        return status;
    va_list arguments;
    va_start(arguments, format);
    set_message(error, format, arguments);
    va_end(arguments);
    if (os_errno != 0) {
        char cause[128];
        append(error, ": ");
        append(error, strerror_r(os_errno, cause, sizeof cause));
    }
    error->status = status;
    error->os_errno = os_errno;
    error->rank = -1;
    return status;
}

sw_status swi_add_context(sw_error *error, const char *format, ...) {
    sw_error inner = *error;
    va_list arguments;
    va_start(arguments, format);
    set_message(error, format, arguments);
    va_end(arguments);
    append(error, ": ");
    append(error, inner.message);
    return error->status;
}

sw_status swi_dropped(uint64_t first_step, sw_error *error) {
    return SW_FAIL(error, SW_E_DROPPED, "it was dropped; the oldest step that is kept is %" PRIu64,
                   first_step);
}
