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

sw_status swi_blame_part(const char *path, sw_error *error) {
    return strncmp(error->message, "part \"", strlen("part \"")) == 0
               ? error->status
               : swi_add_context(error, "part %s", swi_quote(path).text);
}

sw_status swi_dropped(uint64_t first_step, sw_error *error) {
    return SW_FAIL(error, SW_E_DROPPED, "it was dropped; the oldest step that is kept is %" PRIu64,
                   first_step);
}

/* ---- Names, paths and shapes as they appear in messages: short, and safe to print ---- */

/* Controls, and the marks that reorder or break a line, would let a name rewrite a terminal. */
static bool is_printable(uint32_t c) {
    return c >= 0x20 && !(c >= 0x7f && c < 0xa0) && !(c >= 0x2028 && c <= 0x202e) &&
           !(c >= 0x2066 && c <= 0x2069);
}

/* Writes one character's escaped form, of at most 6 bytes, and returns the bytes consumed. */
static size_t escape(const char *text, size_t size, char piece[static 12]) {
    uint32_t character = 0;
    size_t length = sw_utf8_decode(text, size, &character);
    if (length == 0 || (length == 1 && !is_printable(character))) {
        (void)snprintf(piece, 12, "\\x%02x", (unsigned)(uint8_t)text[0]);
        return 1;
    }
    if (!is_printable(character))
        (void)snprintf(piece, 12, "\\u%04" PRIx32, character);
    else if (character == '"' || character == '\\')
        (void)snprintf(piece, 12, "\\%c", text[0]);
    else
        (void)snprintf(piece, 12, "%.*s", (int)length, text);
    return length;
}

/* Appends escaped characters from text[*at] on to `target`, which holds `used` bytes, until it
 * holds `limit` or more. Returns how many bytes it then holds. */
static size_t escape_until(const char *text, size_t size, size_t *at, char *target, size_t used,
                           size_t limit) {
    while (*at < size && used < limit) {
        char piece[12];
        *at += escape(text + *at, size - *at, piece);
        for (const char *c = piece; *c; c++)
            target[used++] = *c;
    }
    return used;
}

static sw_quoted quote(const char *text, size_t size) {
    /* Long text keeps both ends: paths and numbered names tend to differ at the end. */
    enum {
        HEAD = 140,
        TAIL = 60,
        LIMIT = 240
    };
    sw_quoted quoted = {"\""};
    size_t at = 0;
    size_t used = escape_until(text, size, &at, quoted.text, 1, HEAD);
    if (size - at > TAIL) {
        for (at = size - TAIL; at < size && (text[at] & 0xc0) == 0x80;)
            at++;
        memset(quoted.text + used, '.', 3);
        used += 3;
    }
    used = escape_until(text, size, &at, quoted.text, used, LIMIT);
    (void)snprintf(quoted.text + used, sizeof quoted.text - used, "%s\"", at < size ? "..." : "");
    return quoted;
}

/* A URL's password and query may be secrets. A password may have slashes, so it ends at the last @,
 * if there is an @ or a colon before the host's end. */
sw_quoted sw_quote(const char *text, size_t size) {
    const char *end = text + size;
    const char *host = size > 0 && size < INT32_MAX ? memmem(text, size, ":/", 2) : NULL;
    if (!host || memchr(text, '/', (size_t)(host - text)))
        return quote(text, size);
    host += 2 + (end - host > 2 && host[2] == '/');
    const char *rest = host;
    while (rest < end && !strchr("/:@", *rest))
        rest++;
    rest = rest < end && *rest != '/' ? memrchr(host, '@', (size_t)(end - host)) : NULL;
    const char *query = memchr(host, '?', (size_t)(end - host));
    if (!rest && !query)
        return quote(text, size);
    const char *first = rest ? rest : host;
    char shown[sizeof(sw_quoted) * 4];
    (void)snprintf(shown, sizeof shown, "%.*s%s%.*s%s", (int)(host - text), text, rest ? "..." : "",
                   (int)(!query          ? end - first
                         : query > first ? query - first
                                         : 0),
                   first, query ? "?..." : "");
    return quote(shown, strlen(shown));
}

sw_quoted swi_quote(const char *text) {
    return sw_quote(text, strlen(text));
}

sw_quoted swi_format_dims(int ndim, const uint64_t *dims) {
    sw_quoted result = {"("};
    size_t used = 1;
    int axis = 0;
    for (; axis < ndim && used < sizeof result.text - 32; axis++)
        used += (size_t)snprintf(result.text + used, sizeof result.text - used, "%s%" PRIu64,
                                 axis ? ", " : "", dims[axis]);
    const char *ending = axis < ndim ? ", ...)" : ndim == 1 ? ",)" : ")";
    (void)snprintf(result.text + used, sizeof result.text - used, "%s", ending);
    return result;
}
