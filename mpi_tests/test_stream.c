/* What a stream carries, and the rules that it keeps. */
#include "sides.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char *writer_params;

static void plain_and_compressed(int writers, int readers, void (*write)(void),
                                 void (*read)(void)) {
    writer_params = STREAM("\"queue_steps\": 3");
    on_sides(writers, readers, write, read);
    writer_params = "{\"engine\": \"stream\", \"compression\": \"zstd\"}";
    on_sides(writers, readers, write, read);
}

/* ---- Random datasets ---- */

#define MODEL_STEPS 8

static uint64_t seed;

static void write_model(void) {
    sw_writer *writer = stream_writer(writer_params);
    model_write((model){seed, side.writers}, writer, MODEL_STEPS);
    close_writer(writer);
}

/* Each rank passes over other steps. */
static void read_model(void) {
    sw_reader *reader = stream_reader(STREAM(""));
    prng random = {seed + (uint64_t)side.rank};
    for (uint64_t step = 0; step < MODEL_STEPS; step++) {
        if (side.rank > 0 && one_in(&random, 3))
            continue;
        await_step(reader, step);
        assert_int_equal(sw_step_count(reader), step + 1);
        model_check((model){seed, side.writers}, reader, step, step + 1);
    }
    assert_ends_at(reader, MODEL_STEPS);
    sw_reader_close(reader);
}

static void random_steps_arrive_exactly(void) {
    for (uint64_t round = 0; round < seed_count(1); round++)
        for (int writers = 1; writers <= 3; writers++)
            for (int readers = 1; readers <= 3 && writers + readers <= team.size; readers++) {
                seed = 100 * round + 10 * (uint64_t)writers + (uint64_t)readers;
                plain_and_compressed(writers, readers, write_model, read_model);
            }
    assert_int_equal(count_files("*") + count_files(".stepwell*"), 0);
}

/* ---- Types that are made ---- */

static void write_types(void) {
    sw_writer *writer = stream_writer(writer_params);
    begin_step(writer);
    write_samples(writer);
    end_step(writer);
    close_writer(writer);
}

static void read_types(void) {
    sw_reader *reader = stream_reader(STREAM(""));
    await_step(reader, 0);
    check_samples(reader, 0);
    assert_ends_at(reader, 1);
    sw_reader_close(reader);
}

static void types_arrive_by_their_names(void) {
    plain_and_compressed(3, 2, write_types, read_types);
}

/* ---- Blocks of many pieces ---- */

#define ROWS 700
#define COLUMNS 900
#define LONG_TEXT 2500000
#define WORDS 1500

static char *long_text(void) {
    char *text = allocate(LONG_TEXT);
    for (size_t i = 0; i < LONG_TEXT; i++)
        text[i] = (char)('a' + i % 23);
    return text;
}

static sw_string word_at(const char *text, size_t index) {
    return (sw_string){text + index, index == 700 ? LONG_TEXT - index : index % 7};
}

static void write_large(void) {
    sw_writer *writer = stream_writer(writer_params);
    uint64_t top = 0, rows = 0;
    assert_ok(sw_split(ROWS, side.size, side.rank, &top, &rows, &failure));
    int64_t *values = allocate(rows * COLUMNS * sizeof *values);
    char *text = long_text();
    sw_string words[WORDS];
    for (size_t i = 0; i < WORDS; i++)
        words[i] = word_at(text, i);
    for (uint64_t step = 0; step < 2; step++) {
        for (uint64_t i = 0; i < rows * COLUMNS; i++)
            values[i] = (int64_t)(step + top * COLUMNS + i);
        begin_step(writer);
        assert_ok(sw_write(
            writer,
            DEFINITION(.name = "field", .type = SW_INT64, .ndim = 2, .shape = DIMS(ROWS, COLUMNS)),
            BLOCK(.ndim = 2, .start = DIMS(top, 0), .count = DIMS(rows, COLUMNS)), values,
            rows * COLUMNS * sizeof *values, &failure));
        assert_ok(sw_write(
            writer, DEFINITION(.name = "words", .type = SW_STRING, .ndim = 1, .shape = DIMS(WORDS)),
            NULL, words, sizeof words, &failure));
        end_step(writer);
    }
    close_writer(writer);
    free(text);
    free(values);
}

static void check_my_columns(sw_reader *reader, uint64_t step) {
    uint64_t left = 0, columns = 0;
    assert_ok(sw_split(COLUMNS, side.size, side.rank, &left, &columns, &failure));
    int64_t *expected = allocate(ROWS * columns * sizeof *expected);
    for (uint64_t i = 0; i < ROWS * columns; i++)
        expected[i] = (int64_t)(step + i / columns * COLUMNS + left + i % columns);
    sw_array *field = open_array(reader, step, "field");
    assert_elements(field,
                    SELECTION(.ndim = 2, .start = DIMS(0, left), .count = DIMS(ROWS, columns)),
                    expected, ROWS * columns);
    const sw_range *range = &sw_array_describe(field)->range;
    assert_true(range->known);
    assert_int_equal(range->min.as.int64, step);
    assert_int_equal(range->max.as.int64, step + ROWS * COLUMNS - 1);
    sw_array_close(field);
    free(expected);
}

static void read_large(void) {
    sw_reader *reader = stream_reader(STREAM(""));
    char *text = long_text();
    sw_string words[WORDS];
    for (size_t i = 0; i < WORDS; i++)
        words[i] = word_at(text, i);
    for (uint64_t step = 0; step < 2; step++) {
        await_step(reader, step);
        check_my_columns(reader, step);
        assert_stored(reader, step, "words", words, WORDS);
    }
    sw_reader_close(reader);
    free(text);
}

static void each_reader_gets_its_box_of_large_blocks(void) {
    plain_and_compressed(2, 3, write_large, read_large);
}

/* ---- Rules ---- */

static void write_attributes(void) {
    sw_writer *writer = stream_writer(STREAM(""));
    sw_variable row = define(writer, ROW("row", 2));
    if (side.rank == side.size - 1) {
        set_attribute(writer, NULL, "kept", 1);
        set_attribute(writer, NULL, "removed", 2);
        set_attribute(writer, &row, "units", 3);
    }
    for (int step = 0; step < 3; step++) {
        begin_step(writer);
        put_ramp(writer, row, (uint64_t)side.rank, 1, step);
        if (step == 2) {
            assert_ok(sw_remove_attribute(writer, NULL, "removed", &failure));
            set_attribute(writer, &row, "units", 4);
        }
        assert_ok(sw_sync(writer, &failure));
        end_step(writer);
    }
    set_attribute(writer, NULL, "final", 5);
    close_writer(writer);
}

static void read_attributes(void) {
    sw_reader *reader = stream_reader(STREAM(""));
    for (int step = 0; step < 3; step++) {
        await_step(reader, step);
        assert_numbers(reader, step, "row", step, step);
        assert_int_equal(dataset_attribute(reader, step, "kept"), 1);
        assert_int_equal(dataset_attribute(reader, step, "removed"), step < 2 ? 2 : ABSENT);
        assert_int_equal(variable_attribute(reader, step, "row", "units"), step < 2 ? 3 : 4);
        assert_int_equal(dataset_attribute(reader, SW_NEWEST, "final"), ABSENT);
    }
    assert_ends_at(reader, 3);
    assert_int_equal(dataset_attribute(reader, SW_NEWEST, "kept"), 1);
    assert_int_equal(dataset_attribute(reader, SW_NEWEST, "final"), 5);
    sw_reader_close(reader);
}

static void attributes_come_with_their_steps(void) {
    on_sides(2, 2, write_attributes, read_attributes);
}

static void write_until_interrupted(void) {
    sw_writer *writer = stream_writer(STREAM(""));
    sw_variable v = define(writer, DEFINITION(.name = "v", .type = SW_INT64));
    commit_number(writer, "v", 0);
    if (side.rank == side.size - 1)
        set_attribute(writer, &v, "units", 1);
    commit_number(writer, "other", 0);
    set_attribute(writer, NULL, "before", 2);
    begin_step(writer);
    set_attribute(writer, NULL, "inside", 3);
    assert_fails(sw_writer_close(writer, &failure), SW_E_ORDER, "inside a step");
}

static void read_last_attributes(void) {
    sw_reader *reader = stream_reader(STREAM(""));
    sw_attributes *all = NULL;
    await_step(reader, 1);
    assert_ends_at(reader, 2);
    assert_int_equal(dataset_attribute(reader, SW_NEWEST, "before"), 2);
    assert_ok(sw_reader_attributes(reader, SW_NEWEST, &all, &failure));
    assert_non_null(sw_attributes_find(all, SW_LATE_PREFIX "v"));
    assert_int_equal(sw_attributes_count(all), 2);
    sw_attributes_free(all);
    sw_reader_close(reader);
}

static void an_interrupted_close_sends_the_last_and_the_late_attributes(void) {
    on_sides(2, 1, write_until_interrupted, read_last_attributes);
}

static uint64_t lifetimes_seed;

static void write_lifetimes(void) {
    lifetimes_write(lifetimes_seed, stream_writer(STREAM("")));
}

static void read_lifetimes(void) {
    lifetimes expected = lifetimes_expect(lifetimes_seed, side.writers);
    sw_reader *reader = stream_reader(STREAM(""));
    lifetimes_check_steps(&expected, reader);
    assert_ends_at(reader, LIFETIME_STEPS);
    sw_reader_close(reader);
}

static void attributes_follow_definitions_through_random_lifetimes(void) {
    for (lifetimes_seed = 1; lifetimes_seed <= seed_count(4); lifetimes_seed++)
        on_sides(2, 1, write_lifetimes, read_lifetimes);
}

static void assert_step_is_refused(sw_writer *writer, const char *cause) {
    assert_fails(sw_end_step(writer, &failure), SW_E_MISMATCH, cause);
    assert_side_shares_failure();
}

static void write_disagreeing(void) {
    sw_writer *writer = stream_writer(STREAM(""));
    bool odd = side.rank == 1;
    begin_step(writer);
    put_share(writer, "shape", odd ? 7 : 6, 0);
    assert_step_is_refused(writer, "shape (7");

    begin_step(writer);
    assert_ok(sw_write(writer, DEFINITION(.name = "type", .type = odd ? SW_UINT64 : SW_INT64), NULL,
                       NUMBERS(1), 8, &failure));
    assert_step_is_refused(writer, "uint64");

    begin_step(writer);
    assert_ok(sw_write(writer, ROW("whole", 2), NULL, NUMBERS(1, odd), 16, &failure));
    assert_step_is_refused(writer, "different values");

    begin_step(writer);
    set_attribute(writer, NULL, "title", odd);
    assert_step_is_refused(writer, "title");

    assert_ok(try_step(writer, 6));
    begin_step(writer);
    put_share(writer, "n", 6, -1);
    assert_fails(sw_writer_close(writer, &failure), SW_E_ORDER, "close inside a step");
}

static void read_only_step(void) {
    sw_reader *reader = stream_reader(STREAM(""));
    read_step(reader, 0, 6);
    assert_int_equal(count_variables(reader, 0), 1);
    assert_ends_at(reader, 1);
    assert_int_equal(dataset_attribute(reader, SW_NEWEST, "title"), ABSENT);
    sw_reader_close(reader);
}

static void failed_steps_fail_on_all_and_reach_no_reader(void) {
    on_sides(3, 2, write_disagreeing, read_only_step);
}

static const char *limiting_params;

static void write_too_much(void) {
    static const int64_t zeros[128];
    sw_writer *writer = stream_writer(limiting_params);
    begin_step(writer);
    put_share(writer, "n", 6, 0);
    assert_fails(sw_write(writer, ROW("large", 128), NULL, zeros, sizeof zeros, &failure),
                 SW_E_FULL, "large", "step_size");
    end_step(writer);
    close_writer(writer);
}

static void a_refused_put_changes_nothing(void) {
    limiting_params = "{\"engine\": \"stream\", \"buffer_size\": \"1KiB\"}";
    on_sides(1, 1, write_too_much, read_only_step);
    limiting_params = STREAM("\"step_size\": 1024");
    on_sides(1, 1, write_too_much, read_only_step);
}

static void write_three(void) {
    sw_writer *writer = stream_writer(STREAM(""));
    for (int step = 0; step < 3; step++)
        assert_ok(try_step(writer, 4));
    close_writer(writer);
}

static void read_out_of_order(void) {
    sw_reader *reader = stream_reader(STREAM(""));
    sw_array *array = NULL;
    sw_series *series = NULL;
    sw_attributes *attributes = NULL;
    int64_t row[4];
    assert_string_equal(describe_dataset(reader).engine, "stream");
    assert_fails(sw_array_open(reader, 0, "n", &array, &failure), SW_E_NO_STEP, "no such step");
    read_step(reader, 0, 4);
    sw_array *old = open_array(reader, SW_NEWEST, "n");
    read_step(reader, 1, 4);
    read_step(reader, 1, 4);
    assert_string_equal(sw_array_describe(old)->name, "n");
    assert_fails(sw_get(old, NULL, SW_INT64, row, sizeof row, &failure), SW_E_DROPPED, "in order");
    assert_fails(sw_array_attributes(old, &attributes, &failure), SW_E_DROPPED, "in order");
    sw_array_close(old);
    assert_fails(sw_array_open(reader, 0, "n", &array, &failure), SW_E_DROPPED, "step 0",
                 "in order");
    assert_fails(sw_wait_step(reader, 0, 0, &failure), SW_E_DROPPED, "in order");
    assert_fails(sw_series_open(reader, "n", &series, &failure), SW_E_UNSUPPORTED, "in order");
    assert_fails(sw_refresh(reader, &failure), SW_E_UNSUPPORTED, "wait for the next step");
    assert_ramp(reader, 1, "n", 4, 1000);
    assert_int_equal(sw_first_step(reader), 1);
    assert_names(reader, "", "n ");
    assert_ends_at(reader, 9);
    sw_reader_close(reader);
}

static void only_the_step_in_hand_can_be_read(void) {
    on_sides(1, 1, write_three, read_out_of_order);
}

/* ---- Beside the program's own MPI ---- */

#define LARGE_ROW 400000

static void write_then_go_elsewhere(void) {
    sw_writer *writer = stream_writer(STREAM(""));
    assert_ok(try_step(writer, LARGE_ROW));
    sides_meet();
    sides_meet();
    close_writer(writer);
}

static void read_by_polling(void) {
    sw_reader *reader = stream_reader(STREAM(""));
    sides_meet();
    while (sw_wait_step(reader, 0, 0, &failure) == SW_E_TIMEOUT)
        continue;
    read_step(reader, 0, LARGE_ROW);
    sides_meet();
    sw_reader_close(reader);
}

static void an_ended_step_needs_no_further_call_from_its_writer(void) {
    on_sides(2, 2, write_then_go_elsewhere, read_by_polling);
}

int main(int argc, char **argv) {
    static const team_test tests[] = {
        on_teams(random_steps_arrive_exactly, 5),
        on_teams(types_arrive_by_their_names, 5),
        on_teams(each_reader_gets_its_box_of_large_blocks, 5),
        on_teams(attributes_come_with_their_steps, 4),
        on_teams(an_interrupted_close_sends_the_last_and_the_late_attributes, 3),
        on_teams(attributes_follow_definitions_through_random_lifetimes, 3),
        on_teams(failed_steps_fail_on_all_and_reach_no_reader, 5),
        on_teams(a_refused_put_changes_nothing, 2),
        on_teams(only_the_step_in_hand_can_be_read, 2),
        on_teams(an_ended_step_needs_no_further_call_from_its_writer, 4),
    };
    return run_team_tests(argc, argv, tests, COUNT_OF(tests));
}
