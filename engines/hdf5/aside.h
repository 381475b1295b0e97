/* Saving logged steps that fail their checksum (log.h), before an append cuts them off.
 *
 * One damaged byte fails them all, and the others may be whole. They go into a sparse copy of the
 * file, which has of the earlier bytes only those that are needed to reach them. */
#ifndef HDF5_ASIDE_H
#define HDF5_ASIDE_H

#include "driver.h"

/* Creates "PATH.lost.N" for the file `fd` at `path`, with the first N that is free. Release *name
 * with free, also after a failure. */
sw_status aside_create(int fd, const char *path, char **name, int *aside, sw_error *error);

/* Adds the root's links and the logged steps. `file` was opened with `aside` as its copy_fd. */
sw_status aside_complete(const hdf5_file *file, int aside, sw_error *error);

#endif
