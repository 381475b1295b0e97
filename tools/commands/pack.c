/* stepwell pack. The work is done by python/stepwell/_commands/pack.py. */
#include <stdlib.h>

#include <cJSON.h>

#include "python/python.h"
#include "write/settings.h"

/* The steps would be gone as soon as OUT is open, whoever wrote them. */
static sw_status refuse_restart(const char *path, const sw_options *options, sw_error *error) {
    char *json = NULL;
    TRY(sw_resolve_params(path, options, &json, error));
    cJSON *resolved = cJSON_Parse(json);
    free(json);
    if (!resolved)
        return NO_MEMORY(error);
    bool restarts = cJSON_IsNumber(cJSON_GetObjectItemCaseSensitive(resolved, "restart_at"));
    cJSON_Delete(resolved);
    if (restarts)
        return FAIL(error, SW_E_PARAMETER,
                    "the parameters set restart_at, which would take back steps of %s; pack finds "
                    "by itself where to go on",
                    QUOTED(path));
    return SW_OK;
}

static sw_status run_pack(const arguments *given, sw_error *error) {
    output_settings settings;
    sw_status status = settings_choose(given, NULL, &settings, error);
    if (status == SW_OK)
        status = refuse_restart(given->operands[1], &settings.options, error);
    python_call call = {.given = given};
    add_option(&call, "params", settings.text);
    static const char *const passed[] = {"config", "size", "force", "progress", NULL};
    for (const char *const *name = passed; *name; name++)
        pass_option(&call, *name);
    if (status == SW_OK)
        status = become_python(&call, error);
    settings_release(&settings);
    return status;
}

const command pack_command = {
    .name = "pack",
    .operands = "FOLDER OUT",
    .summary = "Cut a folder of images into patches, and store each under its name",
    .details = "It takes the PNG, JPEG and TIFF files in and below FOLDER, alone or under mpirun.\n"
               "The patch of a.png at row 512 and column 0 is named a.png/512_0. Unreadable files\n"
               "are named and skipped. Run it again to continue after an interruption, or to add\n"
               "new files. It needs the Python package, with Pillow and tqdm.\n",
    .examples = "  stepwell pack slides patches.sw\n"
                "  mpirun -n 4 stepwell pack slides small.sw --size 256 --compression zstd\n",
    .least_operands = 2,
    .most_operands = 2,
    .options = {{"size", 0, "PIXELS", "a patch's side; by default OUT's, or 512"},
                PARAMETER_OPTIONS,
                {"force", 0, NULL, "replace OUT, and start afresh"},
                {"progress", 0, NULL, "show progress even without a terminal"}},
    .run = run_pack,
};
