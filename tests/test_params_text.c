/* Parameter files as people save them: the clean file's settings, or an error with the line. */
#include "settings.h"
#include "support.h"

#include <stdio.h>

static const char clean[] = "{\n"
                            "  \"engine\": \"hold\",\n"
                            "  \"aggregators\": 4,\n"
                            "  \"compression\": {\"codec\": \"zstd\", \"shuffle\": false},\n"
                            "  \"engine_options\": {\"é温😀\": [1, \"// # /* ,]\"]}\n"
                            "}\n";

#define CLEAN_OPTIONS "\"engine_options\": {\"é温😀\": [1, \"// # /* ,]\"]}"

/* Saves the bytes as io.json and resolves that. `json` may be NULL. */
static sw_status load(const char *text, size_t size, char **json) {
    (void)remove("io.json"); /* truncating a file makes ext4 wait for the disk */
    FILE *file = fopen("io.json", "w");
    assert_non_null(file);
    assert_int_equal(fwrite(text, 1, size, file), size);
    assert_int_equal(fclose(file), 0);
    char *result = NULL;
    sw_status status = sw_resolve_params(NULL, OPTIONS(.config = "io.json"), &result, &failure);
    if (json)
        *json = result;
    else
        free(result);
    return status;
}

static void assert_like_clean(const char *text, size_t size) {
    char *expected = NULL;
    char *actual = NULL;
    assert_ok(load(clean, strlen(clean), &expected));
    assert_ok(load(text, size, &actual));
    assert_string_equal(actual, expected);
    free(expected);
    free(actual);
}

#define assert_refused(literal, ...)                                                               \
    assert_fails(load(literal, sizeof(literal) - 1, NULL), SW_E_PARAMETER, "io.json", __VA_ARGS__)

TEST(utf8_is_read_with_or_without_a_mark_and_wider_encodings_are_named) {
    const char *const encodings[] = {"UTF-8", "UTF-16LE", "UTF-16BE", "UTF-32LE", "UTF-32BE"};
    for (size_t i = 0; i < 2 * COUNT_OF(encodings); i++) {
        short_text text = formatted("%s%s", i % 2 ? "\ufeff" : "", clean);
        write_encoded_file("io.json", encodings[i / 2], text.text);
        if (i < 2)
            assert_same_settings(OPTIONS(.config = "io.json"), clean);
        else
            assert_fails(check_settings(OPTIONS(.config = "io.json")), SW_E_PARAMETER, "line 1",
                         "UTF-16", "save the file as UTF-8");
    }
}

TEST(harmless_liberties_give_the_clean_settings) {
    const char *const texts[] = {
        "// caf\xe9's \"file\"\r\n{\"engine\": \"hold\", # why\r\"aggregators\": /* 8,\n */ 4,"
        "\"compression\": {\"codec\": \"zstd\", \"shuffle\": false}," CLEAN_OPTIONS "} // end",
        "{\"engine\": \"hold\", \"aggregators\": 4.0,"
        "\"compression\": {\"codec\": \"zstd\", \"shuffle\": 0, /**/ },"
        "\"engine_options\": {\"\\u00e9\\u6E29\\ud83d\\ude00\": [1, \"// # /* ,]\",],},\n}",
        "{\u00a0\"ENGINE\":\t\"Hold \",\u200b\"Aggregators \": \"4\","
        "\"Compression\": {\"Codec\": \"ZSTD\", \"Shuffle\": \"False\"}," CLEAN_OPTIONS "}",
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        assert_like_clean(texts[i], strlen(texts[i]));
}

TEST(errors_count_lines_of_every_kind) {
    assert_refused("{\n\n\"aggregators\": \"four\"}", "line 3", "aggregators", "\"four\"");
    assert_refused("{\r\n\r\n\"snyc\": 1}", "line 3", "\"sync\"");
    assert_refused("{\n\"engine\": \"hlod\"}", "line 2", "no engine \"hlod\"");
    assert_refused("{\r\r\"snyc\": 1}", "line 3");
    assert_refused("/*\n*/ {//\n\"engine_options\": {\"a\": [[], 1,\n{}]},\n\"snyc\": 1}",
                   "line 5");
    assert_refused(
        "{\"outputs\": {\n\"a*\": {\"compression\": {\n\"codec\": \"zlib\",\n\"level\": 10}}}}",
        "line 4", "\"outputs\": \"a*\": \"compression\": \"level\"", "1 to 9");
}

TEST(a_duplicate_key_is_refused_at_any_depth) {
    assert_refused("{\"sync\": \"step\",\n\"sync\": \"step\"}", "line 2", "duplicate", "sync",
                   "line 1");
    assert_refused("{\"sync\": \"step\",\n\"SYNC\": \"none\"}", "line 2", "duplicate");
    assert_refused("{\"variables\": {\"a\": {}, \"b\": {}, \"\\u0061\": {}}}", "duplicate");
    assert_refused("{\"engine_options\": {\"x\": [{\"a\": 1, \"a\": 2}]}}", "duplicate");
}

TEST(slips_of_syntax_are_named) {
    assert_refused("", "empty");
    assert_refused("// nothing\n", "empty");
    assert_refused("[]", "expected an object");
    assert_refused("{\n“sync”: “step”}", "line 2", "curly quote");
    assert_refused("{\"sync\": \"step”\n}", "line 1", "sync", "closing straight quote");
    assert_refused("```json\n{}\n```", "Markdown");
    assert_refused("{'sync': 'step'}", "single quotes");
    assert_refused("{\"buffer_size\": 20MiB}", "buffer_size", "double quotes");
    assert_refused("{\"sync\": \"step\"\n\"engine\": \"hold\"}", "line 2", "comma", "engine");
    assert_refused("{\"sync\" = \"step\"}", "\"=\"");
    assert_refused("{\"sync\": \"step\"", "closing }");
    assert_refused("{\n/* \n\n}", "line 2", "never closed");
    assert_refused("{\n\"sync\":\n,\n}", "line 3", "sync");
    assert_refused("{\"aggregators\": 1,5}", "aggregators");
    assert_refused("{,}", "not JSON");
    assert_refused("{\"sync\": \"step\",,}", "not JSON");
}

TEST(what_cjson_would_misread_is_refused) {
    assert_refused("{} x", "line 1");
    assert_refused("{}\n{}", "line 2", "extra text");
    assert_refused("{}\0{\"sync\": 1}", "U+0000");
    assert_refused("{\x01}", "U+0001");
    assert_refused("{\"engine\": \"hold\\u0000x\"}", "\\u0000");
    assert_refused("{\"engine\": \"hold\\uZZZZ\"}", "escape");
    assert_refused("{\"engine\": \"hold\\ud800\"}", "surrogate");
    assert_refused("{\"variables\": {\n\"caf\xe9\": {}}}", "line 2", "UTF-8");
    assert_refused("{\0}\0\n", "UTF-8");
    assert_refused("{\"aggregators\": 010}", "010");
    assert_refused("{\"aggregators\": 1.}", "1.");
    assert_refused("{\"aggregators\": NaN}", "NaN");
    assert_refused("{\"engine_options\": {\"a\": [-, 1]}}", "\"-\"");
    assert_refused("{\"engine_options\": {\"a\": -.5}}", "-.5");
    assert_refused("{\"engine_options\": {\"a\": 1e+}}", "1e+");
    assert_refused("{\"engine_options\": {\n\"dir\": \"C:\\data\"}}", "line 2", "dir", "escape");
    assert_refused("{} // a\n// b\0", "line 2", "U+0000");
}

TEST(the_limits_on_size_and_depth_are_exact) {
    char *text = allocate(MIB + 1);
    memset(text, ' ', MIB + 1);
    text[0] = '{';
    text[MIB - 1] = '}';
    assert_ok(load(text, MIB, NULL));
    assert_fails(load(text, MIB + 1, NULL), SW_E_PARAMETER, "io.json", "1 MiB");
    memset(text, '[', MIB);
    assert_fails(load(text, MIB, NULL), SW_E_PARAMETER, "64 deep");
    memset(text + 64, ']', 64);
    assert_fails(load(text, 128, NULL), SW_E_PARAMETER, "expected an object");
    free(text);
}

TEST(a_file_full_of_patterns_is_read) {
    char *text = allocate(MIB);
    size_t size = (size_t)snprintf(text, MIB, "{\"variables\": {");
    for (int i = 0; i < 30000; i++)
        size += (size_t)snprintf(text + size, MIB - size, "\"v%d\":{\"compression\":\"lz4\"},", i);
    size += (size_t)snprintf(text + size, MIB - size, "}}");
    char *json = NULL;
    assert_ok(load(text, size, &json));
    assert_non_null(strstr(json, "\"v29999\""));
    free(json);
    free(text);
}

TEST(a_mangled_file_gives_settings_that_reload_or_an_error_with_a_line) {
    static const char bytes[] = "{}[]:,\"\\/*#\n 0-.eu\xff";
    prng random = {2};
    int accepted = 0;
    for (int trial = 0; trial < 3000; trial++) {
        char text[sizeof clean];
        memcpy(text, clean, sizeof clean);
        for (uint64_t edits = 1 + random_below(&random, 2); edits > 0; edits--)
            text[random_below(&random, sizeof text)] = bytes[random_below(&random, sizeof bytes)];
        char *json = NULL;
        sw_status status = load(text, sizeof text - 1 - one_in(&random, 9) * (trial % 99), &json);
        if (status != SW_OK) {
            assert_fails(status, SW_E_PARAMETER, "io.json", "line ");
            continue;
        }
        char *again = NULL;
        assert_ok(load(json, strlen(json), &again));
        assert_string_equal(json, again);
        free(json);
        free(again);
        accepted++;
    }
    assert_in_range(accepted, 30, 2000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(utf8_is_read_with_or_without_a_mark_and_wider_encodings_are_named),
        scratch_test(harmless_liberties_give_the_clean_settings),
        scratch_test(errors_count_lines_of_every_kind),
        scratch_test(a_duplicate_key_is_refused_at_any_depth),
        scratch_test(slips_of_syntax_are_named),
        scratch_test(what_cjson_would_misread_is_refused),
        scratch_test(the_limits_on_size_and_depth_are_exact),
        scratch_test(a_file_full_of_patterns_is_read),
        scratch_test(a_mangled_file_gives_settings_that_reload_or_an_error_with_a_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
