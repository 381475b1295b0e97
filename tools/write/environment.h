/* Keeps a restart that STEPWELL_CONFIG orders for a run from reaching a command's output. */
#ifndef TOOLS_ENVIRONMENT_H
#define TOOLS_ENVIRONMENT_H

#include "cli/command.h"

/* If that file sets restart_at, points the variable at a copy that does not, for this process and
 * its children. A file that cannot be read is left for the library to report. */
sw_status ignore_configured_restart(sw_error *error);

#endif
