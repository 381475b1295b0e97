/* What the files of the stepwell-mpi library share. */
#ifndef SWI_MPI_COMM_H
#define SWI_MPI_COMM_H

#include <limits.h>
#include <stepwell_mpi.h>
#include <string.h>

#include "base/error.h"

#define SHARED_BYTES 64

typedef struct mpi_comm {
    sw_comm comm;
    MPI_Comm handle;
    void *shared;     /* mapped, or NULL */
    int callers_rank; /* in the communicator that the caller gave */
    uint64_t unshared[SHARED_BYTES / sizeof(uint64_t)];
} mpi_comm;

static inline MPI_Comm handle_of(const sw_comm *comm) {
    return ((const mpi_comm *)comm)->handle;
}

static inline sw_status check(int code, const char *call, sw_error *error) {
    if (code == MPI_SUCCESS)
        return SW_OK;
    char cause[MPI_MAX_ERROR_STRING] = "";
    int length;
    (void)MPI_Error_string(code, cause, &length);
    /* Some give a stack of causes, on several lines. */
    for (char *end = cause; (end = strchr(end, '\n'));)
        *end = ' ';
    return SW_FAIL(error, SW_E_COMM, "%s failed: %s", call, cause);
}

/* Calls an MPI function, and gives its result as an sw_status. */
#define CALL(error, function, ...) check(function(__VA_ARGS__), #function, error)

static inline bool is_running(void) {
    int started = 0;
    int ended = 1;
    return MPI_Initialized(&started) == MPI_SUCCESS && MPI_Finalized(&ended) == MPI_SUCCESS &&
           started && !ended;
}

/* MPI aborts the program for a call outside its lifetime, and counts in int. */
static inline sw_status check_usable(size_t size, sw_error *error) {
    if (!is_running())
        return SW_FAIL(error, SW_E_COMM, "MPI is not initialised, or is finalised already");
    return size <= INT_MAX ? SW_OK : SW_FAIL(error, SW_E_COMM, "a message exceeds 2 GiB");
}

/* For a communicator that the caller gave. */
static inline sw_status check_given(MPI_Comm comm, sw_error *error) {
    int is_inter = 0;
    SW_TRY(check_usable(0, error));
    if (comm == MPI_COMM_NULL)
        return SW_FAIL(error, SW_E_ARGUMENT, "the communicator is null");
    SW_TRY(CALL(error, MPI_Comm_test_inter, comm, &is_inter));
    return is_inter ? SW_FAIL(error, SW_E_ARGUMENT, "an intercommunicator cannot be used") : SW_OK;
}

#endif
