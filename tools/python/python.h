/* The hand-over to the Python package, for the subcommands that need its libraries. */
#ifndef TOOLS_PYTHON_H
#define TOOLS_PYTHON_H

#include "cli/command.h"

/* What the module of the subcommand's name in stepwell._commands gets: `--option=value` and
 * `--flag` in full, then `--`, then the operands. */
typedef struct python_call {
    const arguments *given;
    const char *output; /* in place of the second operand, or NULL */
    int count;
    struct {
        const char *name, *value; /* NULL for a flag */
    } options[MAX_OPTIONS];
} python_call;

/* These add nothing if there is no value, or the user did not give the option. */
void add_option(python_call *call, const char *name, const char *value);
void pass_option(python_call *call, const char *name);

/* Replaces this process by Python, so it returns only a failure. */
sw_status become_python(const python_call *call, sw_error *error);

#endif
