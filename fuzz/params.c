/* Any bytes are a parameter file or get a one-line error; and the settings in effect, read as a
 * parameter file, give themselves. */
#include "params/params.h"
#include "base/utf8.h"
#include "fuzz.h"

static swi_params *resolve(sw_string text, sw_error *error) {
    swi_params *params;
    swi_params_layer layer = {"io.json", text};
    return swi_params_resolve(&layer, 1, "checkpoint.sw", &params, error) == SW_OK ? params : NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    sw_error error;
    swi_params *params = resolve((sw_string){(const char *)data, size}, &error);
    if (!params) {
        REQUIRE(error.status == SW_E_PARAMETER && strstr(error.message, "io.json"));
        REQUIRE(!strchr(error.message, '\n') && swi_is_name(error.message, strlen(error.message)));
        return 0;
    }
    const char *json = swi_params_settings(params)->json;
    swi_params *again = resolve(swi_string(json), &error);
    if (!again)
        give_up("%s\n  in %s", error.message, json);
    REQUIRE(strcmp(swi_params_settings(again)->json, json) == 0);
    REQUIRE(swi_params_compression(params, "mask/é").codec ==
            swi_params_compression(again, "mask/é").codec);
    swi_params_free(again);
    swi_params_free(params);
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
    };
    struct blob seed = {0};
    /* Each in UTF-8, UTF-16 and UTF-32. */
    if (index >= 3 * LENGTH(texts))
        return seed;
    const char *text = texts[index / 3];
    size_t width = (size_t)1 << index % 3;
    resize_blob(&seed, width * strlen(text));
    for (size_t i = 0; text[i]; i++)
        seed.data[i * width] = text[i];
    return seed;
}
