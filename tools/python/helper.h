/* Has the Python package do part of a command, in a process of its own. This one keeps the terminal
 * and the signals, and can clean up however the other ends. */
#ifndef TOOLS_HELPER_H
#define TOOLS_HELPER_H

#include "python/python.h"

/* Makes the call in a child, and passes on what it prints. A line "\1 STEPS_DONE STEPS
 * MORE_BYTES" there is shown as the progress of `activity`. */
sw_status run_helper(const python_call *call, const char *activity, sw_error *error);

#endif
