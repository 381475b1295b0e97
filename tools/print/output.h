/* Buffered standard output that remembers its first failure, so that printing needs no checks. */
#ifndef TOOLS_OUTPUT_H
#define TOOLS_OUTPUT_H

#include "base/basics.h"

void print_bytes(const void *data, size_t size);
void print_text(const char *text);

/* The result must be under 2 KiB. A user's text goes through escape.h instead. */
void print(const char *format, ...) __attribute__((format(printf, 1, 2)));

void output_flush(void);

/* Sends all later output to a new file, which output_close closes. `path` must last until then. */
sw_status output_redirect(const char *path, sw_error *error);

/* Fails if the output's disk has no room for that many bytes. */
sw_status output_check_room(double bytes, sw_error *error);

bool output_is_terminal(void);
bool output_is_file(void);

/* Gives STOPPED once a write has failed or an interrupt has come. Long loops must ask. */
sw_status output_check(void);

/* Flushes and then checks likewise. It notices a closed pipe even with nothing to write. */
sw_status output_check_idle(void);

/* Returns the errno of the first failure, or 0. */
int output_close(void);

/* Prints one line on standard error. */
void complain(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
