/* An output is made in a temporary folder beside its place, and renamed there once it is whole. */
#ifndef TOOLS_STAGING_H
#define TOOLS_STAGING_H

#include "base/basics.h"

typedef struct staging {
    /* What may be at the output's place already; set by the caller. */
    enum {
        REPLACE_NOTHING,
        REPLACE_FILE,
        REPLACE_FILE_OR_DATASET
    } replace;

    char *folder; /* temporary; other scratch files may go there */
    char *path;   /* where to write. It has the output's file name, which parameters may match */
    char target[SW_PATH_SIZE]; /* the output's place, with symbolic links resolved */
} staging;

/* Refuses a `target` that is `input`, holds it or lies in it. Creates parent folders, and defers
 * interrupts. Call staging_end even if this fails. */
sw_status staging_begin(staging *output, const char *target, const char *input, sw_error *error);

/* Puts the output in its place if `status` is SW_OK, or else removes it; returns how it all went.
 */
sw_status staging_end(staging *output, sw_status status, sw_error *error);

#endif
