/* Random datasets against the model. */
#include "support.h"

#define STEPS 12

static void assert_matches(model dataset, uint64_t steps) {
    sw_reader *reader = open_reader();
    assert_int_equal(sw_step_count(reader), steps);
    model_check(dataset, reader, 0, steps);
    model_check_series(dataset, reader);
    sw_reader_close(reader);
}

static void write_until(model dataset, sw_mode mode, const char *params, uint64_t end) {
    sw_writer *writer = open_writer(mode, params);
    model_write(dataset, writer, end);
    close_writer(writer);
}

TEST(random_datasets_match_the_model) {
    for (uint64_t seed = 1; seed <= seed_count(25); seed++) {
        print_message("seed %d\n", (int)seed);
        write_until((model){seed, 1}, SW_REPLACE, NULL, STEPS);
        assert_matches((model){seed, 1}, STEPS);
    }
}

TEST(random_restarts_leave_no_trace_of_the_dropped_steps) {
    require(CAN_APPEND);
    for (uint64_t seed = 1; seed <= seed_count(5); seed++) {
        print_message("seed %d\n", (int)seed);
        const model kept = {1000000 + seed, 1}, dropped = {2000000 + seed, 1};
        prng random = {seed};
        write_until(kept, SW_REPLACE, NULL, 0);
        for (uint64_t steps = 0; steps < STEPS;) {
            write_until(dropped, SW_APPEND, NULL, steps + random_below(&random, 5));
            short_text restart = formatted("{\"restart_at\": %d}", (int)steps);
            steps += random_below(&random, 7);
            write_until(kept, SW_APPEND, restart.text, steps);
            assert_matches(kept, steps);
        }
    }
}

TEST(attributes_follow_definitions_through_random_lifetimes) {
    for (uint64_t seed = 1; seed <= seed_count(25); seed++) {
        print_message("seed %d\n", (int)seed);
        lifetimes expected = lifetimes_write(seed, open_writer(SW_REPLACE, NULL));
        lifetimes_check(&expected, open_reader());
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        scratch_test(random_datasets_match_the_model),
        scratch_test(random_restarts_leave_no_trace_of_the_dropped_steps),
        scratch_test(attributes_follow_definitions_through_random_lifetimes),
    };
    choose_engine(argc, argv);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
