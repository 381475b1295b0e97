/* What --force may replace: a file or a dataset that nobody is writing. */
#ifndef TOOLS_REPLACEABLE_H
#define TOOLS_REPLACEABLE_H

#include "base/basics.h"

/* The paths are absolute. */
sw_status check_old_file(const char *path, sw_error *error);
sw_status check_old_folder(const char *path, sw_error *error);

#endif
