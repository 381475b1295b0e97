/* The options become parameters in code, so they override --config and yield to STEPWELL_CONFIG. */
#include "write/settings.h"

#include <cJSON.h>

#include "base/extensions.h"
#include "read/dataset.h"

#define STEPS_PER_COMMIT 256

typedef enum format {
    FORMAT_OTHER,
    FORMAT_NATIVE,
    FORMAT_HDF5
} format;

typedef struct builder {
    const arguments *given;
    output_settings *settings;
    cJSON *params;   /* what the options set */
    cJSON *resolved; /* what all sources of parameters came to at the last call of resolve */
    format format;   /* of the engine in `resolved` */
} builder;

static sw_status added(const cJSON *item, sw_error *error) {
    return item ? SW_OK : NO_MEMORY(error);
}

static const cJSON *setting(const builder *self, const char *key) {
    return cJSON_GetObjectItemCaseSensitive(self->resolved, key);
}

static const char *engine_of(const cJSON *params) {
    const char *engine = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(params, "engine"));
    return engine ? engine : "";
}

static format format_of(const char *engine) {
    if (strcmp(engine, "flush") == 0 || strcmp(engine, "hold") == 0)
        return FORMAT_NATIVE;
    return strcmp(engine, "hdf5") == 0 ? FORMAT_HDF5 : FORMAT_OTHER;
}

static sw_status resolve(builder *self, sw_error *error) {
    output_settings *settings = self->settings;
    cJSON_free(settings->text);
    settings->options.params = settings->text = cJSON_PrintUnformatted(self->params);
    if (!settings->text)
        return NO_MEMORY(error);
    OWNED(char) json = NULL;
    TRY(sw_resolve_params(output_path(self->given), &settings->options, &json, error));
    cJSON_Delete(self->resolved);
    self->resolved = cJSON_Parse(json);
    self->format = format_of(engine_of(self->resolved));
    return added(self->resolved, error);
}

/* Checks the option that has just been added, and blames a mistake on it by its name. */
static sw_status resolve_option(builder *self, const char *name, sw_error *error) {
    static const char source[] = "the parameters in code: ";
    sw_status status = resolve(self, error);
    if (status != SW_E_PARAMETER)
        return status;
    sw_error cause = *error;
    return FAIL(error, WRONG_USAGE, "--%s: %s", name,
                cause.message + (starts_with(cause.message, source) ? strlen(source) : 0));
}

static sw_status asked_format(const arguments *given, format *asked, sw_error *error) {
    const char *name = option(given, "format");
    const char *extension = known_extension(output_path(given));
    const char *engine = sw_engine_for_extension(extension ? extension : output_path(given));
    if (name && strcmp(name, "native") != 0 && strcmp(name, "hdf5") != 0)
        return FAIL(error, WRONG_USAGE,
                    "--format takes native or hdf5, and in convert bp, bp4, bp5, vtkhdf, xdmf, "
                    "netcdf or zarr; not %s",
                    QUOTED(name));
    if (name)
        engine = strcmp(name, "native") == 0 ? "flush" : name;
    *asked = engine ? format_of(engine) : FORMAT_OTHER;
    /* The user expects a file that other programs can open, and would not get one. */
    if (*asked == FORMAT_OTHER && extension)
        return FAIL(error, WRONG_USAGE,
                    "cannot write %s files, only .sw and .h5; convert writes .bp, .vtkhdf, "
                    ".xdmf, .nc and .zarr; dump writes .npy and .csv",
                    extension);
    return SW_OK;
}

/* If neither OUT's name nor --format asks for a format, the parameters decide. The engine is then
 * named outright, or the library would choose again by the path of the staged output. */
static sw_status choose_engine(builder *self, sw_error *error) {
    format asked = FORMAT_OTHER;
    TRY(asked_format(self->given, &asked, error));
    TRY(resolve(self, error));
    asked = asked == FORMAT_OTHER ? self->format : asked;
    if (asked == FORMAT_OTHER)
        return SW_OK;
    bool holds = strcmp(engine_of(self->resolved), "hold") == 0;
    const char *engine = asked == FORMAT_HDF5 ? "hdf5" : holds ? "hold" : "flush";
    TRY(added(cJSON_AddStringToObject(self->params, "engine", engine), error));
    TRY(resolve(self, error));
    if (asked != self->format)
        return FAIL(error, SW_E_PARAMETER,
                    "%s needs the %s engine, but STEPWELL_CONFIG names another",
                    QUOTED(output_path(self->given)), engine);
    return SW_OK;
}

static bool has_codec(const cJSON *compression, const char *name) {
    const char *codec =
        cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(compression, "codec"));
    return codec && strcmp(codec, name) == 0;
}

static sw_status add_bound(builder *self, const char *name, const char *key, sw_error *error) {
    const char *text = option(self->given, name);
    if (!text)
        return SW_OK;
    cJSON *compression = cJSON_GetObjectItemCaseSensitive(self->params, "compression");
    if (has_codec(compression, "none"))
        return FAIL(error, WRONG_USAGE, "--%s needs a codec, such as zstd", name);
    TRY(added(cJSON_AddStringToObject(compression, key, text), error));
    return resolve_option(self, name, error);
}

static sw_status add_compression(builder *self, const char *codec, sw_error *error) {
    cJSON *compression = cJSON_AddObjectToObject(self->params, "compression");
    TRY(added(cJSON_AddStringToObject(compression, "codec", codec), error));
    if (option(self->given, "no-shuffle"))
        TRY(added(cJSON_AddFalseToObject(compression, "shuffle"), error));
    TRY(resolve_option(self, "compression", error));
    TRY(add_bound(self, "error", "error", error));
    return add_bound(self, "relative-error", "relative_error", error);
}

static bool is_some(const cJSON *compression) {
    return !has_codec(compression, "none");
}

static bool is_lossy(const cJSON *compression) {
    return has_codec(compression, "jpeg") || cJSON_HasObjectItem(compression, "error") ||
           cJSON_HasObjectItem(compression, "relative_error");
}

static bool any_compression(const cJSON *resolved, bool (*test)(const cJSON *compression)) {
    const cJSON *rule;
    cJSON_ArrayForEach(rule, cJSON_GetObjectItemCaseSensitive(resolved, "variables")) {
        if (test(cJSON_GetObjectItemCaseSensitive(rule, "compression")))
            return true;
    }
    return test(cJSON_GetObjectItemCaseSensitive(resolved, "compression"));
}

/* Tests the compressions that STEPWELL_CONFIG gives to OUT. */
static sw_status test_environment(const arguments *given, bool (*test)(const cJSON *compression),
                                  bool *found, sw_error *error) {
    OWNED(char) json = NULL;
    TRY(sw_resolve_params(output_path(given), NULL, &json, error));
    cJSON *resolved = cJSON_Parse(json);
    TRY(added(resolved, error));
    *found = any_compression(resolved, test);
    cJSON_Delete(resolved);
    return SW_OK;
}

/* The variable may be left over from the run that wrote the input, and outranks every option. */
sw_status settings_refuse_unasked_loss(const arguments *given, sw_error *error) {
    bool loses = false;
    TRY(test_environment(given, is_lossy, &loses, error));
    return loses
               ? FAIL(error, SW_E_PARAMETER,
                      "STEPWELL_CONFIG sets a lossy compression, which would change the values of "
                      "the output; unset it, or give that file as --config")
               : SW_OK;
}

/* The input's values have had their loss, if any. */
static sw_status make_lossless(cJSON *holder, sw_error *error) {
    cJSON *compression = cJSON_GetObjectItemCaseSensitive(holder, "compression");
    cJSON_DeleteItemFromObjectCaseSensitive(compression, "error");
    cJSON_DeleteItemFromObjectCaseSensitive(compression, "relative_error");
    if (!has_codec(compression, "jpeg"))
        return SW_OK;
    cJSON_DeleteItemFromObjectCaseSensitive(holder, "compression");
    return added(cJSON_AddStringToObject(holder, "compression", "zstd"), error);
}

static sw_status inherit_compression(builder *self, sw_reader *input, sw_error *error) {
    sw_dataset_info info = {SW_SIZED(sw_dataset_info)};
    OWNED(char) json = NULL;
    sw_status status = sw_reader_describe(input, &info, &json, error);
    if (status != SW_OK)
        return is_damage(status, error) ? SW_OK : status;
    cJSON *stored = json ? cJSON_Parse(json) : NULL;
    /* A rule may spell out a name that was removed. */
    if (option(self->given, "newest"))
        cJSON_DeleteItemFromObjectCaseSensitive(stored, "variables");
    static const char *const keys[] = {"compression", "variables", NULL};
    self->settings->inherits = format_of(engine_of(stored)) == self->format;
    for (const char *const *key = keys; *key && self->settings->inherits; key++) {
        cJSON *item = cJSON_DetachItemFromObjectCaseSensitive(stored, *key);
        if (item)
            (void)cJSON_AddItemToObjectCS(self->params, *key, item); /* allocates nothing */
    }
    cJSON_Delete(stored);
    cJSON *rule, *rules = cJSON_GetObjectItemCaseSensitive(self->params, "variables");
    cJSON_ArrayForEach(rule, rules) {
        TRY(make_lossless(rule, error));
    }
    return make_lossless(self->params, error);
}

static sw_status choose_compression(builder *self, sw_reader *input, sw_error *error) {
    const char *text = option(self->given, "compression");
    self->settings->recompresses =
        text || (option(self->given, "config") && any_compression(self->resolved, is_some));
    if (!text && (option(self->given, "error") || option(self->given, "relative-error")))
        text = "zstd";
    if (text)
        return add_compression(self, text, error);
    if (option(self->given, "no-shuffle"))
        return FAIL(error, WRONG_USAGE, "--no-shuffle needs --compression");
    if (option(self->given, "config") || !input)
        return SW_OK;
    bool is_overridden = false;
    TRY(test_environment(self->given, is_some, &is_overridden, error));
    self->settings->keeps_chunks = !is_overridden;
    return inherit_compression(self, input, error);
}

static sw_status choose_shards(builder *self, sw_error *error) {
    uint64_t shards = number_option(self->given, "shards", 0);
    if (self->format != FORMAT_NATIVE)
        return shards > 1 ? FAIL(error, WRONG_USAGE, "only a native dataset has shards") : SW_OK;
    if (shards > 0)
        TRY(added(cJSON_AddNumberToObject(self->params, "aggregators", (double)shards), error));
    TRY(resolve(self, error));
    const cJSON *aggregators = setting(self, "aggregators");
    int ranks =
        cJSON_IsNumber(aggregators) ? (int)least((uint64_t)aggregators->valueint, MAX_TEAM) : 1;
    double buffer_size = cJSON_GetNumberValue(setting(self, "buffer_size"));
    self->settings->ranks = ranks;
    if (ranks == 1 || strcmp(engine_of(self->resolved), "flush") != 0 || buffer_size <= MIB)
        return SW_OK;
    /* The ranks are in one process, so they share one rank's memory. */
    uint64_t each = greatest((uint64_t)buffer_size / (uint64_t)ranks, MIB);
    return added(cJSON_AddNumberToObject(self->params, "buffer_size", (double)each), error);
}

static sw_status choose_segments(builder *self, sw_reader *input, sw_error *error) {
    static const char key[] = "max_shard_size";
    const char *size = option(self->given, "max-shard-size");
    bool cuts = size && strcmp(size, "none") != 0;
    if (cuts && self->format != FORMAT_NATIVE)
        return FAIL(error, WRONG_USAGE, "only a native dataset has shards");
    if (cuts) {
        TRY(added(cJSON_AddStringToObject(self->params, key, size), error));
        return resolve_option(self, "max-shard-size", error);
    }
    if (size || self->format == FORMAT_HDF5)
        return added(cJSON_AddNullToObject(self->params, key), error);
    if (!input || option(self->given, "config") || self->format != FORMAT_NATIVE)
        return SW_OK;
    sw_dataset_info info = {SW_SIZED(sw_dataset_info)};
    TRY(sw_reader_describe(input, &info, NULL, error));
    if (info.max_shard_size == 0)
        return SW_OK;
    return added(cJSON_AddNumberToObject(self->params, key, (double)info.max_shard_size), error);
}

static sw_status choose(builder *self, sw_reader *input, sw_error *error) {
    TRY(added(self->params, error));
    /* The parameter file of an endless or a restarted run must not cost the output its steps. */
    TRY(added(cJSON_AddNullToObject(self->params, "retain_steps"), error));
    TRY(added(cJSON_AddNullToObject(self->params, "restart_at"), error));
    TRY(choose_engine(self, error));
    bool drops = cJSON_IsNumber(setting(self, "retain_steps"));
    const cJSON *restart = setting(self, "restart_at");
    if (drops || cJSON_IsNumber(restart) || cJSON_IsObject(restart))
        return FAIL(
            error, SW_E_PARAMETER,
            "STEPWELL_CONFIG sets %s steps of the output; unset it, or give that file as --config",
            drops ? "retain_steps, which would drop" : "restart_at, which would take back");
    self->settings->native = self->format == FORMAT_NATIVE;
    TRY(choose_segments(self, input, error));
    TRY(choose_compression(self, input, error));
    if (input)
        TRY(choose_shards(self, error));
    /* Nobody reads a copy before it is whole, and a commit costs more than a small step. */
    if (input && self->settings->native && !option(self->given, "config"))
        TRY(added(cJSON_AddNumberToObject(self->params, "commit_every", STEPS_PER_COMMIT), error));
    return resolve(self, error);
}

sw_status settings_choose(const arguments *given, sw_reader *input, output_settings *settings,
                          sw_error *error) {
    *settings = (output_settings){
        .options = {SW_SIZED(sw_options), .config = option(given, "config")}, .ranks = 1};
    builder self = {.given = given, .settings = settings, .params = cJSON_CreateObject()};
    sw_status status = choose(&self, input, error);
    cJSON_Delete(self.params);
    settings->resolved = self.resolved;
    settings->loses = status == SW_OK && any_compression(self.resolved, is_lossy);
    return status;
}

void settings_release(output_settings *settings) {
    cJSON_free(settings->text);
    cJSON_Delete(settings->resolved);
}

const char *settings_compression(const output_settings *settings, const sw_array_info *info,
                                 bool is_compressed) {
    bool had_loss = info->error > 0 || info->jpeg;
    if (settings->recompresses || !(had_loss || (is_compressed && settings->inherits)))
        return NULL;
    const cJSON *rule, *holder = settings->resolved;
    cJSON_ArrayForEach(rule, cJSON_GetObjectItemCaseSensitive(settings->resolved, "variables")) {
        holder = sw_glob_matches(rule->string, info->name) ? rule : holder;
    }
    const cJSON *compression = cJSON_GetObjectItemCaseSensitive(holder, "compression");
    return is_some(compression) ? NULL : "zstd";
}
