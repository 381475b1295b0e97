/* Refusing at once an output that would only fill the disk. python/stepwell/_bp/exporting.py has
 * the same rules. */
#ifndef TOOLS_ROOM_H
#define TOOLS_ROOM_H

#include "base/basics.h"

/* Up to this many bytes, an output may be any part fill. */
#define LARGE_OUTPUT 0x1p34

/* Fails if a large output comes from far fewer stored bytes than compression could explain. */
sw_status check_mostly_data(double bytes, double stored_bytes, sw_error *error);

/* Fails if there is no room for that many bytes on the disk of the file at `path`, or with NULL on
 * that of standard output. */
sw_status check_free_space(const char *path, double bytes, sw_error *error);

#endif
