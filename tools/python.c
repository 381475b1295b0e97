#include "python.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "output.h"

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

int run_in_python(int argc, char **argv) {
    char **line = calloc((size_t)argc + 4, sizeof *line);
    if (!line || !drop_empty_path_entries()) {
        free(line);
        complain("out of memory");
        return 1;
    }
    char *named = getenv("STEPWELL_PYTHON");
    line[0] = named && *named ? named : "python3";
    line[1] = "-c";
    line[2] = (char *)bootstrap;
    memcpy(line + 3, argv, (size_t)argc * sizeof *argv);
    output_flush();
    execvp(line[0], line);
    int cause = errno;
    complain("%s needs Python, but %s cannot be run: %s. Install Python 3.10 or later and its "
             "package stepwell, or set STEPWELL_PYTHON to a Python that has it.",
             argv[0], QUOTED(line[0]), strerror(cause));
    free(line);
    return 1;
}

sw_status hand_to_python(const arguments *given, sw_error *error) {
    char **words = calloc((size_t)given->operand_count + MAX_OPTIONS + 2, sizeof *words);
    if (!words)
        return NO_MEMORY(error);
    words[0] = (char *)given->command->name;
    int count = 1;
    sw_status status = REPORTED;
    for (int i = 0; i < MAX_OPTIONS && status == REPORTED; i++) {
        const command_option *known = &given->command->options[i];
        const char *value = given->values[i];
        if (!value)
            continue;
        if (asprintf(&words[count], "--%s%s%s", known->name, known->value ? "=" : "", value) < 0)
            status = NO_MEMORY(error);
        else
            count++;
    }
    if (status == REPORTED) {
        words[count] = "--";
        memcpy(words + count + 1, given->operands, (size_t)given->operand_count * sizeof *words);
        (void)run_in_python(count + 1 + given->operand_count, words);
    }
    while (count > 1)
        free(words[--count]);
    free(words);
    return status;
}
