/* Opening on a communicator. This is a library of its own, so that serial programs load no MPI. */
#include <stepwell_mpi.h>

#include "binding.h"

static bool is_running(void) {
    int started = 0, ended = 0;
    MPI_Initialized(&started);
    MPI_Finalized(&ended);
    return started && !ended;
}

static void abort_job(void) {
    if (is_running())
        MPI_Abort(MPI_COMM_WORLD, 1);
}

/* mpi_f08's type(MPI_Comm) holds nothing but the integer that the mpi module uses. */
static sw_status connect_to(swf_argument given, sw_comm **comm) {
    swf_before_exit(abort_job);
    bool is_handle = given->type == CFI_type_int || given->type == CFI_type_struct;
    if (!is_handle || given->rank != 0 || given->elem_len != sizeof(MPI_Fint) || !given->base_addr)
        return sw_fail(swf_error(), SW_E_ARGUMENT, 0, "comm must be an integer or type(MPI_Comm)");
    if (!is_running())
        return sw_fail(swf_error(), SW_E_COMM, 0,
                       "sw_open_mpi must come between MPI_Init and MPI_Finalize");
    MPI_Comm converted = MPI_Comm_f2c(*(const MPI_Fint *)given->base_addr);
    if (!converted)
        return sw_fail(swf_error(), SW_E_ARGUMENT, 0, "comm is not a communicator");
    return sw_comm_from_mpi(converted, comm, swf_error());
}

SW_API void sw_fortran_open_writer_mpi(swf_writer *writer, swf_argument comm, swf_argument path,
                                       const int *mode, swf_argument config, swf_argument params,
                                       swf_argument io, swf_argument timeout,
                                       swf_argument restart_at, int *status) {
    sw_comm *own = NULL;
    sw_status connected = connect_to(comm, &own);
    swf_open_writer(connected, own, writer, path, mode, config, params, io, timeout, restart_at,
                    status);
}

SW_API void sw_fortran_open_reader_mpi(swf_reader *reader, swf_argument comm, swf_argument path,
                                       swf_argument config, swf_argument params, swf_argument io,
                                       swf_argument timeout, int *status) {
    sw_comm *own = NULL;
    sw_status connected = connect_to(comm, &own);
    swf_open_reader(connected, own, reader, path, config, params, io, timeout, status);
}
