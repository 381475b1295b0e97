/* Bringing all ranks to one result, so that none goes on alone and waits for ever. */
#include "net/comm.h"

void swi_comm_release(sw_comm *comm, bool alone) {
    if (comm)
        comm->release(comm, alone);
}

sw_status swi_spread_failure(sw_comm *comm, int64_t rank, sw_error *error) {
    if (rank == SWI_NOBODY)
        return SW_OK;
    sw_error failure = {0};
    if (comm->rank == rank) {
        failure = *error;
        swi_name_failing_rank(comm, &failure);
    }
    SW_TRY(comm->broadcast(comm, (int)rank, &failure, sizeof failure, error));
    *error = failure;
    return failure.status;
}

sw_status sw_agree(sw_comm *comm, sw_status status, sw_error *error) {
    int64_t failed = status == SW_OK ? SWI_NOBODY : comm->rank;
    SW_TRY(comm->minimum(comm, &failed, 1, error));
    return swi_spread_failure(comm, failed, error);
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
