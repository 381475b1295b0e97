#include "net/comm.h"

#include <stdlib.h>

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
    SW_TRY(sw_agree(comm, comm->rank == 0 ? SW_OK : swi_bytes_resize(bytes, size, error), error));
    return comm->broadcast(comm, 0, bytes->data, size, error);
}

/* ---- The communicator of a serial program ---- */

typedef struct serial_comm {
    sw_comm comm;
    uint64_t shared[8];
} serial_comm;

static sw_status serial_send(sw_comm *comm, int to, const void *data, size_t size, bool paced,
                             sw_error *error) {
    (void)comm, (void)data, (void)size, (void)paced;
    return SW_FAIL(error, SW_E_COMM, "a serial program cannot send to rank %d", to);
}

static sw_status serial_receive(sw_comm *comm, int from, void *data, size_t capacity, size_t *size,
                                sw_error *error) {
    (void)comm, (void)data, (void)capacity;
    *size = 0;
    return SW_FAIL(error, SW_E_COMM, "a serial program cannot receive from rank %d", from);
}

static sw_status serial_broadcast(sw_comm *comm, int root, void *data, size_t size,
                                  sw_error *error) {
    (void)comm, (void)root, (void)data, (void)size, (void)error;
    return SW_OK;
}

static sw_status serial_minimum(sw_comm *comm, int64_t *values, int count, sw_error *error) {
    return serial_broadcast(comm, 0, values, (size_t)count * sizeof *values, error);
}

static sw_status serial_sum(sw_comm *comm, uint64_t value, uint64_t *before, uint64_t *total,
                            sw_error *error) {
    (void)comm, (void)error;
    *before = 0;
    *total = value;
    return SW_OK;
}

static sw_status serial_split(sw_comm *comm, int colour, sw_comm **part, sw_error *error) {
    (void)comm;
    *part = NULL;
    return colour == SW_COMM_NONE ? SW_OK : swi_serial_comm(part, error);
}

static sw_status serial_share(sw_comm *comm, void **memory, sw_error *error) {
    (void)error;
    *memory = ((serial_comm *)comm)->shared;
    return SW_OK;
}

static void serial_release(sw_comm *comm, bool alone) {
    (void)alone;
    free(comm);
}

sw_status swi_serial_comm(sw_comm **comm, sw_error *error) {
    serial_comm *serial = calloc(1, sizeof *serial);
    if (!serial)
        return SW_NO_MEMORY(error);
    serial->comm = (sw_comm){SW_SIZED(sw_comm),
                             .size = 1,
                             .send = serial_send,
                             .receive = serial_receive,
                             .broadcast = serial_broadcast,
                             .minimum = serial_minimum,
                             .sum = serial_sum,
                             .split = serial_split,
                             .share = serial_share,
                             .release = serial_release};
    *comm = &serial->comm;
    return SW_OK;
}
