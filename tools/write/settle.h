/* Makes a finished output ready to take its place: on the disk, and no more open to others than the
 * one that it replaces. */
#ifndef TOOLS_SETTLE_H
#define TOOLS_SETTLE_H

#include "base/basics.h"

/* Syncs a file, or a folder and all in it. If `old` is not NULL, they get its permissions first. */
sw_status settle_output(const char *path, bool is_folder, const char *old, sw_error *error);

#endif
