/* A dataset's files, open for reading in a bounded number of slots.
 *
 * It holds no lock, so a child forked at any moment can go on using it. */
#ifndef SWI_OPEN_FILES_H
#define SWI_OPEN_FILES_H

#include <stdatomic.h>

#include "native/format/files.h"

#define SWI_FILE_SLOTS 64

typedef struct swi_file_slot {
    atomic_int users; /* -1 while a thread replaces the file */
    atomic_bool recent;
    _Atomic swi_file_id id;
    _Atomic(const struct swi_open_files *) owner;
    sw_file file;
} swi_file_slot;

/* The parts of one reader share these. */
typedef struct swi_file_slots {
    size_t size;
    atomic_size_t hand;
    swi_file_slot at[SWI_FILE_SLOTS];
} swi_file_slots;

typedef struct swi_open_files {
    const char *path;
    _Atomic(sw_file *) folder; /* opened at first need, so that idle ranks touch no storage */
    sw_prefix prefix;          /* set before any file is borrowed */
    swi_file_slots *slots;
} swi_open_files;

/* A file on loan; `file` points into a slot or at `own`. */
typedef struct swi_loan {
    const sw_file *file;
    swi_file_slot *slot;
    sw_file own;
} swi_loan;

/* The slots' files are closed apart from the folder, by whoever owns the slots. */
void swi_files_free(swi_open_files *files);
void swi_close_slots(swi_file_slots *slots);

/* Makes the files do without a descriptor of their folder. */
sw_status swi_files_go_by_path(swi_open_files *files, sw_error *error);

/* Gives a copy of the open folder, which the caller must not close. */
sw_status swi_files_folder(swi_open_files *files, sw_file *folder, sw_error *error);

/* Opens the folder now, and so that its writer's bytes can be read before they are uploaded. */
sw_status swi_files_share_folder(swi_open_files *files, const sw_file *folder, sw_error *error);

sw_status swi_files_borrow(swi_open_files *files, swi_file_id id, swi_loan *loan, sw_error *error);
void swi_files_return(swi_loan *loan);

/* Opens a file anew, outside the slots. */
sw_status swi_files_open(swi_open_files *files, swi_file_id id, sw_file *file, sw_error *error);

/* Closes the files that nobody is using. */
void swi_files_close_idle(swi_open_files *files);

/* Makes a network filesystem forget what it knew of the files, which may have grown since. */
void swi_files_revalidate(swi_open_files *files);

sw_status swi_files_size(swi_open_files *files, swi_file_id id, uint64_t *size, sw_error *error);

#endif
