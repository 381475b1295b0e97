#include "python/python.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "print/output.h"

/* What -m does, but without the current folder on the module path (-P needs Python 3.11, and -I
 * would also hide a package installed with --user), and with advice if the package is missing. */
static const char bootstrap[] =
    "import sys\n"
    "sys.path[:] = filter(None, sys.path)\n"
    "try:\n"
    "    import stepwell._commands\n"
    "except ImportError as error:\n"
    "    sys.exit('stepwell: %s needs the Python package stepwell, which %r cannot import (%s). '\n"
    "             'Run \"pip install .\" in the Stepwell sources, or set STEPWELL_PYTHON to a '\n"
    "             'Python that has it.' % (sys.argv[1], sys.executable, error))\n"
    "import runpy\n"
    "runpy.run_module('stepwell._commands', run_name='__main__', alter_sys=True)\n";

/* Python takes an empty entry, as PYTHONPATH=$PYTHONPATH:more leaves, for the current folder. */
static bool drop_empty_path_entries(void) {
    const char *given = getenv("PYTHONPATH");
    if (!given)
        return true;
    char *kept = malloc(strlen(given) + 1);
    if (!kept)
        return false;
    size_t size = 0;
    for (const char *at = given; *at; at++)
        if (*at != ':' || (size > 0 && at[1] != ':' && at[1] != '\0'))
            kept[size++] = *at;
    kept[size] = '\0';
    bool done = setenv("PYTHONPATH", kept, true) == 0;
    free(kept);
    return done;
}

void add_option(python_call *call, const char *name, const char *value) {
    if (!value)
        return;
    call->options[call->count].name = name;
    call->options[call->count++].value = value;
}

void pass_option(python_call *call, const char *name) {
    const command_option *known = call->given->command->options;
    while (strcmp(known->name, name) != 0)
        known++;
    const char *value = option(call->given, name);
    add_option(call, name, value);
    if (value && !known->value)
        call->options[call->count - 1].value = NULL;
}

static sw_status execute(char **line, const char *purpose, sw_error *error) {
    if (!drop_empty_path_entries())
        return NO_MEMORY(error);
    output_flush();
    execvp(line[0], line);
    const char *cause = strerror(errno);
    return FAIL(error, SW_E_IO,
                "%s needs Python, but %s cannot be run: %s. Install Python 3.10 or later and its "
                "package stepwell, or set STEPWELL_PYTHON to a Python that has it.",
                purpose, QUOTED(line[0]), cause);
}

sw_status become_python(const python_call *call, sw_error *error) {
    const arguments *given = call->given;
    const char *named = getenv("STEPWELL_PYTHON");
    const char *start[] = {named && *named ? named : "python3", "-c", bootstrap,
                           given->command->name};
    size_t words = sizeof start / sizeof *start + MAX_OPTIONS + 1 + (size_t)given->operand_count;
    char **line = calloc(words + 1, sizeof *line);
    if (!line)
        return NO_MEMORY(error);
    char **options = mempcpy(line, start, sizeof start);
    int made = 0;
    for (; made < call->count; made++) {
        const char *value = call->options[made].value;
        if (asprintf(&options[made], "--%s%s%s", call->options[made].name, value ? "=" : "",
                     value ? value : "") < 0)
            break;
    }
    options[made] = "--";
    char **operands = options + made + 1;
    memcpy(operands, given->operands, (size_t)given->operand_count * sizeof *line);
    if (call->output)
        operands[1] = (char *)call->output;
    sw_status status =
        made < call->count ? NO_MEMORY(error) : execute(line, given->command->name, error);
    while (made > 0)
        free(options[--made]);
    free(line);
    return status;
}
