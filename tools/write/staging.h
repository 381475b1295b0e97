/* An output is made in a temporary folder beside its place, and renamed there once it is whole.
 * One for a URL is made in TMPDIR, and copied. */
#ifndef TOOLS_STAGING_H
#define TOOLS_STAGING_H

#include "cli/command.h"

typedef struct staging {
    bool is_dataset;  /* set by the caller: it may replace a folder too */
    bool is_native;   /* set by the caller: it may go to a URL */
    bool may_replace; /* --force is given */
    char *folder;     /* temporary; other scratch files may go there */
    char *path; /* where to write. It has the output's file name, which parameters may match */
    char target[SW_PATH_SIZE]; /* the output's place, with symbolic links resolved */
} staging;

/* Refuses what cannot be written to a URL. */
sw_status check_url_output(const char *url, bool is_native, sw_error *error);

/* Refuses a `target` that is an input, holds one or lies in one, and one that exists unless
 * --force is given. Creates parent folders, and defers interrupts. */
sw_status staging_begin(staging *output, const arguments *given, const char *target,
                        sw_error *error);

/* Puts the output in its place. */
sw_status staging_commit(staging *output, sw_error *error);

/* Removes the temporary folder, with any output that is still in it. It accepts all zero. */
void staging_release(staging *output);

#endif
