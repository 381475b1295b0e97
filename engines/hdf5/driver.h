/* The file driver through which HDF5 reads and writes a journaled file (journaled.h). It leaves no
 * mark in the file, and cannot open paths. */
#ifndef HDF5_DRIVER_H
#define HDF5_DRIVER_H

#include "checksums.h"
#include "library.h"

/* All zero is closed. */
typedef struct hdf5_file {
    hid_t id;
    journaled_file *bytes;
} hdf5_file;

/* An empty file that is writable becomes an HDF5 file at its first commit. */
sw_status file_open(journaled_access *access, hdf5_file *file, sw_error *error);

/* Fails if the file has a form that a writer cannot keep. */
sw_status file_check_appendable(const hdf5_file *file, sw_error *error);

/* Until it is called with NULL, all chunks that are read from any file must pass these
 * checksums. */
void file_check_reads(checksums *expected);

sw_status file_commit(hdf5_file *file, bool durable, sw_error *error);

/* Writes nothing. Objects of the file that are still open can go on being read. */
void file_close(hdf5_file *file);

#endif
