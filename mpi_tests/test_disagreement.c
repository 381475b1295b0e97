/* When ranks disagree, or one fails, all get the same error and none is left waiting. */
#include "team.h"

/* Two ranks that disagree may share an aggregator or not, and either may be one. */
#define TWO_SHARDS "{\"aggregators\": 2}"

/* Runs `step` with each rank in turn as the odd one. Each must fail, and spoil nothing. */
static void assert_step_fails(void (*step)(sw_writer *writer, bool odd), sw_status status,
                              const char *cause, const char *detail) {
    sw_writer *writer = team_writer(SW_REPLACE, TWO_SHARDS);
    for (int odd = 0; odd < team.size; odd++) {
        begin_step(writer);
        put_share(writer, "dropped", 9, 0);
        step(writer, team.rank == odd);
        assert_all_fail(sw_end_step(writer, &failure), status, DATASET,
                        formatted("step %d", odd).text, "rank ", cause, detail);
        assert_in_range(failure.rank, 0, team.size - 1);
        commit_share(writer, "kept", 9, odd);
    }
    close_writer(writer);
    sw_reader *reader = team_reader();
    assert_int_equal(sw_step_count(reader), team.size);
    assert_names(reader, NULL, "kept ");
    assert_ramp(reader, team.rank, "kept", 9, team.rank);
    assert_int_equal(dataset_attribute(reader, SW_NEWEST, "units"), ABSENT);
    sw_reader_close(reader);
}

static void write_own_element(sw_writer *writer, const sw_definition *definition) {
    const sw_block *block =
        definition->layout == SW_LOCAL ? BLOCK(.ndim = 1, .count = DIMS(1)) : SPAN(team.rank, 1);
    assert_ok(sw_write(writer, definition, block, NUMBERS(0), 8, &failure));
}

static void differ_in_type(sw_writer *writer, bool odd) {
    write_own_element(writer, DEFINITION(.name = "v", .type = odd ? SW_FLOAT64 : SW_INT64,
                                         .ndim = 1, .shape = DIMS(20)));
}

static void differ_in_shape(sw_writer *writer, bool odd) {
    write_own_element(writer, ROW("v", odd ? 21 : 20));
}

static void differ_in_layout(sw_writer *writer, bool odd) {
    write_own_element(writer, DEFINITION(.name = "v", .type = SW_INT64, .ndim = 1,
                                         .shape = DIMS(20), .layout = odd ? SW_LOCAL : SW_GLOBAL));
}

static void differ_in_fill(sw_writer *writer, bool odd) {
    write_own_element(writer, DEFINITION(.name = "v", .type = SW_INT64, .ndim = 1,
                                         .shape = DIMS(20), .fill = NUMBERS(odd), .fill_size = 8));
}

static void ranks_agree_on_what_a_variable_is(void) {
    assert_step_fails(differ_in_type, SW_E_MISMATCH, "\"v\"", "float64");
    assert_step_fails(differ_in_shape, SW_E_MISMATCH, "\"v\"", "(21,)");
    assert_step_fails(differ_in_layout, SW_E_MISMATCH, "\"v\"", "local");
    assert_step_fails(differ_in_fill, SW_E_MISMATCH, "\"v\"", "fill");
}

static void differ_in_a_scalar(sw_writer *writer, bool odd) {
    write_number(writer, "v", odd);
}

static void differ_in_one_late_element(sw_writer *writer, bool odd) {
    const size_t length = 150000;
    int64_t *values = random_elements(1, SW_INT64, length);
    values[length - 2] = odd;
    assert_ok(sw_write(writer, ROW("v", length), NULL, values, 8 * length, &failure));
    free(values);
}

static void differ_in_where_strings_end(sw_writer *writer, bool odd) {
    const sw_string strings[] = {{"ab", odd ? 1 : 2}, {odd ? "bc" : "c", odd ? 2 : 1}};
    assert_ok(sw_write(writer,
                       DEFINITION(.name = "v", .type = SW_STRING, .ndim = 1, .shape = DIMS(2)),
                       NULL, strings, sizeof strings, &failure));
}

static void ranks_agree_on_whole_values(void) {
    assert_step_fails(differ_in_a_scalar, SW_E_MISMATCH, "start", "local");
    assert_step_fails(differ_in_one_late_element, SW_E_MISMATCH, "\"v\"", "start");
    assert_step_fails(differ_in_where_strings_end, SW_E_MISMATCH, "\"v\"", "start");
}

static void differ_in_a_datasets_attribute(sw_writer *writer, bool odd) {
    set_attribute(writer, NULL, "units", odd);
}

static void differ_in_a_variables_attribute(sw_writer *writer, bool odd) {
    write_own_element(
        writer, DEFINITION(.name = "v", .type = SW_INT64, .ndim = 1, .shape = DIMS(20),
                           .attributes = NUMBER_ATTRIBUTE("units", odd), .attribute_count = 1));
}

static void ranks_agree_on_attributes(void) {
    assert_step_fails(differ_in_a_datasets_attribute, SW_E_MISMATCH, "attribute", "units");
    assert_step_fails(differ_in_a_variables_attribute, SW_E_MISMATCH, "\"v\"", "units");
}

static void a_clash_from_before_the_step_can_be_mended(void) {
    sw_writer *writer = team_writer(SW_REPLACE, TWO_SHARDS);
    set_attribute(writer, NULL, "units", team.rank);
    begin_step(writer);
    assert_all_fail(sw_end_step(writer, &failure), SW_E_MISMATCH, "units");
    set_attribute(writer, NULL, "units", 0);
    commit_number(writer, "n", 1);
    set_attribute(writer, NULL, "late", team.rank);
    assert_all_fail(sw_writer_close(writer, &failure), SW_E_MISMATCH, "late");
    assert_history(1);
    sw_reader *reader = team_reader();
    assert_int_equal(dataset_attribute(reader, 0, "units"), 0);
    sw_reader_close(reader);
}

static void one_rank_cancels_the_step_for_all(void) {
    sw_writer *writer = team_writer(SW_REPLACE, TWO_SHARDS);
    for (int odd = 0; odd < team.size; odd++) {
        begin_step(writer);
        put_share(writer, "dropped", 100, 0);
        assert_ok(sw_flush(writer, &failure));
        if (team.rank == odd) {
            assert_ok(sw_cancel_step(writer, "bad\ninput %s", &failure));
        } else {
            assert_fails(sw_end_step(writer, &failure), SW_E_CANCELLED,
                         formatted("rank %d", odd).text, "input %s");
            assert_int_equal(failure.rank, odd);
        }
    }
    commit_number(writer, "n", 1);
    close_writer(writer);
    assert_history(1);
}

static void rows_that_do_not_match_their_buffer_are_refused_and_never_lost_silently(void) {
    const uint64_t starts[] = {0, 170, 341}, counts[] = {170, 170, 172}, held[] = {170, 171, 171};
    const sw_definition *image =
        DEFINITION(.name = "image", .type = SW_UINT8, .ndim = 2, .shape = DIMS(512, 4));
    uint8_t pixels[512 * 4] = {0};
    sw_writer *writer = team_writer(SW_REPLACE, NULL);
    begin_step(writer);
    sw_status status = sw_write(
        writer, image,
        BLOCK(.ndim = 2, .start = DIMS(starts[team.rank], 0), .count = DIMS(counts[team.rank], 4)),
        pixels, 4 * held[team.rank], &failure);
    if (team.rank == 0)
        assert_ok(status);
    else if (team.rank == 1)
        assert_fails(status, SW_E_ARGUMENT, "image", "rank 1", "(170, 4)", "684");
    else
        assert_fails(status, SW_E_BOUNDS, "image", "rank 2", "(172, 4)", "(512, 4)");
    sw_reader *reader = team_finish_and_read(writer);
    assert_fails(sw_read(reader, 0, "image", NULL, SW_UINT8, pixels, sizeof pixels, &failure),
                 SW_E_GAP, "(170, 0)");
    sw_reader_close(reader);
}

static void one_rank_closes_while_the_others_end_a_step(void) {
    for (int odd = 0; odd < team.size; odd++) {
        sw_writer *writer = team_writer(SW_REPLACE, TWO_SHARDS);
        commit_number(writer, "n", 1);
        if (team.rank != odd) {
            begin_step(writer);
            put_share(writer, "dropped", 100000, 0);
        }
        assert_all_fail((team.rank == odd ? sw_writer_close : sw_end_step)(writer, &failure),
                        SW_E_MISMATCH, formatted("rank %d called close", odd).text);
        if (team.rank != odd) {
            assert_int_not_equal(sw_begin_step(writer, &failure), SW_OK);
            (void)sw_writer_close(writer, &failure);
        }
        team_barrier();
        assert_history(1);
    }
}

static void one_rank_syncs_or_forgets_to_begin_while_the_others_end_a_step(void) {
    sw_writer *writer = team_writer(SW_REPLACE, TWO_SHARDS);
    for (int odd = 0; odd < team.size; odd++) {
        if (team.rank != odd)
            begin_step(writer);
        assert_all_fail((team.rank == odd ? sw_sync : sw_end_step)(writer, &failure), SW_E_MISMATCH,
                        formatted("rank %d called sync", odd).text);
        if (team.rank != odd)
            begin_step(writer);
        assert_all_fail(sw_end_step(writer, &failure), SW_E_ORDER, formatted("rank %d", odd).text);
    }
    commit_number(writer, "n", 1);
    close_writer(writer);
    assert_history(1);
}

static sw_status try_writer(const char *path, sw_mode mode, const char *params) {
    sw_writer *writer = NULL;
    sw_status status =
        sw_writer_open_mpi(team.comm, path, mode,
                           OPTIONS(.config = engine_config, .params = params), &writer, &failure);
    assert_null(writer);
    return status;
}

static void ranks_agree_on_what_they_open(void) {
    /* Each rank's message starts with its own path. */
    assert_fails(try_writer(team.last ? "other.sw" : DATASET, SW_REPLACE, NULL), SW_E_MISMATCH,
                 "path");
    assert_fails(try_writer(team.last ? NULL : DATASET, SW_REPLACE, NULL), SW_E_ARGUMENT, "path");
    assert_all_fail(try_writer(DATASET, team.last ? SW_CREATE : SW_REPLACE, NULL), SW_E_MISMATCH,
                    "mode");
    assert_all_fail(try_writer(DATASET, SW_REPLACE, team.last ? "{\"read_threads\": 3}" : NULL),
                    SW_E_MISMATCH, "parameters");

    assert_all_fail(try_writer(DATASET, SW_REPLACE, "{\"aggregators\": \"four\"}"), SW_E_PARAMETER,
                    "aggregators", "four");
    assert_int_equal(count_files("*"), 0);
}

static void a_failed_open_is_the_same_everywhere_and_leaves_the_communicator_usable(void) {
    sw_reader *reader = NULL;
    assert_all_fail(
        sw_reader_open_mpi(team.comm, DATASET, OPTIONS(.config = engine_config), &reader, &failure),
        SW_E_NO_DATASET, DATASET);
    assert_all_fail(
        sw_reader_open_mpi(team.comm, DATASET, OPTIONS(.timeout = 0.02), &reader, &failure),
        SW_E_TIMEOUT, DATASET);
    assert_all_fail(
        sw_reader_open_mpi(team.comm, DATASET, OPTIONS(.config = "absent.json"), &reader, &failure),
        SW_E_PARAMETER, "absent.json");
    assert_fails(sw_reader_open_mpi(MPI_COMM_NULL, DATASET, NULL, &reader, &failure), SW_E_ARGUMENT,
                 "communicator");
    sw_writer *writer = team_writer(SW_CREATE, NULL);
    commit_number(writer, "n", 1);
    close_writer(writer);
    assert_all_fail(try_writer(DATASET, SW_CREATE, NULL), SW_E_EXISTS, DATASET);
    assert_history(1);
}

int main(int argc, char **argv) {
    const team_test tests[] = {
        on_teams(ranks_agree_on_what_a_variable_is, 2, 4),
        on_teams(ranks_agree_on_whole_values, 2, 4),
        on_teams(ranks_agree_on_attributes, 2, 4),
        on_teams(a_clash_from_before_the_step_can_be_mended, 3),
        on_teams(one_rank_cancels_the_step_for_all, 4),
        on_teams(rows_that_do_not_match_their_buffer_are_refused_and_never_lost_silently, 3),
        on_teams(one_rank_closes_while_the_others_end_a_step, 2, 4),
        on_teams(one_rank_syncs_or_forgets_to_begin_while_the_others_end_a_step, 2, 4),
        on_teams(ranks_agree_on_what_they_open, 3),
        on_teams(a_failed_open_is_the_same_everywhere_and_leaves_the_communicator_usable, 4),
    };
    return run_team_tests(argc, argv, tests, COUNT_OF(tests));
}
