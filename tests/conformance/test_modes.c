/* Creating, replacing, appending and restarting. */
#include "support.h"

#include <sys/stat.h>
#include <unistd.h>

static sw_status try_open(const char *path, sw_mode mode, const char *params) {
    sw_writer *writer = NULL;
    sw_status status = sw_writer_open(
        path, mode, OPTIONS(.config = engine_config, .params = params), &writer, &failure);
    assert_int_equal(writer != NULL, status == SW_OK);
    close_writer(writer);
    return status;
}

/* Adds the steps `first` to `last`. Each has "n" and a name of its own, and sets "at". */
static void add_steps(sw_mode mode, const char *params, int64_t first, int64_t last) {
    sw_writer *writer = open_writer(mode, params);
    for (int64_t n = first; n <= last; n++) {
        begin_step(writer);
        set_attribute(writer, NULL, "at", n);
        write_number(writer, "n", n);
        write_number(writer, formatted("only%d", (int)n).text, n);
        end_step(writer);
    }
    close_writer(writer);
}

TEST(replacing_leaves_nothing_of_the_old_dataset) {
    add_steps(SW_REPLACE, NULL, 1, 3);
    sw_writer *writer = open_writer(SW_REPLACE, NULL);
    begin_step(writer);
    write_number(writer, "n", 7);
    sw_reader *reader = finish_and_read(writer);
    assert_names(reader, NULL, "n ");
    assert_int_equal(dataset_attribute(reader, SW_NEWEST, "at"), ABSENT);
    sw_reader_close(reader);
    assert_history(7);
}

TEST(creating_refuses_a_dataset_that_exists) {
    add_steps(SW_CREATE, NULL, 1, 2);
    uint64_t before = fingerprint(DATASET);
    assert_fails(try_open(path_for(DATASET).text, SW_CREATE, NULL), SW_E_EXISTS, DATASET);
    assert_int_equal(fingerprint(DATASET), before);
}

TEST(parent_folders_are_created) {
    assert_ok(try_open("runs/ä b/7/out.sw", SW_CREATE, NULL));
    assert_int_equal(count_files("runs/ä b/7/out.sw"), 1);
}

TEST(other_files_are_never_replaced) {
    assert_int_equal(mkdir("thesis", 0777), 0);
    write_text_file("thesis/chapter.tex", "years of work");
    write_text_file("notes.txt", "more of it");
    uint64_t before = fingerprint(".");
    for (sw_mode mode = SW_REPLACE; mode <= (engine_can(CAN_APPEND) ? SW_APPEND : SW_CREATE);
         mode++) {
        assert_fails(try_open("thesis", mode, NULL), SW_E_EXISTS, "thesis");
        assert_fails(try_open("notes.txt", mode, NULL), SW_E_EXISTS, "notes.txt");
    }
    assert_int_equal(fingerprint("."), before);
}

TEST(a_refused_open_leaves_the_dataset_alone) {
    add_steps(SW_REPLACE, NULL, 1, 2);
    uint64_t before = fingerprint(".");
    assert_fails(try_open(path_for(DATASET).text, SW_REPLACE, "{\"agregators\": 2}"),
                 SW_E_PARAMETER, "agregators", "aggregators");
    assert_fails(try_open(path_for(DATASET).text, SW_REPLACE, "{\"engine\": \"absent\"}"),
                 SW_E_PARAMETER, "absent");
    assert_fails(try_open(path_for(DATASET).text, SW_REPLACE, "{\"restart_at\": 1}"),
                 SW_E_PARAMETER, "restart_at");
    assert_fails(try_open(path_for(DATASET).text, (sw_mode)9, NULL), SW_E_ARGUMENT, "mode");
    assert_fails(try_open("", SW_REPLACE, NULL), SW_E_ARGUMENT, "path");
    assert_fails(try_open(NULL, SW_REPLACE, NULL), SW_E_ARGUMENT, "path");
    assert_int_equal(fingerprint("."), before);
}

TEST(appending_continues_or_is_refused_as_unsupported) {
    add_steps(SW_REPLACE, NULL, 1, 2);
    if (!engine_can(CAN_APPEND)) {
        assert_fails(try_open(path_for(DATASET).text, SW_APPEND, NULL), SW_E_UNSUPPORTED, "append");
        assert_history(1, 2);
        return;
    }
    add_steps(SW_APPEND, NULL, 3, 3);
    assert_ok(try_open(path_for(DATASET).text, SW_APPEND, NULL));
    add_steps(SW_APPEND, "{\"compression\": \"zlib\"}", 4, 5);
    assert_history(1, 2, 3, 4, 5);
    sw_reader *reader = open_reader();
    assert_true(describe_dataset(reader).closed);
    assert_names(reader, NULL, "n only1 only2 only3 only4 only5 ");
    sw_series *series = open_series(reader, "n");
    assert_int_equal(sw_series_length(series), 5);
    sw_series_close(series);
    sw_reader_close(reader);
}

TEST(appending_creates_a_missing_dataset) {
    require(CAN_APPEND);
    add_steps(SW_APPEND, NULL, 1, 1);
    assert_history(1);
}

TEST(appending_inherits_the_attributes_of_the_dataset_but_no_definitions) {
    require(CAN_APPEND);
    sw_writer *writer = open_writer(SW_REPLACE, NULL);
    sw_variable n = define(writer, DEFINITION(.name = "n", .type = SW_INT64));
    set_attribute(writer, &n, "units", 1);
    set_attribute(writer, NULL, "kept", 2);
    set_attribute(writer, NULL, "removed", 3);
    commit_number(writer, "n", 0);
    set_attribute(writer, NULL, "late", 4);
    close_writer(writer);
    close_writer(open_writer(SW_APPEND, NULL));

    writer = open_writer(SW_APPEND, NULL);
    assert_int_equal(sw_writer_describe(writer)->step, 1);
    assert_int_equal(sw_writer_describe(writer)->lost_steps, 0);
    assert_int_equal(writer_attribute(writer, NULL, "kept"), 2);
    assert_int_equal(writer_attribute(writer, NULL, "late"), 4);
    assert_fails(sw_find_variable(writer, "n", &n, &failure), SW_E_NO_VARIABLE, "\"n\"");
    assert_ok(sw_remove_attribute(writer, NULL, "removed", &failure));
    begin_step(writer);
    write_number(writer, "n", 1);
    sw_reader *reader = finish_and_read(writer);
    assert_int_equal(dataset_attribute(reader, 0, "late"), ABSENT);
    assert_int_equal(dataset_attribute(reader, 0, "removed"), 3);
    assert_int_equal(dataset_attribute(reader, 1, "late"), 4);
    assert_int_equal(dataset_attribute(reader, 1, "kept"), 2);
    assert_int_equal(dataset_attribute(reader, 1, "removed"), ABSENT);
    assert_int_equal(variable_attribute(reader, 0, "n", "units"), 1);
    assert_int_equal(variable_attribute(reader, 1, "n", "units"), ABSENT);
    sw_reader_close(reader);
}

TEST(a_restart_drops_later_steps_with_their_names_and_attributes) {
    require(CAN_APPEND);
    add_steps(SW_REPLACE, NULL, 0, 4);
    sw_writer *writer = open_writer(SW_APPEND, NULL);
    set_attribute(writer, NULL, "finished", 1);
    close_writer(writer);

    writer = open_writer(SW_APPEND, "{\"restart_at\": 2}");
    assert_int_equal(sw_writer_describe(writer)->step, 2);
    assert_int_equal(writer_attribute(writer, NULL, "at"), 1);
    assert_int_equal(writer_attribute(writer, NULL, "finished"), ABSENT);
    begin_step(writer);
    write_number(writer, "n", 20);
    sw_reader *reader = finish_and_read(writer);
    assert_names(reader, NULL, "n only0 only1 ");
    assert_absent(reader, SW_NEWEST, "only2");
    assert_int_equal(dataset_attribute(reader, SW_NEWEST, "at"), 1);
    assert_int_equal(dataset_attribute(reader, SW_NEWEST, "finished"), ABSENT);
    sw_reader_close(reader);
    assert_history(0, 1, 20);
}

TEST(a_restart_may_be_at_either_end_but_not_past_it) {
    require(CAN_APPEND);
    add_steps(SW_REPLACE, NULL, 1, 3);
    assert_fails(try_open(path_for(DATASET).text, SW_APPEND, "{\"restart_at\": 4}"), SW_E_NO_STEP,
                 "4", "3");
    assert_history(1, 2, 3);
    add_steps(SW_APPEND, "{\"restart_at\": 3}", 4, 4);
    assert_history(1, 2, 3, 4);
    assert_ok(try_open(path_for(DATASET).text, SW_APPEND, "{\"restart_at\": 1}"));
    assert_history(1);
    add_steps(SW_APPEND, "{\"restart_at\": 0}", 8, 9);
    assert_history(8, 9);
}

TEST(a_restart_of_a_missing_dataset_is_refused) {
    require(CAN_APPEND);
    assert_int_not_equal(try_open(path_for(DATASET).text, SW_APPEND, "{\"restart_at\": 60}"),
                         SW_OK);
    assert_int_equal(count_files("*"), 0);
}

static void print_while_writing(void *unused) {
    (void)unused;
    static const char noise[8 * KIB] = "printed";
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        assert_int_equal(close(fd), 0);
    sw_writer *writer = open_writer(SW_REPLACE, "{\"sync\": \"none\"}");
    commit_number(writer, "n", 1);
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        assert_int_equal(write(fd, noise, sizeof noise), -1);
    close_writer(writer);
}

TEST(no_file_takes_the_place_of_a_closed_standard_stream) {
    if (!uses_filesystem())
        skip();
    run_in_child(print_while_writing, NULL);
    assert_history(1);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        scratch_test(replacing_leaves_nothing_of_the_old_dataset),
        scratch_test(creating_refuses_a_dataset_that_exists),
        scratch_test(parent_folders_are_created),
        scratch_test(other_files_are_never_replaced),
        scratch_test(a_refused_open_leaves_the_dataset_alone),
        scratch_test(appending_continues_or_is_refused_as_unsupported),
        scratch_test(appending_creates_a_missing_dataset),
        scratch_test(appending_inherits_the_attributes_of_the_dataset_but_no_definitions),
        scratch_test(a_restart_drops_later_steps_with_their_names_and_attributes),
        scratch_test(a_restart_may_be_at_either_end_but_not_past_it),
        scratch_test(a_restart_of_a_missing_dataset_is_refused),
        scratch_test(no_file_takes_the_place_of_a_closed_standard_stream),
    };
    choose_engine(argc, argv);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
