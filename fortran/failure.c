/* Messages in Fortran's terms, and the end of a program that asked for no status. */
#include <ctype.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "binding.h"

static _Thread_local sw_error last;
static _Thread_local bool is_own; /* the binding wrote the message, and has yet to report it */
static void (*_Atomic before_exit)(void);

sw_error *swf_error(void) {
    return &last;
}

void swf_describe_failure(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    if (vsnprintf(last.message, sizeof last.message, format, arguments) < 0)
        last.message[0] = '\0';
    va_end(arguments);
    is_own = true;
}

/* Adds to the text in `target`, as far as there is room. */
#define APPEND(target, ...)                                                                        \
    (void)snprintf((target) + strlen(target), sizeof(target) - strlen(target), __VA_ARGS__)

sw_quoted swf_show(int ndim, const uint64_t *dims, uint64_t origin) {
    sw_quoted shown = {"("};
    for (int axis = ndim - 1; axis >= 0; axis--)
        APPEND(shown.text, "%" PRIu64 "%s", dims[axis] + origin, axis > 0 ? ", " : "");
    APPEND(shown.text, ")");
    return shown;
}

/* Parses "(4, 5)" or "(4,)". Returns what follows, or NULL if the text is something else. */
static const char *parse_dims(const char *at, int *ndim, uint64_t dims[SW_MAX_DIMS]) {
    int found = 0;
    for (at++; found < SW_MAX_DIMS && isdigit((unsigned char)*at); at += strspn(at, ", ")) {
        char *end;
        dims[found++] = strtoull(at, &end, 10);
        at = end;
    }
    if (*at != ')')
        return NULL;
    *ndim = found;
    return at + 1;
}

static const char *skip_quoted(const char *at) {
    for (at++; *at && *at != '"'; at++)
        at += at[0] == '\\' && at[1];
    return at + (*at == '"');
}

/* Whether the text starts with `words` and a digit. If so, gives the number and what follows it. */
static bool parse_after(const char *words, const char *at, uint64_t *number, const char **next) {
    size_t size = strlen(words);
    char *end;
    if (strncmp(at, words, size) != 0 || !isdigit((unsigned char)at[size]))
        return false;
    *number = strtoull(at + size, &end, 10);
    *next = end;
    return true;
}

/* Turns the library's shapes, starts and axes into Fortran's. Some come from other ranks or from
 * storage, so the binding cannot find them first. A user's own text is in quotes, and stays. */
static void translate(const char *message, sw_error *result) {
    uint64_t dims[SW_MAX_DIMS], number;
    int ndim = 0;
    for (const char *at = message, *next; *at; at = next) {
        if (at[0] == ' ' && at[1] == '(' && (next = parse_dims(at + 1, &ndim, dims))) {
            bool is_start = at - message >= 5 && memcmp(at - 5, "start", 5) == 0;
            APPEND(result->message, " %s", swf_show(ndim, dims, is_start).text);
        } else if (ndim > 0 && parse_after(" on axis ", at, &number, &next)) {
            APPEND(result->message, " in dimension %" PRIu64, (uint64_t)ndim - number);
        } else if (parse_after(": string ", at, &number, &next)) {
            APPEND(result->message, ": string %" PRIu64, number + 1);
        } else {
            next = *at == '"' ? skip_quoted(at) : at + 1;
            APPEND(result->message, "%.*s", (int)(next - at), at);
        }
    }
}

static sw_quoted quote(swf_argument name) {
    sw_string text = swf_text_view(name);
    return sw_quote(text.data, text.size);
}

static void name_subject(const swf_subject *subject, sw_error *result) {
    if (subject->writer && subject->writer->handle) {
        const char *path = sw_writer_describe(subject->writer->handle)->path;
        APPEND(result->message, "dataset %s, ", sw_quote(path, strlen(path)).text);
    }
    if (subject->reader && subject->reader->handle)
        APPEND(result->message, "dataset %s, ", subject->reader->path.text);
    if (subject->variable && subject->variable->name.text[0])
        APPEND(result->message, "variable %s, ", subject->variable->name.text);
    if (subject->name)
        APPEND(result->message, "variable %s, ", quote(subject->name).text);
    if (subject->attribute)
        APPEND(result->message, "attribute %s, ", quote(subject->attribute).text);
    if (result->message[0])
        result->message[strlen(result->message) - 2] = ':';
}

void swf_before_exit(void (*stop)(void)) {
    before_exit = stop;
}

void swf_report(sw_status result, const int *status, const swf_subject *subject) {
    sw_error told = {0};
    if (is_own) {
        name_subject(subject, &told);
        sw_fail(&told, result, 0, "%s%s", told.message, last.message);
    } else {
        translate(last.message, &told);
    }
    last = told;
    is_own = false;
    if (status)
        return;
    (void)fprintf(stderr, "stepwell: %s\n", last.message);
    if (before_exit)
        before_exit();
    exit(EXIT_FAILURE);
}

SW_API const char *sw_fortran_message(void) {
    return last.message;
}
