/* Any bytes are a parameter file or get a one-line error; and the settings in effect, read as a
 * parameter file, give themselves. */
#include "params/params.h"
#include "base/types.h"
#include "builtin.h"
#include "fuzz.h"

static swi_params *resolve(const char *file, sw_string text, const char *io, sw_error *error) {
    swi_params *params;
    swi_params_source source = {.file = file, .text = text};
    swi_params_target target = {
        .dataset = "checkpoint.sw", .io = io, .ranks = 8, .may_append = true};
    if (swi_params_resolve(&source, 1, &target, &params, error) != SW_OK)
        return NULL;
    const sw_engine *engine = swi_builtin_engine(swi_params_settings(params)->engine);
    REQUIRE(swi_params_fit(params, engine ? engine : &(sw_engine){0}, error) == SW_OK);
    return params;
}

static void try_text(const char *file, sw_string text, const char *io) {
    sw_error error;
    swi_params *params = resolve(file, text, io, &error);
    if (!params) {
        REQUIRE(error.status == SW_E_PARAMETER && strstr(error.message, file));
        REQUIRE(!strchr(error.message, '\n') && swi_is_name(error.message, strlen(error.message)));
        return;
    }
    const char *json = swi_params_settings(params)->json;
    swi_params *again = resolve(file, swi_string(json), NULL, &error);
    if (!again)
        give_up("%s\n  in %s", error.message, json);
    REQUIRE(strcmp(swi_params_settings(again)->json, json) == 0);
    REQUIRE(swi_params_compression(params, "mask/é").codec ==
            swi_params_compression(again, "mask/é").codec);
    swi_params_free(again);
    swi_params_free(params);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    sw_string text = {(const char *)data, size};
    try_text("io.json", text, NULL);
    try_text("io.json", text, "a");
    /* Only its extension brings text in UTF-16 to expat or libyaml. */
    try_text("io.xml", text, "a");
    try_text("io.yaml", text, "a");
    return 0;
}

struct blob make_seed(size_t index) {
    static const char *const texts[] = {
        "{\"engine\": \"flush\", \"aggregators\": 4, \"buffer_size\": \"1.5 MiB\"}",
        "{\"compression\": {\"codec\": \"zstd\", \"level\": 3, \"shuffle\": true}}",
        "{\"variables\": {\"mask*[!a-c]?\": {\"compression\": \"zlib\"}}, \"restart_at\": 1e3}",
        "{\"outputs\": {\"check*\": {\"engine\": \"hold\", \"sync\": \"step\"}}}",
        "\xef\xbb\xbf// note\r\n{/* a */ \"Read_Threads\": \"auto\", # b\n}",
        "{\"engine_options\": {\"a\": [1, -2.5e-3, null, false, \"\\u00e9\\ud83d\\ude00\\n\"]}}",
        ("{\"adios2\": {\"engine\": \"SST\", \"parameters\": {\"QueueLimit\": 2, \"Profile\": true,"
         "\"OpenTimeoutSecs\": 1.5}, \"ignored\": [\"Threads\"]}, \"engine\": \"stream\"}"),
        ("<?xml version='1.0'?><!DOCTYPE adios-config><!-- a -- b --><adios-config><io name='a'>"
         "<engine type='BP4'><parameter key='AggregatorRatio' value='2'/>"
         "<parameter key='MaxBufferSize' value='20Mb'/><parameter key='AsyncWrite' value='On'/>"
         "<parameter key='AppendAfterSteps' value='3'/><parameter key='SelectSteps' value=''/>"
         "</engine><transport type='File'><parameter key='Library' value='stdio'/></transport>"
         "</io></adios-config>"),
        ("<adios-config><operator name='z' type='blosc'><parameter key='clevel' value='5'/>"
         "</operator><io name='b'><engine type='DataMan'/></io><io name='a'>"
         "<variable name='m&amp;[*'><operation operator='z'><parameter key='clevel' value='0'/>"
         "</operation><operation type='png'/></variable></io></adios-config>"),
        ("%YAML 1.1\n---\n- IO: a # note\n  Engine:\n    Type: InSituAnalysis\n"
         "    QueueFullPolicy: 'Discard'\n  Transports: [{Type: WAN}]\n...\n"),
        ("- IO: b\n  Engine: &e {Type: BP3, FlushStepsCount: 9, Threads: 2, DirectIO: yes}\n"
         "- IO: a\n  Engine: *e\n  Variables:\n  - Variable: \"\\xe9\"\n    Operations: &o\n"
         "    - {Type: blosc, compressor: lz4hc, doshuffle: BLOSC_NOSHUFFLE}\n"
         "  - {Variable: T, Operations: *o}\n"),
    };
    struct blob seed = {0};
    if (index >= 2 * LENGTH(texts))
        return seed;
    /* Each text comes in UTF-8, and in UTF-16 with a byte order mark. */
    const char *text = texts[index / 2];
    size_t wide = index % 2;
    resize_blob(&seed, (strlen(text) + wide) << wide);
    if (wide)
        memcpy(seed.data, "\xff\xfe", 2);
    for (size_t i = 0; text[i]; i++)
        seed.data[(i + wide) << wide] = text[i];
    return seed;
}
