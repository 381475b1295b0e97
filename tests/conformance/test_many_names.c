/* Lookups stay right while a reader that makes many of them builds up its own index. */
#include "support.h"

#define STEPS 120
#define NAMES 6000
#define NAMES_PER_STEP 45

/* Names recur in a few steps far apart, or in none. */
static uint64_t name_in(uint64_t step, uint64_t place) {
    uint64_t share = NAMES / NAMES_PER_STEP;
    return place * share + random_below(&(prng){step * NAMES + place}, share);
}

static void check_name(sw_reader *reader, uint64_t name) {
    short_text text = formatted("n%d", (int)name);
    uint64_t steps[STEPS], count = 0, found = 0;
    for (uint64_t step = 0; step < STEPS; step++)
        if (name_in(step, name / (NAMES / NAMES_PER_STEP)) == name)
            steps[count++] = step;
    if (count == 0) {
        assert_absent(reader, SW_NEWEST, text.text);
        return;
    }
    assert_int_equal(read_number(reader, SW_NEWEST, text.text), steps[count - 1]);
    sw_series *series = open_series(reader, text.text);
    assert_int_equal(sw_series_length(series), count);
    for (uint64_t position = 0; position < count; position++) {
        assert_ok(sw_series_step(series, position, &found, &failure));
        assert_int_equal(found, steps[position]);
    }
    sw_series_close(series);
}

TEST(each_of_many_names_is_found_in_its_steps) {
    sw_writer *writer = open_writer(SW_REPLACE, NULL);
    for (uint64_t step = 0; step < STEPS; step++) {
        begin_step(writer);
        for (uint64_t place = 0; place < NAMES_PER_STEP; place++)
            write_number(writer, formatted("n%d", (int)name_in(step, place)).text, (int64_t)step);
        end_step(writer);
    }
    close_writer(writer);
    sw_reader *reader = open_reader();
    for (uint64_t name = 0; name < NAMES / NAMES_PER_STEP * NAMES_PER_STEP; name += 7)
        check_name(reader, name);
    sw_reader_close(reader);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {scratch_test(each_of_many_names_is_found_in_its_steps)};
    choose_engine(argc, argv);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
