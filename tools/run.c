/* The table of subcommands, and how their results become an exit status. */
#include "run.h"

#include <fcntl.h>
#include <signal.h>
#include <stepwell_engine.h>
#include <unistd.h>

#include "base/interrupt.h"
#include "cli/command.h"
#include "print/output.h"
#include "print/progress.h"
#include "python/handover.h"

extern const command ls_command, dump_command, info_command, params_command, convert_command,
    merge_command, copy_command, verify_command, repair_command, reindex_command, pack_command,
    plot_command, exec_command;

static const command *const commands[] = {
    &ls_command,      &dump_command,
    &info_command,    &params_command,
    &convert_command, &merge_command,
    &copy_command,    &verify_command,
    &repair_command,  &reindex_command,
    &pack_command,    &plot_command,
    &exec_command,    NULL,
};

static void print_overview(void) {
    print_text("Usage: stepwell COMMAND [OPTIONS] ...\n\n"
               "Look at, convert and check Stepwell datasets and HDF5 files.\n\nCommands:\n");
    for (const command *const *known = commands; *known; known++)
        print("  %-9s %s\n", (*known)->name, (*known)->summary);
    print_text("\nOptions:\n"
               "  -h, --help     show this help; after a command, that command's\n"
               "      --version  show the version\n"
               "\nExamples:\n"
               "  stepwell ls run.sw\n"
               "  stepwell dump run.sw T 10:20,::2 --step 40\n"
               "  stepwell convert run.sw run.h5\n"
               "\nThe exit status is 0 on success, 1 on failure or damage, 2 on wrong usage.\n"
               "\nSTEPWELL_CONFIG names a parameter file that overrides all other settings.\n"
               "STEPWELL_PYTHON names the Python for pack, plot and BP files.\n");
}

static sw_status find_command(const char *name, const command **found, sw_error *error) {
    for (const command *const *known = commands; *known; known++)
        if (strcmp((*known)->name, name) == 0) {
            *found = *known;
            return SW_OK;
        }
    return FAIL(error, WRONG_USAGE, "unknown %s %s", name[0] == '-' ? "option" : "command",
                QUOTED(name));
}

/* A command would find no steps in a stream, and its writer would count it as a reader. */
static sw_status refuse_streams(const arguments *given, sw_error *error) {
    const command *chosen = given->command;
    int inputs = chosen->takes_parts ? given->operand_count : !chosen->takes_program;
    for (int i = 0; i < inputs && i < given->operand_count; i++) {
        const char *engine =
            sw_path_is_local(given->operands[i]) ? sw_recognise(given->operands[i]) : NULL;
        if (engine && strcmp(engine, "stream") == 0)
            return FAIL(error, SW_E_UNSUPPORTED,
                        "%s is the contact file of a stream, which only a program can follow",
                        QUOTED(given->operands[i]));
    }
    return SW_OK;
}

static sw_status dispatch(int argc, char **argv, const command **chosen, sw_error *error) {
    if (argc < 2)
        return FAIL(error, WRONG_USAGE, "a command is needed, such as ls, dump or convert");
    bool version = strcmp(argv[1], "--version") == 0;
    bool help = !strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help");
    int most = version ? 2 : help ? 3 : argc;
    if (argc > most)
        return FAIL(error, WRONG_USAGE, "unexpected argument %s", QUOTED(argv[most]));
    if (version) {
        print("stepwell %s\n", sw_version());
        return SW_OK;
    }
    if (help && argc == 2) {
        print_overview();
        return SW_OK;
    }
    TRY(find_command(argv[help ? 2 : 1], chosen, error));
    arguments given = {.help = true};
    if (!help)
        TRY(parse_arguments(*chosen, argv + 2, &given, error));
    if (!given.help) {
        TRY(refuse_streams(&given, error));
        return (*chosen)->run(&given, error);
    }
    print_help(*chosen);
    return SW_OK;
}

/* A closed standard descriptor would be given to the next file that is opened, and messages would
 * land in that file. So each gets /dev/null, opened for reading, on which writes still fail. */
static bool occupy_standard_descriptors(void) {
    for (int descriptor = 0; descriptor <= STDERR_FILENO; descriptor++)
        if (fcntl(descriptor, F_GETFD) < 0 && open("/dev/null", O_RDONLY) != descriptor)
            return false;
    return true;
}

static int conclude(const command *chosen, sw_status status, const sw_error *error) {
    progress_end();
    int cause = output_close();
    die_if_interrupted();
    if (status != SW_OK && status != REPORTED && status != STOPPED && error->message[0])
        complain("%s", error->message);
    if (status == WRONG_USAGE) {
        (void)fprintf(stderr, "Try 'stepwell %s%s--help'.\n", chosen ? chosen->name : "",
                      chosen ? " " : "");
        return 2;
    }
    /* Whoever closes the pipe has seen enough. */
    if (cause != 0 && cause != EPIPE) {
        complain("cannot write the output: %s", strerror(cause));
        return 1;
    }
    return status == SW_OK || status == STOPPED ? 0 : 1;
}

int run_command(int argc, char **argv, pid_t (*fork_process)(void), char ***request) {
    if (!occupy_standard_descriptors())
        return 1;
    /* A closed pipe and a size limit then make write fail, which leaves time to clean up. */
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN);

    const command *chosen = NULL;
    sw_error error = {0};
    python_host.fork = fork_process;
    sw_status status = dispatch(argc, argv, &chosen, &error);
    *request = python_host.request;
    return status == HANDED_OVER ? 0 : conclude(chosen, status, &error);
}
