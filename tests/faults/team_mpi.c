#include "team.h"

#include <sched.h>
#include <stepwell_mpi.h>
#include <time.h>

static int rank;
static int ranks;

/* Takes the place of the C library's. A waiting rank that yields goes behind every busy process,
 * and a run of thousands of collectives then takes hours; one that sleeps does not. */
int sched_yield(void) {
    return nanosleep(&(struct timespec){.tv_nsec = 20000}, NULL);
}

void team_start(void) {
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
}

void team_stop(void) {
    MPI_Finalize();
}

int team_rank(void) {
    return rank;
}

int team_size(void) {
    return ranks;
}

void team_share(int from, void *data, size_t size) {
    if (rank != from)
        memset(data, 0, size);
    MPI_Allreduce(MPI_IN_PLACE, data, (int)size, MPI_BYTE, MPI_BOR, MPI_COMM_WORLD);
}

sw_status team_open(sw_mode mode, const sw_options *options, sw_writer **writer, sw_error *error) {
    return sw_writer_open_mpi(MPI_COMM_WORLD, DATASET, mode, options, writer, error);
}
