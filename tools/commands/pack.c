/* stepwell pack. The work is done by python/stepwell/_commands/pack.py. */
#include "python/handover.h"
#include "write/settings.h"

#define LARGEST_PATCH 8192 /* A patch must fit in one MPI message. */

static sw_status run_pack(const arguments *given, sw_error *error) {
    if (!*given->operands[0] || !*given->operands[1])
        return FAIL(error, WRONG_USAGE, "FOLDER and OUT cannot be empty");
    SCOPED(settings_release) output_settings settings = {0};
    TRY(settings_choose(given, NULL, &settings, error));
    return hand_over(given, "params", settings.text, error);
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
    .options = {{"size", 0, NUMBER("PIXELS", 1, LARGEST_PATCH),
                 "a patch's side; by default OUT's, or 512"},
                PARAMETER_OPTIONS,
                {"force", 0, FLAG, "replace OUT, and start afresh"},
                {"progress", 0, FLAG, "show progress even without a terminal"}},
    .run = run_pack,
};
