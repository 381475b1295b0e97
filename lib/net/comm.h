/* Helpers for sw_comm, through which all messages between ranks go. The collective ones give every
 * rank the same result, so that none goes on alone and waits for ever. */
#ifndef SWI_COMM_H
#define SWI_COMM_H

#include "base/bytes.h"

/* The communicator of a serial program. */
sw_status swi_serial_comm(sw_comm **comm, sw_error *error);

/* Accepts NULL. */
void swi_comm_release(sw_comm *comm, bool alone);

/* Collective. Gives every rank rank 0's bytes. */
sw_status swi_broadcast_bytes(sw_comm *comm, swi_bytes *bytes, sw_error *error);

/* Records this rank as the place of a failure that names none yet. */
static inline void swi_name_failing_rank(const sw_comm *comm, sw_error *error) {
    if (error->rank < 0 && comm->size > 1)
        error->rank = comm->rank;
}

#define SWI_NOBODY INT32_MAX /* as a rank */

/* Collective. Gives every rank the *error of `rank`, or succeeds if that is SWI_NOBODY. */
sw_status swi_spread_failure(sw_comm *comm, int64_t rank, sw_error *error);

#endif
