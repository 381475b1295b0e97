/* A child process that answers on a socket, and whose printing is kept for an error message. */
#ifndef BP_PROCESS_H
#define BP_PROCESS_H

#include <sys/types.h>

#include "../common/buffer.h"

/* All zero is not running. */
typedef struct process {
    pid_t id, parent;
    int socket, printed;
    buffer received;
    size_t taken; /* of those bytes */
} process;

/* `words` ends with NULL, and its first is looked for in PATH. The socket is its standard input. */
sw_status process_start(process *self, const char *const *words, sw_error *error);

/* After a fork, the child has to start one of its own. */
bool process_is_running(process *self);

/* If the process has ended, these give SW_E_CORRUPT with what it printed last, and stop it. */
sw_status process_send(process *self, const void *data, size_t size, sw_error *error);
sw_status process_receive(process *self, void *data, size_t size, sw_error *error);

/* Hangs up, and waits for the process to end. Returns its status, as from waitpid. */
int process_stop(process *self);

#endif
