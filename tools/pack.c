/* stepwell pack. The work is done by python/stepwell/_commands/pack.py. */
#include <stdlib.h>

#include <cJSON.h>

#include "python.h"

/* Checked before any writer opens, since even one that only closes would drop old patches. */
static sw_status run_pack(const arguments *given, sw_error *error) {
    sw_options options = {SW_SIZED(sw_options), .config = option(given, "config")};
    char *json = NULL;
    TRY(sw_resolve_params(given->operands[1], &options, &json, error));
    cJSON *settings = cJSON_Parse(json);
    free(json);
    if (!settings)
        return NO_MEMORY(error);
    bool drops = cJSON_IsNumber(cJSON_GetObjectItemCaseSensitive(settings, "retain_steps"));
    cJSON_Delete(settings);
    if (drops)
        return FAIL(error, SW_E_PARAMETER, "pack keeps every patch, so it refuses retain_steps");
    return hand_to_python(given, error);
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
    .options = {{"size", 0, "PIXELS", "a patch's side; by default OUT's, or 512", NULL},
                {"compression", 'z', "CODEC", "none, zlib, zstd or lz4, with a level as zstd:9",
                 NULL},
                {"config", 'c', "FILE", "a parameter file for OUT", NULL},
                {"force", 0, NULL, "replace OUT, and start afresh", NULL},
                {"progress", 0, NULL, "show progress even without a terminal", NULL}},
    .run = run_pack,
};
