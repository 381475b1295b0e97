/* A subcommand is a description and a function. The description declares each option once, with
 * the kind of its value, and drives the parsing, --help, the man page and what Python is given. So
 * by the time that the function runs, numbers, steps and slices have been read and checked. */
#ifndef TOOLS_COMMAND_H
#define TOOLS_COMMAND_H

#include "cli/slices.h"

#define MAX_OPTIONS 14

typedef struct option_value {
    enum {
        NO_VALUE,
        TEXT_VALUE,
        NUMBER_VALUE,
        STEPS_VALUE
    } kind;
    const char *name; /* in --help */
    uint64_t least, most;
} option_value;

// clang-format off
#define FLAG {NO_VALUE, "", 0, 0}
#define TEXT(name) {TEXT_VALUE, name, 0, 0}
#define NUMBER(name, least, most) {NUMBER_VALUE, name, least, most}
#define STEPS {STEPS_VALUE, "STEPS", 0, 0}
// clang-format on

typedef struct command_option {
    const char *name;
    char letter; /* or 0 */
    option_value value;
    const char *help;
} command_option;

typedef struct arguments arguments;

typedef struct command {
    const char *name, *operands, *summary, *details, *examples;
    int least_operands, most_operands;
    bool takes_slice;                        /* as its third operand */
    bool takes_parts;                        /* Every operand is an input, and --output is OUT. */
    bool takes_program;                      /* The first operand ends the options. */
    command_option options[MAX_OPTIONS + 1]; /* ended by one with no name */
    sw_status (*run)(const arguments *given, sw_error *error);
} command;

struct arguments {
    const command *command;
    const char *texts[MAX_OPTIONS]; /* as given, in the order of the command's options */
    uint64_t numbers[MAX_OPTIONS];
    slice_list steps; /* all steps, unless an option picks some */
    slice_list slice; /* empty, unless an operand gives one */
    char **operands;
    int operand_count;
    bool help;
};

/* `words` follow the subcommand's name, and end with NULL. Operands are moved to their front. */
sw_status parse_arguments(const command *chosen, char **words, arguments *given, sw_error *error);

/* Gives the option's text, "" for a flag, or NULL if it was not given. */
const char *option(const arguments *given, const char *name);

uint64_t number_option(const arguments *given, const char *name, uint64_t otherwise);

/* OUT, for a subcommand that writes a dataset. */
const char *output_path(const arguments *given);

void print_help(const command *chosen);

#endif
