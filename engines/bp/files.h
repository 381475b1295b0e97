/* The state of BP data on disk: whether it has grown, been closed or been replaced. */
#ifndef BP_FILES_H
#define BP_FILES_H

#include "format.h"

/* One file at one time. */
typedef struct file_state {
    uint64_t identity, size, modified;
    uint64_t sample; /* a hash of its last bytes */
} file_state;

typedef struct bp_files {
    char path[SW_PATH_SIZE];
    int version;
    bool is_closed;
    file_state index, metadata; /* With BP3, both are the one file. */
} bp_files;

/* SW_E_NO_DATASET while a new writer has not said which version it writes. */
sw_status files_open(const char *path, bp_files *files, sw_error *error);

/* Gives the state now, or SW_E_REWOUND if anything but an append has happened since `known`. */
sw_status files_look_again(const bp_files *known, bp_files *now, sw_error *error);

bool files_differ(const bp_files *a, const bp_files *b);

/* No fewer than the steps that the index lists, and exactly so many for BP4. */
uint64_t files_most_steps(const bp_files *files);

/* Sets the shards and the bytes. It fails for a data file of BP3 that is cut short, at whose end
 * ADIOS2 would wait for ever. */
sw_status files_measure(const bp_files *files, sw_dataset_info *info, sw_error *error);

#endif
