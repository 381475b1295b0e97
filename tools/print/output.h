/* Buffered standard output that remembers its first failure, so that printing needs no checks. */
#ifndef TOOLS_OUTPUT_H
#define TOOLS_OUTPUT_H

#include "base/basics.h"

void print_bytes(const void *data, size_t size);
void print_text(const char *text);

/* For short results; a user's text goes through escape.h. */
void print(const char *format, ...) __attribute__((format(printf, 1, 2)));

void output_flush(void);

/* Sends all later output to a new file, which output_close closes. `path` must last until then. */
sw_status output_redirect(const char *path, sw_error *error);

/* NULL for standard output. */
const char *output_path(void);
bool output_is_terminal(void);
bool output_is_file(void);

/* STOPPED once a write has failed or a signal is pending: for long loops to ask. */
sw_status output_check(void);

/* The same, but it flushes, and notices a closed pipe even with nothing to write. */
sw_status output_check_idle(void);

/* Returns the errno of the first failure, or 0. */
int output_close(void);

/* One line on standard error. */
void complain(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
