/* getopt_long does not serve here. It takes any unambiguous prefix of an option, which a later
 * release could make ambiguous, and it takes a slice such as -3: for an option. */
#include <ctype.h>

#include "cli/command.h"
#include "print/output.h"

static const command_option help_option = {"help", 'h', FLAG, "show this help"};

/* Gives the option whose name is the `length` bytes at `name`, or with length 0 the option whose
 * letter is there. Gives NULL if there is none. */
static const command_option *find_option(const command *chosen, const char *name, size_t length) {
    for (const command_option *row = chosen->options;; row++) {
        const command_option *known = row->name ? row : &help_option;
        if (length ? same_bytes(string_of(known->name), (sw_string){name, length})
                   : known->letter == *name)
            return known;
        if (!row->name)
            return NULL;
    }
}

/* Takes one option that was spelt in `word`. Its value is `attached`, or else the next word. */
static sw_status take_option(arguments *given, const command_option *known, const char *word,
                             const char *attached, char ***next, sw_error *error) {
    if (!known)
        return FAIL(error, WRONG_USAGE, "unknown option %s", QUOTED(word));
    bool flag = known->value.kind == NO_VALUE;
    if (flag && attached)
        return FAIL(error, WRONG_USAGE, "--%s takes no value", known->name);
    if (!flag && !attached && !**next)
        return FAIL(error, WRONG_USAGE, "%s needs a value", QUOTED(word));
    if (known == &help_option) {
        given->help = true;
        return SW_OK;
    }
    const char **text = &given->texts[known - given->command->options];
    if (*text && !flag)
        return FAIL(error, WRONG_USAGE, "--%s is given twice", known->name);
    *text = flag ? "" : attached ? attached : *(*next)++;
    return SW_OK;
}

/* Takes --name or --name=value, or a run of letters such as -af or -s40. */
static sw_status take_options(arguments *given, const char *word, char ***next, sw_error *error) {
    if (word[1] == '-') {
        const char *end = strchrnul(word, '=');
        const command_option *known =
            find_option(given->command, word + 2, (size_t)(end - word - 2));
        return take_option(given, known, word, *end ? end + 1 : NULL, next, error);
    }
    for (const char *letter = word + 1; *letter; letter++) {
        const command_option *known = find_option(given->command, letter, 0);
        if (known && known->value.kind != NO_VALUE)
            return take_option(given, known, word, letter[1] ? letter + 1 : NULL, next, error);
        TRY(take_option(given, known, word, NULL, next, error));
    }
    return SW_OK;
}

static sw_status parse_number(const command_option *known, const char *text, uint64_t *number,
                              sw_error *error) {
    char *end = NULL;
    errno = 0;
    *number = strtoumax(text, &end, 10);
    if (isdigit((unsigned char)text[0]) && !*end && !errno && *number >= known->value.least &&
        *number <= known->value.most)
        return SW_OK;
    return FAIL(error, WRONG_USAGE,
                "--%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not %s", known->name,
                known->value.least, known->value.most, QUOTED(text));
}

static sw_status parse_values(arguments *given, sw_error *error) {
    const command *chosen = given->command;
    if (given->operand_count < chosen->least_operands)
        return FAIL(error, WRONG_USAGE, "%s needs %s", chosen->name, chosen->operands);
    if (given->operand_count > chosen->most_operands)
        return FAIL(error, WRONG_USAGE, "unexpected argument %s",
                    QUOTED(given->operands[chosen->most_operands]));
    for (int i = 0; chosen->options[i].name; i++) {
        const char *text = given->texts[i];
        if (chosen->options[i].value.kind == STEPS_VALUE)
            TRY(parse_steps(text ? text : ":", &given->steps, error));
        if (chosen->options[i].value.kind == NUMBER_VALUE && text)
            TRY(parse_number(&chosen->options[i], text, &given->numbers[i], error));
    }
    bool has_slice = chosen->takes_slice && given->operand_count > 2;
    return has_slice ? parse_array_slice(given->operands[2], &given->slice, error) : SW_OK;
}

sw_status parse_arguments(const command *chosen, char **words, arguments *given, sw_error *error) {
    *given = (arguments){.command = chosen, .operands = words};
    bool options_ended = false;
    for (char **next = words; *next;) {
        char *word = *next++;
        if (options_ended || word[0] != '-' || !word[1] || isdigit((unsigned char)word[1]))
            words[given->operand_count++] = word;
        else if (strcmp(word, "--") == 0)
            options_ended = true;
        else
            TRY(take_options(given, word, &next, error));
        options_ended |= chosen->takes_program && given->operand_count > 0;
    }
    return given->help ? SW_OK : parse_values(given, error);
}

const char *option(const arguments *given, const char *name) {
    const command_option *known = find_option(given->command, name, strlen(name));
    return known ? given->texts[known - given->command->options] : NULL;
}

uint64_t number_option(const arguments *given, const char *name, uint64_t otherwise) {
    if (!option(given, name))
        return otherwise;
    return given
        ->numbers[find_option(given->command, name, strlen(name)) - given->command->options];
}

const char *output_path(const arguments *given) {
    return given->command->takes_parts ? option(given, "output") : given->operands[1];
}

static void print_option(const command_option *known) {
    char word[64];
    (void)snprintf(word, sizeof word, "--%s %s", known->name, known->value.name);
    if (known->letter)
        print("  -%c, %-21s %s\n", known->letter, word, known->help);
    else
        print("      %-21s %s\n", word, known->help);
}

void print_help(const command *chosen) {
    print("Usage: stepwell %s [OPTIONS] %s\n\n%s.\n\n%s\nOptions:\n", chosen->name,
          chosen->operands, chosen->summary, chosen->details);
    for (const command_option *known = chosen->options; known->name; known++)
        print_option(known);
    print_option(&help_option);
    print("\nExamples:\n%s", chosen->examples);
}
