/* What ADIOS2's engines, keys and operators come to. The answers are written in our own keys. */
#include "settings.h"
#include "support.h"

/* JSON is written here with ' for ". */
static short_text json(const char *text) {
    short_text result = formatted("%s", text);
    for (char *at = result.text; (at = strchr(at, '\'')); at++)
        *at = '"';
    return result;
}

static const sw_options *section(const char *members) {
    static short_text params;
    static sw_options options = {SW_SIZED(sw_options), .params = params.text};
    params = json(formatted("{'adios2': {%s}}", members).text);
    return &options;
}

static void assert_means(const char *members, const char *ours) {
    assert_same_settings(section(members), json(formatted("{%s}", ours).text).text);
}

#define assert_refused(members, ...)                                                               \
    assert_fails(check_settings(section(members)), SW_E_PARAMETER, __VA_ARGS__)

TEST(engines_map_in_any_case) {
    const char *const native[] = {"", "File", "bpfile", "BP3", "bp4", " BP5 "};
    for (size_t i = 0; i < COUNT_OF(native); i++)
        assert_means(formatted("'engine': '%s'", native[i]).text, "'engine': 'flush'");
    assert_means("'engine': 'NULL'", "'engine': 'null'");
    assert_means("'engine': 'NullCore'", "'engine': 'null'");
    assert_means("'engine': 'hold'", "'engine': 'hold'");
    assert_refused("'engine': 'DataMan'", "\"DataMan\"", "BP5");
    assert_refused("'engine': 5", "an engine");
    assert_refused("'engin': 'BP5'", "\"engin\"", "\"engine\"");
}

TEST(keys_map_to_ours) {
    static const char *const cases[][2] = {
        {"'NumAggregators': '4', 'MaxBufferSize': '20Mb'",
         "'aggregators': 4, 'buffer_size': 20971520"},
        {"'substreams': 3", "'aggregators': 3"},
        {"'NumAggregators': 0", "'aggregators': 'auto'"},
        {"'NumAggregators': 0, 'SubStreams': 2", "'aggregators': 2"},
        {"'AggregatorRatio': 8", "'aggregators': 1"},
        {"'AsyncWrite': 'On', 'DirectIO': true", "'async': true, 'io_path': 'direct'"},
        {"'AsyncWrite': 'Guided', 'DirectIO': 'no'", "'async': true"},
        {"'FlushStepsCount': 5, 'Threads': '2'", "'commit_every': 5, 'read_threads': 2"},
        {"'FlushStepsCount': 50000, 'Threads': 0", "'commit_every': 10000"},
        {"'Threads': 5000, 'NumAggregators': 4294967295",
         "'read_threads': 1024, 'aggregators': 2147483647"},
        {"'MaxBufferSize': '1Kb'", "'buffer_size': 1024"},
        {"'MaxBufferSize': '64Tb'", "'buffer_size': '64TiB'"},
        {"'AppendAfterSteps': '0'", "'restart_at': 0"},
        {"'AppendAfterSteps': ' -3'", "'restart_at': {'keep': -2}"},
        {"'OpenTimeoutSecs': '2.5'", "'open_timeout': 2.5"},
        {"'AppendAfterSteps': -1", ""},
        {"'AppendAfterSteps': 2147483647", ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_means(formatted("'engine': 'BP4', 'parameters': {%s}", cases[i][0]).text,
                     cases[i][1]);
}

#define UNLIMITED(queue) "'queue_size': '" queue "', 'step_size': '256TiB', 'timeout': 1000000000"

TEST(staging_engines_become_a_stream_with_its_queue) {
    static const char *const cases[][3] = {
        {"'engine': 'SSC'", "60", UNLIMITED("1GiB")},
        {"'engine': 'InSituViz'", "60",
         "'queue_steps': 3, 'queue_full': 'discard', " UNLIMITED(
             "256TiB") ", 'readers': 0, 'keep_first': true"},
        {"'engine': 'SST', 'parameters': {'QueueLimit': '0', 'QueueFullPolicy': 'Discard',"
         "'OpenTimeoutSecs': '3.0'}",
         "3", "'queue_steps': 0, 'queue_full': 'discard', " UNLIMITED("1GiB")},
        {"'engine': 'SST', 'parameters': {'OpenTimeoutSecs': 0}", "0.001", UNLIMITED("1GiB")},
        {"'engine': 'InSituAnalysis', 'parameters': {'QueueLimit': 5}", "60",
         "'queue_steps': 5, 'queue_full': 'block', " UNLIMITED("256TiB")},
        {"'engine': 'stream', 'parameters': {'RendezvousReaderCount': 2, 'ReserveQueueLimit': 4,"
         "'FirstTimestepPrecious': 'yes', 'AlwaysProvideLatestTimestep': 'False'}",
         "null", "'readers': 2, 'reserve_steps': 4, 'keep_first': true, 'latest': false"},
        {"'engine': 'stream', 'parameters': {'StepDistributionMode': 'RoundRobin',"
         "'NetworkInterface': 'eth0', 'DataInterface': 'ib0'}",
         "null", "'distribution': 'round_robin', 'interface': 'ib0'"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_means(cases[i][0],
                     formatted("'engine': 'stream', 'open_timeout': %s, 'engine_options': {%s}",
                               cases[i][1], cases[i][2])
                         .text);
    assert_refused("'engine': 'SST', 'parameters': {'QueueFullPolicy': 'Drop'}", "\"discard\"");
    assert_refused("'engine': 'SST', 'parameters': {'OpenTimeoutSecs': -1}", "seconds");
    assert_refused("'engine': 'SST', 'parameters': {'StepDistributionMode': 'Any'}", "OnDemand");
    assert_refused("'engine': 'SST', 'parameters': {'NetworkInterface': 'a b'}", "interface");
    assert_refused("'engine': 'SST', 'parameters': {'RegistrationMethod': 'Screen'}", "lacks");
}

TEST(a_queue_is_merged_across_sources_and_dropped_with_its_engine) {
    write_text_file("io.yaml", "- IO: a\n  Engine: {Type: SST, QueueLimit: 2}");
    short_text more = json("{'adios2': {'parameters': {'QueueFullPolicy': 'Discard'}}}");
    assert_setting(NULL, OPTIONS(.config = "io.yaml", .params = more.text),
                   "{\"queue_steps\":2,\"queue_full\":\"discard\",");
    short_text other = json("{'adios2': {'engine': 'BP5'}}");
    assert_same_settings(OPTIONS(.config = "io.yaml", .params = other.text), "{}");
}

TEST(keys_without_effect_are_listed) {
    static const char *const cases[][2] = {
        {"'parameters': {'statslevel': 0, 'InitialBufferSize': '1Gb'}",
         "['InitialBufferSize', 'StatsLevel']"},
        {"'engine': 'BP5', 'parameters': {'FlushStepsCount': 9, 'QueueLimit': 1}",
         "['FlushStepsCount', 'QueueLimit']"},
        {"'parameters': {'SelectSteps': ''}", "['SelectSteps']"},
        {"'parameters': {'RemoteGroup': 'a', 'MercuryProtocol': 'tcp', 'S3ObjectMode': 'multi'}",
         "['S3ObjectMode', 'MercuryProtocol', 'RemoteGroup']"},
        {"'transports': [{'type': 'file', 'library': 'stdio'}]", "['Library']"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        short_text listed = formatted("'adios2': {'ignored': %s}", cases[i][1]);
        assert_setting(NULL, section(cases[i][0]), json(listed.text).text);
        assert_means(cases[i][0], listed.text);
    }
    assert_means("'parameters': {'SubStreams': 2, 'NumAggregators': 3}",
                 "'aggregators': 3, 'adios2': {'ignored': ['SubStreams']}");
}

TEST(bad_and_meaningful_keys_are_refused_by_their_own_name) {
    static const char *const cases[][3] = {
        {"NumAggregators", "'four'", "\"four\""},   {"NumAgregators", "4", "\"NumAggregators\""},
        {"MaxBufferSize", "'20 Mbit'", "a size"},   {"MaxBufferSize", "1023", "from 1KiB"},
        {"AsyncWrite", "'maybe'", "true or false"}, {"AppendAfterSteps", "1.5", "-1 for all"},
        {"SelectSteps", "'0:n:2'", "lacks"},        {"SelectSteps", "'0'", "lacks"},
        {"FlattenSteps", "'on'", "lacks"},          {"S3Bucket", "'b'", "lacks"},
        {"Threads", "1, 'THREADS': 2", "duplicate"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_refused(formatted("'parameters': {'%s': %s}", cases[i][0], cases[i][1]).text,
                       i + 1 < COUNT_OF(cases) ? cases[i][0] : "THREADS", cases[i][2]);
    assert_refused("'transports': [{'type': 'WAN'}]", "transport", "\"WAN\"");
    assert_refused("'transports': [{'type': 'File', 'Library': 'awssdk'}]", "\"awssdk\"");
}

TEST(operators_become_codecs_and_error_bounds) {
    static const char *const cases[][2] = {
        {"{'type': 'blosc'}", "'lz4'"},
        {"[{'Type': 'Blosc', 'compressor': 'zstd', 'clevel': '5'}]",
         "{'codec': 'zstd', 'level': 5}"},
        {"[{'type': 'blosc', 'compressor': 'lz4hc', 'doshuffle': 'BLOSC_NOSHUFFLE'}]",
         "{'codec': 'lz4', 'level': 3, 'shuffle': false}"},
        {"[{'type': 'blosc', 'clevel': 0}]", "'none'"},
        {"[{'type': 'null'}, {'type': 'bzip2'}, {'type': 'png'}]", "{'codec': 'zstd', 'level': 9}"},
        {"[{'type': 'png', 'compression_level': 6}]", "{'codec': 'zlib', 'level': 6}"},
        {"{'type': 'ZFP', 'accuracy': '1e-4'}", "{'codec': 'zstd', 'error': 0.0001}"},
        {"{'type': 'zfp', 'accuracy': 0}", "'zstd'"},
        {"{'type': 'sz', 'rel': 0.01}", "{'codec': 'zstd', 'relative_error': 0.01}"},
        {"{'type': 'mgard', 'tolerance': 0.1, 'mode': 'ABS'}", "{'codec': 'zstd', 'error': 0.1}"},
        {"{'type': 'sz3', 'accuracy': 0.1, 'mode': 'REL'}",
         "{'codec': 'zstd', 'error': 0.1, 'relative_error': 0.1}"},
        {"{'type': 'mgard', 'accuracy': 2}",
         "{'codec': 'zstd', 'error': 2, 'relative_error': 0.5}"},
        {"{'type': 'mgard', 'accuracy': 0.1}",
         "{'codec': 'zstd', 'error': 0.1, 'relative_error': 0.1}"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_means(formatted("'operations': {'T': %s}", cases[i][0]).text,
                     formatted("'variables': {'T': {'compression': %s}}", cases[i][1]).text);
    assert_setting(NULL, section("'operations': {'a[0]*': {'type': 'blosc'}}"),
                   "\"a\\\\[0]\\\\*\"");
    assert_setting(NULL, section("'operations': {'T': {'type': 'blosc', 'nthreads': 4}}"),
                   "[\"nthreads\"]");
    assert_setting(NULL, section("'operations': {'T': {'type': 'zfp', 'rate': 8}}"), "[\"rate\"]");
    assert_setting(NULL, section("'operations': {'T': {'type': 'zfp', 'precision': 16}}"),
                   "[\"precision\"]");
    assert_refused("'operations': {'T': [{'type': 'blosc'}, {'type': 'zfp', 'speed': 8}]}", "\"T\"",
                   "\"zfp\"");
    assert_refused("'operations': {'T': {'type': 'blosc', 'clevel': 10}}", "\"clevel\"", "0 to 9");
    assert_refused("'operations': {'T': {'type': 'sz3', 'accuracy': 60, 'mode': 'PSNR'}}",
                   "\"mode\"", "PSNR");
    assert_refused("'operations': {'T': {'type': 'sz', 'accuracy': -1}}", "\"accuracy\"", "from 0");
    assert_refused("'operations': {'T': [{'clevel': 1}]}", "needs a type");
}

TEST(our_keys_beside_the_section_win) {
    assert_same_settings(
        OPTIONS(.params = json("{'engine': 'hold', 'aggregators': 2, 'adios2': {'engine': 'BP5',"
                               "'parameters': {'NumAggregators': 4, 'Threads': 3}}}")
                              .text),
        json("{'engine': 'hold', 'aggregators': 2, 'read_threads': 3,"
             "'adios2': {'ignored': ['NumAggregators']}}")
            .text);
}

TEST(a_section_without_an_engine_keeps_the_earlier_one) {
    write_text_file("io.json", "{\"adios2\": {\"engine\": \"BP4\"}}");
    short_text params = json("{'adios2': {'parameters': {'FlushStepsCount': 7}}}");
    assert_setting("a.h5", OPTIONS(.config = "io.json", .params = params.text), "\"flush\"");
    assert_setting(NULL, OPTIONS(.config = "io.json", .params = params.text), "every\": 7");
}

TEST(append_after_steps_counts_only_on_append) {
    const char *params = "{\"adios2\": {\"parameters\": {\"AppendAfterSteps\": \"1\"}}}";
    sw_writer *writer = open_writer(SW_REPLACE, params);
    commit_number(writer, "n", 10);
    commit_number(writer, "n", 11);
    close_writer(writer);
    writer = open_writer(SW_APPEND, params);
    commit_number(writer, "n", 12);
    close_writer(writer);
    assert_history(10, 12);
}

TEST(append_after_steps_counts_from_either_end_and_stops_there) {
    static const int cases[][2] = {{2, 2}, {3, 3}, {1000, 3}, {-1, 3}, {-2, 2}, {-4, 0}, {-99, 0}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        short_text params = json(
            formatted("{'adios2': {'parameters': {'AppendAfterSteps': %d}}}", cases[i][0]).text);
        sw_writer *writer = open_writer(i ? SW_REPLACE : SW_APPEND, params.text);
        for (int step = 0; step < 3; step++)
            commit_number(writer, "n", step);
        close_writer(writer);
        writer = open_writer(SW_APPEND, params.text);
        assert_int_equal(sw_writer_describe(writer)->step, cases[i][1]);
        close_writer(writer);
    }
}

TEST(a_restart_from_the_end_in_a_file_counts_once) {
    write_text_file("io.yaml", "- IO: a\n  Engine: {Type: BP5, AppendAfterSteps: -2}");
    sw_writer *writer = NULL;
    for (int step = 0; step < 4; step++) {
        const sw_options *options = step < 2 ? NULL : OPTIONS(.config = "io.yaml");
        assert_int_equal(sw_writer_open("a.sw", SW_APPEND, options, &writer, NULL), SW_OK);
        assert_int_equal(sw_writer_describe(writer)->step, step < 2 ? step : step - 1);
        commit_number(writer, "n", step);
        close_writer(writer);
    }
}

TEST(a_reader_of_files_waits_as_in_adios2) {
    sw_reader *reader = NULL;
    assert_means("'engine': 'FileStream'", "'open_timeout': 3600");
    write_text_file("io.yaml", "- IO: a\n  Engine: {Type: FileStream}");
    short_text other = json("{'adios2': {'engine': 'BP4'}}");
    assert_same_settings(OPTIONS(.config = "io.yaml", .params = other.text), "{}");
    assert_int_equal(
        sw_reader_open("a.sw", OPTIONS(.config = "io.yaml", .timeout = 0.01), &reader, NULL),
        SW_E_TIMEOUT);

    write_text_file("io.yaml", "- IO: a\n  Engine: {Type: BP5, OpenTimeoutSecs: 0.01}");
    other = json("{'adios2': {'engine': 'FileStream'}}");
    assert_int_equal(
        sw_reader_open("a.sw", OPTIONS(.config = "io.yaml", .params = other.text), &reader, NULL),
        SW_E_TIMEOUT);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(engines_map_in_any_case),
        cmocka_unit_test(keys_map_to_ours),
        cmocka_unit_test(staging_engines_become_a_stream_with_its_queue),
        scratch_test(a_queue_is_merged_across_sources_and_dropped_with_its_engine),
        cmocka_unit_test(keys_without_effect_are_listed),
        cmocka_unit_test(bad_and_meaningful_keys_are_refused_by_their_own_name),
        cmocka_unit_test(operators_become_codecs_and_error_bounds),
        cmocka_unit_test(our_keys_beside_the_section_win),
        scratch_test(a_section_without_an_engine_keeps_the_earlier_one),
        scratch_test(append_after_steps_counts_only_on_append),
        scratch_test(append_after_steps_counts_from_either_end_and_stops_there),
        scratch_test(a_restart_from_the_end_in_a_file_counts_once),
        scratch_test(a_reader_of_files_waits_as_in_adios2),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
