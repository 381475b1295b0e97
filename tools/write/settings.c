/* The options become parameters in code, so they override --config and yield to STEPWELL_CONFIG. */
#include "write/settings.h"

#include <stdio.h>
#include <stdlib.h>

#include <cJSON.h>

#include "read/dataset.h"

typedef enum format {
    FORMAT_OPEN, /* left to the parameters */
    FORMAT_NATIVE,
    FORMAT_HDF5
} format;

typedef struct draft {
    const arguments *given;
    output_settings *settings;
    cJSON *params;

    /* What `params` comes to, as of the last resolve. */
    format format;
    bool flushes, retains, restarts;
    double aggregators, buffer_size;
} draft;

static sw_status added(const cJSON *item, sw_error *error) {
    return item ? SW_OK : NO_MEMORY(error);
}

static const cJSON *member(const cJSON *object, const char *key) {
    return cJSON_GetObjectItemCaseSensitive(object, key);
}

static bool uses_engine(const cJSON *settings, const char *name) {
    const char *engine = cJSON_GetStringValue(member(settings, "engine"));
    return engine && strcmp(engine, name) == 0;
}

static format format_of(const cJSON *settings) {
    if (uses_engine(settings, "flush") || uses_engine(settings, "hold"))
        return FORMAT_NATIVE;
    return uses_engine(settings, "hdf5") ? FORMAT_HDF5 : FORMAT_OPEN;
}

static sw_status resolve(draft *work, sw_error *error) {
    output_settings *settings = work->settings;
    cJSON_free(settings->text);
    settings->options.params = settings->text = cJSON_PrintUnformatted(work->params);
    if (!settings->text)
        return NO_MEMORY(error);
    char *json = NULL;
    TRY(sw_resolve_params(work->given->operands[1], &settings->options, &json, error));
    cJSON *resolved = cJSON_Parse(json);
    free(json);
    TRY(added(resolved, error));
    const cJSON *aggregators = member(resolved, "aggregators");
    work->format = format_of(resolved);
    work->flushes = uses_engine(resolved, "flush");
    work->retains = cJSON_IsNumber(member(resolved, "retain_steps"));
    work->restarts = cJSON_IsNumber(member(resolved, "restart_at"));
    work->aggregators = cJSON_IsNumber(aggregators) ? aggregators->valuedouble : 1;
    work->buffer_size = cJSON_GetNumberValue(member(resolved, "buffer_size"));
    cJSON_Delete(resolved);
    return SW_OK;
}

/* After an option has been added. To the library it is one of the parameters in code. */
static sw_status resolve_option(draft *work, const char *name, sw_error *error) {
    static const char source[] = "the parameters in code: ";
    sw_status status = resolve(work, error);
    if (status != SW_E_PARAMETER)
        return status;
    sw_error cause = *error;
    size_t skipped = strncmp(cause.message, source, strlen(source)) == 0 ? strlen(source) : 0;
    return FAIL(error, WRONG_USAGE, "--%s: %s", name, cause.message + skipped);
}

static sw_status asked_format(const arguments *given, format *asked, sw_error *error) {
    const char *name = option(given, "format");
    const char *path = given->operands[1];
    if (name && strcmp(name, "native") != 0 && strcmp(name, "hdf5") != 0)
        return FAIL(error, WRONG_USAGE,
                    "--format takes native or hdf5, and in convert bp, bp4 or bp5; not %s",
                    QUOTED(name));
    if (name)
        *asked = strcmp(name, "hdf5") == 0 ? FORMAT_HDF5 : FORMAT_NATIVE;
    else if (has_extension(path, ".h5") || has_extension(path, ".hdf5") ||
             has_extension(path, ".hdf") || has_extension(path, ".he5"))
        *asked = FORMAT_HDF5;
    else if (has_extension(path, ".sw"))
        *asked = FORMAT_NATIVE;

    /* The user expects a file that other programs can open, and would not get one. */
    if (*asked == FORMAT_OPEN && known_extension(path))
        return FAIL(error, WRONG_USAGE,
                    "cannot write %s files, only .sw and .h5; convert writes .bp; dump writes "
                    ".npy and .csv",
                    known_extension(path));
    return SW_OK;
}

/* The engine is always named, or the library would go by the name that it is given to open. */
static sw_status choose_engine(draft *work, sw_error *error) {
    format asked = FORMAT_OPEN;
    TRY(asked_format(work->given, &asked, error));
    TRY(resolve(work, error));
    asked = asked == FORMAT_OPEN ? work->format : asked;
    if (asked == FORMAT_OPEN)
        return SW_OK;
    bool holds = work->format == FORMAT_NATIVE && !work->flushes;
    const char *engine = asked == FORMAT_HDF5 ? "hdf5" : holds ? "hold" : "flush";
    TRY(added(cJSON_AddStringToObject(work->params, "engine", engine), error));
    TRY(resolve(work, error));
    if (asked != work->format)
        return FAIL(error, SW_E_PARAMETER,
                    "%s needs the %s engine, but STEPWELL_CONFIG names another",
                    QUOTED(work->given->operands[1]), engine);
    return SW_OK;
}

static sw_status add_compression(draft *work, const char *text, sw_error *error) {
    const char *colon = strchrnul(text, ':');
    char *end = NULL;
    long level = *colon ? strtol(colon + 1, &end, 10) : 0;
    char codec[16];
    if (colon - text >= (ptrdiff_t)sizeof codec || (*colon && (end == colon + 1 || *end)))
        return FAIL(error, WRONG_USAGE, "--compression takes CODEC or CODEC:LEVEL, not %s",
                    QUOTED(text));
    (void)snprintf(codec, sizeof codec, "%.*s", (int)(colon - text), text);
    cJSON *compression = cJSON_AddObjectToObject(work->params, "compression");
    TRY(added(cJSON_AddStringToObject(compression, "codec", codec), error));
    if (*colon)
        TRY(added(cJSON_AddNumberToObject(compression, "level", (double)level), error));
    if (option(work->given, "no-shuffle"))
        TRY(added(cJSON_AddFalseToObject(compression, "shuffle"), error));
    return resolve_option(work, "compression", error);
}

static sw_status inherit_compression(draft *work, sw_reader *input, sw_error *error) {
    sw_dataset_info info = {SW_SIZED(sw_dataset_info)};
    char *json = NULL;
    sw_status status = sw_reader_describe(input, &info, &json, error);
    if (status != SW_OK)
        return is_damage(status, error) ? SW_OK : status;
    cJSON *stored = json ? cJSON_Parse(json) : NULL;
    free(json);
    static const char *const keys[] = {"compression", "variables", NULL};
    for (const char *const *key = keys; *key && format_of(stored) == work->format; key++) {
        cJSON *item = cJSON_DetachItemFromObjectCaseSensitive(stored, *key);
        if (item)
            (void)cJSON_AddItemToObjectCS(work->params, *key, item); /* allocates nothing */
    }
    cJSON_Delete(stored);
    return SW_OK;
}

static sw_status choose_compression(draft *work, sw_reader *input, sw_error *error) {
    const char *text = option(work->given, "compression");
    if (text)
        return add_compression(work, text, error);
    if (option(work->given, "no-shuffle"))
        return FAIL(error, WRONG_USAGE, "--no-shuffle needs --compression");
    return option(work->given, "config") || !input ? SW_OK
                                                   : inherit_compression(work, input, error);
}

static sw_status choose_shards(draft *work, sw_error *error) {
    uint64_t shards = number_option(work->given, "shards", 0);
    if (work->format != FORMAT_NATIVE)
        return shards > 1 ? FAIL(error, WRONG_USAGE, "only a native dataset has shards") : SW_OK;
    if (shards > 0)
        TRY(added(cJSON_AddNumberToObject(work->params, "aggregators", (double)shards), error));
    TRY(resolve(work, error));
    int ranks = work->aggregators < MAX_TEAM ? (int)work->aggregators : MAX_TEAM;
    work->settings->ranks = ranks;
    if (ranks == 1 || !work->flushes || work->buffer_size <= MIB)
        return SW_OK;
    /* The ranks are in one process, so they share one rank's memory. */
    uint64_t each = (uint64_t)work->buffer_size / (uint64_t)ranks;
    return added(
        cJSON_AddNumberToObject(work->params, "buffer_size", (double)(each > MIB ? each : MIB)),
        error);
}

static sw_status choose_segments(draft *work, sw_reader *input, sw_error *error) {
    static const char key[] = "max_shard_size";
    const char *size = option(work->given, "max-shard-size");
    bool cuts = size && strcmp(size, "none") != 0;
    if (cuts && work->format != FORMAT_NATIVE)
        return FAIL(error, WRONG_USAGE, "only a native dataset has shards");
    if (cuts) {
        TRY(added(cJSON_AddStringToObject(work->params, key, size), error));
        return resolve_option(work, "max-shard-size", error);
    }
    if (size || work->format == FORMAT_HDF5)
        return added(cJSON_AddNullToObject(work->params, key), error);
    if (!input || option(work->given, "config") || work->format != FORMAT_NATIVE)
        return SW_OK;
    sw_dataset_info info = {SW_SIZED(sw_dataset_info)};
    TRY(sw_reader_describe(input, &info, NULL, error));
    if (info.max_shard_size == 0)
        return SW_OK;
    return added(cJSON_AddNumberToObject(work->params, key, (double)info.max_shard_size), error);
}

static sw_status choose(draft *work, sw_reader *input, sw_error *error) {
    TRY(added(work->params, error));
    /* The parameter file of an endless or a restarted run must not cost the output its steps. */
    TRY(added(cJSON_AddNullToObject(work->params, "retain_steps"), error));
    TRY(added(cJSON_AddNullToObject(work->params, "restart_at"), error));
    TRY(choose_engine(work, error));
    if (work->retains)
        return FAIL(error, SW_E_PARAMETER,
                    "STEPWELL_CONFIG sets retain_steps, which would drop steps of the output; "
                    "unset it, or give that file as --config");
    if (work->restarts)
        return FAIL(error, SW_E_PARAMETER,
                    "STEPWELL_CONFIG sets restart_at, which would take back steps of the output; "
                    "unset it, or give that file as --config");
    work->settings->native = work->format == FORMAT_NATIVE;
    TRY(choose_segments(work, input, error));
    TRY(choose_compression(work, input, error));
    if (input)
        TRY(choose_shards(work, error));
    return resolve(work, error);
}

sw_status settings_choose(const arguments *given, sw_reader *input, output_settings *settings,
                          sw_error *error) {
    *settings = (output_settings){
        .options = {SW_SIZED(sw_options), .config = option(given, "config")}, .ranks = 1};
    draft work = {.given = given, .settings = settings, .params = cJSON_CreateObject()};
    sw_status status = choose(&work, input, error);
    cJSON_Delete(work.params);
    return status;
}

void settings_release(output_settings *settings) {
    cJSON_free(settings->text);
}
