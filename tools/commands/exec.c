/* stepwell exec. It only sets the environment; compat/adios2/exec/auditor.c does the rest. */

#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <limits.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/command.h"
#include "compat/adios2/exec/inside.h"
#include "print/escape.h"
#include "print/output.h"

#define AUDITOR "/stepwell-auditor.so"

static bool is_file(const char *path, int access_mode) {
    struct stat about;
    return stat(path, &about) == 0 && S_ISREG(about.st_mode) && access(path, access_mode) == 0;
}

/* It lies beside libstepwell alike when installed, in a wheel and in a build tree. */
static sw_status find_folder(char folder[PATH_MAX], sw_error *error) {
    Dl_info library;
    char path[PATH_MAX + 64];
    if (!dladdr(sw_version(), &library))
        return FAIL(error, SW_E_UNSUPPORTED, "exec needs Stepwell's shared libraries");
    (void)snprintf(path, sizeof path, "%.*sstepwell/adios2/exec",
                   (int)(basename(library.dli_fname) - library.dli_fname), library.dli_fname);
    bool found = realpath(path, folder);
    if (found)
        (void)snprintf(path, sizeof path, "%s" AUDITOR, folder);
    if (!found || !is_file(path, R_OK))
        return FAIL(error, SW_E_UNSUPPORTED,
                    "exec needs %s. Install Stepwell again, with a C++ compiler and SQLite",
                    QUOTED(path));
    if (strchr(folder, ':'))
        return FAIL(error, SW_E_UNSUPPORTED, "exec cannot work from %s, whose name has a colon",
                    QUOTED(folder));
    return SW_OK;
}

/* Puts `start` and `end`, as one entry, first in a list with colons, unless it is first already. */
static bool prepend(const char *variable, const char *start, const char *end) {
    const char *given = getenv(variable);
    const char *rest = given ? given : "";
    char *list = NULL;
    if (asprintf(&list, "%s%s%s%s", start, end, *rest ? ":" : "", rest) < 0)
        return false;
    size_t size = strlen(start) + strlen(end);
    bool present = strcspn(rest, ":") == size && strncmp(rest, list, size) == 0;
    bool done = present || setenv(variable, list, true) == 0;
    free(list);
    return done;
}

/* Other launchers pass the whole environment to other hosts by themselves. */
static bool forward_through_open_mpi(const char *folder) {
    char path[PATH_MAX + 64];
    (void)snprintf(path, sizeof path, "%s/open-mpi.conf", folder);
    return setenv("OMPI_MCA_mca_base_envar_file_prefix", path, false) == 0 &&
           setenv("PRTE_MCA_prte_fwd_environment", "1", false) == 0;
}

static bool set_environment(const char *folder) {
    /* Under an auditor, an older loader takes a slow path on every call that it binds lazily. */
    bool slow = strverscmp(gnu_get_libc_version(), "2.35") < 0;
    return prepend("LD_AUDIT", folder, AUDITOR) && prepend("PYTHONPATH", folder, "") &&
           setenv("LD_BIND_NOW", slow ? "1" : "", false) == 0 &&
           /* Under an auditor, the loader fixes the room for thread-local variables before it has
            * seen the libraries, and some, such as jemalloc, would find too little. */
           prepend("GLIBC_TUNABLES", "glibc.rtld.optional_static_tls=32768", "") &&
           /* openPMD ends a long group-based series early, to spare BP5's memory. */
           setenv("OPENPMD_BP5_GROUPENCODING_MAX_STEPS", "0", false) == 0 &&
           forward_through_open_mpi(folder);
}

/* The auditor never sees a program that is linked with no shared library at all. */
static bool has_adios2_built_in(const char *program) {
    if (strchr(program, '/'))
        return find_adios2_inside(program, true).built_in;
    for (const char *entry = getenv("PATH"); entry;) {
        char path[PATH_MAX];
        int size = (int)strcspn(entry, ":");
        (void)snprintf(path, sizeof path, "%.*s%s%s", size, entry, size ? "/" : "", program);
        if (is_file(path, X_OK))
            return find_adios2_inside(path, true).built_in;
        entry = entry[size] ? entry + size + 1 : NULL;
    }
    return false;
}

static sw_status run_exec(const arguments *given, sw_error *error) {
    char folder[PATH_MAX];
    const char *program = given->operands[0];
    TRY(find_folder(folder, error));
    if (has_adios2_built_in(program))
        return FAIL(error, SW_E_UNSUPPORTED, BUILT_IN_MESSAGE, QUOTED(program));
    if (!set_environment(folder))
        return NO_MEMORY(error);
    /* The command ignores these, and the program would inherit that. */
    (void)signal(SIGPIPE, SIG_DFL);
    (void)signal(SIGXFSZ, SIG_DFL);
    given->operands[given->operand_count] = NULL;
    execvp(program, given->operands);
    return FAIL_OS(error, errno, "cannot run %s", QUOTED(program));
}

const command exec_command = {
    .name = "exec",
    .operands = "PROGRAM [ARGUMENT...]",
    .summary = "Run a program that was built with ADIOS2 2.12 on Stepwell",
    .details = "PROGRAM and all that it starts get Stepwell in place of ADIOS2's C and C++\n"
               "libraries and its Python package. One that uses ADIOS2 in another way is\n"
               "stopped with a message. The exit status is PROGRAM's.\n",
    .examples = "  stepwell exec -- ./simulation --steps 100\n"
                "  mpirun -n 4 stepwell exec -- python simulation.py\n",
    .least_operands = 1,
    .most_operands = INT_MAX,
    .takes_program = true,
    .run = run_exec,
};
