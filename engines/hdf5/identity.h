/* What fingerprints are made from.
 *
 * The root's table holds a random identity of the dataset, and each step that of its writer, which
 * never makes the same step twice. A file from release 1.0.0 or another program has neither, and
 * goes by its inode and times. The first append stores what those gave, since it also changes them.
 */
#ifndef HDF5_IDENTITY_H
#define HDF5_IDENTITY_H

#include "engine.h"

sw_fingerprint identity_random(void);

/* Differs after any change to the file. */
sw_status identity_of_file(const sw_file *file, sw_fingerprint *identity, sw_error *error);

/* One word of a fingerprint. */
uint64_t identity_word(sw_fingerprint identity, uint64_t step);

static inline bool identity_is_set(sw_fingerprint identity) {
    return identity.words[0] || identity.words[1];
}

#endif
