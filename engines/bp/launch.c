#include "launch.h"

#include <dlfcn.h>
#include <glob.h>
#include <limits.h>

#define LIBRARY_VARIABLE "STEPWELL_ADIOS2_LIBRARY"

/* The folder of this plug-in, which has the worker. It is noted before the program can change its
 * working folder. */
static char own_folder[PATH_MAX];

__attribute__((constructor)) static void note_own_folder(void) {
    Dl_info info;
    if (dladdr(own_folder, &info) && realpath(info.dli_fname, own_folder))
        *strrchr(own_folder, '/') = '\0';
}

/* The library that the last search found. The engine's lock guards it. */
static char found[PATH_MAX];

/* Its functions return whether it is over: with a worker, or with a failure of our own. */
typedef struct search {
    process *worker;
    const bp_files *files;
    sw_status status;
    sw_error *error;
    char refusal[400]; /* why the first library that exists would not do */
} search;

static bool try_library(search *self, const char *library) {
    char program[PATH_MAX + 16], engine[16];
    struct {
        message header;
        char name;
    } ready;
    (void)snprintf(program, sizeof program, "%s/bp-worker", own_folder);
    (void)snprintf(engine, sizeof engine, "BP%d", self->files->version);
    const char *const words[] = {program, library, self->files->path, engine, NULL};
    self->status = process_start(self->worker, words, self->error);
    if (self->status == SW_OK)
        self->status = process_receive(self->worker, &ready, sizeof(message) + 1, self->error);
    if (self->status == SW_E_CORRUPT && !*self->refusal && strchr(library, '/'))
        (void)snprintf(self->refusal, sizeof self->refusal, " (%s will not do: %.120s)",
                       QUOTED(library), self->error->message);
    if (self->status != SW_OK)
        (void)process_stop(self->worker);
    return self->status != SW_E_CORRUPT;
}

static bool try_and_note(search *self, const char *library) {
    bool is_over = try_library(self, library);
    if (self->status == SW_OK)
        (void)snprintf(found, sizeof found, "%s", library);
    return is_over;
}

/* Debian's name is libadios2_serial_c. Of several versions, the newest sorts last. */
static bool try_folder(search *self, const char *parent, const char *child) {
    char pattern[2 * PATH_MAX + 64], *end = pattern;
    glob_t matches = {0};
    if (!parent || !*parent || strlen(parent) >= PATH_MAX)
        return false;
    for (; *parent; *end++ = *parent++)
        if (strchr("*?[{\\", *parent))
            *end++ = '\\';
    (void)snprintf(end, 64, "%s/libadios2{,_serial}_c.so.2.[0-9][0-9]", child);
    bool is_over = false;
    if (glob(pattern, GLOB_BRACE, NULL, &matches) == 0)
        for (size_t i = matches.gl_pathc; i-- > 0 && !is_over;)
            is_over = try_and_note(self, matches.gl_pathv[i]);
    globfree(&matches);
    return is_over;
}

/* Tries the wheel in each folder from which this Python imports, other than the working one. */
static bool try_python(search *self, const char *python) {
    static const char script[] = "import os, sys\n"
                                 "os.write(0, b''.join(os.fsencode(p) + b'\\0' for p in sys.path))";
    const char *const words[] = {python, "-c", script, NULL};
    char folder[PATH_MAX];
    process child = {0};
    sw_error ignored;
    bool is_over = false;
    if (process_start(&child, words, &ignored) != SW_OK)
        return false;
    for (size_t size = 0; !is_over && size < sizeof folder &&
                          process_receive(&child, folder + size, 1, &ignored) == SW_OK;)
        if (folder[size++] == '\0') {
            is_over = try_folder(self, folder, "/adios2");
            size = 0;
        }
    (void)process_stop(&child);
    return is_over;
}

/* The program's RPATH, LD_LIBRARY_PATH and the system's folders. */
static bool try_loader_path(search *self) {
    void *program = dlopen(NULL, RTLD_LAZY);
    Dl_serinfo sizes, *list = NULL;
    bool is_over = false;
    if (program && dlinfo(program, RTLD_DI_SERINFOSIZE, &sizes) == 0 &&
        (list = malloc(greatest(sizes.dls_size, sizeof sizes)))) {
        *list = sizes;
        const Dl_serpath *folders = list->dls_serpath;
        if (dlinfo(program, RTLD_DI_SERINFO, list) == 0)
            for (unsigned i = 0; i < list->dls_cnt && !is_over; i++)
                is_over = try_folder(self, folders[i].dls_name, "");
    }
    free(list);
    if (program)
        (void)dlclose(program);
    return is_over;
}

/* The wheel has the fewest operators, so it comes late. Last is the loader's cache. */
static bool try_usual_places(search *self) {
    const char *python = secure_getenv("STEPWELL_PYTHON");
    bool is_python = strncmp(program_invocation_short_name, "python", strlen("python")) == 0;
    return (*found && try_library(self, found)) || try_loader_path(self) ||
           try_folder(self, secure_getenv("CONDA_PREFIX"), "/lib") ||
           try_folder(self, own_folder, "/../../adios2") || /* the wheel beside ours */
           (is_python && try_python(self, program_invocation_name)) ||
           try_python(self, python && *python ? python : "python3") ||
           try_and_note(self, "libadios2_c.so.2.12") || try_and_note(self, "libadios2_c.so");
}

static sw_status start_worker(process *worker, const bp_files *files, sw_error *error) {
    search self = {worker, files, .error = error};
    const char *named = secure_getenv(LIBRARY_VARIABLE);
    if (named && *named ? try_library(&self, named) : try_usual_places(&self))
        return self.status;
    return FAIL(error, SW_E_UNSUPPORTED,
                "reading ADIOS2's BP format needs ADIOS2's own C library, from 2.12 on%s. Run 'pip "
                "install -U adios2' or 'conda install adios2', or set " LIBRARY_VARIABLE
                " to the path of a libadios2_c.so",
                self.refusal);
}

/* ADIOS2 tells the kind of a failure only in its words. What they do not name counts as damage. */
static sw_status blame_adios2(sw_status status, sw_error *error) {
    static const struct {
        const char *words;
        sw_status status;
        int os_errno;
    } kinds[] = {{"compile", SW_E_UNSUPPORTED, 0}, /* It was built without an operator. */
                 {"bad_alloc", SW_E_MEMORY, 0},
                 {"out of memory", SW_E_MEMORY, 0},
                 {"Permission denied", SW_E_IO, EACCES}};
    if (status != SW_E_CORRUPT)
        return status;
    sw_error cause = *error;
    sw_fail(error, status, 0, "ADIOS2 cannot read it: %s", cause.message);
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        if (strstr(cause.message, kinds[i].words)) {
            error->status = kinds[i].status;
            error->os_errno = kinds[i].os_errno;
        }
    return error->status;
}

sw_status ask_worker(process *worker, const bp_files *files, const request *asked,
                     sw_error *error) {
    if (!process_is_running(worker))
        TRY(start_worker(worker, files, error));
    return blame_adios2(process_send(worker, asked, sizeof *asked, error), error);
}

sw_status hear_worker(process *worker, void *data, size_t size, sw_error *error) {
    return blame_adios2(process_receive(worker, data, size, error), error);
}
