#include "params/params.h"

#include <stdio.h>
#include <stdlib.h>

#include "params/adios2/file.h"
#include "params/fit.h"
#include "json/encoding.h"

/* A file and a line, as messages name them. */
typedef struct place {
    char text[sizeof(sw_quoted) + 32];
} place;

struct swi_params {
    swi_values values;
    swi_bytes json;
    place engine_origin;
    bool restarts_by_file;
    bool restart_in_code; /* with the next, what is left once a file's has been applied */
    uint64_t restart_at_in_code;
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

static sw_status apply_json(sw_string text, swi_values *values, swi_fault *fault) {
    cJSON *root = NULL;
    sw_status status = swi_json_parse(text, &root, fault);
    if (status == SW_OK)
        status = swi_options_apply(root, values->file_name, values, fault);
    cJSON_Delete(root);
    return status;
}

/* A program that sets ADIOS2's parameters is used to IOs that the file does not mention. */
static sw_status speaks_adios2(const swi_params_layer *layers, size_t count, bool *speaks,
                               sw_error *error) {
    *speaks = false;
    for (const swi_params_layer *layer = layers; layer < layers + count; layer++) {
        if (layer->file || layer->text.size > SWI_MAX_PARAMS_TEXT)
            continue;
        cJSON *root = NULL;
        sw_status status = swi_json_parse(layer->text, &root, &(swi_fault){.error = error});
        *speaks |= cJSON_IsObject(swi_member(root, "adios2"));
        cJSON_Delete(root);
        if (status == SW_E_MEMORY) /* any other fault is reported in its turn */
            return status;
    }
    return SW_OK;
}

typedef struct io_choice {
    const char *name;
    bool optional, by_program;
} io_choice;

static sw_status apply_text(const swi_params_layer *layer, io_choice io, swi_values *values,
                            bool *is_adios2, swi_fault *fault) {
    if (layer->text.size > SWI_MAX_PARAMS_TEXT)
        return SW_FAIL(fault->error, SW_E_PARAMETER, "larger than the limit of 1 MiB");
    if (!layer->file)
        return apply_json(layer->text, values, fault);
    swi_bytes utf8 = {0};
    sw_status status = swi_to_utf8(layer->text, &utf8, fault->error);
    if (status == SW_OK) {
        const swi_adios2_format *format = swi_adios2_format_of(swi_bytes_view(&utf8), layer->file);
        *is_adios2 = format != NULL;
        status = format ? swi_adios2_apply_file(format, &utf8, io.name, !io.optional, values, fault)
                        : apply_json(layer->text, values, fault);
    }
    swi_bytes_free(&utf8);
    return status;
}

static sw_status apply_layer(swi_params *params, const swi_params_layer *layer, io_choice io,
                             sw_error *error) {
    if (!layer->file && layer->text.size == 0)
        return SW_OK;
    swi_fault fault = {.error = error};
    swi_values *values = &params->values;
    values->engine_line = values->restart_line = 0;
    bool is_adios2 = false;
    if (apply_text(layer, io, values, &is_adios2, &fault) != SW_OK)
        return swi_add_context(error, "%s", place_in(layer, fault.line).text);
    if (params->values.engine_line > 0)
        params->engine_origin = place_in(layer, params->values.engine_line);
    if (values->restart_line == 0)
        return SW_OK;
    if (!layer->file) {
        params->restart_in_code = values->settings.restart;
        params->restart_at_in_code = values->settings.restart_at;
    }
    params->restarts_by_file = layer->file && values->settings.restart;
    /* An IO that the program asks for is ADIOS2's way to name an output. */
    bool names_output = values->restart_in_output || (is_adios2 && io.by_program);
    if (!layer->for_all || !values->settings.restart || !values->may_append || names_output)
        return SW_OK;
    return SW_FAIL(
        error, SW_E_PARAMETER,
        "%s: in STEPWELL_CONFIG, restart_at would cut every dataset that the program appends "
        "to; put it under \"outputs\", as in {\"outputs\": {\"run.sw\": {\"restart_at\": 8}}}",
        place_in(layer, values->restart_line).text);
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
                         const swi_params_target *target, const char *file_name, sw_error *error) {
    io_choice io = {.name = target->io, .by_program = target->program_names_io};
    if (io.name)
        SW_TRY(speaks_adios2(layers, count, &io.optional, error));
    params->values = (swi_values){.file_name = file_name,
                                  .usual_engine = target->engine,
                                  .ranks = target->ranks,
                                  .may_append = target->may_append};
    SW_TRY(swi_options_set_defaults(&params->values, error));
    for (size_t i = 0; i < count; i++)
        SW_TRY(apply_layer(params, &layers[i], io, error));
    params->values.file_name = params->values.usual_engine = NULL;
    return print_json(params, error);
}

sw_status swi_params_resolve(const swi_params_layer *layers, size_t count,
                             const swi_params_target *target, swi_params **params,
                             sw_error *error) {
    const char *dataset = target->dataset;
    char *file_name = dataset ? copy_file_name(dataset) : NULL;
    *params = calloc(1, sizeof **params);
    sw_status status = *params && (file_name || !dataset)
                           ? resolve(*params, layers, count, target, file_name, error)
                           : SW_NO_MEMORY(error);
    free(file_name);
    if (status != SW_OK) {
        swi_params_free(*params);
        *params = NULL;
    }
    return status;
}

sw_status swi_params_fit(swi_params *params, const sw_engine *engine, sw_error *error) {
    SW_TRY(swi_fit_to_engine(&params->values, engine, error));
    return print_json(params, error);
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

bool swi_params_restarts_by_file(const swi_params *params) {
    return params->restarts_by_file;
}

sw_status swi_params_cancel_restart(swi_params *params, sw_error *error) {
    params->restarts_by_file = false;
    params->values.settings.restart = params->restart_in_code;
    params->values.settings.restart_at = params->restart_at_in_code;
    return print_json(params, error);
}

sw_compression swi_params_compression(const swi_params *params, const char *variable) {
    const sw_compression *special = swi_rules_find(&params->values.variables, variable);
    return special ? *special : params->values.compression;
}
