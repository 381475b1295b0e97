/* A dataset's files, open for reading on a bounded number of descriptors.
 *
 * It takes no lock, so a child forked at any moment can go on using it. */
#ifndef SWI_POOL_H
#define SWI_POOL_H

#include <stdatomic.h>

#include "native/format/files.h"

#define SWI_POOL_SLOTS 64

typedef struct swi_pool_slot {
    atomic_int users; /* -1 while a thread replaces the file */
    atomic_bool recent;
    _Atomic swi_file_id id;
    sw_file file;
} swi_pool_slot;

typedef struct swi_pool {
    const char *path;
    _Atomic(sw_file *) folder; /* opened at first need, so that idle ranks touch no storage */
    sw_prefix prefix;          /* set before any file is borrowed */
    size_t size;
    atomic_size_t hand;
    swi_pool_slot slots[SWI_POOL_SLOTS];
} swi_pool;

/* A file on loan; `file` points into the pool or at `own`. */
typedef struct swi_loan {
    const sw_file *file;
    swi_pool_slot *slot;
    sw_file own;
} swi_loan;

/* The pool starts as all zero, and borrows `path`. */
void swi_pool_init(swi_pool *pool, const char *path, size_t size);
void swi_pool_free(swi_pool *pool);

/* The pool keeps it open. */
sw_status swi_pool_folder(swi_pool *pool, sw_file *folder, sw_error *error);

sw_status swi_pool_borrow(swi_pool *pool, swi_file_id id, swi_loan *loan, sw_error *error);
void swi_pool_return(swi_loan *loan);

/* Opens a file anew, outside the pool. */
sw_status swi_pool_open(swi_pool *pool, swi_file_id id, sw_file *file, sw_error *error);

/* Closes the files that nobody is using. */
void swi_pool_close_idle(swi_pool *pool);

/* Makes a network filesystem forget what it knew of the files, which may have grown since. */
void swi_pool_revalidate(swi_pool *pool);

sw_status swi_pool_file_size(swi_pool *pool, swi_file_id id, uint64_t *size, sw_error *error);

#endif
