/* The names of a file and of those beside it. Paths are absolute. A result is NULL for lack of
 * memory, and is released with free. */
#ifndef HDF5_PATHS_H
#define HDF5_PATHS_H

#include "common.h"

/* The suffix of a new file that has yet to take the path (claim.h). */
#define NEW_FILE_SUFFIX "new"

char *folder_of(const char *path);

/* Follows symbolic links to where the file is, or would be created. */
char *path_resolve(const char *path);

/* "/a/.run.h5.stepwell-new" from "/a/run.h5" and "new". */
char *path_beside(const char *path, const char *suffix);

/* Makes a network filesystem drop what it has cached of the file, if that is out of date. */
void revalidate(const char *path);

#endif
