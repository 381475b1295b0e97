/* Calls that MPI itself would answer by ending the job: before MPI_Init, after MPI_Finalize, and on
 * an intercommunicator. On two ranks. */
#include "support.h"

#include <fcntl.h>
#include <stepwell_mpi.h>
#include <unistd.h>

#define LARGE_ROW 100000

static sw_stats own = {SW_SIZED(sw_stats)}, least, most;

static void assert_all_calls_fail(MPI_Comm comm, sw_status status, const char *cause) {
    sw_writer *writer = NULL;
    sw_reader *reader = NULL;
    assert_fails(sw_writer_open_mpi(comm, DATASET, SW_REPLACE, NULL, &writer, &failure), status,
                 cause);
    assert_fails(sw_reader_open_mpi(comm, DATASET, NULL, &reader, &failure), status, cause);
    assert_fails(sw_stats_across(comm, &own, &least, &most, &failure), status, cause);
}

static void try_other_communicators(int rank) {
    MPI_Comm across;
    MPI_Intercomm_create(MPI_COMM_SELF, 0, MPI_COMM_WORLD, 1 - rank, 0, &across);
    assert_all_calls_fail(across, SW_E_ARGUMENT, "intercommunicator");
    assert_all_calls_fail(MPI_COMM_NULL, SW_E_ARGUMENT, "null");
    MPI_Comm_free(&across);
}

static void give_one_rank_unsized_statistics(int rank) {
    sw_stats unsized = {0};
    assert_fails(
        sw_stats_across(MPI_COMM_WORLD, rank == 1 ? &unsized : &own, &least, &most, &failure),
        SW_E_ARGUMENT, "struct_size", "rank 1");
}

int main(int argc, char **argv) {
    int rank;
    void *scratch = NULL;
    char folder[4096] = "";
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    assert_all_calls_fail(MPI_COMM_WORLD, SW_E_COMM, "not initialised");
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    try_other_communicators(rank);
    give_one_rank_unsized_statistics(rank);

    if (rank == 0)
        assert_true(enter_scratch(&scratch) == 0 && getcwd(folder, sizeof folder));
    MPI_Bcast(folder, sizeof folder, MPI_CHAR, 0, MPI_COMM_WORLD);
    assert_int_equal(chdir(folder), 0);
    /* Ranks of one shard reserve its space in memory that they share. */
    sw_writer *writer = NULL;
    assert_ok(sw_writer_open_mpi(MPI_COMM_WORLD, DATASET, SW_REPLACE,
                                 OPTIONS(.params = "{\"aggregators\": 1}"), &writer, &failure));
    commit_number(writer, "n", 7);
    MPI_Finalize();

    assert_all_calls_fail(MPI_COMM_WORLD, SW_E_COMM, "finalised");
    /* Rank 0's close ends the claim of all ranks, so it goes last. */
    while (rank == 0 && access("done", F_OK) != 0)
        usleep(1000);
    begin_step(writer);
    put_ramp(writer, define(writer, ROW("large", LARGE_ROW)), 0, LARGE_ROW, 0);
    assert_fails(sw_end_step(writer, &failure), SW_E_COMM, "finalised");
    assert_fails(sw_writer_close(writer, &failure), SW_E_COMM, "finalised");
    if (rank > 0)
        return creat("done", 0600) < 0;
    assert_history(7);
    return leave_scratch(&scratch);
}
