/* The link between two communicators of one job: an intercommunicator of the library's own.
 *
 * Making it must not involve the job's other ranks, and must not meet the program's messages. By
 * the standard, MPI_Comm_create_group does neither. But Open MPI runs it on the parent's
 * point-to-point tags, where a pending wildcard receive would take its messages. So there, a port
 * is used if the launcher is Open MPI's own; other launchers may not serve ports. */
#include <stdlib.h>
#include <string.h>

#include "net/mpi/mpi_comm.h"

typedef struct mpi_link {
    sw_link link;
    MPI_Comm handle;
} mpi_link;

_Static_assert(sizeof(MPI_Request) <= sizeof(sw_transfer), "a transfer holds a request");

/* ---- Messages ---- */

static MPI_Comm between(const sw_link *link) {
    return ((const mpi_link *)link)->handle;
}

static uint64_t bits_of(MPI_Request request) {
    uint64_t bits = 0;
    memcpy(&bits, &request, sizeof(MPI_Request));
    return bits;
}

/* A transfer of 0 means none, but a live request may have any bits except those of
 * MPI_REQUEST_NULL. So the bits are XORed with those. */
static sw_transfer transfer_of(MPI_Request request) {
    return bits_of(request) ^ bits_of(MPI_REQUEST_NULL);
}

static MPI_Request request_of(const sw_transfer *transfer) {
    uint64_t bits = *transfer ^ bits_of(MPI_REQUEST_NULL);
    MPI_Request request;
    memcpy(&request, &bits, sizeof(MPI_Request));
    return request;
}

static sw_status watch(MPI_Request request, sw_transfer *transfer, sw_error *error) {
    if (!transfer)
        return CALL(error, MPI_Request_free, &request);
    *transfer = transfer_of(request);
    return SW_OK;
}

static int tag_of(int tag) {
    return tag == SW_LINK_ANY ? MPI_ANY_TAG : tag;
}

static sw_status link_send(sw_link *link, int to, int tag, const void *data, size_t size,
                           bool paced, sw_transfer *transfer, sw_error *error) {
    MPI_Request request;
    SW_TRY(check_usable(size, error));
    SW_TRY(check((paced ? MPI_Issend : MPI_Isend)(data, (int)size, MPI_BYTE, to, tag, between(link),
                                                  &request),
                 "MPI_Isend", error));
    return watch(request, transfer, error);
}

static sw_status link_receive(sw_link *link, int from, int tag, void *data, size_t size,
                              sw_transfer *transfer, sw_error *error) {
    MPI_Request request;
    SW_TRY(check_usable(size, error));
    SW_TRY(CALL(error, MPI_Irecv, data, (int)size, MPI_BYTE, from, tag_of(tag), between(link),
                &request));
    return watch(request, transfer, error);
}

static sw_status link_probe(sw_link *link, int from, int tag, sw_envelope *envelope,
                            sw_error *error) {
    MPI_Status status;
    int found = 0;
    int size = 0;
    envelope->found = false;
    SW_TRY(check_usable(0, error));
    SW_TRY(CALL(error, MPI_Iprobe, from == SW_LINK_ANY ? MPI_ANY_SOURCE : from, tag_of(tag),
                between(link), &found, &status));
    if (!found)
        return SW_OK;
    SW_TRY(CALL(error, MPI_Get_count, &status, MPI_BYTE, &size));
    *envelope = (sw_envelope){true, status.MPI_SOURCE, status.MPI_TAG, (size_t)size};
    return SW_OK;
}

static sw_status link_test(sw_link *link, sw_transfer *transfer, sw_error *error) {
    (void)link;
    if (*transfer == 0)
        return SW_OK;
    MPI_Request request = request_of(transfer);
    int ended = 0;
    SW_TRY(check_usable(0, error));
    int code = MPI_Test(&request, &ended, MPI_STATUS_IGNORE);
    *transfer = transfer_of(request);
    return check(code, "MPI_Test", error);
}

static void link_forget(sw_link *link, sw_transfer *transfer, void *memory) {
    (void)link;
    MPI_Request request = request_of(transfer);
    int key;
    if (*transfer != 0 && is_running())
        (void)MPI_Request_free(&request);
    *transfer = 0;
    /* MPI holds the pointer from now on, so that a leak checker does not blame the program. */
    if (memory && is_running() &&
        MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN, &key, NULL) ==
            MPI_SUCCESS) {
        (void)MPI_Comm_set_attr(MPI_COMM_SELF, key, memory);
        (void)MPI_Comm_free_keyval(&key);
    }
}

static void link_release(sw_link *link, bool alone) {
    if (!alone && is_running())
        (void)MPI_Comm_free(&((mpi_link *)link)->handle);
    free(link);
}

/* ---- Meeting ---- */

static bool uses_ports(void) {
#ifdef OPEN_MPI
    return getenv("OMPI_COMM_WORLD_SIZE") != NULL;
#else
    return false;
#endif
}

static uint64_t identify_job(int ranks) {
    static const char *const variables[] = {"PMIX_NAMESPACE", "PMI_KVSNAME", "PMI_JOBID",
                                            "PALS_APID", NULL};
    const char *name = NULL;
    for (const char *const *at = variables; *at && !name; at++)
        name = getenv(*at);
    uint64_t job = (uint64_t)ranks;
    for (; name && *name; name++)
        job = (job ^ (uint8_t)*name) * 0x100000001b3U;
    return job;
}

sw_status swi_mpi_address(sw_comm *comm, sw_address *address, sw_error *error) {
    char *port = ((mpi_comm *)comm)->port;
    int rank = 0;
    int ranks = 0;
    SW_TRY(check_usable(0, error));
    SW_TRY(CALL(error, MPI_Comm_rank, MPI_COMM_WORLD, &rank));
    SW_TRY(CALL(error, MPI_Comm_size, MPI_COMM_WORLD, &ranks));
    if (ranks <= comm->size)
        return SW_FAIL(error, SW_E_UNSUPPORTED,
                       "the communicator has all ranks of the job, which leaves none for the other "
                       "side; launch both sides in one job, and split MPI_COMM_WORLD");
    if (uses_ports() && !port[0])
        SW_TRY(CALL(error, MPI_Open_port, MPI_INFO_NULL, port));
    *address = (sw_address){.job = identify_job(ranks), .rank = rank};
    memcpy(address->port, port, strnlen(port, sizeof address->port - 1));
    return SW_OK;
}

/* A communicator of the two ranks 0, the host's first. */
static sw_status pair_up(int other, bool host, MPI_Comm *pair, sw_error *error) {
    int members[2] = {other, other};
    int *highest_tag = NULL;
    int known = 0;
    MPI_Group world;
    MPI_Group both;
    SW_TRY(CALL(error, MPI_Comm_rank, MPI_COMM_WORLD, &members[!host]));
    SW_TRY(CALL(error, MPI_Comm_get_attr, MPI_COMM_WORLD, MPI_TAG_UB, &highest_tag, &known));
    SW_TRY(CALL(error, MPI_Comm_group, MPI_COMM_WORLD, &world));
    int code = MPI_Group_incl(world, 2, members, &both);
    (void)MPI_Group_free(&world);
    SW_TRY(check(code, "MPI_Group_incl", error));
    code = MPI_Comm_create_group(MPI_COMM_WORLD, both, known ? *highest_tag : SHRT_MAX, pair);
    (void)MPI_Group_free(&both);
    SW_TRY(check(code, "MPI_Comm_create_group", error));
    return CALL(error, MPI_Comm_set_errhandler, *pair, MPI_ERRORS_RETURN);
}

static sw_status join_by_pair(sw_comm *comm, const sw_address *other, bool host, MPI_Comm *handle,
                              sw_error *error) {
    MPI_Comm pair = MPI_COMM_NULL;
    SW_TRY(sw_agree(comm, comm->rank == 0 ? pair_up((int)other->rank, host, &pair, error) : SW_OK,
                    error));
    int code = MPI_Intercomm_create(handle_of(comm), 0, pair, host ? 1 : 0, 0, handle);
    if (pair != MPI_COMM_NULL)
        (void)MPI_Comm_free(&pair);
    return check(code, "MPI_Intercomm_create", error);
}

static sw_status join(sw_comm *comm, const sw_address *other, bool host, MPI_Comm *handle,
                      sw_error *error) {
    const mpi_comm *self = (const mpi_comm *)comm;
    bool by_port = comm->rank == 0 && self->port[0] && other->port[0];
    SW_TRY(comm->broadcast(comm, 0, &by_port, sizeof by_port, error));
    if (!by_port)
        return join_by_pair(comm, other, host, handle, error);
    return host
               ? CALL(error, MPI_Comm_accept, self->port, MPI_INFO_NULL, 0, self->handle, handle)
               : CALL(error, MPI_Comm_connect, other->port, MPI_INFO_NULL, 0, self->handle, handle);
}

/* Over an intercommunicator, a reduction gives each side the other's result. */
static sw_status agree_across(MPI_Comm handle, bool ready, sw_error *error) {
    int own = ready;
    int theirs = 0;
    int ours = 0;
    SW_TRY(CALL(error, MPI_Allreduce, &own, &theirs, 1, MPI_INT, MPI_MIN, handle));
    SW_TRY(CALL(error, MPI_Allreduce, &theirs, &ours, 1, MPI_INT, MPI_MIN, handle));
    return ours && theirs ? SW_OK : SW_FAIL(error, SW_E_MEMORY, "out of memory for a communicator");
}

sw_status swi_mpi_meet(sw_comm *comm, const sw_address *other, bool host, sw_link **link,
                       sw_error *error) {
    mpi_link made = {.link = {SW_SIZED(sw_link), .send = link_send, .receive = link_receive,
                              .probe = link_probe, .test = link_test, .forget = link_forget,
                              .release = link_release}};
    SW_TRY(join(comm, other, host, &made.handle, error));
    mpi_link *self = malloc(sizeof *self);
    bool ready = self && MPI_Comm_set_errhandler(made.handle, MPI_ERRORS_RETURN) == MPI_SUCCESS &&
                 MPI_Comm_remote_size(made.handle, &made.link.peers) == MPI_SUCCESS;
    sw_status status = agree_across(made.handle, ready, error);
    if (status != SW_OK) {
        free(self);
        (void)MPI_Comm_free(&made.handle);
        return status;
    }
    *self = made;
    *link = &self->link;
    return SW_OK;
}
