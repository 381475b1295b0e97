/* What the subcommands share: their description, their arguments and how they end. */
#ifndef TOOLS_COMMAND_H
#define TOOLS_COMMAND_H

#include "base/basics.h"

#define MAX_OPTIONS 12

typedef struct command_option {
    const char *name;
    char letter;       /* or 0 */
    const char *value; /* what --help calls its value; NULL for a flag */
    const char *help;
} command_option;

typedef struct arguments arguments;

typedef struct command {
    const char *name, *operands, *summary, *details, *examples;
    int least_operands, most_operands;
    command_option options[MAX_OPTIONS];
    sw_status (*run)(const arguments *given, sw_error *error);
} command;

struct arguments {
    const command *command;
    const char *values[MAX_OPTIONS];
    char **operands;
    int operand_count;
    bool help;
};

extern const command ls_command, dump_command, info_command, params_command, convert_command,
    verify_command, repair_command, reindex_command, pack_command, plot_command;

/* argv[0] is the subcommand. The operands are gathered at the front of argv. */
sw_status parse_arguments(const command *chosen, int argc, char **argv, arguments *given,
                          sw_error *error);

/* The option's value, "" for a flag, or NULL if it was not given. */
const char *option(const arguments *given, const char *name);

/* Leaves *value alone if the option was not given. */
sw_status whole_option(const arguments *given, const char *name, uint64_t least, uint64_t most,
                       uint64_t *value, sw_error *error);

void print_help(const command *chosen);

#endif
