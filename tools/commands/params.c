/* stepwell params */

#include "cli/command.h"
#include "print/escape.h"
#include "print/output.h"

static void print_parameters(void) {
    const sw_param_help *help = NULL;
    for (size_t i = 0; (help = sw_param_at(i)); i++)
        print("%s%s\n    %s\n    Takes %s.\n    Default: %s\n", i ? "\n" : "", help->key,
              help->meaning, help->values, help->default_value);
}

static sw_status run_params(const arguments *given, sw_error *error) {
    if (option(given, "list")) {
        if (given->operand_count > 0 || option(given, "for") || option(given, "io"))
            return FAIL(error, WRONG_USAGE, "--list goes with no other argument");
        print_parameters();
        return SW_OK;
    }
    sw_options options = {SW_SIZED(sw_options),
                          .config = given->operand_count > 0 ? given->operands[0] : NULL,
                          .io = option(given, "io")};
    OWNED(char) json = NULL;
    TRY(sw_resolve_params(option(given, "for"), &options, &json, error));
    print_json_text(json, true);
    print_text("\n");
    return SW_OK;
}

const command params_command = {
    .name = "params",
    .operands = "[FILE]",
    .summary = "Check a parameter file and print the settings in effect as JSON",
    .details = "FILE is JSON, or ADIOS2's XML or YAML; ADIOS2's keys that have no effect here\n"
               "are listed as \"ignored\". Later wins: the defaults, FILE, the file that\n"
               "STEPWELL_CONFIG names.\n",
    .examples = "  stepwell params io.json\n"
                "  stepwell params io.json --for checkpoint.sw\n"
                "  stepwell params adios2.xml --io SimulationOutput\n"
                "  stepwell params --list\n",
    .most_operands = 1,
    .options = {{"for", 0, TEXT("DATASET"), "apply the \"outputs\" rules that match this path"},
                {"io", 0, TEXT("NAME"), "take this IO from an ADIOS2 file"},
                {"list", 0, FLAG, "describe every parameter"}},
    .run = run_params,
};
