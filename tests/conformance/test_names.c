/* Any text is a name, and names are listed once each, in byte order. */
#include "support.h"

static const char *const odd_names[] = {
    "\x01", "\t\r\n",      "\x1b[2J", " ",         " a",        "\"q\"",  "%",       "%2F",
    "%n%s", "*",           "-rf",     ".",         "..",        "../up",  "./a",     "/",
    "//",   "/a",          "=1+1",    "A",         "Step0",     "\\",     "a",       "a ",
    "a/",   "a//b",        "a/b",     "a/b/c",     "e\xcc\x81", "header", "shard.0", "\x7f",
    "é",    "θερμοκρασία", "温度",    "\U0001F321"};

TEST(odd_names_stay_distinct_and_never_become_paths) {
    sw_writer *writer = open_writer(SW_REPLACE, NULL);
    begin_step(writer);
    for (int64_t i = COUNT_OF(odd_names) - 1; i >= 0; i--) {
        assert_ok(sw_write(writer,
                           DEFINITION(.name = odd_names[i], .type = SW_INT64, .attribute_count = 1,
                                      .attributes = NUMBER_ATTRIBUTE(odd_names[i], i)),
                           NULL, &i, 8, &failure));
        set_attribute(writer, NULL, odd_names[i], -i);
    }
    sw_reader *reader = finish_and_read(writer);
    sw_names *names = NULL;
    assert_ok(sw_names_open(reader, NULL, &names, &failure));
    for (size_t i = 0; i < COUNT_OF(odd_names); i++) {
        assert_string_equal(next_name(names), odd_names[i]);
        assert_int_equal(read_number(reader, 0, odd_names[i]), i);
        assert_int_equal(read_number(reader, SW_NEWEST, odd_names[i]), i);
        assert_int_equal(variable_attribute(reader, 0, odd_names[i], odd_names[i]), i);
        assert_int_equal(dataset_attribute(reader, 0, odd_names[i]), -(int64_t)i);
        sw_array *array = NULL;
        assert_ok(sw_array_open_at(reader, 0, i, &array, &failure));
        assert_string_equal(sw_array_describe(array)->name, odd_names[i]);
        sw_array_close(array);
    }
    assert_null(next_name(names));
    sw_names_close(names);
    sw_reader_close(reader);
    assert_int_equal(count_files("*"), uses_filesystem() ? 1 : 0);
}

TEST(the_longest_names_may_differ_only_in_their_last_byte) {
    char *name = memset(allocate(SW_MAX_NAME + 1), '/', SW_MAX_NAME);
    char *last = &name[SW_MAX_NAME - 1];
    sw_writer *writer = open_writer(SW_REPLACE, NULL);
    begin_step(writer);
    for (*last = 'z'; *last >= 'a'; --*last) {
        write_number(writer, name, *last);
        set_attribute(writer, NULL, name, *last);
    }
    sw_reader *reader = finish_and_read(writer);
    sw_names *names = NULL;
    assert_ok(sw_names_open(reader, "//", &names, &failure));
    for (*last = 'a'; *last <= 'z'; ++*last) {
        assert_string_equal(next_name(names), name);
        assert_int_equal(read_number(reader, SW_NEWEST, name), *last);
        assert_int_equal(dataset_attribute(reader, 0, name), *last);
    }
    assert_null(next_name(names));
    sw_names_close(names);
    sw_array *array = NULL;
    assert_fails(sw_array_open(reader, 0, name, &array, &failure), SW_E_NO_VARIABLE, "/...", "/{");
    sw_reader_close(reader);
    free(name);
}

TEST(a_message_escapes_the_name) {
    store_array(NULL, ROW("v", 1), NUMBERS(1), 8);
    sw_reader *reader = open_reader();
    sw_array *array = NULL;
    assert_fails(sw_array_open(reader, 0, "a\n\x1b[2J%s温", &array, &failure), SW_E_NO_VARIABLE,
                 "a\\x0a\\x1b[2J%s温");
    sw_reader_close(reader);
}

TEST(names_of_all_steps_are_listed_once_by_prefix) {
    const char *const written[] = {"7_b", "70_a", "7", "é", "7_a", "8", "7_b", "7", "è"};
    sw_writer *writer = open_writer(SW_REPLACE, NULL);
    for (size_t i = 0; i < COUNT_OF(written); i++)
        commit_number(writer, written[i], (int64_t)i);
    close_writer(writer);
    sw_reader *reader = open_reader();
    assert_names(reader, NULL, "7 70_a 7_a 7_b 8 è é ");
    assert_names(reader, "", "7 70_a 7_a 7_b 8 è é ");
    assert_names(reader, "7", "7 70_a 7_a 7_b ");
    assert_names(reader, "7_", "7_a 7_b ");
    assert_names(reader, "7_b", "7_b ");
    assert_names(reader, "é", "é ");
    assert_names(reader, "7_bb", "");
    assert_names(reader, "6", "");
    assert_names(reader, "温", "");
    assert_int_equal(read_number(reader, SW_NEWEST, "7_b"), 6);
    assert_int_equal(read_number(reader, SW_NEWEST, "70_a"), 1);
    sw_reader_close(reader);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        scratch_test(odd_names_stay_distinct_and_never_become_paths),
        scratch_test(the_longest_names_may_differ_only_in_their_last_byte),
        scratch_test(a_message_escapes_the_name),
        scratch_test(names_of_all_steps_are_listed_once_by_prefix),
    };
    choose_engine(argc, argv);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
