/* Rules of POSIX and Linux that only an unusual process meets. */
#include "support.h"

#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

static volatile sig_atomic_t leased;

static void give_up_lease(int signal) {
    (void)signal;
    (void)close(leased);
}

TEST(an_open_waits_for_a_lease_to_be_given_up) {
    close_writer(open_writer(SW_REPLACE, "{\"sync\": \"none\"}"));
    assert_int_equal(sigaction(SIGIO, &(struct sigaction){.sa_handler = give_up_lease}, NULL), 0);
    leased = open(DATASET "/header", O_RDONLY);
    if (fcntl(leased, F_SETLEASE, F_RDLCK) != 0)
        skip();
    sw_writer *writer = open_writer(SW_APPEND, "{\"sync\": \"none\"}");
    commit_number(writer, "n", 1);
    close_writer(writer);
    assert_history(1);
}

static void write_nearly_to_the_limit(void *unused) {
    (void)unused;
    set_limit(RLIMIT_FSIZE, 256 * KIB);
    assert_true(signal(SIGXFSZ, SIG_DFL) != SIG_ERR);
    sw_writer *writer = open_writer(SW_REPLACE, "{\"sync\": \"none\"}");
    sw_variable row = define(writer, ROW("row", 128));
    for (int step = 0; step < 250; step++) {
        begin_step(writer);
        put_ramp(writer, row, 0, 128, step);
        end_step(writer);
    }
    close_writer(writer);
}

TEST(data_that_fits_the_file_size_limit_raises_no_signal) {
    run_in_child(write_nearly_to_the_limit, NULL);
    assert_int_equal(bytes_in_files(DATASET "/shard.0"), 250 * KIB);
}

static uint64_t blocked_signals(const char *status_file) {
    char line[256] = "";
    FILE *file = fopen(status_file, "re");
    assert_non_null(file);
    while (strncmp(line, "SigBlk:", 7) != 0)
        assert_non_null(fgets(line, sizeof line, file));
    assert_int_equal(fclose(file), 0);
    return strtoull(line + 7, NULL, 16);
}

TEST(a_background_thread_blocks_the_programs_signals_but_not_its_own_faults) {
    glob_t threads;
    sw_writer *writer = open_writer(SW_REPLACE, "{\"sync\": \"none\", \"async\": true}");
    /* A thread has its own mask only once it runs. */
    begin_step(writer);
    write_number(writer, "n", 1);
    assert_ok(sw_flush(writer, &failure));
    end_step(writer);
    assert_ok(sw_sync(writer, &failure));
    assert_int_equal(glob("/proc/self/task/*/status", 0, NULL, &threads), 0);
    uint64_t blocked = 0;
    for (size_t i = 0; i < threads.gl_pathc; i++)
        blocked |= blocked_signals(threads.gl_pathv[i]);
    globfree(&threads);
    close_writer(writer);
    assert_true(blocked >> (SIGINT - 1) & 1);
    assert_false(blocked >> (SIGSEGV - 1) & 1);
    assert_false(blocked >> (SIGBUS - 1) & 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(an_open_waits_for_a_lease_to_be_given_up),
        scratch_test(data_that_fits_the_file_size_limit_raises_no_signal),
        scratch_test(a_background_thread_blocks_the_programs_signals_but_not_its_own_faults),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
