/* What parameters mean. test_params_text.c has the ways in which they may be written. */
#include "settings.h"
#include "support.h"

#include <fnmatch.h>
#include <stdio.h>

static const char *source_root;

#define assert_gives(text, setting) assert_setting(NULL, OPTIONS(.params = (text)), setting)

#define assert_refused(text, ...)                                                                  \
    assert_fails(check_settings(OPTIONS(.params = (text))), SW_E_PARAMETER, __VA_ARGS__)

TEST(defaults_apply_without_parameters) {
    char *json = resolve_settings(NULL, NULL);
    assert_string_equal(
        json, "{\n"
              "  \"engine\": \"flush\",\n"
              "  \"aggregators\": \"auto\",\n"
              "  \"buffer_size\": 33554432,\n"
              "  \"sync\": \"close\",\n"
              "  \"io_path\": \"auto\",\n"
              "  \"async\": false,\n"
              "  \"commit_every\": 1,\n"
              "  \"compression\": {\"codec\": \"none\", \"level\": 0, \"shuffle\": false},\n"
              "  \"variables\": {},\n"
              "  \"read_threads\": \"auto\",\n"
              "  \"write_threads\": \"auto\",\n"
              "  \"engine_options\": {}\n"
              "}");
    free(json);
}

TEST(size_units_are_binary_however_spelt) {
    const char *const sizes[] = {"20971520",       "2.097152e7",         "\"20971520\"",
                                 "\"20971520 B\"", "\"20MiB\"",          "\"20 MB\"",
                                 "\"20Mb\"",       "\" 20m \"",          "\"20480kB\"",
                                 "\"20Mi\"",       "\"20\u00a0MBytes\"", "\"0.01953125G\""};
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        assert_gives(formatted("{\"buffer_size\": %s}", sizes[i]).text, ": 20971520,");
    assert_gives("{\"buffer_size\": \"1KiB\"}", ": 1024,");
    assert_gives("{\"buffer_size\": \"1.1KiB\"}", ": 1126,");
    assert_gives("{\"buffer_size\": \"64TB\"}", ": 70368744177664,");
}

TEST(bad_values_are_refused_naming_the_key) {
    static const struct {
        const char *key, *values[16];
    } cases[] = {
        {"buffer_size",
         {"1023", "0", "-4096", "2048.5", "1e999", "\"65TiB\"", "\"MiB\"", "\"1,5MiB\"", "\"\"",
          "\"20 Mbit\"", "\"20MiB 3\"", "\"18446744073709555712\"", "\"16777217TiB\"", "null"}},
        {"aggregators", {"0", "-1", "2.5", "\"four\"", "true", "[4]", "4294967297", "\"4x\""}},
        {"io_path", {"\"fast\"", "1", "null"}},
        {"async", {"2", "\"maybe\"", "[]"}},
        {"commit_every", {"0", "10001", "1.5"}},
        {"read_threads", {"0", "1025", "null"}},
        {"restart_at", {"-1", "0.5", "1.000", "\"\"", "false", "18446744073709551616", "1e20"}},
        {"sync", {"\"always\"", "true", "1"}},
        {"engine", {"\"\"", "4", "\"../hold\"", "\"/tmp/x\"", "\"x.so\"", "\"a b\"", "null"}},
        {"compression",
         {"\"gzip\"", "true", "3", "{}", "{\"codec\": null}", "{\"level\": 3}", "[\"zstd\"]"}},
        {"variables",
         {"[]", "{\"a\": \"zlib\"}", "{\"\": {}}", "{\"a[\": {}}", "{\"[[:digit:]]\": {}}",
          "{\"a\": {\"sync\": \"step\"}}"}},
        {"outputs", {"3", "{\"a\": 3}", "{\"out/a\": {}}", "{\"a\": {\"Outputs\": {}}}"}},
        {"engine_options", {"[]", "\"{}\""}},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        for (const char *const *value = cases[i].values; *value; value++)
            assert_refused(formatted("{\"%s\": %s}", cases[i].key, *value).text, cases[i].key);
    assert_refused(formatted("{\"engine\": \"%065d\"}", 0).text, "up to 64");
}

TEST(an_unknown_key_gets_the_nearest_valid_one) {
    assert_refused("{\"agregators\": 4}", "\"agregators\"", "\"aggregators\"");
    assert_refused("{\"NumAggregators\": 4}", "\"aggregators\"");
    assert_refused("{\"BufferSize\": 4}", "\"buffer_size\"");
    assert_refused("{\"threads\": 4}", "\"read_threads\"");
    assert_refused("{\"compression\": {\"codec\": \"lz4\", \"shufle\": true}}", "\"shuffle\"");
}

TEST(each_codec_has_its_own_levels) {
    static const struct {
        const char *name;
        int usual, most;
    } codecs[] = {{"zlib", 4, 9}, {"zstd", 3, 22}, {"lz4", 1, 12}};
    for (size_t i = 0; i < COUNT_OF(codecs); i++) {
        const char *name = codecs[i].name;
        assert_gives(
            formatted("{\"compression\": \"%s\"}", name).text,
            formatted("\"%s\", \"level\": %d, \"shuffle\": true", name, codecs[i].usual).text);
        for (int level = -1; level <= codecs[i].most + 1; level++) {
            short_text params = formatted(
                "{\"compression\": {\"shuffle\": false, \"level\": %d, \"codec\": \"%s\"}}", level,
                name);
            if (level >= 1 && level <= codecs[i].most)
                assert_gives(params.text,
                             formatted("\"level\": %d, \"shuffle\": false", level).text);
            else
                assert_refused(params.text, "level", name);
        }
    }
    assert_gives("{\"compression\": {\"codec\": \"none\", \"level\": 9}}",
                 "\"none\", \"level\": 0");
}

TEST(numbers_keep_every_digit) {
    assert_gives("{\"restart_at\": 9007199254740993}", ": 9007199254740993,");
    assert_gives("{\"restart_at\": 0}", "\"restart_at\": 0,");
    assert_gives("{\"engine_options\": {\"Key\": [9007199254740993, 0.30000000000000004, -1e999]}}",
                 "{\"Key\":[9007199254740993,0.30000000000000004,-1e999]}");
}

TEST(later_sources_win_key_by_key) {
    write_text_file("open.json", "{\"sync\": \"step\", \"aggregators\": 1, \"read_threads\": 1,"
                                 " \"variables\": {\"a\": {\"compression\": \"lz4\"}}}");
    write_text_file("environment.json", "{\"read_threads\": 3, \"variables\": {}}");
    assert_int_equal(setenv("STEPWELL_CONFIG", "environment.json", 1), 0);
    char *json =
        resolve_settings(NULL, OPTIONS(.config = "open.json",
                                       .params = "{\"aggregators\": 2, \"read_threads\": 2}"));
    assert_int_equal(unsetenv("STEPWELL_CONFIG"), 0);
    assert_holds(json, "\"sync\": \"step\"");
    assert_holds(json, "\"aggregators\": 2");
    assert_holds(json, "\"read_threads\": 3");
    assert_holds(json, "\"variables\": {}");
    free(json);
}

TEST(outputs_match_the_file_name_and_override_their_own_source_only) {
    write_text_file("io.json", "{\"outputs\": {\"c*\": {\"aggregators\": 2, \"sync\": \"step\"},"
                               " \"check*.sw\": {\"aggregators\": 3}}, \"aggregators\": 1}");
    const sw_options *options = OPTIONS(.config = "io.json");
    assert_setting(NULL, options, "\"aggregators\": 1");
    assert_setting("check/run.sw", options, "\"aggregators\": 1");
    assert_setting("cold.sw", options, "\"aggregators\": 2");
    assert_setting("/out/check7.sw/", options, "\"aggregators\": 3");
    assert_setting("check7.sw", options, "\"sync\": \"step\"");
    assert_setting("check7.sw", OPTIONS(.config = "io.json", .params = "{\"aggregators\": 4}"),
                   "\"aggregators\": 4");
    assert_refused("{\"outputs\": {\"other\": {\"snyc\": \"step\"}}}", "\"other\"", "\"sync\"");
}

static bool output_matches(const char *pattern, const char *name) {
    short_text params = formatted("{\"outputs\": {\"%s\": {\"sync\": \"step\"}}}", pattern);
    char *json = resolve_settings(name, OPTIONS(.params = params.text));
    bool matches = strstr(json, "\"step\"") != NULL;
    free(json);
    return matches;
}

TEST(patterns_agree_with_fnmatch) {
    static const char *const parts[] = {"a",    "b",    "*",     "*",    "?",
                                        "[ab]", "[!a]", "[a-c]", "[]-]", "[*]"};
    prng random = {1};
    int matched = 0;
    for (int trial = 0; trial < 4000; trial++) {
        short_text pattern = {""};
        char name[8] = "";
        for (uint64_t left = 1 + random_below(&random, 5); left > 0; left--)
            pattern =
                formatted("%s%s", pattern.text, parts[random_below(&random, COUNT_OF(parts))]);
        for (uint64_t left = 1 + random_below(&random, 5); left > 0; left--)
            name[left - 1] = "aaabbc*-]"[random_below(&random, 9)];
        bool expected = fnmatch(pattern.text, name, 0) == 0;
        if (output_matches(pattern.text, name) != expected)
            fail_msg("%s against %s", pattern.text, name);
        matched += expected;
    }
    assert_in_range(matched, 400, 3600);
}

TEST(patterns_count_characters_and_honour_escapes) {
    assert_true(output_matches("?[α-γ]", "温β"));
    assert_false(output_matches("??", "β"));
    assert_true(output_matches("a\\\\*", "a*"));
    assert_false(output_matches("a\\\\*", "ab"));
    assert_false(output_matches("RUN", "run"));
}

static bool is_stored_compressed(sw_reader *reader, const char *name) {
    sw_array *array = open_array(reader, 0, name);
    sw_blocks *blocks = NULL;
    assert_ok(sw_blocks_open(array, 0, NULL, &blocks, &failure));
    const sw_block_info *block = next_block(blocks);
    bool compressed = block->stored_bytes < block->raw_bytes / 2;
    sw_blocks_close(blocks);
    sw_array_close(array);
    return compressed;
}

TEST(the_last_matching_pattern_decides_a_variables_compression) {
    static const struct {
        const char *name;
        bool compressed;
    } cases[] = {{"other", true},    {"raw/1", false}, {"raw/early", false},
                 {"raw/late", true}, {"raw/7z", true}, {"plain", false}};
    sw_writer *writer = open_writer(
        SW_REPLACE,
        "{\"compression\": \"zstd\", \"variables\": {"
        "\"raw/early\": {\"compression\": \"lz4\"}, \"raw*\": {\"compression\": \"none\"},"
        "\"raw/late\": {\"compression\": \"lz4\"}, \"*z\": {\"compression\": \"zlib\"},"
        "\"plain\": {\"compression\": null}}}");
    begin_step(writer);
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        put_ramp(writer, define(writer, ROW(cases[i].name, 4096)), 0, 4096, 0);
    sw_reader *reader = finish_and_read(writer);
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_int_equal(is_stored_compressed(reader, cases[i].name), cases[i].compressed);
    sw_reader_close(reader);
}

TEST(a_writer_reports_the_aggregators_in_effect) {
    sw_writer *writer = open_writer(SW_REPLACE, "{\"aggregators\": 8}");
    assert_holds(sw_writer_describe(writer)->params, "\"aggregators\": 1,");
    close_writer(writer);
}

TEST(buffer_size_yields_to_memory_limit_unless_a_step_must_fit_it) {
    assert_gives("{\"memory_limit\": \"8MiB\"}", "\"buffer_size\": 2097152,");
    assert_gives("{\"memory_limit\": \"1GiB\"}", "\"buffer_size\": 33554432,");
    assert_gives("{\"memory_limit\": \"8MiB\", \"engine\": \"hold\"}",
                 "\"buffer_size\": 33554432,");
}

TEST(a_stream_reports_no_setting_that_it_passes_over) {
    char *plain = resolve_settings(NULL, OPTIONS(.params = "{\"engine\": \"stream\"}"));
    char *tuned = resolve_settings(
        NULL,
        OPTIONS(.params = "{\"engine\": \"stream\", \"sync\": \"step\", \"async\": true,"
                          "\"commit_every\": 9, \"io_path\": \"direct\", \"aggregators\": 2}"));
    assert_string_equal(tuned, plain);
    assert_holds(tuned, "\"sync\": \"none\"");
    free(plain);
    free(tuned);
}

TEST(the_settings_in_effect_are_a_parameter_file_for_themselves) {
    char *first = resolve_settings(
        "a",
        OPTIONS(.params =
                    "{\"engine\": \"hold\", \"restart_at\": 6, \"compression\": \"lz4\","
                    "\"outputs\": {\"a\": {\"buffer_size\": \"1.5M\"}}, \"variables\":"
                    "{\"z\\\"\\n*\": {\"compression\": \"zlib\"}, \"β\": {\"compression\": null}},"
                    "\"engine_options\": {\"a\": {\"b\": [1.50, \"\\t\", null]}}}"));
    char *second = resolve_settings(NULL, OPTIONS(.params = first));
    assert_string_equal(first, second);
    free(first);
    free(second);
}

TEST(the_manual_has_a_row_for_every_option) {
    char *manual = allocate(64 * KIB);
    FILE *file = fopen(formatted("%s/docs/parameters.md", source_root).text, "r");
    assert_non_null(file);
    assert_true(fread(manual, 1, 64 * KIB - 1, file) > 0);
    assert_int_equal(fclose(file), 0);
    const char *heading = "Meaning |\n|---|---|---|---|\n";
    assert_holds(manual, heading);
    const char *line = strstr(manual, heading) + strlen(heading);
    for (size_t i = 0; sw_param_at(i); i++) {
        const sw_param_help *help = sw_param_at(i);
        short_text row = formatted("| `%s` | %s | `%s` | %s |\n", help->key, help->values,
                                   help->default_value, help->meaning);
        if (strncmp(line, row.text, strlen(row.text)) != 0)
            fail_msg("row %zu of docs/parameters.md should be\n%s", i + 1, row.text);
        line += strlen(row.text);
    }
    assert_int_equal(*line, '\n');
    free(manual);
}

static void check_example(const char *path) {
    char *json = NULL;
    sw_status status = sw_resolve_params(NULL, OPTIONS(.config = path), &json, &failure);
    free(json);
    if (!strstr(path, "/hdf5.json")) /* that engine is optional */
        assert_ok(status);
}

TEST(the_examples_are_valid) {
    short_text examples = formatted("%s/examples/params/*.json", source_root);
    assert_true(count_files(examples.text) > 1);
    for_each_file(examples.text, check_example);
}

int main(int argc, char **argv) {
    source_root = argc > 1 ? argv[1] : ".";
    const struct CMUnitTest tests[] = {
        scratch_test(defaults_apply_without_parameters),
        scratch_test(size_units_are_binary_however_spelt),
        scratch_test(bad_values_are_refused_naming_the_key),
        scratch_test(an_unknown_key_gets_the_nearest_valid_one),
        scratch_test(each_codec_has_its_own_levels),
        scratch_test(numbers_keep_every_digit),
        scratch_test(later_sources_win_key_by_key),
        scratch_test(outputs_match_the_file_name_and_override_their_own_source_only),
        scratch_test(patterns_agree_with_fnmatch),
        scratch_test(patterns_count_characters_and_honour_escapes),
        scratch_test(the_last_matching_pattern_decides_a_variables_compression),
        scratch_test(a_writer_reports_the_aggregators_in_effect),
        scratch_test(buffer_size_yields_to_memory_limit_unless_a_step_must_fit_it),
        scratch_test(a_stream_reports_no_setting_that_it_passes_over),
        scratch_test(the_settings_in_effect_are_a_parameter_file_for_themselves),
        cmocka_unit_test(the_manual_has_a_row_for_every_option),
        cmocka_unit_test(the_examples_are_valid),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
