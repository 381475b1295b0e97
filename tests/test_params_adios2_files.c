/* ADIOS2's XML and YAML files: the settings of the same JSON, or an error with the line. */
#include "settings.h"
#include "support.h"

#include <stdio.h>

static const char xml[] =
    "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
    "<adios-config>\n"
    "  <operator name='z' type='blosc'>\n"
    "    <parameter key='compressor' value='zstd'/><parameter key='clevel' value='2'/>\n"
    "  </operator>\n"
    "  <io name='wan'><engine type='DataMan'><parameter key='Port' value='1'/></engine></io>\n"
    "  <io name='lossy'><variable name='T'><operation type='zfp'/></variable></io>\n"
    "  <io name='fields'>\n"
    "    <variable name='温 &amp; é'>\n"
    "      <operation operator='z'><parameter key='clevel' value='7'/></operation>\n"
    "    </variable>\n"
    "    <engine type='BP4'>\n"
    "      <parameter key='NumAggregators' value='4'/>\n"
    "      <!-- ---- <parameter key='Threads' value='9'/> ---- -->\n"
    "      <parameter key='MaxBufferSize' value='20Mb'/><parameter key='Profile' value='Off'/>\n"
    "    </engine>\n"
    "    <transport type='File'><parameter key='Library' value='POSIX'/></transport>\n"
    "  </io>\n"
    "  <io name='off'><engine type='Null'/></io>\n"
    "</adios-config>\n";

static const char yaml[] = "# a comment\n"
                           "---\n"
                           "- IO: spare\n"
                           "  Variables:\n"
                           "    - Variable: T\n"
                           "      Operations: &z [{Type: blosc, compressor: zstd, clevel: 7}]\n"
                           "- {IO: wan, Engine: {Type: DataMan, Port: 1}}\n"
                           "- {IO: lossy, Variables: [{Variable: T, Operations: [{Type: zfp}]}]}\n"
                           "- IO: \"fields\"\n"
                           "  Engine:\n"
                           "    Type: BP4\n"
                           "    NumAggregators: 4\n"
                           "    MaxBufferSize: 20Mb # why\n"
                           "    Profile: Off\n"
                           "  Variables:\n"
                           "    - {Variable: 温 & é, Operations: *z}\n"
                           "  Transports:\n"
                           "    - {Type: File, Library: POSIX}\n"
                           "- IO: off\n"
                           "  Engine: {Type: Null}\n"
                           "  Variables:\n"
                           "...\n";

static const char *const both[] = {xml, yaml};

static const char fields[] =
    "{\"aggregators\": 4, \"buffer_size\": \"20MiB\", \"variables\": {\"温 & é\": {\"compression\":"
    "{\"codec\": \"zstd\", \"level\": 7}}}, \"adios2\": {\"ignored\": [\"Profile\", \"Library\"]}}";

#define IO(name) OPTIONS(.config = "settings", .io = (name))

static void save(const char *text) {
    write_encoded_file("settings", "UTF-8", text);
}

#define assert_refused(text, ...)                                                                  \
    (save(text),                                                                                   \
     assert_fails(check_settings(IO(NULL)), SW_E_PARAMETER, "\"settings\"", __VA_ARGS__))

/* `start`, then `middle` many times, then `end`. */
static void save_long(const char *start, const char *middle, size_t times, const char *end) {
    char *text = allocate(strlen(start) + times * strlen(middle) + strlen(end) + 1);
    char *at = stpcpy(text, start);
    for (size_t i = 0; i < times; i++)
        at = stpcpy(at, middle);
    (void)stpcpy(at, end);
    save(text);
    free(text);
}

/* expat reads UTF-16, and libyaml does if it has a mark; the extension must then tell the syntax.
 */
TEST(the_named_io_is_used_with_any_line_end_in_the_encodings_that_the_parsers_read) {
    const char *const encodings[] = {"UTF-8", "UTF-16LE", "UTF-16BE", "UTF-32LE", "UTF-32BE"};
    const char *const line_ends[] = {"\n", "\r\n", "\r"};
    for (size_t i = 0; i < COUNT_OF(both) * 2 * 3 * COUNT_OF(encodings); i++) {
        bool is_yaml = i % 2;
        bool marked = i / 2 % 2;
        size_t encoding = i / 12;
        char text[2048];
        char *at = stpcpy(text, marked ? "\ufeff" : "");
        for (const char *from = both[is_yaml]; *from; from++)
            at = stpcpy(at, *from == '\n' ? line_ends[i / 4 % 3] : (char[]){*from, '\0'});
        while (encoding > 0 && (at = strstr(text, "----"))) /* only UTF-8 may break XML's rules */
            memset(at, '=', 4);
        /* Of the wide encodings, only unmarked UTF-16LE XML is told by its first byte. */
        const char *path = "settings";
        write_encoded_file(path, encodings[encoding], text);
        if (encoding > 0 && (marked || is_yaml || encoding > 1)) {
            assert_fails(check_settings(IO("fields")), SW_E_PARAMETER, "as UTF-8");
            path = is_yaml ? "settings.yaml" : "settings.xml";
            assert_int_equal(rename("settings", path), 0);
        }
        const sw_options *options = OPTIONS(.config = path, .io = "fields");
        if (encoding > 2 || (encoding > 0 && is_yaml && !marked)) {
            assert_fails(check_settings(options), SW_E_PARAMETER, "as UTF-8");
            continue;
        }
        assert_same_settings(options, fields);
        assert_fails(check_settings(OPTIONS(.config = path, .io = "lossy")), SW_E_PARAMETER,
                     is_yaml ? "line 8" : "line 7");
    }
}

TEST(what_we_lack_is_an_error_only_in_the_io_that_is_used) {
    for (size_t i = 0; i < COUNT_OF(both); i++) {
        save(both[i]);
        assert_same_settings(IO("off"), "{\"engine\": \"null\"}");
        assert_fails(check_settings(IO("wan")), SW_E_PARAMETER, i ? "line 7" : "line 6", "\"wan\"",
                     "\"DataMan\"");
        assert_fails(check_settings(IO("lossy")), SW_E_PARAMETER, "\"lossy\"", "\"T\"", "\"zfp\"");
    }
}

TEST(without_a_name_the_environment_or_the_only_io_decides) {
    assert_refused(xml, "4 IOs", "\"wan\", \"lossy\", \"fields\", \"off\"", "STEPWELL_IO");
    assert_int_equal(setenv("STEPWELL_IO", "fields", 1), 0);
    assert_same_settings(IO(NULL), fields);
    assert_same_settings(IO("off"), "{\"engine\": \"null\"}");
    assert_int_equal(setenv("STEPWELL_CONFIG", "settings", 1), 0);
    sw_writer *writer = open_writer(SW_REPLACE, "{\"buffer_size\": 4096}");
    assert_int_equal(unsetenv("STEPWELL_CONFIG") | unsetenv("STEPWELL_IO"), 0);
    assert_holds(sw_writer_describe(writer)->params, "\"buffer_size\": 20971520");
    close_writer(writer);
    save("- IO: a\n  Engine: {SubStreams: 3}");
    assert_same_settings(IO(NULL), "{\"aggregators\": 3}");
    save("<adios-config/>");
    assert_same_settings(IO(NULL), "{}");
}

TEST(a_missing_io_is_an_error_unless_the_program_speaks_adios2) {
    save(xml);
    assert_fails(check_settings(IO("Fields")), SW_E_PARAMETER, "no IO \"Fields\"", "\"fields\"");
    assert_same_settings(OPTIONS(.config = "settings", .io = "x", .params = "{\"adios2\": {}}"),
                         "{}");
    save("{\"sync\": \"step\"}");
    assert_same_settings(IO("any"), "{\"sync\": \"step\"}");
}

#define IN_IO(text) "<adios-config><io name='a'>\n" text "</io></adios-config>"
#define IN_ENGINE(text) IN_IO("<engine type='BP5'>\n" text "</engine>")

TEST(slips_in_xml_are_named_with_their_line) {
    assert_refused(IN_ENGINE("<parameter key='Thraeds' value='1'/>"), "line 3", "\"Threads\"");
    assert_refused(IN_ENGINE("<parameter key='Threads' value='x'/>"), "line 3", "\"Threads\"",
                   "not \"x\"");
    assert_refused(IN_ENGINE("<parameter key='Threads'/>"), "line 3", "\"Threads\"", "value");
    assert_refused(IN_ENGINE("<paramter key='Threads' value='1'/>"), "line 3", "\"paramter\"");
    assert_refused(IN_ENGINE("Threads=1;"), "line 3", "not text");
    assert_refused(IN_ENGINE("<parameter key='Threads' value='1'/>\n"
                             "<parameter key='threads' value='2'/>"),
                   "line 4", "duplicate", "line 3");
    assert_refused(IN_ENGINE("<parameter key=Threads/>"), "line 3", "not XML", "key=Threads");
    assert_refused(IN_IO("<engine type='BP5'>\n"), "line 3", "\"engine\" from line 2");
    assert_refused(IN_IO("<engine type='BP5'/>\n<engine type='BP4'/>"), "line 3", "second");
    assert_refused(IN_IO("<parameter key='Threads' value='1'/>"), "line 2", "<engine>");
    assert_refused(IN_IO("<variable name='T'/>\n<variable name='T'/>"), "line 3", "duplicate");
    assert_refused(IN_IO("<variable name='T'><operation operator='z'/></variable>"), "line 2",
                   "\"z\" is not defined");
    assert_refused("<adios-config>\n<io/></adios-config>", "line 2", "name");
    assert_refused("<adios-query/>", "\"adios-query\"");
    save("<adios-config><io name='a'/>\n<io name='a'/></adios-config>");
    assert_fails(check_settings(IO("a")), SW_E_PARAMETER, "line 2", "duplicate IO");
}

TEST(xml_may_take_the_liberties_that_adios2_allows) {
    write_encoded_file(
        "settings", "LATIN1",
        "\n<!-- café -->\n<?xml version='1.0'?><!DOCTYPE adios-config>" IN_ENGINE(
            "<parameter key='Threads' value=' 2 '/>") "<adios-query><io name='q'/></adios-query>");
    assert_same_settings(IO(NULL), "{\"read_threads\": 2}");
    write_encoded_file("settings", "LATIN1",
                       "<?xml version='1.0' encoding='ISO-8859-1'?>"
                       "<adios-config><io name='é'><engine type='Null'/></io></adios-config>");
    assert_same_settings(IO("é"), "{\"engine\": \"null\"}");
}

TEST(slips_in_yaml_are_named_with_their_line) {
    assert_refused("- IO: a\n  Engin: {Type: BP4}", "line 2", "\"Engine\"");
    assert_refused("- IO: a\n  Engine: BP4", "line 2", "Type: BP5");
    assert_refused("- IO: a\n  Engine:\n    Threads: [1]", "line 3", "\"Threads\"", "a list");
    assert_refused("- IO: a\n  Engine:\n    Type: BP4\n    Type: BP5", "line 4", "duplicate");
    assert_refused("- IO: é\n  Engine:\n\tType: BP4", "line 3", "tabs");
    assert_refused("- IO:\u00a0x\n  Engine:\n", "line 1", "non-breaking");
    assert_refused("- IO: a\n- Engine: {}", "line 2", "IO: name");
    assert_refused("- IO: a\n  Variables: [T]", "line 2", "Variable: name");
    assert_refused("- IO: a\n---\n- IO: b", "line 3", "second document");
    assert_refused("- IO: \"a\\0b\"", "line 1", "NUL");
    assert_refused("- IO: a\r\n  Engine: {Type: BP4\r\n", "line 2", "Type: BP4", "expected");
    assert_refused("- IO: a\n  [x]: 1", "line 2", "a key");
    write_text_file("io.yaml", "engine: hold\n");
    assert_fails(check_settings(OPTIONS(.config = "io.yaml")), SW_E_PARAMETER, "go in JSON");
}

TEST(entities_are_refused_and_no_other_file_is_read) {
    write_text_file("other", "<engine type='Null'/>");
    assert_refused("<!DOCTYPE adios-config [<!ENTITY e SYSTEM 'other'>]>" IN_IO("&e;"), "DOCTYPE");
    assert_refused("<!DOCTYPE adios-config SYSTEM 'other'>" IN_IO(""), "DOCTYPE");
    assert_refused("<!DOCTYPE x [<!ENTITY a 'aa'><!ENTITY b '&a;&a;'>]>" IN_IO("&b;"), "DOCTYPE");
    assert_refused(IN_IO("&e;"), "line 2", "undefined entity");
}

#define assert_too(cause) assert_fails(check_settings(IO(NULL)), SW_E_PARAMETER, cause)

TEST(size_depth_and_repeats_are_limited) {
    save_long("<adios-config/>", " ", MIB - 15, "");
    assert_same_settings(IO(NULL), "{}");
    save_long("<adios-config/>", " ", MIB - 14, "");
    assert_too("limit of 1 MiB");
    save_long("<adios-config>", "<io>", 100000, "");
    assert_too("more than 64 deep");
    save_long("- ", "[", 500000, "");
    assert_too("more than 64 deep");
    save_long("- &a x\n", "- &a [*a]\n", 100, "");
    assert_too("more than 64 deep");
    save_long("- &a x\n", "- &a [*a, *a, *a, *a]\n", 40, "");
    assert_too("limit of 1 MiB");
    save("- &a [*a]");
    assert_too("\"a\" is not defined");
    save_long("%YAML 1.1\n", "%TAG !a! b\n", 65, "---\n");
    assert_too("%TAG directives");
    save_long("<adios-config><operator name='z' type='blosc'>"
              "<parameter key='doshuffle' value='BLOSC_BITSHUFFLE'/></operator>"
              "<io name='a'><variable name='T'>",
              "<operation operator='z'/>", 30000, "</variable></io></adios-config>");
    assert_too("limit of 1 MiB");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(the_named_io_is_used_with_any_line_end_in_the_encodings_that_the_parsers_read),
        scratch_test(what_we_lack_is_an_error_only_in_the_io_that_is_used),
        scratch_test(without_a_name_the_environment_or_the_only_io_decides),
        scratch_test(a_missing_io_is_an_error_unless_the_program_speaks_adios2),
        scratch_test(slips_in_xml_are_named_with_their_line),
        scratch_test(xml_may_take_the_liberties_that_adios2_allows),
        scratch_test(slips_in_yaml_are_named_with_their_line),
        scratch_test(entities_are_refused_and_no_other_file_is_read),
        scratch_test(size_depth_and_repeats_are_limited),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
