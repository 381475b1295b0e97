/* Runs tests on teams of several sizes within one launch: a team is the first ranks of the job.
 * A failed assertion aborts its rank, and with it the job, so that no other rank is left waiting.
 */
#ifndef TEAM_H
#define TEAM_H

#include "support.h"

#include <stepwell_mpi.h>

/* The team that runs the present test, in an empty folder that its ranks share. */
extern struct team {
    MPI_Comm comm;
    int rank, size;
    bool first, last;
} team;

#define MOST_SIZES 8

typedef struct team_test {
    const char *name;
    void (*run)(void);
    int sizes[MOST_SIZES];
} team_test;

#define on_teams(test, ...)                                                                        \
    {                                                                                              \
#test, test, {                                                                             \
            __VA_ARGS__                                                                            \
        }                                                                                          \
    }

/* All of a test program's main. Its arguments choose the engine, as in support/engine.h. */
int run_team_tests(int argc, char **argv, const team_test *tests, size_t count);

/* The rest is collective. */

void team_barrier(void);
sw_writer *team_writer(sw_mode mode, const char *params);
sw_reader *team_reader(void);

/* Ends the open step, closes the writer and opens a reader. */
sw_reader *team_finish_and_read(sw_writer *writer);

/* As assert_fails, and every rank has the very same error. */
#define assert_all_fail(call, ...)                                                                 \
    do {                                                                                           \
        assert_fails(call, __VA_ARGS__);                                                           \
        assert_failure_is_shared();                                                                \
    } while (0)
void assert_failure_is_shared(void);

/* Puts this rank's share of the row `name`, which as a whole is value, value + 1 and so on. */
void put_share(sw_writer *writer, const char *name, uint64_t length, int64_t value);

/* A step that holds only that row. */
void commit_share(sw_writer *writer, const char *name, uint64_t length, int64_t value);

#endif
