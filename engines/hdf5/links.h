/* Following the links of another program's file. HDF5 would go anywhere, so this takes one link at
 * a time, and opens only regular files in or below the folder of the file that the user named. */
#ifndef HDF5_LINKS_H
#define HDF5_LINKS_H

#include "library.h"

typedef struct home {
    const char *path; /* without symbolic links; or a URL */
    hid_t file;
} home;

/* An object, and the hard link that led to it. All zero is closed. */
typedef struct location {
    hid_t object, parent;
    buffer name;
} location;

void location_close(location *self);

/* Replaces *self, whose object is a group, by where one of its links leads. SW_E_NO_VARIABLE if it
 * is no group or has no such link, and SW_E_UNSUPPORTED for one that must not or cannot be
 * followed. */
sw_status location_follow(const home *from, location *self, const char *link, sw_error *error);

sw_status location_start(hid_t group, location *self, sw_error *error);

/* For a dataset that has just been reached. If it is virtual, this checks that all its sources are
 * there and may be read, and moves *self to where HDF5 finds them. *bytes is what it or they take.
 */
sw_status location_check_sources(const home *from, location *self, uint64_t *bytes,
                                 sw_error *error);

/* Tells objects apart, in any file. */
typedef struct object_key {
    unsigned long file;
    char token[16];
} object_key;

/* *links is how many hard ones the object has. */
sw_status identify(hid_t object, object_key *key, unsigned *links, sw_error *error);

#endif
