/* More shards than a reader may have descriptors. */
#include "team.h"

#include <unistd.h>

#define DESCRIPTORS 32
#define LENGTH 64000

static void read_with_few_descriptors(void *unused) {
    (void)unused;
    closefrom(3); /* MPI's own */
    set_limit(RLIMIT_NOFILE, DESCRIPTORS);
    sw_reader *reader = open_reader();
    for (int64_t step = 0; step < 2; step++)
        assert_ramp(reader, step, "v", LENGTH, step);
    sw_reader_close(reader);
}

static void more_shards_than_descriptors_can_be_read(void) {
    sw_writer *writer = team_writer(SW_REPLACE, "{\"aggregators\": 64, \"sync\": \"none\"}");
    for (int64_t step = 0; step < 2; step++)
        commit_share(writer, "v", LENGTH, step);
    close_writer(writer);
    if (team.first) {
        assert_int_equal(count_files(DATASET "/shard.*"), 2 * DESCRIPTORS);
        run_in_child(read_with_few_descriptors, NULL);
    }
}

int main(int argc, char **argv) {
    const team_test tests[] = {on_teams(more_shards_than_descriptors_can_be_read, 64)};
    return run_team_tests(argc, argv, tests, COUNT_OF(tests));
}
