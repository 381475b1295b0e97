#include "write/staging.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/interrupt.h"
#include "print/output.h"
#include "write/files.h"
#include "write/replaceable.h"
#include "write/settle.h"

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
        status = FAIL(error, SW_E_EXISTS,
                      "the output %s would overwrite or change the input %s: it is the input, "
                      "holds it, or lies inside it",
                      QUOTED(target), QUOTED(input));
    free(source);
    return status;
}

/* Syncs the entry of a folder that has just been made. */
static sw_status sync_entry(const char *path, sw_error *error) {
    char *above = NULL;
    TRY(join_path(path, "..", &above, error));
    sw_status status = sync_folder(above, error);
    free(above);
    return status;
}

static sw_status make_folders(char *path, sw_error *error) {
    for (char *slash = path; slash;) {
        slash = strchr(slash + 1, '/');
        if (slash)
            *slash = '\0';
        bool missing = access(path, F_OK) != 0;
        if (missing && mkdir(path, 0777) != 0 && errno != EEXIST)
            return FAIL_OS(error, errno, "cannot create %s", QUOTED(path));
        if (missing)
            TRY(sync_entry(path, error));
        if (slash)
            *slash = '/';
    }
    return SW_OK;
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
    return (dataset ? check_old_folder : check_old_file)(target, error);
}

/* As the library tells one, also after a program has made "//" into "/". */
static bool is_url(const char *path) {
    size_t scheme = 0;
    while (isalpha((unsigned char)path[scheme]) ||
           (scheme > 0 && path[scheme] && strchr("0123456789+-.", path[scheme])))
        scheme++;
    return scheme > 0 && strncmp(path + scheme, ":/", 2) == 0;
}

sw_status staging_begin(staging *output, const char *target, const char *input, sw_error *error) {
    if (!*target)
        return FAIL(error, WRONG_USAGE, "the output's path is empty");
    if (is_url(target))
        return FAIL(error, SW_E_UNSUPPORTED, "%s is a URL, and an output must be a local path",
                    QUOTED(target));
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

/* These return as rename does. NFS and Lustre know neither of renameat2's flags. */
static int move_to_free_place(const staging *output) {
    if (renameat2(AT_FDCWD, output->path, AT_FDCWD, output->target, RENAME_NOREPLACE) == 0)
        return 0;
    return is_unsupported(errno) ? rename(output->path, output->target) : -1;
}

/* Keeps what is in the temporary folder from being removed. */
static void keep_folder(staging *output) {
    complain("%s is left, with the old output if that is not in its place", QUOTED(output->folder));
    free(output->folder);
    output->folder = NULL;
}

/* The last resort takes two acts. Between them the old output lies beside its place, under a name
 * that does not invite deleting it. */
static int move_in_turn(staging *output) {
    char *aside = NULL;
    if (asprintf(&aside, "%sstepwell-old-%s", output->parent, strrchr(output->folder, '-') + 1) < 0)
        return -1;
    int result = rename(output->target, aside);
    if (result == 0) {
        result = rename(output->path, output->target);
        int cause = errno;
        if (result == 0
                ? sync_folder(output->parent, NULL) != SW_OK || rename(aside, output->path) != 0
                : rename(aside, output->target) != 0)
            complain("the old output is now %s", QUOTED(aside));
        errno = cause;
    }
    free(aside);
    return result;
}

static sw_status fail_to_move(const staging *output, sw_error *error) {
    return FAIL_OS(error, errno, "cannot move the output to %s", QUOTED(output->target));
}

/* What is left of the old output ends up in the temporary folder. */
static sw_status move_over_old(staging *output, sw_error *error) {
    if (renameat2(AT_FDCWD, output->path, AT_FDCWD, output->target, RENAME_EXCHANGE) == 0)
        return SW_OK;
    if (!is_unsupported(errno))
        return fail_to_move(output, error);
    /* This serves for a file, or an empty folder. */
    if (rename(output->path, output->target) == 0)
        return SW_OK;
    if (errno == ENOTEMPTY || errno == EEXIST) {
        sw_status status = sw_replace_dataset(output->target, output->path, error);
        bool involves_bp = status == SW_E_NO_DATASET || status == SW_E_EXISTS;
        if (!involves_bp)
            return status;
    }
    return move_in_turn(output) == 0 ? SW_OK : fail_to_move(output, error);
}

static sw_status commit(staging *output, sw_error *error) {
    TRY(check_interrupt());
    if (access(output->path, F_OK) != 0)
        return FAIL(error, SW_E_UNSUPPORTED, "the engine stored nothing for %s",
                    QUOTED(output->target));
    /* Hours may have passed since the first look. */
    bool exists = false;
    TRY(check_target(output, &exists, error));
    TRY(settle_output(output->path, exists ? output->target : NULL, error));
    TRY(sync_folder(output->folder, error));
    if (exists)
        TRY(move_over_old(output, error));
    else if (move_to_free_place(output) != 0)
        return fail_to_move(output, error);
    /* Until the move is on the disk, a power cut could bring the old output back. */
    sw_status status = sync_folder(output->parent, error);
    if (status != SW_OK && exists)
        keep_folder(output);
    return status;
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
