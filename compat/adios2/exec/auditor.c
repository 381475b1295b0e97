/* What `stepwell exec` names in LD_AUDIT; see rtld-audit(7). When a process asks for one of
 * ADIOS2's C and C++ libraries, it gets the drop-in's. When it would use real ADIOS2 in any other
 * way, it is stopped.
 *
 * LD_PRELOAD would put the drop-in, and the system's libstdc++ and MPI with it, into every process,
 * ahead of the newer ones that a program brings. The loader makes these calls under its lock. */
#include <dlfcn.h>
#include <fnmatch.h>
#include <limits.h>
#include <link.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "inside.h"

#define EXPORTED __attribute__((visibility("default")))

static char real_folder[PATH_MAX]; /* where the program would have found ADIOS2, or "" */
static char mpi_names[2][NAME_MAX + 1];
static bool uses_mpi;

__attribute__((format(printf, 1, 2))) static _Noreturn void stop(const char *format, ...) {
    char message[2 * PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    (void)dprintf(STDERR_FILENO, "stepwell exec: %s.\n", message);
    _exit(127);
}

static bool is_like(const char *path, const char *pattern) {
    return fnmatch(pattern, basename(path), FNM_EXTMATCH) == 0;
}

static bool is_ours(const struct link_map *object) {
    return is_like(object->l_name, "lib@(stepwell|adios2_)*") ||
           strstr(object->l_name, "/stepwell-engines/");
}

static const char *name_of(const struct link_map *object) {
    return object->l_name[0] ? object->l_name : "the program";
}

/* Gives NULL if there is no such file. The result lasts until the next call. */
static char *find_file(const char *folder, const char *name) {
    static char path[PATH_MAX];
    int size = snprintf(path, sizeof path, "%s/%s", folder, name);
    return size > 0 && (size_t)size < sizeof path && access(path, F_OK) == 0 ? path : NULL;
}

static void find_real_folder(struct link_map *client, const char *name) {
    Dl_serinfo sizes;
    if (dlinfo(client, RTLD_DI_SERINFOSIZE, &sizes) != 0)
        return;
    Dl_serinfo *search = malloc(sizes.dls_size);
    if (!search)
        stop("out of memory");
    search->dls_size = sizes.dls_size;
    search->dls_cnt = sizes.dls_cnt;
    const Dl_serpath *folders = search->dls_serpath;
    bool known = dlinfo(client, RTLD_DI_SERINFO, search) == 0;
    for (unsigned i = 0; known && !real_folder[0] && i < search->dls_cnt; i++)
        if (find_file(folders[i].dls_name, name))
            (void)snprintf(real_folder, sizeof real_folder, "%s", folders[i].dls_name);
    free(search);
}

static char *find_ours(const char *name) {
    static char path[PATH_MAX];
    Dl_info self;
    if (!dladdr(path, &self))
        stop("cannot find its own folder");
    int folder_size = (int)(basename(self.dli_fname) - self.dli_fname);
    char link[2 * PATH_MAX];
    (void)snprintf(link, sizeof link, "%.*s../lib/%s", folder_size, self.dli_fname, name);
    /* In a build tree it is a link, and only the file itself finds its neighbours. */
    if (!realpath(link, path))
        stop("the program needs %s, which this Stepwell lacks%s", name,
             strstr(name, "_mpi") ? ". Install Stepwell again, with the program's MPI" : "");
    return path;
}

/* Two kinds of MPI have different names, so both load, and each misreads the other's handles. */
static void check_mpi(void) {
    if (uses_mpi && mpi_names[1][0])
        stop("the program and Stepwell are built for different kinds of MPI, %s and %s. Install "
             "Stepwell again, with the program's MPI",
             mpi_names[0], mpi_names[1]);
}

static char *replace(struct link_map *client, const char *name) {
    if (!is_like(name, "libadios2_@(c|cxx)?(_mpi).so." ADIOS2_SOVERSION "?(.*)"))
        stop("%s needs %s, but Stepwell can replace only the libraries of ADIOS2 " ADIOS2_SOVERSION
             ", under their usual names. Rebuild it with Stepwell as ADIOS2_ROOT",
             name_of(client), name);
    if (!real_folder[0])
        find_real_folder(client, name);
    uses_mpi |= is_like(name, "*_mpi.*");
    check_mpi();
    /* A wheel has no links, and so only this name. */
    char file[64];
    (void)snprintf(file, sizeof file, "%.*s.so." ADIOS2_VERSION, (int)strcspn(name, "."), name);
    return find_ours(file);
}

EXPORTED unsigned la_version(unsigned version) {
    return version < LAV_CURRENT ? version : LAV_CURRENT;
}

// NOLINTNEXTLINE(readability-non-const-parameter): link.h declares it.
EXPORTED char *la_objsearch(const char *name, uintptr_t *cookie, unsigned flag) {
    if (flag != LA_SER_ORIG)
        return (char *)name;
    struct link_map *client = (struct link_map *)*cookie; // NOLINT(performance-no-int-to-ptr)
    if (is_like(name, "libadios2?(_@(c|cxx|cxx11)?(_mpi))[.-]*"))
        return replace(client, basename(name));
    /* A process has one library of each name. So the drop-in takes libstdc++, zstd and the like
     * from where ADIOS2 would have, since the program may need those very ones later. */
    char *beside = NULL;
    if (real_folder[0] && is_ours(client) && !strchr(name, '/') &&
        !is_like(name, "lib@(stepwell|adios2)*"))
        beside = find_file(real_folder, name);
    return beside ? beside : (char *)name;
}

static void check_contents(const struct link_map *object) {
    bool is_program = !object->l_name[0];
    const char *name = name_of(object);
    adios2_inside inside = find_adios2_inside(is_program ? "/proc/self/exe" : name, is_program);
    if (is_like(name, "libadios2*")) {
        if (is_like(name, "libadios2_fortran*") && inside.needs_core)
            stop("a Fortran program cannot change its ADIOS2 once it is built. Rebuild it with "
                 "Stepwell as ADIOS2_ROOT");
    } else if (inside.built_in) {
        stop(BUILT_IN_MESSAGE, name);
    } else if (inside.calls_core) {
        stop("%s calls libadios2_core, which cannot be replaced. Run ADIOS2's own tools without "
             "stepwell exec, and in Python import stepwell.adios2",
             name);
    }
}

// NOLINTNEXTLINE(readability-non-const-parameter): link.h declares it.
EXPORTED unsigned la_objopen(struct link_map *object, Lmid_t space, uintptr_t *cookie) {
    (void)space;
    (void)cookie;
    check_contents(object);
    if (is_like(object->l_name, "libmpi@(?(ch|_abi|_ibm).so*|_*.so.12*)")) {
        char *name = mpi_names[mpi_names[0][0] != '\0'];
        (void)snprintf(name, sizeof mpi_names[0], "%s", basename(object->l_name));
        check_mpi();
    }
    return 0;
}
