/* The whole command as one call. Two programs make it: the executable (main.c), and the entry
 * point that pip installs (python/_stepwell_command.pyx). The call parses the command line and does
 * all that is written in C. If the rest is written in Python, it returns the parsed request, for
 * which the executable starts an interpreter, and the entry point uses its own. */
#ifndef TOOLS_RUN_H
#define TOOLS_RUN_H

#include <sys/types.h>

/* Gives the exit status, unless it sets *request: then the caller passes those words, which end
 * with NULL, to stepwell._commands.main. As with fork, the call may return twice: with a request in
 * a child that `fork_process` made, and later with the exit status in the parent.
 *
 * It takes over the process's signals and standard output, so it can be made only once. */
int run_command(int argc, char **argv, pid_t (*fork_process)(void), char ***request);

#endif
