/* The hand-over to the Python package, for the subcommands that need its libraries. */
#ifndef TOOLS_PYTHON_H
#define TOOLS_PYTHON_H

#include "command.h"

/* Replaces this process by `python -m stepwell._commands ARGV...`, where argv[0] names a module of
 * that package. If Python cannot be started, it says why and returns the exit status. */
int run_in_python(int argc, char **argv);

/* A command's `run` that does so for the module of the command's name. The module gets the
 * arguments as parsed here: `--option=value` and `--flag` in full, then `--`, then the operands. */
sw_status hand_to_python(const arguments *given, sw_error *error);

#endif
