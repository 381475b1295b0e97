/* stepwell plot. The work is done by python/stepwell/_commands/plot.py. */
#include "python/python.h"

static sw_status run_plot(const arguments *given, sw_error *error) {
    python_call call = {.given = given};
    for (const command_option *known = given->command->options; known->name; known++)
        pass_option(&call, known->name);
    return become_python(&call, error);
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
    .options = {{"step", 's', "STEPS", "a number or a range, such as -1, 0:100:10 or :"},
                {"block", 0, "NUMBER", "slice this block, from its own origin"},
                {"fill", 0, "VALUE", "the value of elements that nobody wrote"},
                {"range", 0, "LOW:HIGH", "the ends of the colour scale or the vertical axis"},
                {"colormap", 0, "NAME", "one of Matplotlib's; by default viridis"},
                {"output", 'o', "FILE", "the PNG file; by default plot.png"},
                {"force", 0, NULL, "replace FILE if it exists"}},
    .run = run_plot,
};
