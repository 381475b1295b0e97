#include "params/params.h"

#include <stdio.h>
#include <stdlib.h>

#include "params/options.h"

/* A file and a line, as messages name them. */
typedef struct place {
    char text[sizeof(sw_quoted) + 32];
} place;

struct swi_params {
    swi_values values;
    swi_bytes json;
    place engine_origin;
};

static place place_in(const swi_params_layer *layer, int line) {
    place result = {"the parameters in code"};
    if (layer->file)
        (void)snprintf(result.text, sizeof result.text, "%s", swi_quote(layer->file).text);
    size_t used = strlen(result.text);
    if (line > (layer->file ? 0 : 1))
        (void)snprintf(result.text + used, sizeof result.text - used, ", line %d", line);
    return result;
}

static sw_status apply_text(sw_string text, const char *file_name, swi_values *values,
                            swi_fault *fault) {
    if (text.size > SWI_MAX_PARAMS_TEXT)
        return SW_FAIL(fault->error, SW_E_PARAMETER, "larger than the limit of 1 MiB");
    cJSON *root = NULL;
    sw_status status = swi_json_parse(text, &root, fault);
    if (status == SW_OK)
        status = swi_options_apply(root, file_name, values, fault);
    cJSON_Delete(root);
    return status;
}

static sw_status apply_layer(swi_params *params, const swi_params_layer *layer,
                             const char *file_name, sw_error *error) {
    if (!layer->file && layer->text.size == 0)
        return SW_OK;
    swi_fault fault = {.error = error};
    params->values.engine_line = 0;
    if (apply_text(layer->text, file_name, &params->values, &fault) != SW_OK)
        return swi_add_context(error, "%s", place_in(layer, fault.line).text);
    if (params->values.engine_line > 0)
        params->engine_origin = place_in(layer, params->values.engine_line);
    return SW_OK;
}

static sw_status print_json(swi_params *params, sw_error *error) {
    swi_bytes json = {0};
    swi_options_print(&params->values, &json);
    swi_add_u8(&json, '\0');
    if (json.failed) {
        swi_bytes_free(&json);
        return SW_NO_MEMORY(error);
    }
    swi_bytes_free(&params->json);
    params->json = json;
    params->values.settings.json = json.data;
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

static sw_status resolve(swi_params *params, const swi_params_layer *layers, size_t count,
                         const char *file_name, sw_error *error) {
    SW_TRY(swi_options_set_defaults(&params->values, error));
    for (size_t i = 0; i < count; i++)
        SW_TRY(apply_layer(params, &layers[i], file_name, error));
    return print_json(params, error);
}

sw_status swi_params_resolve(const swi_params_layer *layers, size_t count, const char *dataset,
                             swi_params **params, sw_error *error) {
    char *file_name = dataset ? copy_file_name(dataset) : NULL;
    *params = calloc(1, sizeof **params);
    sw_status status = *params && (file_name || !dataset)
                           ? resolve(*params, layers, count, file_name, error)
                           : SW_NO_MEMORY(error);
    free(file_name);
    if (status != SW_OK) {
        swi_params_free(*params);
        *params = NULL;
    }
    return status;
}

void swi_params_free(swi_params *params) {
    if (!params)
        return;
    swi_values_free(&params->values);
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

sw_compression swi_params_compression(const swi_params *params, const char *variable) {
    const sw_compression *special = swi_rules_find(&params->values.variables, variable);
    return special ? *special : params->values.compression;
}
