#include "params/params.h"

#include <stdio.h>
#include <stdlib.h>

#include "params/options.h"
#include "storage/storage.h"

/* A file and a line, as messages name them. */
typedef struct place {
    char text[sizeof(sw_quoted) + 32];
} place;

struct swi_params {
    swi_option_values values;
    swi_bytes json;
    place engine_origin;
    void (*fit_compression)(sw_compression *compression); /* or NULL */
    bool restarts_by_file;
    /* The code's own restart_at, which returns when a file's is cancelled. */
    bool restart_in_code;
    uint64_t restart_at_in_code;
    swi_keep keep_in_code;
};

static place place_in(const swi_params_source *source, int line) {
    place result = {"the parameters in code"};
    if (source->file)
        (void)snprintf(result.text, sizeof result.text, "%s", swi_quote(source->file).text);
    size_t used = strlen(result.text);
    if (line > (source->file ? 0 : 1))
        (void)snprintf(result.text + used, sizeof result.text - used, ", line %d", line);
    return result;
}

static bool needs_translation(const swi_params_source *source) {
    return source->file && swi_compat_is_file(source->file, source->text);
}

static sw_status check_size(const swi_params_source *source, sw_error *error) {
    if (source->text.size > SWI_MAX_PARAMS_TEXT)
        return SW_FAIL(error, SW_E_PARAMETER, "larger than the limit of 1 MiB");
    return SW_OK;
}

sw_status swi_params_print_adios2(const swi_params_source *source, swi_bytes *json,
                                  sw_error *error) {
    swi_diagnostic diag = {.error = error};
    if (!needs_translation(source))
        return SW_OK;
    if (check_size(source, error) != SW_OK ||
        swi_compat_print_file(source->file, source->text, json, &diag) != SW_OK)
        return swi_add_context(error, "%s", place_in(source, diag.line).text);
    return SW_OK;
}

static sw_status apply_text(const swi_params_source *source, const char *io, sw_string in_code,
                            swi_option_values *values, swi_diagnostic *diag) {
    SW_TRY(check_size(source, diag->error));
    SWI_AUTO_JSON root = NULL;
    SW_TRY(needs_translation(source)
               ? swi_compat_translate_file(source->file, source->text, io, in_code,
                                           swi_options_compat(values), &root, diag)
               : swi_json_parse(source->text, &root, diag));
    return root ? swi_options_apply(root, values, diag) : SW_OK;
}

static sw_status apply_source(swi_params *params, const swi_params_source *source,
                              const swi_params_target *target, sw_string in_code, sw_error *error) {
    if (!source->file && source->text.size == 0)
        return SW_OK;
    swi_diagnostic diag = {.error = error};
    swi_option_values *values = &params->values;
    values->engine_line = values->restart_line = 0;
    if (apply_text(source, target->io, in_code, values, &diag) != SW_OK)
        return swi_add_context(error, "%s", place_in(source, diag.line).text);
    if (params->values.engine_line > 0)
        params->engine_origin = place_in(source, params->values.engine_line);
    if (values->restart_line == 0)
        return SW_OK;
    if (!source->file) {
        params->restart_in_code = values->settings.restart;
        params->restart_at_in_code = values->settings.restart_at;
        params->keep_in_code = values->keep;
    }
    params->restarts_by_file = source->file && values->settings.restart;
    /* An IO that the program asks for by name stands for one output, as an entry of `outputs` does.
     */
    bool names_output =
        values->restart_in_output || (target->program_names_io && needs_translation(source));
    if (!source->for_all || !values->settings.restart || !values->may_append || names_output)
        return SW_OK;
    return SW_FAIL(
        error, SW_E_PARAMETER,
        "%s: in STEPWELL_CONFIG, restart_at would cut every dataset that the program appends "
        "to; put it under \"outputs\", as in {\"outputs\": {\"run.sw\": {\"restart_at\": 8}}}",
        place_in(source, values->restart_line).text);
}

static sw_status print_json(swi_params *params, sw_error *error) {
    SWI_AUTO(swi_bytes_free) swi_bytes json = {0};
    swi_options_print(&params->values, &json);
    swi_add_u8(&json, '\0');
    SW_TRY(swi_bytes_check(&json, error));
    swi_bytes_swap(&params->json, &json);
    params->values.settings.json = params->json.data;
    return SW_OK;
}

/* The last part of a path. A shell completes "run.sw" to "run.sw/", so end slashes are dropped. */
static char *copy_file_name(const char *path) {
    size_t end = strlen(path);
    while (end > 0 && path[end - 1] == '/')
        end--;
    const char *slash = memrchr(path, '/', end);
    const char *start = slash ? slash + 1 : path;
    return strndup(start, (size_t)(path + end - start));
}

static sw_status resolve(swi_params *params, const swi_params_source *sources, size_t count,
                         const swi_params_target *target, const char *file_name, sw_error *error) {
    sw_string in_code = {0};
    for (size_t i = 0; i < count; i++)
        if (!in_code.data && !sources[i].file && sources[i].text.size <= SWI_MAX_PARAMS_TEXT)
            in_code = sources[i].text;
    params->values = (swi_option_values){.file_name = file_name,
                                         .default_engine = target->engine,
                                         .ranks = target->ranks,
                                         .may_append = target->may_append};
    SW_TRY(swi_options_set_defaults(&params->values, error));
    for (size_t i = 0; i < count; i++)
        SW_TRY(apply_source(params, &sources[i], target, in_code, error));
    params->values.file_name = params->values.default_engine = NULL;
    return SW_OK;
}

sw_status swi_params_resolve(const swi_params_source *sources, size_t count,
                             const swi_params_target *target, swi_params **params,
                             sw_error *error) {
    const char *dataset = target->dataset;
    char *file_name = dataset ? copy_file_name(dataset) : NULL;
    *params = calloc(1, sizeof **params);
    sw_status status = *params && (file_name || !dataset)
                           ? resolve(*params, sources, count, target, file_name, error)
                           : SW_NO_MEMORY(error);
    free(file_name);
    if (status != SW_OK) {
        swi_params_free(*params);
        *params = NULL;
    }
    return status;
}

/* Data may fill a quarter of memory_limit. The rest is for records, definitions and caches. */
#define DATA_SHARE_OF_MEMORY 4

/* The keys that an engine may leave unused. The library itself acts on the others, or checks them
 * against the engine's capabilities. */
static const char *const optional_keys[] = {
    "aggregators",  "buffer_size", "sync",      "io_path",       "async",
    "commit_every", "compression", "variables", "write_threads", NULL};

static bool is_listed(const char *key, const char *const *list) {
    while (*list && strcmp(*list, key) != 0)
        list++;
    return *list != NULL;
}

static void turn_off(sw_compression *compression) {
    *compression = (sw_compression){0};
}

sw_status swi_params_fit(swi_params *params, const sw_engine *engine, sw_error *error) {
    swi_option_values *values = &params->values;
    sw_settings *settings = &values->settings;
    for (const char *const *key = optional_keys; engine->keys && *key; key++)
        if (!is_listed(*key, engine->keys))
            SW_TRY(swi_options_reset(values, *key, error));
    settings->data_limit =
        settings->memory_limit ? settings->memory_limit / DATA_SHARE_OF_MEMORY : UINT64_MAX;
    const sw_settings asked = *settings;
    /* With a smaller buffer an engine writes out sooner, instead of running into the limit. */
    settings->buffer_size = swi_min(settings->buffer_size, settings->data_limit);
    if (engine->fit_settings)
        engine->fit_settings(&asked, settings);
    bool compresses = !engine->keys || is_listed("compression", engine->keys);
    params->fit_compression = compresses ? engine->fit_compression : turn_off;
    if (engine->fit_compression) {
        engine->fit_compression(&values->compression);
        swi_rules_change(&values->variables, engine->fit_compression);
    }
    return print_json(params, error);
}

sw_status swi_params_fit_uploads(swi_params *params, uint64_t ranks, sw_error *error) {
    sw_settings *settings = &params->values.settings;
    if (settings->max_shard_size > SWI_LARGEST_UPLOAD)
        return SW_FAIL(error, SW_E_PARAMETER, "in a bucket, max_shard_size is at most 5 GiB");
    settings->aggregators = ranks;
    settings->async = false;
    if (settings->sync == SW_SYNC_NONE)
        settings->sync = SW_SYNC_CLOSE;
    if (settings->commit_every == 1)
        settings->commit_every = SWI_MAX_COMMIT_EVERY;
    return print_json(params, error);
}

void swi_params_free(swi_params *params) {
    if (!params)
        return;
    swi_options_free(&params->values);
    swi_bytes_free(&params->json);
    free(params);
}

const sw_settings *swi_params_settings(const swi_params *params) {
    return &params->values.settings;
}

const char *swi_params_engine_origin(const swi_params *params) {
    return params->engine_origin.text[0] ? params->engine_origin.text : NULL;
}

sw_status swi_params_set_aggregators(swi_params *params, uint64_t aggregators, sw_error *error) {
    params->values.settings.aggregators = aggregators;
    return print_json(params, error);
}

sw_status swi_params_set_retention(swi_params *params, uint64_t retain_steps, sw_error *error) {
    params->values.settings.retain_steps = retain_steps;
    return print_json(params, error);
}

bool swi_params_restarts_by_file(const swi_params *params) {
    return params->restarts_by_file;
}

sw_status swi_params_cancel_restart(swi_params *params, sw_error *error) {
    params->restarts_by_file = false;
    params->values.settings.restart = params->restart_in_code;
    params->values.settings.restart_at = params->restart_at_in_code;
    params->values.keep = params->keep_in_code;
    return print_json(params, error);
}

swi_keep swi_params_keep(const swi_params *params) {
    return params->values.keep;
}

sw_status swi_params_settle_restart(swi_params *params, uint64_t steps, sw_error *error) {
    int64_t keep = params->values.keep.steps;
    uint64_t end = keep < 0 ? steps - swi_min((uint64_t)-keep, steps) : (uint64_t)keep;
    params->values.keep = (swi_keep){0};
    params->values.settings.restart = end < steps;
    params->values.settings.restart_at = end < steps ? end : 0;
    return print_json(params, error);
}

double swi_params_open_timeout(const swi_params *params) {
    return (double)params->values.open_timeout / 1000;
}

sw_compression swi_params_compression(const swi_params *params, const char *variable) {
    const sw_compression *special = swi_rules_find(&params->values.variables, variable);
    return special ? *special : params->values.compression;
}

sw_status swi_params_parse_compression(const swi_params *params, const char *text,
                                       sw_compression *compression, sw_error *error) {
    if (swi_compression_parse(text, compression, &(swi_diagnostic){.error = error}) != SW_OK)
        return swi_add_context(error, "compression");
    if (params->fit_compression)
        params->fit_compression(compression);
    return SW_OK;
}
