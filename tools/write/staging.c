#include "write/staging.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/interrupt.h"
#include "print/output.h"
#include "write/replaceable.h"
#include "write/settle.h"

/* ---- Finding the output's place ---- */

/* Goes by identity, which sees through hard links and second mounts. `inner` is resolved. */
static bool lies_in(char *inner, const char *outer) {
    sw_file_info wanted;
    sw_file_info seen;
    sw_error ignored;
    if (sw_file_describe(NULL, outer, &wanted, &ignored) != SW_OK || wanted.kind == SW_MISSING)
        return false;
    bool found = false;
    for (size_t end = strlen(inner); end > 0 && !found; end--) {
        char cut = inner[end];
        if (cut != '/' && cut != '\0')
            continue;
        inner[end] = '\0';
        found = sw_file_describe(NULL, inner, &seen, &ignored) == SW_OK &&
                memcmp(seen.identity, wanted.identity, sizeof seen.identity) == 0;
        inner[end] = cut;
    }
    return found;
}

static sw_status check_apart(char *target, const char *input, sw_error *error) {
    char source[SW_PATH_SIZE];
    TRY(sw_path_resolve(input, source, error));
    if (lies_in(target, source) || lies_in(source, target))
        return FAIL(error, SW_E_EXISTS,
                    "the output %s would overwrite or change the input %s: it is the input, "
                    "holds it, or lies inside it",
                    QUOTED(target), QUOTED(input));
    return SW_OK;
}

static sw_status check_target(const staging *output, bool *exists, sw_error *error) {
    const char *target = output->target;
    sw_file_info old;
    TRY(sw_file_describe(NULL, target, &old, error));
    *exists = old.kind != SW_MISSING;
    if (!*exists)
        return SW_OK;
    bool dataset = old.kind == SW_FOLDER && output->replace != REPLACE_FILE;
    if (!dataset && old.kind != SW_FILE)
        return FAIL(error, SW_E_EXISTS, "%s exists, and is not a plain file", QUOTED(target));
    if (output->replace == REPLACE_NOTHING)
        return FAIL(error, SW_E_EXISTS, "%s exists; --force replaces it", QUOTED(target));
    return (dataset ? check_old_folder : check_old_file)(target, error);
}

/* The length of the target's folder, with its last slash. */
static int parent_length(const staging *output) {
    return (int)(strrchr(output->target, '/') + 1 - output->target);
}

sw_status staging_begin(staging *output, const char *target, const char *input, sw_error *error) {
    if (!*target)
        return FAIL(error, WRONG_USAGE, "the output's path is empty");
    if (!sw_path_is_local(target))
        return FAIL(error, SW_E_UNSUPPORTED, "%s is a URL, and an output must be a local path",
                    QUOTED(target));
    /* A link to a pipe, as /dev/stdout may be, has no path to resolve to. */
    sw_file_info old;
    if (sw_file_describe(NULL, target, &old, error) == SW_OK && old.kind == SW_SPECIAL)
        return FAIL(error, SW_E_EXISTS, "%s exists, and is not a plain file", QUOTED(target));
    TRY(sw_path_resolve(target, output->target, error));
    TRY(check_apart(output->target, input, error));
    TRY(check_target(output, &(bool){false}, error));
    int parent = parent_length(output);
    int created;
    TRY(sw_path_create_parents(output->target, &created, error));
    if (created > 0)
        TRY(sw_path_sync(output->target, created, error));

    defer_interrupts();
    char *folder = NULL;
    if (asprintf(&folder, "%.*sstepwell-partial-XXXXXX", parent, output->target) < 0)
        return NO_MEMORY(error);
    if (sw_path_create_private(folder, error) != SW_OK) {
        free(folder);
        return FAIL_OS(error, error->os_errno, "cannot write in %s",
                       sw_quote(output->target, (size_t)parent).text);
    }
    output->folder = folder;
    if (asprintf(&output->path, "%s/%s", folder, output->target + parent) >= 0)
        return SW_OK;
    output->path = NULL;
    return NO_MEMORY(error);
}

/* ---- Finishing ---- */

/* Keeps what is in the temporary folder from being removed. */
static void keep_folder(staging *output) {
    complain("%s is left, with the old output if that is not in its place", QUOTED(output->folder));
    free(output->folder);
    output->folder = NULL;
}

/* The last resort takes two acts. Between them the old output lies beside its place, under a name
 * that does not invite deleting it. */
static sw_status move_in_turn(const staging *output, sw_error *error) {
    char aside[SW_PATH_SIZE + 32];
    sw_error ignored;
    (void)snprintf(aside, sizeof aside, "%.*sstepwell-old-%s", parent_length(output),
                   output->target, strrchr(output->folder, '-') + 1);
    TRY(sw_file_rename(NULL, output->target, aside, error));
    sw_status status = sw_file_rename(NULL, output->path, output->target, error);
    if ((status == SW_OK && sw_path_sync(output->target, 0, &ignored) != SW_OK) ||
        sw_file_rename(NULL, aside, status == SW_OK ? output->path : output->target, &ignored) !=
            SW_OK)
        complain("the old output is now %s", QUOTED(aside));
    return status;
}

/* Names the output in the failure of a rename. */
static sw_status moved(const staging *output, sw_status status, sw_error *error) {
    return status == SW_OK ? SW_OK
                           : FAIL_OS(error, error->os_errno, "cannot move the output to %s",
                                     QUOTED(output->target));
}

/* What is left of the old output ends up in the temporary folder. */
static sw_status move_over_old(const staging *output, sw_error *error) {
    sw_status status = sw_file_exchange(NULL, output->path, output->target, error);
    if (status != SW_E_UNSUPPORTED)
        return moved(output, status, error);
    /* This serves for a file, or an empty folder. */
    if (sw_file_rename(NULL, output->path, output->target, error) == SW_OK)
        return SW_OK;
    if (error->os_errno == ENOTEMPTY || error->os_errno == EEXIST) {
        status = sw_replace_dataset(output->target, output->path, error);
        bool involves_bp = status == SW_E_NO_DATASET || status == SW_E_EXISTS;
        if (!involves_bp)
            return status;
    }
    return moved(output, move_in_turn(output, error), error);
}

static sw_status commit(staging *output, sw_error *error) {
    sw_file_info made;
    TRY(check_interrupt());
    TRY(sw_file_describe(NULL, output->path, &made, error));
    if (made.kind == SW_MISSING)
        return FAIL(error, SW_E_UNSUPPORTED, "the engine stored nothing for %s",
                    QUOTED(output->target));
    /* Hours may have passed since the first look. */
    bool exists = false;
    TRY(check_target(output, &exists, error));
    if (settle_output(output->path, made.kind == SW_FOLDER, exists ? output->target : NULL,
                      error) != SW_OK) {
        sw_error cause = *error;
        sw_fail(error, cause.status, 0, "cannot finish %s: %s", QUOTED(output->target),
                cause.message);
        return cause.status;
    }
    TRY(sw_path_sync(output->path, 0, error));
    TRY(exists
            ? move_over_old(output, error)
            : moved(output, sw_file_rename_new(NULL, output->path, output->target, error), error));
    /* Until the move is on the disk, a power cut could bring the old output back. */
    sw_status status = sw_path_sync(output->target, 0, error);
    if (status != SW_OK && exists)
        keep_folder(output);
    return status;
}

sw_status staging_end(staging *output, sw_status status, sw_error *error) {
    if (status == SW_OK)
        status = commit(output, error);
    sw_error cause;
    if (output->folder && sw_folder_remove(NULL, output->folder, &cause) != SW_OK)
        complain("cannot remove %s: %s", QUOTED(output->folder), strerror(cause.os_errno));
    free(output->folder);
    free(output->path);
    *output = (staging){0};
    return status;
}
