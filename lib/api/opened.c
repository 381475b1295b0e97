#include "api/opened.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "api/checks.h"
#include "kernels/kernels.h"
#include "net/comm.h"
#include "storage/storage.h"

/* Adds a file as two blobs: its path with a NUL, and its text. Both are empty if there is none. */
static sw_status add_parameter_file(const char *path, swi_bytes *files, sw_error *error) {
    SWI_AUTO(swi_bytes_free) swi_bytes text = {0};
    /* One byte over the limit is enough for the parser to refuse it. */
    sw_status status = path ? swi_read_start(path, SWI_MAX_PARAMS_TEXT + 1, &text, error) : SW_OK;
    swi_add_blob(files, (sw_string){path, path ? strlen(path) + 1 : 0});
    swi_add_blob(files, swi_bytes_view(&text));
    if (status == SW_E_IO) {
        error->status = SW_E_PARAMETER;
        return swi_add_context(error, "cannot read the parameter file");
    }
    return status == SW_OK ? swi_bytes_check(files, error) : status;
}

/* Adds the text and its NUL as a blob. The blob is empty if there is no text. */
static void add_text(swi_bytes *bytes, const char *text) {
    swi_add_blob(bytes, (sw_string){text, text && *text ? strlen(text) + 1 : 0});
}

static const char *take_text(swi_parser *parser) {
    sw_string text = swi_take_blob(parser);
    return text.size > 0 ? text.data : NULL;
}

/* Adds all that the parameters take from files and from the environment. */
static sw_status read_parameter_files(const sw_options *options, swi_bytes *files,
                                      sw_error *error) {
    const char *from_environment = getenv("STEPWELL_CONFIG");
    SW_TRY(add_parameter_file(options->config, files, error));
    if (add_parameter_file(from_environment && *from_environment ? from_environment : NULL, files,
                           error) != SW_OK)
        return swi_add_context(error, "STEPWELL_CONFIG");
    add_text(files, getenv("STEPWELL_IO"));
    return swi_bytes_check(files, error);
}

static void take_file_source(swi_parser *files, bool for_all, swi_params_source *sources,
                             size_t *count) {
    sw_string path = swi_take_blob(files);
    sw_string text = swi_take_blob(files);
    if (path.size > 0)
        sources[(*count)++] = (swi_params_source){path.data, text, for_all};
}

/* `files` holds what read_parameter_files added, and then the engine that the path suggests. */
static sw_status resolve(swi_parser *files, const sw_options *options, swi_params_target target,
                         swi_params **params, sw_error *error) {
    swi_params_source sources[4];
    char restart[64];
    size_t count = 0;
    take_file_source(files, false, sources, &count);
    if (options->params)
        sources[count++] = (swi_params_source){.text = swi_string(options->params)};
    (void)snprintf(restart, sizeof restart, "{\"restart_at\": %" PRIu64 "}", options->restart_at);
    if (options->restart)
        sources[count++] = (swi_params_source){.text = swi_string(restart)};
    take_file_source(files, true, sources, &count);
    const char *usual_io = take_text(files);
    target.engine = take_text(files);
    target.program_names_io = options->io != NULL;
    target.io = options->io ? options->io : usual_io;
    SW_TRY(swi_params_resolve(sources, count, &target, params, error));
    const sw_engine *named = swi_engine_declaration(swi_params_settings(*params)->engine);
    /* A plug-in that is missing is an error only once it is needed, which for a reader may be
     * never. */
    return swi_params_fit(*params, named ? named : &(sw_engine){0}, error);
}

static sw_status copy_text(const char *text, char **copy, sw_error *error) {
    *copy = strdup(text);
    return *copy ? SW_OK : SW_NO_MEMORY(error);
}

/* Loads the engine that the parameters name. An error says where they name it. */
static sw_status load_named_engine(const swi_params *params, swi_engine *engine, sw_error *error) {
    sw_status status = swi_engine_load(swi_params_settings(params)->engine, engine, error);
    const char *origin = swi_params_engine_origin(params);
    if (status != SW_OK && origin)
        swi_add_context(error, "%s", origin);
    return status;
}

static sw_status resolve_alone(const char *path, const sw_options *given, swi_params **params,
                               char **json, sw_error *error) {
    SWI_AUTO(swi_bytes_free) swi_bytes files = {0};
    sw_options options;
    swi_engine engine = {0};
    SW_TRY(SWI_READ_SIZED(sw_options, given, &options, error));
    SW_TRY(read_parameter_files(&options, &files, error));
    add_text(&files, path ? swi_engine_to_write(path, SW_APPEND) : NULL);
    SW_TRY(swi_bytes_check(&files, error));
    swi_parser parser = swi_parse(swi_bytes_view(&files));
    swi_params_target target = {.dataset = path, .ranks = 1, .may_append = true};
    SW_TRY(resolve(&parser, &options, target, params, error));
    SW_TRY(load_named_engine(*params, &engine, error));
    return copy_text(swi_params_settings(*params)->json, json, error);
}

sw_status sw_resolve_params(const char *path, const sw_options *options, char **json,
                            sw_error *error) {
    if (!json)
        return SWI_NULL_ARGUMENT(error);
    swi_params *params = NULL;
    sw_error cause;
    *json = NULL;
    sw_status status = resolve_alone(path, options, &params, json, &cause);
    swi_params_free(params);
    return swi_report(status, &cause, NULL, SW_NEWEST, NULL, error);
}

static sw_status read_adios2_file(const char *path, char **json, sw_error *error) {
    SWI_AUTO(swi_bytes_free) swi_bytes file = {0};
    SWI_AUTO(swi_bytes_free) swi_bytes printed = {0};
    swi_params_source source = {0};
    SW_TRY(add_parameter_file(path, &file, error));
    swi_parser parser = swi_parse(swi_bytes_view(&file));
    take_file_source(&parser, false, &source, &(size_t){0});
    SW_TRY(swi_params_print_adios2(&source, &printed, error));
    if (printed.size == 0)
        return SW_OK;
    swi_add_u8(&printed, '\0');
    SW_TRY(swi_bytes_check(&printed, error));
    return copy_text(printed.data, json, error);
}

sw_status sw_read_adios2_file(const char *path, char **json, sw_error *error) {
    if (!path || !json)
        return SWI_NULL_ARGUMENT(error);
    sw_error cause;
    *json = NULL;
    return swi_report(read_adios2_file(path, json, &cause), &cause, NULL, SW_NEWEST, NULL, error);
}

/* Checks the arguments. Rank 0 also fills `shared` with what all ranks go by: the parameter files,
 * the engine that the path suggests, and the path as seen from its working folder. */
static sw_status take_arguments(swi_opened *opened, bool is_root, const char *path,
                                const sw_mode *mode, const sw_options *options, swi_bytes *shared,
                                sw_error *error) {
    if (!path || !*path)
        return SW_FAIL(error, SW_E_ARGUMENT, "the path is empty");
    SW_TRY(SWI_READ_SIZED(sw_options, options, &opened->options, error));
    if (isnan(opened->options.timeout) || opened->options.timeout < 0)
        return SW_FAIL(error, SW_E_ARGUMENT, "the timeout is negative or not a number");
    if (opened->options.part_count > 0 && (mode || !opened->options.parts))
        return SW_FAIL(error, SW_E_ARGUMENT, "%s",
                       mode ? "only a reader takes parts" : "parts is null");
    SW_TRY(copy_text(path, &opened->path, error));
    if (!is_root)
        return SW_OK;
    SW_TRY(read_parameter_files(&opened->options, shared, error));
    SW_TRY(swi_absolute_path(path, &opened->absolute_path, error));
    add_text(shared, mode ? swi_engine_to_write(opened->absolute_path, *mode) : NULL);
    swi_add(shared, opened->absolute_path, strlen(opened->absolute_path) + 1);
    return swi_bytes_check(shared, error);
}

static sw_status take_shared(swi_opened *opened, const swi_bytes *shared, int ranks,
                             const sw_mode *mode, sw_error *error) {
    swi_parser parser = swi_parse(swi_bytes_view(shared));
    swi_params_target target = {.dataset = opened->path,
                                .ranks = (uint64_t)ranks,
                                .may_append = mode && *mode == SW_APPEND};
    SW_TRY(resolve(&parser, &opened->options, target, &opened->params, error));
    const sw_storage *storage;
    if (mode)
        SW_TRY(load_named_engine(opened->params, &opened->engine, error));
    if (mode && swi_storage_of(NULL, opened->path, &storage, &(sw_error){0}) == SW_OK &&
        storage->uploads)
        SW_TRY(swi_params_fit_uploads(opened->params, (uint64_t)ranks, error));
    SW_TRY(swi_meter_new(swi_params_settings(opened->params)->memory_limit, &opened->meter, error));
    return opened->absolute_path ? SW_OK : copy_text(parser.at, &opened->absolute_path, error);
}

static sw_status check_alike(const swi_opened *opened, sw_comm *comm, sw_error *error) {
    static const char *const what[] = {"path", "mode", "parameters"};
    const sw_engine_setup *setup = &opened->setup;
    uint64_t paths = swi_hash(swi_string(opened->path), opened->options.step_limit);
    for (size_t i = 0; i < opened->options.part_count; i++)
        paths =
            swi_hash(swi_string(opened->options.parts[i] ? opened->options.parts[i] : ""), paths);
    uint64_t own[] = {
        paths, setup->mode,
        swi_hash(swi_string(setup->settings->json), setup->salvage + 2U * setup->set_aside)};
    uint64_t roots[3];
    memcpy(roots, own, sizeof own);
    SW_TRY(comm->broadcast(comm, 0, roots, sizeof roots, error));
    for (size_t i = 0; i < 3; i++)
        if (own[i] != roots[i])
            return SW_FAIL(error, SW_E_MISMATCH,
                           "rank %d and rank 0 differ in the %s that they opened with", comm->rank,
                           what[i]);
    return SW_OK;
}

sw_status swi_take_comm(sw_comm **comm, sw_error *error) {
    if (!*comm)
        return swi_serial_comm(comm, error);
    return swi_check_sized(*comm, "sw_comm", error);
}

sw_status swi_opened_init(swi_opened *opened, sw_status status, sw_comm *comm, const char *path,
                          const sw_mode *mode, const sw_options *options, sw_error *error) {
    SWI_AUTO(swi_bytes_free) swi_bytes shared = {0};
    if (status == SW_OK)
        status = take_arguments(opened, comm->rank == 0, path, mode, options, &shared, error);
    SW_TRY(sw_agree(comm, status, error));
    SW_TRY(status);
    SW_TRY(swi_broadcast_bytes(comm, &shared, error));
    SW_TRY(sw_agree(comm, take_shared(opened, &shared, comm->size, mode, error), error));
    opened->setup = (sw_engine_setup){.path = opened->absolute_path,
                                      .mode = mode ? *mode : SW_REPLACE,
                                      .settings = swi_params_settings(opened->params),
                                      .comm = comm,
                                      .salvage = opened->options.salvage,
                                      .timeout = opened->options.timeout,
                                      .set_aside = opened->options.set_aside,
                                      .filters = opened->options.filters};
    if (!mode && opened->setup.timeout == 0)
        opened->setup.timeout = swi_params_open_timeout(opened->params);
    return sw_agree(comm, check_alike(opened, comm, error), error);
}

void swi_opened_free(swi_opened *opened) {
    swi_params_free(opened->params);
    swi_meter_release(opened->meter);
    free(opened->absolute_path);
    free(opened->path);
}
