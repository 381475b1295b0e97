/* stepwell pack. The work is done by python/stepwell/_commands/pack.py. */
#include "python/python.h"
#include "write/settings.h"

static sw_status run_pack(const arguments *given, sw_error *error) {
    output_settings settings;
    sw_status status = settings_choose(given, NULL, &settings, error);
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
