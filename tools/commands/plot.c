/* stepwell plot. python/stepwell/_commands/plot.py draws, and the file is put in place here. */
#include "base/extensions.h"
#include "python/handover.h"

static sw_status run_plot(const arguments *given, sw_error *error) {
    const char *path = option(given, "output") ? option(given, "output") : "plot.png";
    if (!has_extension(path, ".png"))
        return FAIL(error, WRONG_USAGE, "--output must end in .png, unlike %s", QUOTED(path));
    if (given->steps.count > 1)
        return FAIL(error, WRONG_USAGE, "--step takes one number or one range");
    SCOPED(staging_release) staging output = {0};
    TRY(staging_begin(&output, given, path, error));
    TRY(write_in_python(given, NULL, NULL, &output, "plotting", error));
    return staging_commit(&output, error);
}

const command plot_command = {
    .name = "plot",
    .operands = "DATASET NAME [SLICE]",
    .summary = "Draw an image, a slice of a field or a series as a PNG file",
    .details =
        "SLICE is written as for dump. One axis gives a line, two a field, and two with 3 or\n"
        "4 channels an image. A range of STEPS adds a first axis. By default a single value\n"
        "is drawn through all steps, and more in the newest step that holds NAME. NAME may\n"
        "be an image that pack cut up. It needs the Python package, with Matplotlib.\n",
    .examples = "  stepwell plot run.sw T --step 40 -o field.png\n"
                "  stepwell plot run.sw T 5,7 -o point.png\n"
                "  stepwell plot run.sw T :,7 --step : --range 0:400 -o column.png\n",
    .least_operands = 2,
    .most_operands = 3,
    .takes_slice = true,
    .options = {{"step", 's', STEPS, "a number or a range, such as -1, 0:100:10 or :"},
                {"block", 0, NUMBER("NUMBER", 0, UINT64_MAX - 1),
                 "slice this block, from its own origin"},
                {"fill", 0, TEXT("VALUE"), "the value of elements that nobody wrote"},
                {"range", 0, TEXT("LOW:HIGH"), "the ends of the colour scale or the vertical axis"},
                {"colormap", 0, TEXT("NAME"), "one of Matplotlib's; by default viridis"},
                {"output", 'o', TEXT("FILE"), "the PNG file; by default plot.png"},
                {"force", 0, FLAG, "replace FILE if it exists"}},
    .run = run_plot,
};
