/* stepwell pack. The work is done by python/stepwell/_commands/pack.py. */
#include "python/handover.h"
#include "write/settings.h"
#include "write/staging.h"

#define LARGEST_PATCH 8192 /* A patch must fit in one MPI message. */

static sw_status run_pack(const arguments *given, sw_error *error) {
    if (!*given->operands[0] || !*given->operands[1])
        return FAIL(error, WRONG_USAGE, "FOLDER and OUT cannot be empty");
    if (!sw_path_is_local(given->operands[0]))
        return FAIL(error, SW_E_UNSUPPORTED, "%s is a URL, and FOLDER must be a local path",
                    QUOTED(given->operands[0]));
    SCOPED(settings_release) output_settings settings = {0};
    TRY(settings_choose(given, NULL, &settings, error));
    if (!sw_path_is_local(given->operands[1]))
        TRY(check_url_output(given->operands[1], settings.native, error));
    return hand_over(given, "params", settings.text, error);
}

const command pack_command = {
    .name = "pack",
    .operands = "FOLDER OUT",
    .summary = "Cut a folder of images into patches, and store each under its name",
    .details = "It takes the whole slides and the PNG, JPEG and TIFF files in and below FOLDER,\n"
               "on several cores or under mpirun. The patch of a.png at row 512 and column 0 is\n"
               "named a.png/512_0. Pixels keep their values, type and channels, unless you ask\n"
               "for --rgb or a lossy codec: jpeg changes them, in masks too. Unreadable files\n"
               "are named and skipped. Run it again to continue after an interruption, or to add\n"
               "new files; OUT remembers the options that shape its patches. It needs the Python\n"
               "package, with its extra \"pack\".\n",
    .examples = "  stepwell pack slides patches.sw\n"
                "  stepwell pack slides tissue.sw --level 1 --min-tissue 0.25 --labels cases.csv\n"
                "  mpirun -n 4 stepwell pack slides small.sw --size 256 --rgb\n",
    .least_operands = 2,
    .most_operands = 2,
    .options = {{"size", 0, NUMBER("PIXELS", 1, LARGEST_PATCH),
                 "a patch's side; by default 512, or near it to fit JPEG tiles"},
                {"stride", 0, NUMBER("PIXELS", 1, INT32_MAX),
                 "the distance between patches; by default their side"},
                {"level", 0, NUMBER("NUMBER", 0, INT32_MAX),
                 "a slide's level; by default 0, the finest"},
                {"min-tissue", 0, TEXT("SHARE"), "leave out patches with less tissue, from 0 to 1"},
                {"labels", 0, TEXT("FILE"), "a CSV file whose columns become attributes"},
                {"rgb", 0, FLAG, "store every image in three channels"},
                PARAMETER_OPTIONS,
                {"force", 0, FLAG, "replace OUT, and start afresh"},
                {"progress", 0, FLAG, "show progress even without a terminal"}},
    .run = run_pack,
};
