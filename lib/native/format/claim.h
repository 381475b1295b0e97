/* The file `writer.claim`, which names the dataset's one writer by a random token.
 *
 * A lock keeps a second writer out, but some filesystems have none, or one for each node. So the
 * token is also a lease: a writer reads it again before it changes a file, unless it did so a
 * moment ago, and whoever takes it from a writer that may be alive waits for that moment to pass.
 * Reading it also tells a rank that it sees rank 0's folder, and that nobody has deleted the
 * dataset. */
#ifndef SWI_CLAIM_H
#define SWI_CLAIM_H

#include <stdatomic.h>

#include "native/format/files.h"

typedef struct swi_claimant {
    uint64_t token;
    uint64_t host;
    uint64_t process, birth; /* as in swi_process_birth; both are 0 if it holds the lock */
    uint64_t checksum;
} swi_claimant;

/* The caller sets the first two members, and on other ranks than the one that takes it the token.
 */
typedef struct swi_claim {
    sw_file folder; /* plain, and borrowed */
    _Atomic double
        *valid_until; /* the ranks of a shard share it, so that few of them have to look */
    uint64_t token;

    bool taken, had_claimant;
    swi_claimant earlier;
} swi_claim;

/* `lock` has been taken, as far as the filesystem has locks. */
sw_status swi_claim_take(swi_claim *claim, const sw_lock *lock, sw_error *error);

/* Reads the file. SW_E_LOCKED if it names another writer, and SW_E_IO with ENOENT if it is gone. */
sw_status swi_claim_check(const swi_claim *claim, sw_error *error);

/* Comes before each change to the dataset. Any thread may call it, also with no claim. */
static inline sw_status swi_claim_hold(const swi_claim *claim, sw_error *error) {
    return !claim || !claim->valid_until || swi_now() < *claim->valid_until
               ? SW_OK
               : swi_claim_check(claim, error);
}

/* With `unchanged`, the claim goes back to whom it was taken from. */
void swi_claim_release(swi_claim *claim, bool unchanged);

/* Stands in for testing a lock where there are none. It can tell only of this machine's writers. */
sw_lock_state swi_claim_test(const sw_file *folder);

/* The error for a file that was deleted or replaced under its writer, and a check that gives it. */
sw_status swi_gone(const char *name, sw_error *error);
sw_status swi_check_in_place(const sw_file *folder, const char *name, const sw_file *file,
                             sw_error *error);

#endif
