#include "write/staging.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/interrupt.h"
#include "print/output.h"
#include "read/dataset.h"

static sw_status join_path(const char *folder, const char *name, char **path, sw_error *error) {
    if (asprintf(path, "%s/%s", strcmp(folder, "/") == 0 ? "" : folder, name) >= 0)
        return SW_OK;
    *path = NULL;
    return NO_MEMORY(error);
}

/* ---- Finding the output's place ---- */

/* Adds one part to a path that has no links, and resolves it if it exists. */
static sw_status descend(char **path, const char *part, sw_error *error) {
    if (strcmp(part, ".") == 0)
        return SW_OK;
    if (strcmp(part, "..") == 0) {
        char *slash = strrchr(*path, '/');
        slash[slash == *path] = '\0';
        return SW_OK;
    }
    char *longer = NULL;
    TRY(join_path(*path, part, &longer, error));
    free(*path);
    *path = realpath(longer, NULL);
    if (*path) {
        free(longer);
        return SW_OK;
    }
    *path = longer;
    return errno == ENOENT ? SW_OK : FAIL_OS(error, errno, "cannot use %s", QUOTED(longer));
}

/* As realpath, but the last parts need not exist. */
static sw_status resolve(const char *path, char **resolved, sw_error *error) {
    *resolved = realpath(path[0] == '/' ? "/" : ".", NULL);
    if (!*resolved)
        return FAIL_OS(error, errno, "cannot find the current folder");
    char *parts = strdup(path);
    sw_status status = parts ? SW_OK : NO_MEMORY(error);
    for (char *rest = parts; status == SW_OK && rest;) {
        const char *part = strsep(&rest, "/");
        if (*part)
            status = descend(resolved, part, error);
    }
    free(parts);
    return status;
}

/* Goes by identity, which sees through hard links and second mounts. `inner` is resolved. */
static bool lies_in(char *inner, const char *outer) {
    struct stat wanted;
    if (stat(outer, &wanted) != 0)
        return false;
    bool found = false;
    for (size_t end = strlen(inner); end > 0 && !found; end--) {
        char cut = inner[end];
        if (cut != '/' && cut != '\0')
            continue;
        struct stat seen;
        inner[end] = '\0';
        found =
            stat(inner, &seen) == 0 && seen.st_dev == wanted.st_dev && seen.st_ino == wanted.st_ino;
        inner[end] = cut;
    }
    return found;
}

static sw_status check_apart(char *target, const char *input, sw_error *error) {
    char *source = NULL;
    sw_status status = resolve(input, &source, error);
    if (status == SW_OK && (lies_in(target, source) || lies_in(source, target)))
        status = FAIL(error, SW_E_EXISTS, "the output %s would overwrite or change the input %s",
                      QUOTED(target), QUOTED(input));
    free(source);
    return status;
}

static sw_status make_folders(char *path, sw_error *error) {
    for (char *slash = path; slash;) {
        slash = strchr(slash + 1, '/');
        if (slash)
            *slash = '\0';
        if (access(path, F_OK) != 0 && mkdir(path, 0777) != 0 && errno != EEXIST)
            return FAIL_OS(error, errno, "cannot create %s", QUOTED(path));
        if (slash)
            *slash = '/';
    }
    return SW_OK;
}

/* ---- What may be replaced ---- */

static bool is_bp_file(const char *name) {
    static const char *const fixed[] = {"md.0", "md.idx", "mmd.0", "profiling.json", NULL};
    for (const char *const *known = fixed; *known; known++)
        if (strcmp(name, *known) == 0)
            return true;
    return strncmp(name, "data.", 5) == 0 && name[5] && !name[5 + strspn(name + 5, "0123456789")];
}

/* Not by d_type, which some file systems leave unknown. */
static bool is_folder(DIR *parent, const char *name) {
    struct stat status;
    return fstatat(dirfd(parent), name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
           S_ISDIR(status.st_mode);
}

/* Sets *empty, and fails if the folder has a file that is not a dataset's. */
static sw_status check_entries(const char *path, bool is_bp, bool *empty, sw_error *error) {
    DIR *folder = opendir(path);
    if (!folder)
        return FAIL_OS(error, errno, "cannot read %s", QUOTED(path));
    sw_status status = SW_OK;
    while (status == SW_OK) {
        errno = 0;
        const struct dirent *entry = readdir(folder);
        if (!entry) {
            status = errno ? FAIL_OS(error, errno, "cannot read %s", QUOTED(path)) : SW_OK;
            break;
        }
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
            continue;
        *empty = false;
        if (!(is_bp ? is_bp_file : sw_store_owns_file)(entry->d_name) ||
            is_folder(folder, entry->d_name))
            status = FAIL(error, SW_E_EXISTS, "will not replace %s: %s is no part of a dataset",
                          QUOTED(path), QUOTED(entry->d_name));
    }
    (void)closedir(folder);
    return status;
}

/* ADIOS2 takes no lock. It keeps a flag in its index, whose place depends on the version. */
static sw_status check_old_bp(const char *path, sw_error *error) {
    enum {
        VERSION_AT = 37
    };
    char *name = NULL;
    TRY(join_path(path, "md.idx", &name, error));
    FILE *index = fopen(name, "re");
    free(name);
    if (!index)
        return FAIL_OS(error, errno, "cannot read %s", QUOTED(path));
    char header[VERSION_AT + 3];
    bool whole = fread(header, sizeof header, 1, index) == 1;
    (void)fclose(index);
    if (!whole || header[VERSION_AT + (header[VERSION_AT] == 4 ? 1 : 2)])
        return FAIL(error, SW_E_LOCKED,
                    "will not replace %s: ADIOS2 is writing it, or never closed it", QUOTED(path));
    return SW_OK;
}

static sw_status check_old_dataset(const char *path, sw_error *error) {
    sw_reader *reader = NULL;
    sw_writer_state state = SW_WRITER_GONE;
    sw_status status = sw_reader_open(path, NULL, &reader, error);
    if (status == SW_OK)
        status = find_writer_state(reader, &state, error);
    sw_reader_close(reader);
    bool is_bp = is_bp_refusal(status, error);
    bool empty = true;
    TRY(check_entries(path, is_bp, &empty, error));
    if (is_bp)
        return check_old_bp(path, error);
    if (state == SW_WRITER_ACTIVE)
        return FAIL(error, SW_E_LOCKED, "will not replace %s: a writer has it open", QUOTED(path));
    return empty || status == SW_E_CORRUPT ? SW_OK : status;
}

static sw_status check_target(const staging *output, bool *exists, sw_error *error) {
    const char *target = output->target;
    struct stat status;
    *exists = lstat(target, &status) == 0;
    if (!*exists)
        return errno == ENOENT ? SW_OK : FAIL_OS(error, errno, "cannot use %s", QUOTED(target));
    bool dataset = S_ISDIR(status.st_mode) && output->replace != REPLACE_FILE;
    if (!dataset && !S_ISREG(status.st_mode))
        return FAIL(error, SW_E_EXISTS, "%s exists, and is not a plain file", QUOTED(target));
    if (output->replace == REPLACE_NOTHING)
        return FAIL(error, SW_E_EXISTS, "%s exists; --force replaces it", QUOTED(target));
    return dataset ? check_old_dataset(target, error) : SW_OK;
}

sw_status staging_begin(staging *output, const char *target, const char *input, sw_error *error) {
    if (!*target)
        return FAIL(error, WRONG_USAGE, "the output's path is empty");
    TRY(resolve(target, &output->target, error));
    TRY(check_apart(output->target, input, error));
    TRY(check_target(output, &(bool){false}, error));
    const char *name = strrchr(output->target, '/') + 1;
    output->parent = strndup(output->target, (size_t)(name - output->target));
    if (!output->parent)
        return NO_MEMORY(error);
    TRY(make_folders(output->parent, error));

    defer_interrupts();
    char *folder = NULL;
    if (asprintf(&folder, "%sstepwell-partial-XXXXXX", output->parent) < 0)
        return NO_MEMORY(error);
    if (!mkdtemp(folder)) {
        int cause = errno;
        free(folder);
        return FAIL_OS(error, cause, "cannot write in %s", QUOTED(output->parent));
    }
    output->folder = folder;
    return join_path(folder, name, &output->path, error);
}

/* ---- Finishing ---- */

static bool lacks_rename_flags(void) {
    return errno == EINVAL || errno == ENOSYS || errno == ENOTSUP;
}

/* These return as rename does. NFS and Lustre know neither of renameat2's flags. */
static int move_to_free_place(const staging *output) {
    if (renameat2(AT_FDCWD, output->path, AT_FDCWD, output->target, RENAME_NOREPLACE) == 0)
        return 0;
    return lacks_rename_flags() ? rename(output->path, output->target) : -1;
}

/* Leaves the old output in the temporary folder. */
static int move_over_old(staging *output) {
    if (renameat2(AT_FDCWD, output->path, AT_FDCWD, output->target, RENAME_EXCHANGE) == 0)
        return 0;
    char *aside = NULL;
    const char *name = strcmp(strrchr(output->path, '/'), "/old") == 0 ? "older" : "old";
    if (!lacks_rename_flags() || join_path(output->folder, name, &aside, NULL) != SW_OK)
        return -1;
    int result = rename(output->target, aside);
    if (result == 0 && (result = rename(output->path, output->target)) != 0) {
        int cause = errno;
        if (rename(aside, output->target) != 0) {
            complain("the old output is now %s", QUOTED(aside));
            free(output->folder);
            output->folder = NULL;
        }
        errno = cause;
    }
    free(aside);
    return result;
}

static sw_status sync_folder(const char *path, sw_error *error) {
    int descriptor = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    int cause = descriptor < 0 || fsync(descriptor) != 0 ? errno : 0;
    if (descriptor >= 0)
        (void)close(descriptor);
    if (cause != 0 && cause != EINVAL && cause != EACCES)
        return FAIL_OS(error, cause, "cannot sync %s", QUOTED(path));
    return SW_OK;
}

static sw_status commit(staging *output, sw_error *error) {
    TRY(check_interrupt());
    if (access(output->path, F_OK) != 0)
        return FAIL(error, SW_E_UNSUPPORTED, "the engine stored nothing for %s",
                    QUOTED(output->target));
    /* Hours may have passed since the first look. */
    bool exists = false;
    TRY(check_target(output, &exists, error));
    if ((exists ? move_over_old(output) : move_to_free_place(output)) != 0)
        return FAIL_OS(error, errno, "cannot move the output to %s", QUOTED(output->target));
    return sync_folder(output->parent, error);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    return remove(path);
}

sw_status staging_end(staging *output, sw_status status, sw_error *error) {
    if (status == SW_OK)
        status = commit(output, error);
    if (output->folder && nftw(output->folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS) != 0) {
        const char *cause = strerror(errno);
        complain("cannot remove %s: %s", QUOTED(output->folder), cause);
    }
    free(output->folder);
    free(output->path);
    free(output->parent);
    free(output->target);
    *output = (staging){0};
    return status;
}
