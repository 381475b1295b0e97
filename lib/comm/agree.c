/* Bringing all ranks to one result, so that none goes on alone and waits for ever. */
#include <inttypes.h>

#include "comm/comm.h"

void swi_comm_release(sw_comm *comm, bool alone) {
    if (comm)
        comm->release(comm, alone);
}

static sw_status spread_failure(sw_comm *comm, int64_t rank, sw_error *error) {
    sw_error failure = {0};
    if (comm->rank == rank) {
        failure = *error;
        swi_claim_failure(comm, &failure);
    }
    SW_TRY(comm->broadcast(comm, (int)rank, &failure, sizeof failure, error));
    *error = failure;
    return failure.status;
}

sw_status sw_agree(sw_comm *comm, sw_status status, sw_error *error) {
    int64_t failed = status == SW_OK ? SWI_NOBODY : comm->rank;
    SW_TRY(comm->minimum(comm, &failed, 1, error));
    return failed == SWI_NOBODY ? SW_OK : spread_failure(comm, failed, error);
}

sw_status swi_broadcast_bytes(sw_comm *comm, swi_bytes *bytes, sw_error *error) {
    uint64_t size = bytes->size;
    SW_TRY(comm->broadcast(comm, 0, &size, sizeof size, error));
    if (size == 0) {
        swi_bytes_clear(bytes);
        return SW_OK;
    }
    SW_TRY(sw_agree(comm, comm->rank == 0 ? SW_OK : swi_bytes_allot(bytes, size, error), error));
    return comm->broadcast(comm, 0, bytes->data, size, error);
}

swi_callers swi_callers_of(sw_call call, int rank) {
    swi_callers callers = {{SWI_NOBODY, SWI_NOBODY, SWI_NOBODY}};
    callers.rank[call] = rank;
    return callers;
}

sw_status swi_callers_check(const swi_callers *callers, sw_error *error) {
    static const char *const names[SWI_CALLS] = {"end_step or cancel_step", "sync", "close"};
    for (int a = 0; a < SWI_CALLS; a++)
        for (int b = a + 1; b < SWI_CALLS; b++) {
            if (callers->rank[a] == SWI_NOBODY || callers->rank[b] == SWI_NOBODY)
                continue;
            sw_fail(error, SW_E_MISMATCH, 0,
                    "ranks made different collective calls: rank %" PRId64
                    " called %s, but rank %" PRId64 " called %s",
                    callers->rank[a], names[a], callers->rank[b], names[b]);
            error->rank = (int)callers->rank[b];
            return SW_E_MISMATCH;
        }
    return SW_OK;
}

sw_status sw_round_agree(sw_comm *comm, sw_round *round, sw_error *error) {
    swi_callers callers = swi_callers_of(round->call, comm->rank);
    int64_t lowest[SWI_CALLS + 1];
    memcpy(lowest, callers.rank, sizeof callers.rank);
    lowest[SWI_CALLS] = round->failure ? comm->rank : SWI_NOBODY;
    SW_TRY(comm->minimum(comm, lowest, SWI_CALLS + 1, error));
    memcpy(callers.rank, lowest, sizeof callers.rank);
    round->closed = callers.rank[SW_CALL_CLOSE] != SWI_NOBODY;
    SW_TRY(swi_callers_check(&callers, error));
    if (round->failure)
        *error = *round->failure;
    return lowest[SWI_CALLS] == SWI_NOBODY ? SW_OK : spread_failure(comm, lowest[SWI_CALLS], error);
}
