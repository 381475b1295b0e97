/* The stepwell executable. It starts Python only for a subcommand that is written in it. */
#include <unistd.h>

#include "print/output.h"
#include "run.h"

/* This keeps the current folder off the module path, as -m would not. (-P needs Python 3.11, and -I
 * would also hide a package that was installed with --user.) */
static char bootstrap[] =
    "import sys\n"
    "sys.path[:] = filter(None, sys.path)\n"
    "try:\n"
    "    from stepwell._commands import main\n"
    "except ImportError as error:\n"
    "    sys.exit('stepwell: %s needs the Python package stepwell, which %r cannot import (%s). '\n"
    "             'Run \"pip install .\" in the Stepwell sources, or set STEPWELL_PYTHON to a '\n"
    "             'Python that has it.' % (sys.argv[1], sys.executable, error))\n"
    "sys.exit(main(sys.argv[1:]))\n";

/* Python takes an empty entry, as PYTHONPATH=$PYTHONPATH:more leaves, for the current folder. */
static bool drop_empty_path_entries(void) {
    const char *given = getenv("PYTHONPATH");
    char *kept = given ? calloc(strlen(given) + 1, 1) : NULL;
    for (size_t size = 0; kept && *given; given++)
        if (*given != ':' || (size > 0 && given[1] != ':' && given[1] != '\0'))
            kept[size++] = *given;
    bool done = !given || (kept && setenv("PYTHONPATH", kept, true) == 0);
    free(kept);
    return done;
}

int main(int argc, char **argv) {
    char **request = NULL;
    int status = run_command(argc, argv, fork, &request);
    if (!request)
        return status;

    char *named = getenv("STEPWELL_PYTHON");
    char *start[] = {named && *named ? named : "python3", "-c", bootstrap};
    /* A request has the subcommand, its options and its operands, so at most argc words. */
    char **line = calloc(sizeof start / sizeof *start + (size_t)argc + 1, sizeof *line);
    if (line && drop_empty_path_entries()) {
        char **word = mempcpy(line, start, sizeof start);
        for (size_t i = 0; request[i]; i++)
            word[i] = request[i];
        execvp(line[0], line);
    }
    const char *cause = strerror(errno);
    complain("%s needs Python, but %s cannot be run: %s. Install Python 3.10 or later and its "
             "package stepwell, or set STEPWELL_PYTHON to a Python that has it.",
             request[0], QUOTED(start[0]), cause);
    free(line);
    return 1;
}
