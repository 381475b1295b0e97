/* What ranks write together makes one dataset, on every engine. */
#include "team.h"

static void uneven_shares_make_one_array(void) {
    const uint64_t lengths[] = {512, 3, 0, 100003};
    sw_writer *writer = team_writer(SW_REPLACE, NULL);
    assert_int_equal(sw_writer_describe(writer)->rank, team.rank);
    assert_int_equal(sw_writer_describe(writer)->ranks, team.size);
    for (size_t step = 0; step < COUNT_OF(lengths); step++)
        commit_share(writer, "v", lengths[step], (int64_t)step);
    close_writer(writer);
    sw_reader *reader = team_reader();
    assert_int_equal(sw_step_count(reader), COUNT_OF(lengths));
    for (size_t step = 0; step < COUNT_OF(lengths); step++)
        assert_ramp(reader, step, "v", lengths[step], (int64_t)step);
    sw_array *array = open_array(reader, 1, "v");
    assert_int_equal(sw_array_describe(array)->range.min.as.int64, 1);
    assert_int_equal(sw_array_describe(array)->range.max.as.int64, 3);
    sw_array_close(array);
    sw_reader_close(reader);
}

static void an_empty_block_with_a_null_buffer_commits_under_compression(void) {
    const uint64_t count = team.rank == 1 ? 0 : 2;
    const float values[] = {1, (float)team.rank};
    sw_writer *writer = team_writer(SW_REPLACE, "{\"compression\": \"zlib\"}");
    begin_step(writer);
    assert_ok(
        sw_write(writer, DEFINITION(.name = "v", .type = SW_FLOAT32, .ndim = 1, .shape = DIMS(4)),
                 SPAN(team.first ? 0 : 2, count), count ? values : NULL, 4 * count, &failure));
    sw_reader *reader = team_finish_and_read(writer);
    sw_array *array = open_array(reader, 0, "v");
    assert_int_equal(sw_array_describe(array)->type, SW_FLOAT32);
    assert_elements(array, NULL, (float[]){1, 0, 1, 2}, 4);
    assert_elements(array, SELECTION(.in_block = true, .block = 1), NULL, 0);
    sw_array_close(array);
    sw_reader_close(reader);
}

static void any_rank_may_sit_a_step_out(void) {
    sw_writer *writer = team_writer(SW_REPLACE, NULL);
    for (int step = 0; step < 5; step++) {
        begin_step(writer);
        if (team.rank != step % team.size)
            write_number(writer, formatted("of%d", team.rank).text, step);
        end_step(writer);
    }
    begin_step(writer);
    sw_reader *reader = team_finish_and_read(writer);
    assert_int_equal(sw_step_count(reader), 6);
    for (int step = 0; step < 5; step++) {
        assert_int_equal(count_variables(reader, step), team.size - 1);
        assert_absent(reader, step, formatted("of%d", step % team.size).text);
        assert_numbers(reader, step, formatted("of%d", (step + 1) % team.size).text, step);
    }
    assert_int_equal(count_variables(reader, 5), 0);
    sw_reader_close(reader);
}

static void the_higher_rank_wins_an_overlap_whoever_came_first(void) {
    const int64_t ranks = team.size;
    sw_writer *writer = team_writer(SW_REPLACE, "{\"aggregators\": 2}");
    sw_variable v = define(writer, ROW("v", ranks + 2));
    begin_step(writer);
    for (int turn = team.size - 1; turn >= 0; turn--) {
        if (turn == team.rank) {
            put_ramp(writer, v, turn, 3, -100);
            put_ramp(writer, v, turn, 2, 100 * (int64_t)turn);
            assert_ok(sw_flush(writer, &failure));
        }
        team_barrier();
    }
    sw_reader *reader = team_finish_and_read(writer);
    int64_t expected[MOST_SIZES + 2];
    for (int64_t rank = 0; rank < ranks; rank++)
        expected[rank] = 100 * rank;
    expected[ranks] = 100 * (ranks - 1) + 1;
    expected[ranks + 1] = -98;
    assert_stored(reader, 0, "v", expected, ranks + 2);
    sw_reader_close(reader);
}

static void local_blocks_are_listed_by_rank(void) {
    sw_writer *writer = team_writer(SW_REPLACE, "{\"aggregators\": 3}");
    begin_step(writer);
    for (int64_t i = 0; i < team.rank % 3; i++)
        assert_ok(sw_write(writer,
                           DEFINITION(.name = "v", .type = SW_INT64, .layout = SW_LOCAL, .ndim = 1),
                           BLOCK(.ndim = 1, .count = DIMS(i + 1)), NUMBERS(team.rank, -team.rank),
                           8 * (i + 1), &failure));
    sw_reader *reader = team_finish_and_read(writer);
    sw_array *array = open_array(reader, 0, "v");
    sw_blocks *blocks = NULL;
    assert_ok(sw_blocks_open(array, 0, NULL, &blocks, &failure));
    for (int rank = 0; rank < team.size; rank++)
        for (int i = 0; i < rank % 3; i++) {
            const sw_block_info *block = next_block(blocks);
            assert_int_equal(block->rank, rank);
            assert_elements(array, SELECTION(.in_block = true, .block = block->index),
                            NUMBERS(rank, -rank), i + 1);
        }
    assert_null(next_block(blocks));
    sw_blocks_close(blocks);
    sw_array_close(array);
    sw_reader_close(reader);
}

static void ranks_may_write_the_same_whole_value_each_in_its_own_way(void) {
    char own_copy[] = "same text";
    sw_writer *writer = team_writer(SW_REPLACE, "{\"aggregators\": 2}");
    begin_step(writer);
    write_number(writer, "n", team.rank); /* only a rank's last value counts */
    write_number(writer, "n", 5);
    assert_ok(sw_write(writer, DEFINITION(.name = "nan", .type = SW_FLOAT64), NULL, &(double){NAN},
                       8, &failure));
    assert_ok(sw_write(writer, DEFINITION(.name = "text", .type = SW_STRING), NULL,
                       &(sw_string){team.first ? "same text" : own_copy, 9}, sizeof(sw_string),
                       &failure));
    const sw_block *backwards = BLOCK(.ndim = 1, .memory_strides = NUMBERS(-8), .memory_offset = 8);
    assert_ok(sw_write(writer, ROW("pair", 2), team.last ? backwards : NULL,
                       team.last ? NUMBERS(2, 1) : NUMBERS(1, 2), 16, &failure));
    put_ramp(writer, define(writer, ROW("large", 200000)), 0, 200000, 0);
    sw_reader *reader = team_finish_and_read(writer);
    assert_numbers(reader, 0, "n", 5);
    assert_numbers(reader, 0, "pair", 1, 2);
    assert_stored(reader, 0, "text", &(sw_string){own_copy, 9}, 1);
    assert_ramp(reader, 0, "large", 200000, 0);
    sw_reader_close(reader);
}

static void one_rank_is_enough_to_set_or_remove_an_attribute(void) {
    sw_writer *writer = team_writer(SW_REPLACE, "{\"aggregators\": 2}");
    sw_variable v = define(writer, ROW("v", team.size));
    const sw_variable *const owners[] = {NULL, &v};
    for (int step = 0; step < 4; step++) {
        begin_step(writer);
        for (size_t i = 0; i < COUNT_OF(owners); i++) {
            set_attribute(writer, owners[i], "shared", step / 2);
            if (step == 0)
                set_attribute(writer, owners[i], formatted("of%d", team.rank).text, team.rank);
            if (step == 2 && team.first)
                assert_ok(sw_remove_attribute(writer, owners[i], "of0", &failure));
            if (step < 3 && team.rank == (step + 1) % team.size)
                set_attribute(writer, owners[i], "passed on", step);
        }
        put_ramp(writer, v, team.rank, 1, 0);
        end_step(writer);
    }
    if (team.last)
        set_attribute(writer, NULL, "late", 1);
    close_writer(writer);
    sw_reader *reader = team_reader();
    for (int step = 0; step < 4; step++) {
        const short_text own = formatted("of%d", team.rank);
        const char *const names[] = {"shared", own.text, "passed on"};
        const int64_t values[] = {step / 2, team.first && step >= 2 ? ABSENT : team.rank,
                                  step < 3 ? step : 2};
        for (size_t i = 0; i < COUNT_OF(names); i++) {
            assert_int_equal(dataset_attribute(reader, step, names[i]), values[i]);
            assert_int_equal(variable_attribute(reader, step, "v", names[i]), values[i]);
        }
    }
    assert_int_equal(dataset_attribute(reader, SW_NEWEST, "late"), 1);
    sw_reader_close(reader);
}

static void a_rank_may_describe_a_variable_that_only_others_put(void) {
    sw_writer *writer = team_writer(SW_REPLACE, NULL);
    sw_variable v = define(writer, ROW("v", 2));
    if (team.first)
        set_attribute(writer, &v, "units", 7);
    for (int step = 0; step < 3; step++) {
        begin_step(writer);
        if (team.last && step > 0)
            put_ramp(writer, v, 0, 2, 0);
        end_step(writer);
    }
    close_writer(writer);
    sw_reader *reader = team_reader();
    assert_absent(reader, 0, "v");
    assert_int_equal(variable_attribute(reader, 1, "v", "units"), 7);
    assert_int_equal(variable_attribute(reader, 2, "v", "units"), 7);
    sw_reader_close(reader);
}

static void tables_data_and_attributes_may_exceed_any_message(void) {
    const int names = 3000;
    const size_t size = 3 * MIB / 2;
    void *table = random_elements(1, SW_UINT8, size);
    sw_writer *writer = team_writer(SW_REPLACE, "{\"aggregators\": 2}");
    begin_step(writer);
    for (int i = 0; i < names; i++)
        put_share(writer, formatted("%0200d", i).text, 11, i);
    put_share(writer, "large", 400001 * (uint64_t)team.size, 0);
    assert_ok(sw_set_attribute(
        writer, NULL, &(sw_attribute){"table", SW_UINT8, 1, DIMS(size), table, size}, &failure));
    sw_reader *reader = team_finish_and_read(writer);
    assert_int_equal(count_variables(reader, 0), names + 1);
    for (int i = team.rank; i < names; i += team.size)
        assert_ramp(reader, 0, formatted("%0200d", i).text, 11, i);
    if (team.last)
        assert_ramp(reader, 0, "large", 400001 * (uint64_t)team.size, 0);
    sw_attributes *attributes = NULL;
    assert_ok(sw_reader_attributes(reader, 0, &attributes, &failure));
    assert_memory_equal(sw_attributes_find(attributes, "table")->data, table, size);
    sw_attributes_free(attributes);
    sw_reader_close(reader);
    free(table);
}

static void parts_of_a_job_write_their_own_datasets_at_once(void) {
    MPI_Comm part;
    const int colour = team.rank % 2;
    MPI_Comm_split(team.comm, colour, -team.rank, &part);
    sw_writer *writer = NULL;
    assert_ok(sw_writer_open_mpi(part, formatted("out/%d.sw", colour).text, SW_CREATE,
                                 OPTIONS(.config = engine_config), &writer, &failure));
    MPI_Comm_free(&part); /* the writer has its own */
    for (int step = 0; step <= colour; step++)
        commit_share(writer, "v", 10, colour);
    close_writer(writer);
    team_barrier();
    sw_reader *reader = NULL;
    assert_ok(sw_reader_open_mpi(MPI_COMM_SELF, formatted("out/%d.sw", !colour).text,
                                 OPTIONS(.config = engine_config), &reader, &failure));
    assert_int_equal(sw_step_count(reader), !colour + 1);
    assert_ramp(reader, SW_NEWEST, "v", 10, !colour);
    sw_reader_close(reader);
}

static void two_writers_and_the_callers_messages_do_not_mix(void) {
    int received = -1, waiting_is_over = 0;
    MPI_Request request;
    MPI_Irecv(&received, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, team.comm, &request);
    sw_writer *writer = team_writer(SW_REPLACE, NULL), *other = NULL;
    assert_ok(sw_writer_open_mpi(team.comm, "other.sw", SW_REPLACE,
                                 OPTIONS(.config = engine_config), &other, &failure));
    begin_step(writer);
    put_share(writer, "v", 20, 1);
    commit_share(other, "v", 20, 2);
    close_writer(other);
    sw_reader *reader = team_finish_and_read(writer);
    assert_ramp(reader, 0, "v", 20, 1);
    sw_reader_close(reader);
    MPI_Test(&request, &waiting_is_over, MPI_STATUS_IGNORE);
    assert_false(waiting_is_over);
    MPI_Send(&team.rank, 1, MPI_INT, team.rank, 0, team.comm);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    assert_int_equal(received, team.rank);
}

static void random_datasets_match_the_model(void) {
    const uint64_t steps = 8;
    for (uint64_t seed = 1; seed <= seed_count(2); seed++) {
        const model dataset = {100 * seed + team.size, team.size};
        int aggregators = 1 + (int)random_below(&(prng){dataset.seed}, team.size);
        sw_writer *writer =
            team_writer(SW_REPLACE, formatted("{\"aggregators\": %d}", aggregators).text);
        model_write(dataset, writer, steps);
        close_writer(writer);
        sw_reader *reader = team_reader();
        uint64_t first = 0, count = 0;
        assert_ok(sw_split(steps, team.size, team.rank, &first, &count, &failure));
        model_check(dataset, reader, first, first + count);
        model_check_series(dataset, reader);
        sw_reader_close(reader);
    }
}

/* The first `ranks` of the team write the model's steps until there are `end`. */
static void write_on_fewer(int ranks, const char *params, uint64_t end) {
    MPI_Comm part;
    MPI_Comm_split(team.comm, team.rank < ranks ? 0 : MPI_UNDEFINED, 0, &part);
    if (part != MPI_COMM_NULL) {
        sw_writer *writer = NULL;
        assert_ok(sw_writer_open_mpi(part, DATASET, SW_APPEND,
                                     OPTIONS(.config = engine_config, .params = params), &writer,
                                     &failure));
        if (sw_writer_describe(writer)->step > 0)
            assert_int_equal(writer_attribute(writer, NULL, "step"),
                             sw_writer_describe(writer)->step);
        set_attribute(writer, NULL, "step", (int64_t)end);
        model_write((model){ranks, ranks}, writer, end);
        close_writer(writer);
        MPI_Comm_free(&part);
    }
    team_barrier();
}

static void other_rank_and_aggregator_counts_append_and_restart(void) {
    if (!engine_can(CAN_APPEND))
        return;
    write_on_fewer(4, "{\"aggregators\": 4}", 3);
    write_on_fewer(3, "{\"aggregators\": 2}", 6);
    write_on_fewer(6, "{\"aggregators\": 6}", 9);
    write_on_fewer(1, "{\"restart_at\": 6}", 9);
    write_on_fewer(5, "{\"aggregators\": 5}", 12);
    const int writers[] = {4, 3, 1, 5};
    sw_reader *reader = team_reader();
    assert_int_equal(sw_step_count(reader), 12);
    if (team.rank < 4)
        model_check((model){writers[team.rank], writers[team.rank]}, reader,
                    3 * (uint64_t)team.rank, 3 * (uint64_t)team.rank + 3);
    sw_reader_close(reader);
}

static void ranks_agree_on_types_that_they_made_in_different_orders(void) {
    sw_writer *writer = team_writer(SW_REPLACE, NULL);
    begin_step(writer);
    write_samples(writer);
    end_step(writer);
    begin_step(writer);
    sw_type type = type_named(team.last ? "{a: int32, b: int32}" : "{a: int32, c: int32}");
    assert_ok(sw_write(writer, DEFINITION(.name = "v", .type = type, .ndim = 1, .shape = DIMS(8)),
                       SPAN(team.rank, 1), NUMBERS(0), 8, &failure));
    assert_all_fail(sw_end_step(writer, &failure), SW_E_MISMATCH, "b: int32", "c: int32");
    close_writer(writer);
    sw_reader *reader = team_reader();
    if (team.last)
        check_samples(reader, 0);
    sw_reader_close(reader);
}

int main(int argc, char **argv) {
    const team_test tests[] = {
        on_teams(uneven_shares_make_one_array, 1, 2, 3, 4, 5, 6, 7, 8),
        on_teams(an_empty_block_with_a_null_buffer_commits_under_compression, 3),
        on_teams(any_rank_may_sit_a_step_out, 2, 5),
        on_teams(the_higher_rank_wins_an_overlap_whoever_came_first, 2, 5),
        on_teams(local_blocks_are_listed_by_rank, 2, 8),
        on_teams(ranks_may_write_the_same_whole_value_each_in_its_own_way, 2, 5),
        on_teams(one_rank_is_enough_to_set_or_remove_an_attribute, 2, 5),
        on_teams(a_rank_may_describe_a_variable_that_only_others_put, 3),
        on_teams(tables_data_and_attributes_may_exceed_any_message, 5),
        on_teams(parts_of_a_job_write_their_own_datasets_at_once, 7),
        on_teams(two_writers_and_the_callers_messages_do_not_mix, 3),
        on_teams(ranks_agree_on_types_that_they_made_in_different_orders, 4),
        on_teams(random_datasets_match_the_model, 2, 3, 4, 5, 6, 7, 8),
        on_teams(other_rank_and_aggregator_counts_append_and_restart, 6),
    };
    return run_team_tests(argc, argv, tests, COUNT_OF(tests));
}
