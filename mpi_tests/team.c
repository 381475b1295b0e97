#include "team.h"

#include <limits.h>
#include <sanitizer/lsan_interface.h>
#include <unistd.h>

struct team team;

/* Sleeps, as ranks that spin in MPI would take the cores from those at work. */
static void rest_until_all_arrive(MPI_Comm comm) {
    MPI_Request request;
    MPI_Ibarrier(comm, &request);
    for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done;)
        usleep(500);
}

void team_barrier(void) {
    rest_until_all_arrive(team.comm);
}

static void run_in_shared_folder(const team_test *test) {
    void *scratch = NULL;
    char folder[PATH_MAX] = "";
    if (team.first) {
        print_message("%s on %d\n", test->name, team.size);
        assert_int_equal(enter_scratch(&scratch), 0);
        assert_non_null(getcwd(folder, sizeof folder));
    }
    MPI_Bcast(folder, sizeof folder, MPI_CHAR, 0, team.comm);
    assert_int_equal(chdir(folder), 0);
    test->run();
    team_barrier();
    assert_int_equal(team.first ? leave_scratch(&scratch) : chdir("/"), 0);
}

static void run_on_team(const team_test *test, int size) {
    int world_size;
    MPI_Comm_size(MPI_COMM_WORLD, &world_size);
    assert_in_range(size, 1, world_size);
    MPI_Comm_rank(MPI_COMM_WORLD, &team.rank);
    MPI_Comm_split(MPI_COMM_WORLD, team.rank < size ? 0 : MPI_UNDEFINED, 0, &team.comm);
    team.size = size;
    team.first = team.rank == 0;
    team.last = team.rank == size - 1;
    if (team.comm != MPI_COMM_NULL) {
        run_in_shared_folder(test);
        MPI_Comm_free(&team.comm);
    }
    rest_until_all_arrive(MPI_COMM_WORLD);
}

/* MPI leaks while it starts and ends, so LeakSanitizer, if present, looks only in between. */
#pragma weak __lsan_disable
#pragma weak __lsan_enable
#pragma weak __lsan_do_leak_check

const char *__lsan_default_suppressions(void) {
    return "leak:libpmix.so\n";
}

static void call_if_present(void (*function)(void)) {
    if (function)
        function();
}

int run_team_tests(int argc, char **argv, const team_test *tests, size_t count) {
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    call_if_present(__lsan_disable);
    MPI_Init(&argc, &argv);
    call_if_present(__lsan_enable);
    choose_engine(argc, argv);
    for (size_t i = 0; i < count; i++)
        for (size_t k = 0; k < MOST_SIZES && tests[i].sizes[k]; k++)
            run_on_team(&tests[i], tests[i].sizes[k]);
    call_if_present(__lsan_do_leak_check);
    return MPI_Finalize();
}

sw_writer *team_writer(sw_mode mode, const char *params) {
    sw_writer *writer = NULL;
    team_barrier(); /* another rank may still be reading what this replaces */
    assert_ok(sw_writer_open_mpi(team.comm, DATASET, mode,
                                 OPTIONS(.config = engine_config, .params = params), &writer,
                                 &failure));
    return writer;
}

sw_reader *team_reader(void) {
    sw_reader *reader = NULL;
    assert_ok(sw_reader_open_mpi(team.comm, DATASET, OPTIONS(.config = engine_config), &reader,
                                 &failure));
    return reader;
}

sw_reader *team_finish_and_read(sw_writer *writer) {
    end_step(writer);
    close_writer(writer);
    return team_reader();
}

void assert_failure_is_shared(void) {
    sw_error first = failure;
    MPI_Bcast(&first, sizeof first, MPI_BYTE, 0, team.comm);
    assert_string_equal(failure.message, first.message);
    assert_int_equal(failure.os_errno, first.os_errno);
    assert_int_equal(failure.rank, first.rank);
}

void put_share(sw_writer *writer, const char *name, uint64_t length, int64_t value) {
    const sw_writer_info *info = sw_writer_describe(writer);
    uint64_t start = 0, count = 0;
    assert_ok(sw_split(length, info->ranks, info->rank, &start, &count, &failure));
    sw_variable row = define(writer, ROW(name, length));
    put_ramp(writer, row, start, count, value + (int64_t)start);
    undefine(writer, row);
}

void commit_share(sw_writer *writer, const char *name, uint64_t length, int64_t value) {
    begin_step(writer);
    put_share(writer, name, length, value);
    end_step(writer);
}
