/* Aggregation in the native format: how many shards there are, and who can spoil them. */
#include "team.h"

#include <stepwell_engine.h>

#define SHARDS DATASET "/shard.*"

static short_text with_aggregators(int aggregators) {
    return formatted("{\"aggregators\": %d, \"sync\": \"none\"}", aggregators);
}

static void assert_not_empty(const char *path) {
    assert_true(bytes_in_files(path) >= 8000);
}

/* Writes small blocks, which travel to an aggregator, and large ones, which go straight out. */
static void assert_writes_shards(sw_writer *writer, int shards) {
    const model dataset = {shards, team.size};
    model_write(dataset, writer, 3);
    commit_share(writer, "large", 150001 * (uint64_t)team.size, 0);
    const char *in_effect = strstr(sw_writer_describe(writer)->params, "\"aggregators\":");
    assert_non_null(in_effect);
    assert_int_equal(strtol(in_effect + strlen("\"aggregators\":"), NULL, 10), shards);
    close_writer(writer);
    sw_reader *reader = team_reader();
    if (team.last) {
        assert_int_equal(count_files(SHARDS), shards);
        for_each_file(SHARDS, assert_not_empty);
        assert_int_equal(describe_dataset(reader).shards, shards);
        model_check(dataset, reader, 0, 3);
        assert_ramp(reader, 3, "large", 150001 * (uint64_t)team.size, 0);
    }
    sw_reader_close(reader);
}

static void there_is_a_shard_for_each_aggregator_and_at_most_one_for_each_rank(void) {
    const int counts[] = {100, 3, 2, 1}; /* falling, so a replaced dataset's shards would show */
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        assert_writes_shards(team_writer(SW_REPLACE, with_aggregators(counts[i]).text),
                             counts[i] < team.size ? counts[i] : team.size);
}

/* Pretend nodes: the communicator, and those split from it, take each rank's node from a table. */
static const int *node_of_rank;
static sw_status (*real_split)(sw_comm *comm, int colour, sw_comm **part, sw_error *error);

static sw_status pretend_split(sw_comm *comm, int colour, sw_comm **part, sw_error *error) {
    sw_status status =
        real_split(comm, colour == SW_COMM_NODE ? node_of_rank[team.rank] : colour, part, error);
    if (status == SW_OK && *part)
        (*part)->split = pretend_split;
    return status;
}

static sw_writer *open_on_nodes(const int *nodes, int aggregators) {
    sw_comm *comm = NULL;
    sw_writer *writer = NULL;
    assert_ok(sw_comm_from_mpi(team.comm, &comm, &failure));
    node_of_rank = nodes;
    real_split = comm->split;
    comm->split = pretend_split;
    assert_ok(sw_writer_open_on(comm, DATASET, SW_REPLACE,
                                OPTIONS(.params = with_aggregators(aggregators).text), &writer,
                                &failure));
    return writer;
}

static void each_node_has_a_shard_however_ranks_are_placed(void) {
    static const int placements[][7] = {
        {0, 0, 0, 1, 1, 2, 2}, {0, 1, 2, 0, 1, 2, 0}, {2, 1, 1, 1, 1, 0, 1}};
    const int asked[] = {1, 5, 7}, expected[] = {3, 5, 7};
    for (size_t p = 0; p < COUNT_OF(placements); p++)
        for (size_t i = 0; i < COUNT_OF(asked); i++)
            assert_writes_shards(open_on_nodes(placements[p], asked[i]), expected[i]);
}

static void rank_order_decides_overlaps_across_interleaved_nodes(void) {
    static const int round_robin[] = {0, 1, 0, 1, 0};
    sw_writer *writer = open_on_nodes(round_robin, 2);
    begin_step(writer);
    put_ramp(writer, define(writer, ROW("v", 6)), team.rank, 2, 10 * (int64_t)team.rank);
    sw_reader *reader = team_finish_and_read(writer);
    assert_numbers(reader, 0, "v", 0, 10, 20, 30, 40, 41);
    sw_reader_close(reader);
}

static void an_append_continues_in_the_existing_shards(void) {
    const int asked[] = {3, 2, 3, 4}, expected[] = {3, 3, 3, 4};
    for (size_t i = 0; i < COUNT_OF(asked); i++) {
        sw_writer *writer = team_writer(SW_APPEND, with_aggregators(asked[i]).text);
        commit_share(writer, "v", 9999, (int64_t)i);
        if (i % 2) {
            begin_step(writer);
            put_share(writer, "lost", 400000, 0);
            sw_writer_abandon(writer);
        } else {
            close_writer(writer);
        }
        assert_int_equal(count_files(SHARDS), expected[i]);
    }
    sw_reader *reader = team_reader();
    assert_int_equal(sw_step_count(reader), COUNT_OF(asked));
    assert_ramp(reader, team.rank, "v", 9999, team.rank);
    sw_reader_close(reader);
}

/* With `flushed` each rank writes its own data; otherwise only the aggregators write. */
static void assert_limit_fails_all(const char *engine, bool flushed, int limited) {
    const uint64_t length = 2000 * (uint64_t)team.size;
    sw_writer *writer = team_writer(
        SW_REPLACE,
        formatted("{\"engine\": \"%s\", \"aggregators\": 2, \"sync\": \"none\"}", engine).text);
    commit_share(writer, "v", length, 0);
    begin_step(writer);
    put_share(writer, "v", length, -1);
    uint64_t before = team.rank == limited ? set_limit(RLIMIT_FSIZE, 8000) : 0;
    if (flushed)
        assert_int_equal(sw_flush(writer, &failure), team.rank == limited ? SW_E_IO : SW_OK);
    sw_status status = sw_end_step(writer, &failure);
    if (team.rank == limited)
        set_limit(RLIMIT_FSIZE, before);
    assert_all_fail(status, SW_E_IO, formatted("rank %d", limited).text, "step 1", strerror(EFBIG));
    assert_int_equal(failure.os_errno, EFBIG);
    assert_int_equal(failure.rank, limited);
    commit_share(writer, "v", length, 1);
    close_writer(writer);
    sw_reader *reader = team_reader();
    assert_int_equal(sw_step_count(reader), 2);
    assert_ramp(reader, team.rank % 2, "v", length, team.rank % 2);
    sw_reader_close(reader);
}

static void a_file_size_limit_on_one_rank_fails_one_step_on_all(void) {
    for (int limited = 0; limited < team.size; limited++)
        assert_limit_fails_all("flush", true, limited);
    for (int aggregator = 0; aggregator < team.size; aggregator += team.size / 2) {
        assert_limit_fails_all("flush", false, aggregator);
        assert_limit_fails_all("hold", false, aggregator);
    }
}

static void a_full_buffer_on_one_rank_is_that_ranks_own_matter(void) {
    sw_writer *writer =
        team_writer(SW_REPLACE, "{\"engine\": \"hold\", \"buffer_size\": \"1MiB\"}");
    begin_step(writer);
    put_share(writer, "v", 100000 * (uint64_t)team.size, 0); /* together, more than one buffer */
    if (team.last) {
        void *zeros = allocate(MIB);
        assert_fails(sw_write(writer, ROW("refused", MIB / 8), NULL, zeros, MIB, &failure),
                     SW_E_FULL, formatted("rank %d", team.rank).text);
        free(zeros);
    }
    sw_reader *reader = team_finish_and_read(writer);
    assert_names(reader, NULL, "v ");
    assert_ramp(reader, 0, "v", 100000 * (uint64_t)team.size, 0);
    sw_reader_close(reader);
}

static void spilled_tables_of_all_ranks_merge_into_one_step(void) {
    const int names = 12000;
    sw_writer *writer = team_writer(
        SW_REPLACE, "{\"aggregators\": 2, \"buffer_size\": \"16KiB\", \"sync\": \"none\"}");
    for (int attempt = 0; attempt < 2; attempt++) {
        begin_step(writer);
        for (int i = 0; i < names; i++)
            put_share(writer, formatted("v%d", (i * 7919 + team.rank) % names).text, 7,
                      (i * 7919 + team.rank) % names);
        if (attempt == 0) { /* found with most of every rank's table still to come */
            write_number(writer, "v10 and a half", team.last);
            assert_all_fail(sw_end_step(writer, &failure), SW_E_MISMATCH, "v10 and a half");
        }
    }
    sw_reader *reader = team_finish_and_read(writer);
    assert_int_equal(count_variables(reader, 0), names);
    for (int i = team.rank; i < names; i += 3 * team.size)
        assert_ramp(reader, 0, formatted("v%d", i).text, 7, i);
    sw_reader_close(reader);
}

/* Ranks that end a step may still be writing the one before, so it is too soon for the last sync.
 */
static void an_aggregator_that_closes_alone_finishes_its_shard_only_with_its_ranks(void) {
    const uint64_t length = MIB / 8 * (uint64_t)team.size;
    sw_writer *writer = team_writer(SW_REPLACE, "{\"aggregators\": 1, \"async\": true}");
    commit_share(writer, "v", length, 0);
    if (!team.first) {
        begin_step(writer);
        put_share(writer, "dropped", length, 0);
    }
    assert_all_fail(team.first ? sw_writer_close(writer, &failure) : sw_end_step(writer, &failure),
                    SW_E_MISMATCH, "close");
    if (!team.first)
        close_writer(writer);
    sw_reader *reader = team_reader();
    assert_int_equal(describe_dataset(reader).durable_steps, 1);
    assert_in_range(bytes_in_files(SHARDS), 8 * length, 8 * length + MIB / 2);
    assert_ramp(reader, 0, "v", length, 0);
    sw_reader_close(reader);
}

static void a_second_job_is_locked_out_on_all_ranks(void) {
    sw_writer *writer = team_writer(SW_REPLACE, NULL), *second = NULL;
    assert_all_fail(sw_writer_open_mpi(team.comm, DATASET, SW_REPLACE, NULL, &second, &failure),
                    SW_E_LOCKED, DATASET);
    commit_number(writer, "n", 1);
    assert_history(1); /* committed for every rank once its own call returns */
    close_writer(writer);
}

static void only_the_first_rank_touches_the_dataset_to_open_it(void) {
    sw_writer *writer = team_writer(SW_REPLACE, with_aggregators(2).text);
    commit_share(writer, "v", 50, 0);
    size_t descriptors = open_descriptors();
    sw_reader *reader = team_reader();
    assert_in_range(open_descriptors() - descriptors, team.first, team.first ? 99 : 0);
    assert_int_equal(sw_step_count(reader), 1);
    commit_share(writer, "v", 50, 1);
    assert_ok(sw_wait_step(reader, 1, 0, &failure));
    assert_ramp(reader, 1, "v", 50, 1);
    sw_reader_close(reader);
    close_writer(writer);
}

static void the_null_engine_checks_that_ranks_agree(void) {
    sw_writer *writer = team_writer(SW_REPLACE, "{\"engine\": \"null\"}");
    model_write((model){3, team.size}, writer, 5);
    begin_step(writer);
    write_number(writer, "n", team.rank);
    assert_all_fail(sw_end_step(writer, &failure), SW_E_MISMATCH, "\"n\"");
    close_writer(writer);
    assert_int_equal(count_files("*"), 0);
}

/* Rank r has r rows in each of two puts, so rank 0 has none. */
static void rows_are_joined_in_rank_order_across_shared_segments(void) {
    const char *params = "{\"aggregators\": 2, \"max_shard_size\": 4096, \"retain_steps\": 2,"
                         " \"buffer_size\": 2048}";
    const uint64_t rank = (uint64_t)team.rank, size = (uint64_t)team.size, unit = 300;
    const uint64_t rows = unit * size * (size - 1), before = unit * rank * (rank - 1);
    sw_writer *writer = team_writer(SW_REPLACE, params);
    sw_variable ids = define(writer, DEFINITION(.name = "ids", .type = SW_INT64, .ndim = 1,
                                                .layout = SW_JOINED, .shape = DIMS(0)));
    int64_t *values = allocate((2 * unit * rank + 1) * sizeof *values);
    for (uint64_t attempt = 0, step = 0; step < 5; attempt++) {
        uint64_t row, count = unit * rank;
        for (uint64_t i = 0; i < 2 * count; i++)
            values[i] = attempt % 2 ? (int64_t)(step * rows + before + i) : -1;
        begin_step(writer);
        for (uint64_t put = 0; put < 2 && count > 0; put++)
            assert_ok(sw_put(writer, ids, BLOCK(.ndim = 1, .count = &count), SW_INT64,
                             values + put * count, count * sizeof *values, &failure));
        if (attempt % 2 == 0) {
            cancel_step(writer);
            continue;
        }
        end_step(writer);
        assert_ok(sw_first_row(writer, "ids", &row, &failure));
        assert_int_equal(row, step++ * rows + before);
    }
    free(values);
    close_writer(writer);
    sw_reader *reader = team_reader();
    assert_int_equal(sw_first_step(reader), 3);
    for (uint64_t step = 3; step < 5; step++)
        assert_ramp(reader, step, "ids", rows, (int64_t)(step * rows));
    sw_reader_close(reader);
}

static void statistics_are_gathered_member_by_member(void) {
    sw_stats own = {SW_SIZED(sw_stats)}, least, most;
    sw_writer *writer = team_writer(SW_REPLACE, with_aggregators(1).text);
    for (int i = 0; i <= team.rank; i++)
        define(writer, ROW(formatted("v%d", i).text, 1));
    assert_ok(sw_writer_stats(writer, &own, &failure));
    own.wait_seconds = 0.75 * (team.size - team.rank);
    assert_ok(sw_stats_across(team.comm, &own, &least, &most, &failure));
    assert_int_equal(least.variables, 1);
    assert_int_equal(most.variables, team.size);
    assert_true(least.wait_seconds == 0.75 && most.wait_seconds == 0.75 * team.size);
    assert_in_range(own.memory.now, least.memory.now, most.memory.now);
    assert_true(own.descriptors == (team.first ? most : least).descriptors);
    assert_ok(sw_stats_across(team.comm, &own, &own, &most, &failure));
    assert_true(own.variables == 1 && most.variables == (uint64_t)team.size);
    close_writer(writer);
}

static void records_may_be_as_wide_and_as_large_as_their_limits(void) {
    sw_type types[] = {0, type_named("{a: opaque(1048572), b: int32}")};
    assert_ok(make_wide_type(4600, &types[0]));
    sw_writer *writer = team_writer(SW_REPLACE, NULL);
    begin_step(writer);
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        size_t size = sw_type_size(types[i]);
        char *values = random_elements(i, types[i], 6);
        for (size_t k = (size_t)team.rank; k < 6; k += (size_t)team.size)
            assert_ok(sw_write(writer,
                               DEFINITION(.name = formatted("v%zu", i).text, .type = types[i],
                                          .ndim = 1, .shape = DIMS(6)),
                               SPAN(k, 1), values + k * size, size, &failure));
        free(values);
    }
    sw_reader *reader = team_finish_and_read(writer);
    for (size_t i = 0; team.last && i < COUNT_OF(types); i++) {
        void *values = random_elements(i, types[i], 6);
        assert_stored(reader, 0, formatted("v%zu", i).text, values, 6);
        free(values);
    }
    assert_ok(sw_verify(reader, 0, 1, NULL, NULL, &failure));
    sw_reader_close(reader);
}

/* Each turn adds an element for every rank, and the shape grows with them. */
static void grow(sw_writer *writer, const char *name, int turns) {
    sw_variable v = define(writer, ROW(name, 0));
    for (int64_t at = team.rank; at < turns * team.size; at += team.size)
        assert_ok(sw_put(writer, v,
                         BLOCK(.ndim = 1, .start = DIMS(at), .count = DIMS(1),
                               .shape = DIMS(at - team.rank + team.size), .grows = true),
                         SW_INT64, NUMBERS(at), 8, &failure));
    assert_fails(sw_put(writer, v, BLOCK(.ndim = 1, .shape = DIMS(0), .grows = true), SW_INT64, "",
                        0, &failure),
                 SW_E_MISMATCH, "one shape");
    undefine(writer, v);
}

/* The longest has too many records for memory. */
static void a_shape_grows_within_a_step(void) {
    static const int turns[] = {1, 2, 30000};
    sw_writer *writer = team_writer(SW_REPLACE, with_aggregators(2).text);
    for (size_t step = 0; step < COUNT_OF(turns); step++) {
        begin_step(writer);
        grow(writer, "c", 5);
        put_share(writer, "b", 9, 0);
        grow(writer, "a", turns[step]);
        end_step(writer);
    }
    if (team.size > 1) {
        begin_step(writer);
        grow(writer, "a", team.rank == 1 ? 3 : 2);
        assert_all_fail(sw_end_step(writer, &failure), SW_E_MISMATCH, "\"a\"", "shape");
    }
    close_writer(writer);
    sw_reader *reader = team_reader();
    for (size_t step = 0; step < COUNT_OF(turns); step++) {
        assert_ramp(reader, step, "a", (uint64_t)turns[step] * team.size, 0);
        assert_ramp(reader, step, "b", 9, 0);
        assert_ramp(reader, step, "c", 5 * (uint64_t)team.size, 0);
    }
    assert_ok(sw_verify(reader, 0, COUNT_OF(turns), NULL, NULL, &failure));
    sw_reader_close(reader);
}

int main(int argc, char **argv) {
    const team_test tests[] = {
        on_teams(there_is_a_shard_for_each_aggregator_and_at_most_one_for_each_rank, 1, 2, 5, 8),
        on_teams(each_node_has_a_shard_however_ranks_are_placed, 7),
        on_teams(rank_order_decides_overlaps_across_interleaved_nodes, 5),
        on_teams(an_append_continues_in_the_existing_shards, 4),
        on_teams(a_file_size_limit_on_one_rank_fails_one_step_on_all, 4),
        on_teams(a_full_buffer_on_one_rank_is_that_ranks_own_matter, 4),
        on_teams(spilled_tables_of_all_ranks_merge_into_one_step, 5),
        on_teams(a_shape_grows_within_a_step, 1, 3),
        on_teams(an_aggregator_that_closes_alone_finishes_its_shard_only_with_its_ranks, 3),
        on_teams(a_second_job_is_locked_out_on_all_ranks, 3),
        on_teams(only_the_first_rank_touches_the_dataset_to_open_it, 3),
        on_teams(the_null_engine_checks_that_ranks_agree, 3),
        on_teams(rows_are_joined_in_rank_order_across_shared_segments, 2, 5),
        on_teams(statistics_are_gathered_member_by_member, 1, 4),
        on_teams(records_may_be_as_wide_and_as_large_as_their_limits, 3),
    };
    return run_team_tests(argc, argv, tests, COUNT_OF(tests));
}
