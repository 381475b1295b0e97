/* One table for each subcommand drives both its parsing and its --help. */
#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <stdio.h>

#include "cli/command.h"
#include "print/output.h"

enum {
    OPERAND = 1,
    FIRST_LONG = 256
};

typedef struct getopt_tables {
    char letters[2 * MAX_OPTIONS + 4];
    struct option words[MAX_OPTIONS + 2];
} getopt_tables;

static int count_options(const command *chosen) {
    int count = 0;
    while (count < MAX_OPTIONS && chosen->options[count].name)
        count++;
    return count;
}

static getopt_tables tables_of(const command *chosen) {
    getopt_tables tables = {.letters = "-:h", .words = {{"help", no_argument, NULL, 'h'}}};
    size_t letters = strlen(tables.letters);
    size_t words = 1;
    for (int i = 0; i < count_options(chosen); i++) {
        const command_option *known = &chosen->options[i];
        int takes = known->value ? required_argument : no_argument;
        tables.words[words++] = (struct option){known->name, takes, NULL, FIRST_LONG + i};
        if (known->letter)
            tables.letters[letters++] = known->letter;
        if (known->letter && known->value)
            tables.letters[letters++] = ':';
    }
    return tables;
}

/* getopt_long would take any unambiguous prefix, which a later option could make ambiguous. */
static sw_status check_spelling(const getopt_tables *tables, const char *word, sw_error *error) {
    if (strncmp(word, "--", 2) != 0 || !word[2])
        return SW_OK;
    const char *name = word + 2;
    size_t length = strcspn(name, "=");
    for (const struct option *known = tables->words; known->name; known++)
        if (strncmp(known->name, name, length) == 0 && !known->name[length])
            return name[length] && known->has_arg == no_argument
                       ? FAIL(error, WRONG_USAGE, "--%s takes no value", known->name)
                       : SW_OK;
    return FAIL(error, WRONG_USAGE, "unknown option %s", QUOTED(word));
}

static sw_status take_option(arguments *given, int code, const char *word, sw_error *error) {
    if (code == ':')
        return FAIL(error, WRONG_USAGE, "%s needs a value", QUOTED(word));
    for (int i = 0; i < count_options(given->command); i++) {
        const command_option *known = &given->command->options[i];
        if (code != FIRST_LONG + i && code != known->letter)
            continue;
        if (given->values[i] && known->value)
            return FAIL(error, WRONG_USAGE, "--%s is given twice", known->name);
        given->values[i] = known->value ? optarg : "";
        return SW_OK;
    }
    return FAIL(error, WRONG_USAGE, "unknown option %s", QUOTED(word));
}

static sw_status check_operands(const arguments *given, sw_error *error) {
    const command *chosen = given->command;
    if (given->operand_count < chosen->least_operands)
        return FAIL(error, WRONG_USAGE, "%s needs %s", chosen->name, chosen->operands);
    if (given->operand_count > chosen->most_operands)
        return FAIL(error, WRONG_USAGE, "unexpected argument %s",
                    QUOTED(given->operands[chosen->most_operands]));
    return SW_OK;
}

sw_status parse_arguments(const command *chosen, int argc, char **argv, arguments *given,
                          sw_error *error) {
    *given = (arguments){.command = chosen, .operands = argv};
    getopt_tables tables = tables_of(chosen);
    while (optind < argc) {
        char *word = argv[optind];
        /* A slice may start with a negative number. */
        if (optind > 1 && word[0] == '-' && isdigit((unsigned char)word[1])) {
            argv[given->operand_count++] = argv[optind++];
            continue;
        }
        TRY(check_spelling(&tables, word, error));
        int code = getopt_long(argc, argv, tables.letters, tables.words, NULL);
        if (code == -1)
            break;
        if (code == OPERAND)
            argv[given->operand_count++] = word;
        else if (code == 'h')
            given->help = true;
        else
            TRY(take_option(given, code, word, error));
    }
    while (optind < argc)
        argv[given->operand_count++] = argv[optind++];
    return given->help ? SW_OK : check_operands(given, error);
}

const char *option(const arguments *given, const char *name) {
    for (int i = 0; i < count_options(given->command); i++)
        if (strcmp(given->command->options[i].name, name) == 0)
            return given->values[i];
    return NULL;
}

sw_status whole_option(const arguments *given, const char *name, uint64_t least, uint64_t most,
                       uint64_t *value, sw_error *error) {
    const char *text = option(given, name);
    if (!text)
        return SW_OK;
    char *end = NULL;
    errno = 0;
    *value = strtoumax(text, &end, 10);
    if (!isdigit((unsigned char)text[0]) || *end || errno || *value < least || *value > most)
        return FAIL(error, WRONG_USAGE,
                    "--%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not %s", name,
                    least, most, QUOTED(text));
    return SW_OK;
}

static void print_option(const command_option *known) {
    char word[64];
    (void)snprintf(word, sizeof word, "--%s %s", known->name, known->value ? known->value : "");
    if (known->letter)
        print("  -%c, %-21s %s\n", known->letter, word, known->help);
    else
        print("      %-21s %s\n", word, known->help);
}

void print_help(const command *chosen) {
    print("Usage: stepwell %s [OPTIONS] %s\n\n%s.\n\n", chosen->name, chosen->operands,
          chosen->summary);
    print_text(chosen->details);
    print_text("\nOptions:\n");
    for (int i = 0; i < count_options(chosen); i++)
        print_option(&chosen->options[i]);
    print_option(&(command_option){.name = "help", .letter = 'h', .help = "show this help"});
    print_text("\nExamples:\n");
    print_text(chosen->examples);
}
