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
static inline void swi_claim_failure(const sw_comm *comm, sw_error *error) {
    if (error->rank < 0 && comm->size > 1)
        error->rank = comm->rank;
}

/* For each sw_call, the lowest rank that made it, or SWI_NOBODY. */
#define SWI_CALLS 3
#define SWI_NOBODY INT32_MAX
typedef struct swi_callers {
    int64_t rank[SWI_CALLS];
} swi_callers;

swi_callers swi_callers_of(sw_call call, int rank);

/* SW_E_MISMATCH if they made different calls. */
sw_status swi_callers_check(const swi_callers *callers, sw_error *error);

#endif
