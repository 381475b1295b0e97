#include "sides.h"

#include <math.h>

struct side side;

/* The readers are the team's first ranks, and each side is in reverse, so that no rank has the
 * same number in its side as in the job merely by luck. */
void on_sides(int writers, int readers, void (*write)(void), void (*read)(void)) {
    struct team whole = team;
    bool reads = team.rank < readers;
    MPI_Comm both;
    assert_true(writers + readers <= team.size);
    MPI_Comm_split(team.comm, team.rank < writers + readers ? 0 : MPI_UNDEFINED, 0, &both);
    if (both != MPI_COMM_NULL) {
        side = (struct side){.writers = writers, .readers = readers};
        MPI_Comm_split(both, reads, -team.rank, &side.comm);
        MPI_Comm_rank(side.comm, &side.rank);
        MPI_Comm_size(side.comm, &side.size);
        team.comm = both;
        (reads ? read : write)();
        MPI_Comm_free(&side.comm);
        MPI_Comm_free(&both);
    }
    team = whole;
    team_barrier();
}

void sides_meet(void) {
    team_barrier();
}

sw_status try_stream_writer(const char *params, sw_writer **writer) {
    return sw_writer_open_mpi(side.comm, DATASET, SW_REPLACE, OPTIONS(.params = params), writer,
                              &failure);
}

sw_status try_stream_reader(const char *params, sw_reader **reader) {
    return sw_reader_open_mpi(side.comm, DATASET, OPTIONS(.params = params), reader, &failure);
}

sw_writer *stream_writer(const char *params) {
    sw_writer *writer = NULL;
    assert_ok(try_stream_writer(params, &writer));
    return writer;
}

sw_reader *stream_reader(const char *params) {
    sw_reader *reader = NULL;
    assert_ok(try_stream_reader(params, &reader));
    return reader;
}

void assert_side_shares_failure(void) {
    MPI_Comm both = team.comm;
    team.comm = side.comm;
    assert_failure_is_shared();
    team.comm = both;
}

sw_status try_step(sw_writer *writer, uint64_t length) {
    begin_step(writer);
    put_share(writer, "n", length, 1000 * (int64_t)sw_writer_describe(writer)->step);
    return sw_end_step(writer, &failure);
}

void await_step(sw_reader *reader, uint64_t step) {
    assert_ok(sw_wait_step(reader, step, INFINITY, &failure));
}

void read_step(sw_reader *reader, uint64_t step, uint64_t length) {
    await_step(reader, step);
    assert_ramp(reader, step, "n", length, 1000 * (int64_t)step);
}

void assert_ends_at(sw_reader *reader, uint64_t step) {
    assert_fails(sw_wait_step(reader, step, INFINITY, &failure), SW_E_CLOSED, "closed");
    assert_true(describe_dataset(reader).closed);
}
