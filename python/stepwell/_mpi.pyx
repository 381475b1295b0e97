"""The only module that links MPI. It is loaded when a communicator is first given."""
from libc.stdint cimport uintptr_t

from stepwell cimport _lib as c
from stepwell._convert cimport check


cdef extern from "stepwell_mpi.h" nogil:
    """
    #define SW_TEXT_(x) #x
    #define SW_TEXT(x) SW_TEXT_(x)
    #if defined(OPEN_MPI)
    #define SW_MPI_NAME "Open MPI " SW_TEXT(OMPI_MAJOR_VERSION) "." SW_TEXT(OMPI_MINOR_VERSION)
    #elif defined(MPICH_VERSION)
    #define SW_MPI_NAME "MPICH " MPICH_VERSION
    #else
    #define SW_MPI_NAME "another MPI"
    #endif
    """
    const char *SW_MPI_NAME
    ctypedef void *MPI_Comm
    MPI_Comm MPI_COMM_WORLD
    MPI_Comm MPI_Comm_f2c(int)
    int MPI_Initialized(int *)
    c.sw_status sw_comm_from_mpi(MPI_Comm, c.sw_comm **, c.sw_error *)


library = SW_MPI_NAME.decode()


def is_running_as(uintptr_t world):
    """Tell whether the linked MPI is initialised, and has this handle for MPI_COMM_WORLD."""
    cdef int started = 0
    if world != <uintptr_t>MPI_COMM_WORLD:
        return False
    MPI_Initialized(&started)
    return started != 0


def duplicate(int fortran_handle):
    """Collective. Return the address of a new sw_comm."""
    cdef c.sw_comm *comm = NULL
    cdef c.sw_error error
    with nogil:
        status = sw_comm_from_mpi(MPI_Comm_f2c(fortran_handle), &comm, &error)
    check(status, &error)
    return <uintptr_t>comm
