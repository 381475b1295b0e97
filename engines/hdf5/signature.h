/* Telling an HDF5 file by its content. This needs no libhdf5, and is inline because both the
 * library (through declaration.c) and the loaded part of the engine use it. */
#ifndef HDF5_SIGNATURE_H
#define HDF5_SIGNATURE_H

#include "../common/basics.h"

#define HDF5_SIGNATURE "\211HDF\r\n\032\n"

/* The signature is at the start, or after a user block of a power of two from 512 bytes up. */
static inline sw_status find_signature(const sw_file *file, bool *found, sw_error *error) {
    char bytes[sizeof HDF5_SIGNATURE - 1];
    size_t got = sizeof bytes;
    *found = false;
    for (uint64_t at = 0; !*found && got == sizeof bytes; at = at ? 2 * at : 512) {
        TRY(sw_file_read_some(file, at, bytes, sizeof bytes, &got, error));
        *found = got == sizeof bytes && memcmp(bytes, HDF5_SIGNATURE, sizeof bytes) == 0;
    }
    return SW_OK;
}

#endif
