/* What the command knows about ADIOS2's BP data on disk, so that convert can tell it from a
 * dataset and --force can replace it safely. */
#ifndef COMPAT_BP_FILES_H
#define COMPAT_BP_FILES_H

#include "base/basics.h"

bool is_bp_data(const char *path);

/* Whether a file of this name belongs in a BP4 or BP5 folder. */
bool is_bp_file(const char *name);

/* Fails unless the writer of the BP4 or BP5 folder at `path` has closed it. */
sw_status check_bp_closed(const char *path, sw_error *error);

#endif
