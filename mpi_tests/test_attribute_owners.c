/* Whose attributes a step gets when several ranks define a name, and what a close still stores. */
#include "team.h"

#define TWO_SHARDS "{\"aggregators\": 2}"
#define V DEFINITION(.name = "v", .type = SW_INT64)

/* A step in which only the last rank writes the name. */
static void write_on_last(sw_writer *writer) {
    if (team.last)
        write_number(writer, "v", 0);
    end_step(writer);
}

static void an_attribute_ends_with_the_definitions_that_set_it(void) {
    sw_writer *writer = team_writer(SW_REPLACE, TWO_SHARDS);
    sw_variable v = define(writer, V);
    if (team.first)
        set_attribute(writer, &v, "scale", 100);
    if (team.last)
        set_attribute(writer, &v, "units", 7);
    commit_number(writer, "v", 0);
    begin_step(writer);
    if (team.first)
        undefine(writer, v);
    write_on_last(writer);
    close_writer(writer);
    sw_reader *reader = team_reader();
    assert_int_equal(variable_attribute(reader, 0, "v", "scale"), 100);
    assert_int_equal(variable_attribute(reader, 1, "v", "scale"), ABSENT);
    assert_int_equal(variable_attribute(reader, 1, "v", "units"), 7);
    sw_reader_close(reader);
}

static void a_rank_that_never_put_may_set_a_late_attribute_unless_it_came_after(void) {
    for (int came_after = 0; came_after < 2; came_after++) {
        sw_writer *writer = team_writer(SW_REPLACE, TWO_SHARDS);
        sw_variable v = {0};
        if (team.last)
            define(writer, V);
        for (int step = 0; step < 2; step++) {
            begin_step(writer);
            if (team.first && step == came_after)
                v = define(writer, V);
            (step == 0 ? write_on_last : end_step)(writer);
        }
        if (team.first)
            set_attribute(writer, &v, "units", 7);
        close_writer(writer);
        sw_reader *reader = team_reader();
        assert_int_equal(variable_attribute(reader, SW_NEWEST, "v", "units"),
                         came_after ? ABSENT : 7);
        sw_reader_close(reader);
    }
}

/* Each rank sets one attribute of its own, and one on which they differ. */
static sw_writer *writer_with_last_attributes(void) {
    sw_writer *writer = team_writer(SW_REPLACE, TWO_SHARDS);
    sw_variable v = define(writer, V);
    commit_number(writer, "v", 0);
    for (int i = 0; i < 2; i++) {
        set_attribute(writer, i ? &v : NULL, formatted("of%d", team.rank).text, team.rank);
        set_attribute(writer, i ? &v : NULL, "differs", team.rank);
    }
    return writer;
}

static void assert_last_attributes(void) {
    short_text own = formatted("of%d", team.rank);
    sw_reader *reader = team_reader();
    assert_int_equal(sw_step_count(reader), 1);
    assert_int_equal(dataset_attribute(reader, SW_NEWEST, own.text), team.rank);
    assert_int_equal(variable_attribute(reader, SW_NEWEST, "v", own.text), team.rank);
    assert_int_equal(dataset_attribute(reader, SW_NEWEST, "differs"), ABSENT);
    assert_int_equal(variable_attribute(reader, SW_NEWEST, "v", "differs"), ABSENT);
    assert_int_equal(dataset_attribute(reader, SW_NEWEST, "inside"), ABSENT);
    sw_reader_close(reader);
}

static void a_close_that_fails_on_some_attributes_stores_the_others(void) {
    assert_all_fail(sw_writer_close(writer_with_last_attributes(), &failure), SW_E_MISMATCH,
                    "differs");
    assert_last_attributes();
}

static void a_close_stores_them_whatever_the_other_ranks_are_doing(void) {
    for (int ends_step = 0; ends_step < 2; ends_step++) {
        sw_writer *writer = writer_with_last_attributes();
        if (!team.first) {
            begin_step(writer);
            set_attribute(writer, NULL, "inside", 1);
            write_number(writer, "v", 1);
        }
        bool closes = team.first || !ends_step;
        assert_all_fail((closes ? sw_writer_close : sw_end_step)(writer, &failure),
                        ends_step ? SW_E_MISMATCH : SW_E_ORDER, "close");
        if (!closes)
            (void)sw_writer_close(writer, &failure);
        assert_last_attributes();
    }
}

static void random_calls_on_each_rank_match_a_model(void) {
    for (uint64_t seed = 1; seed <= seed_count(12); seed++) {
        short_text params =
            formatted("{\"sync\": \"none\", \"aggregators\": %d}", 1 + (int)seed % 2);
        lifetimes expected = lifetimes_write(seed * LIFETIME_RANKS + (uint64_t)team.size,
                                             team_writer(SW_REPLACE, params.text));
        lifetimes_check(&expected, team_reader());
    }
}

int main(int argc, char **argv) {
    const team_test tests[] = {
        on_teams(an_attribute_ends_with_the_definitions_that_set_it, 2, 3),
        on_teams(a_rank_that_never_put_may_set_a_late_attribute_unless_it_came_after, 2, 3),
        on_teams(a_close_that_fails_on_some_attributes_stores_the_others, 2, 4),
        on_teams(a_close_stores_them_whatever_the_other_ranks_are_doing, 2, 4),
        on_teams(random_calls_on_each_rank_match_a_model, 2, 3, 4),
    };
    return run_team_tests(argc, argv, tests, COUNT_OF(tests));
}
