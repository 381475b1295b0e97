/* Leaves part of a subcommand to the module of its name in python/stepwell/_commands. Nothing here
 * starts Python: a hand-over makes a request, and passes HANDED_OVER up to run_command, whose
 * caller runs it. On the way up, callers release what they hold, and do nothing else.
 *
 * A request is a list of words: the subcommand's name, a JSON object, and the operands. The object
 * has every option that the subcommand declares, already parsed. */
#ifndef TOOLS_HANDOVER_H
#define TOOLS_HANDOVER_H

#include <sys/types.h>

#include "cli/command.h"
#include "write/staging.h"

/* run_command sets `fork`, and takes `request`. */
extern struct python_host {
    pid_t (*fork)(void);
    char **request;
} python_host;

/* Leaves all the rest to Python, in this process. `json` goes into the request under `key`. */
sw_status hand_over(const arguments *given, const char *key, const char *json, sw_error *error);

/* Has Python write the staged `output`, whose path is "staged" in the request. It does so in a
 * child, so that this process keeps the terminal and the signals, and can clean up even after a
 * crash. The child's lines go to standard error, but "\1 STEPS_DONE STEPS MORE_BYTES" is shown as
 * the progress of `activity`. `key` may be NULL.
 *
 * In the child, this gives HANDED_OVER and empties *output, so that staging_release leaves it
 * alone. */
sw_status write_in_python(const arguments *given, const char *key, const char *json,
                          staging *output, const char *activity, sw_error *error);

#endif
