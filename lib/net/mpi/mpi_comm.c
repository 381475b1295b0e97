/* sw_comm on MPI. */
#include "net/mpi/mpi_comm.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static sw_status mpi_send(sw_comm *comm, int to, const void *data, size_t size, bool paced,
                          sw_error *error) {
    SW_TRY(check_usable(size, error));
    return check((paced ? MPI_Ssend : MPI_Send)(data, (int)size, MPI_BYTE, to, 0, handle_of(comm)),
                 "MPI_Send", error);
}

static sw_status mpi_receive(sw_comm *comm, int from, void *data, size_t capacity, size_t *size,
                             sw_error *error) {
    MPI_Status status;
    int count = 0;
    SW_TRY(check_usable(capacity, error));
    SW_TRY(CALL(error, MPI_Recv, data, (int)capacity, MPI_BYTE, from, 0, handle_of(comm), &status));
    SW_TRY(CALL(error, MPI_Get_count, &status, MPI_BYTE, &count));
    *size = (size_t)count;
    return SW_OK;
}

static sw_status mpi_broadcast(sw_comm *comm, int root, void *data, size_t size, sw_error *error) {
    SW_TRY(check_usable(size, error));
    return CALL(error, MPI_Bcast, data, (int)size, MPI_BYTE, root, handle_of(comm));
}

static sw_status mpi_minimum(sw_comm *comm, int64_t *values, int count, sw_error *error) {
    SW_TRY(check_usable(0, error));
    return CALL(error, MPI_Allreduce, MPI_IN_PLACE, values, count, MPI_INT64_T, MPI_MIN,
                handle_of(comm));
}

static sw_status mpi_sum(sw_comm *comm, uint64_t value, uint64_t *before, uint64_t *total,
                         sw_error *error) {
    SW_TRY(check_usable(0, error));
    SW_TRY(CALL(error, MPI_Scan, &value, before, 1, MPI_UINT64_T, MPI_SUM, handle_of(comm)));
    *before -= value;
    return CALL(error, MPI_Allreduce, &value, total, 1, MPI_UINT64_T, MPI_SUM, handle_of(comm));
}

/* Returns 0 or an errno. */
static int map_shared(mpi_comm *self, const char *name, int flags) {
    int fd = shm_open(name, O_RDWR | flags, 0600);
    if (fd < 0)
        return errno;
    /* Allocated now, because a full /dev/shm would otherwise show as SIGBUS. */
    int cause = flags ? posix_fallocate(fd, 0, SHARED_BYTES) : 0;
    void *memory =
        cause ? MAP_FAILED : mmap(NULL, SHARED_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (memory != MAP_FAILED)
        self->shared = memory;
    else if (!cause)
        cause = errno;
    (void)close(fd);
    return cause;
}

/* Uses POSIX shared memory. MPI's shared windows do not work with some of its one-sided components,
 * and end with MPI_Finalize. */
static sw_status mpi_share(sw_comm *comm, void **memory, sw_error *error) {
    mpi_comm *self = (mpi_comm *)comm;
    char name[80] = "";
    int cause = 0;
    *memory = self->unshared;
    if (comm->size == 1)
        return SW_OK;
    SW_TRY(check_usable(0, error));
    if (comm->rank == 0) {
        (void)snprintf(name, sizeof name, "/stepwell-%ld-%p-%a", (long)getpid(), (void *)self,
                       MPI_Wtime());
        cause = map_shared(self, name, O_CREAT | O_EXCL);
    }
    sw_status status = mpi_broadcast(comm, 0, name, sizeof name, error);
    if (status == SW_OK && comm->rank != 0)
        cause = map_shared(self, name, 0);
    if (status == SW_OK)
        status = CALL(error, MPI_Barrier, self->handle);
    if (comm->rank == 0 && cause != EEXIST)
        (void)shm_unlink(name);
    if (status == SW_OK && cause != 0)
        return sw_fail(error, SW_E_IO, cause, "cannot share memory between the ranks of a node");
    *memory = self->shared;
    return status;
}

static void mpi_release(sw_comm *comm, bool alone) {
    mpi_comm *self = (mpi_comm *)comm;
    if (self->shared)
        (void)munmap(self->shared, SHARED_BYTES);
    if (!alone && is_running())
        (void)MPI_Comm_free(&self->handle);
    free(self);
}

static sw_status mpi_split(sw_comm *comm, int colour, sw_comm **part, sw_error *error);

/* Takes over `handle`, which is MPI_COMM_NULL on a rank that joins no part. It is collective over
 * `parent`, so that one rank's lack of memory fails all of them. */
static sw_status wrap(MPI_Comm parent, MPI_Comm handle, int callers_rank, sw_comm **result,
                      sw_error *error) {
    mpi_comm made = {.comm = {SW_SIZED(sw_comm), .send = mpi_send, .receive = mpi_receive,
                              .broadcast = mpi_broadcast, .minimum = mpi_minimum, .sum = mpi_sum,
                              .split = mpi_split, .share = mpi_share, .release = mpi_release},
                     .handle = handle,
                     .callers_rank = callers_rank};
    bool member = handle != MPI_COMM_NULL;
    mpi_comm *self = member ? malloc(sizeof *self) : NULL;
    bool ready =
        !member || (self && MPI_Comm_set_errhandler(handle, MPI_ERRORS_RETURN) == MPI_SUCCESS &&
                    MPI_Comm_rank(handle, &made.comm.rank) == MPI_SUCCESS &&
                    MPI_Comm_size(handle, &made.comm.size) == MPI_SUCCESS);
    int failed = ready ? INT_MAX : callers_rank;
    sw_status status =
        CALL(error, MPI_Allreduce, MPI_IN_PLACE, &failed, 1, MPI_INT, MPI_MIN, parent);
    if (status == SW_OK && failed != INT_MAX) {
        status = SW_FAIL(error, SW_E_MEMORY, "out of memory for a communicator on rank %d", failed);
        if (error)
            error->rank = failed;
    }
    if (status != SW_OK) {
        free(self);
        if (member)
            (void)MPI_Comm_free(&handle);
        return status;
    }
    if (self)
        *self = made;
    *result = (sw_comm *)self;
    return SW_OK;
}

static sw_status mpi_split(sw_comm *comm, int colour, sw_comm **part, sw_error *error) {
    MPI_Comm parent = handle_of(comm);
    MPI_Comm handle;
    *part = NULL;
    SW_TRY(check_usable(0, error));
    int code = colour == SW_COMM_NODE
                   ? MPI_Comm_split_type(parent, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &handle)
                   : MPI_Comm_split(parent, colour < 0 ? MPI_UNDEFINED : colour, 0, &handle);
    SW_TRY(check(code, "MPI_Comm_split", error));
    return wrap(parent, handle, ((mpi_comm *)comm)->callers_rank, part, error);
}

sw_status sw_comm_from_mpi(MPI_Comm comm, sw_comm **result, sw_error *error) {
    int rank = 0;
    MPI_Comm handle;
    if (!result)
        return SW_FAIL(error, SW_E_ARGUMENT, "sw_comm_from_mpi: the result is null");
    *result = NULL;
    SW_TRY(check_given(comm, error));
    SW_TRY(CALL(error, MPI_Comm_rank, comm, &rank));
    SW_TRY(CALL(error, MPI_Comm_dup, comm, &handle));
    return wrap(handle, handle, rank, result, error);
}

sw_status sw_writer_open_mpi(MPI_Comm comm, const char *path, sw_mode mode,
                             const sw_options *options, sw_writer **writer, sw_error *error) {
    sw_comm *own = NULL;
    if (writer)
        *writer = NULL;
    SW_TRY(sw_comm_from_mpi(comm, &own, error));
    return sw_writer_open_on(own, path, mode, options, writer, error);
}

sw_status sw_reader_open_mpi(MPI_Comm comm, const char *path, const sw_options *options,
                             sw_reader **reader, sw_error *error) {
    sw_comm *own = NULL;
    if (reader)
        *reader = NULL;
    SW_TRY(sw_comm_from_mpi(comm, &own, error));
    return sw_reader_open_on(own, path, options, reader, error);
}
