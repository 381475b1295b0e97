#include "write/staging.h"

#include <strings.h>

#include "base/interrupt.h"
#include "compat/bp_files.h"
#include "print/output.h"
#include "read/dataset.h"
#include "write/settle.h"
#include "write/transfer.h"

/* ---- What --force may replace: a file or a dataset that nobody is writing ---- */

static sw_status refuse_open(const char *path, sw_writer_sign sign, sw_error *error) {
    return FAIL(error, SW_E_LOCKED, "will not replace %s: a writer has it open%s", QUOTED(path),
                sign == SW_SIGN_ALIVE ? "" : ", or never closed it; if so, remove it first");
}

static sw_status ask_reader(const char *path, sw_writer_state *state, sw_error *error) {
    OWNED(sw_reader) reader = NULL;
    *state = SW_WRITER_GONE;
    TRY(sw_reader_open(path, NULL, &reader, error));
    return find_writer_state(reader, state, error);
}

static sw_status check_old_file(const char *path, sw_error *error) {
    sw_writer_state state = SW_WRITER_GONE;
    sw_writer_sign sign = sw_find_writer(path);
    if (sign == SW_SIGN_UNTESTED)
        (void)ask_reader(path, &state, error);
    return sign >= SW_SIGN_UNCLOSED || state == SW_WRITER_ACTIVE ? refuse_open(path, sign, error)
                                                                 : SW_OK;
}

typedef struct survey {
    const char *path;
    bool is_bp, is_zarr, empty;
    const sw_file *folder;
} survey;

/* Each group and array of a Zarr store is a folder with its metadata in one of these files. */
static const char *const zarr_files[] = {"zarr.json", ".zgroup",    ".zarray",
                                         ".zattrs",   ".zmetadata", NULL};

static bool is_zarr_node(const sw_file *parent, const char *name) {
    SCOPED(sw_file_close) sw_file folder = {0};
    sw_file_info info;
    sw_error ignored;
    if (sw_file_open(parent, name, SW_OPEN_FOLDER, &folder, &ignored) != SW_OK)
        return false;
    for (const char *const *file = zarr_files; *file; file++)
        if (sw_file_describe(&folder, *file, &info, &ignored) == SW_OK && info.kind == SW_FILE)
            return true;
    return false;
}

static bool belongs(const survey *self, const char *name, bool is_folder) {
    if (is_folder)
        return self->is_zarr && is_zarr_node(self->folder, name);
    if (!self->is_zarr)
        return (self->is_bp ? is_bp_file : sw_store_owns_file)(name);
    const char *const *file = zarr_files;
    while (*file && strcmp(*file, name) != 0)
        file++;
    return *file;
}

static sw_status check_entry(void *context, const char *name, sw_error *error) {
    survey *self = context;
    sw_file_info info;
    self->empty = false;
    TRY(sw_file_describe(self->folder, name, &info, error));
    if (belongs(self, name, info.kind == SW_FOLDER))
        return SW_OK;
    return FAIL(error, SW_E_EXISTS, "will not replace %s: %s is no part of a dataset",
                QUOTED(self->path), QUOTED(name));
}

static sw_status check_old_folder(const char *path, sw_error *error) {
    sw_writer_state state;
    sw_status status = ask_reader(path, &state, error);
    SCOPED(sw_file_close) sw_file folder = {0};
    survey found = {path, is_bp_data(path), is_zarr_node(NULL, path), .empty = true,
                    .folder = &folder};
    TRY(sw_file_open(NULL, path, SW_OPEN_FOLDER, &folder, error));
    TRY(sw_folder_list(&folder, check_entry, &found, error));
    if (found.is_zarr)
        return SW_OK;
    if (found.is_bp)
        return check_bp_closed(path, error);
    sw_writer_sign sign = sw_find_writer(path);
    if (sign >= SW_SIGN_UNCLOSED || state == SW_WRITER_ACTIVE)
        return refuse_open(path, sign, error);
    return found.empty || status == SW_E_CORRUPT ? SW_OK : status;
}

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
        if (cut != '\0' && (cut != '/' || !sw_path_is_local(inner)))
            continue; /* A URL is only compared as a whole. */
        inner[end] = '\0';
        found = sw_file_describe(NULL, inner, &seen, &ignored) == SW_OK &&
                memcmp(seen.identity, wanted.identity, sizeof seen.identity) == 0;
        inner[end] = cut;
    }
    return found;
}

static sw_status check_apart(char *target, const char *input, sw_error *error) {
    char source[SW_PATH_SIZE];
    if (sw_path_is_local(input) != sw_path_is_local(target))
        return SW_OK;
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
    bool dataset = old.kind == SW_FOLDER && (output->is_dataset || !output->may_replace);
    if (old.kind == SW_FILE && !sw_path_is_local(target))
        return FAIL(error, SW_E_EXISTS, "%s exists, and is not a native dataset", QUOTED(target));
    if (!dataset && old.kind != SW_FILE)
        return FAIL(error, SW_E_EXISTS, "%s exists, and is not a plain file", QUOTED(target));
    if (!output->may_replace)
        return FAIL(error, SW_E_EXISTS, "%s exists; --force replaces it", QUOTED(target));
    return (dataset ? check_old_folder : check_old_file)(target, error);
}

/* The length of the target's folder, with its last slash. */
static int parent_length(const staging *output) {
    return (int)(strrchr(output->target, '/') + 1 - output->target);
}

sw_status check_url_output(const char *url, bool is_native, sw_error *error) {
    if (strncasecmp(url, "http:", 5) == 0 || strncasecmp(url, "https:", 6) == 0)
        return FAIL(error, SW_E_UNSUPPORTED,
                    "cannot write %s: plain HTTP can only be read; give a bucket as s3://",
                    QUOTED(url));
    return is_native
               ? SW_OK
               : FAIL(error, SW_E_UNSUPPORTED,
                      "%s is a URL, and only a native dataset can be written to one", QUOTED(url));
}

static sw_status make_folder(staging *output, sw_string parent, sw_error *error) {
    char *folder = NULL;
    size_t end = strlen(output->target);
    while (end > 1 && output->target[end - 1] == '/')
        output->target[--end] = '\0';
    defer_interrupts();
    if (asprintf(&folder, "%.*s/stepwell-partial-XXXXXX", (int)parent.size, parent.data) < 0)
        return NO_MEMORY(error);
    if (sw_path_create_private(folder, error) != SW_OK) {
        sw_quoted place = sw_quote(folder, parent.size + 1);
        free(folder);
        return FAIL_OS(error, error->os_errno, "cannot write in %s", place.text);
    }
    output->folder = folder;
    if (asprintf(&output->path, "%s/%s", folder, output->target + parent_length(output)) >= 0)
        return SW_OK;
    output->path = NULL;
    return NO_MEMORY(error);
}

sw_status staging_begin(staging *output, const arguments *given, const char *target,
                        sw_error *error) {
    bool is_local = sw_path_is_local(target);
    output->may_replace = option(given, "force");
    if (!*target)
        return FAIL(error, WRONG_USAGE, "the output's path is empty");
    TRY(is_local ? SW_OK : check_url_output(target, output->is_native, error));
    /* A link to a pipe, as /dev/stdout may be, has no path to resolve to. */
    sw_file_info old;
    if (is_local && sw_file_describe(NULL, target, &old, error) == SW_OK && old.kind == SW_SPECIAL)
        return FAIL(error, SW_E_EXISTS, "%s exists, and is not a plain file", QUOTED(target));
    TRY(sw_path_resolve(target, output->target, error));
    for (int i = 0; i < (given->command->takes_parts ? given->operand_count : 1); i++)
        TRY(check_apart(output->target, given->operands[i], error));
    TRY(check_target(output, &(bool){false}, error));
    if (!is_local) {
        const char *scratch = getenv("TMPDIR");
        scratch = scratch && *scratch ? scratch : "/tmp";
        return make_folder(output, (sw_string){scratch, strlen(scratch)}, error);
    }
    int created;
    TRY(sw_path_create_parents(output->target, &created, error));
    if (created > 0)
        TRY(sw_path_sync(output->target, created, error));
    return make_folder(output, (sw_string){output->target, (size_t)parent_length(output) - 1},
                       error);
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

static sw_status upload(staging *output, sw_error *error) {
    sw_copy_info info;
    sw_status status =
        transfer_dataset(output->path, output->target, output->may_replace, 0, &info, error);
    if (status == SW_OK || status == STOPPED)
        return status;
    complain("the output is left in %s, from where 'stepwell copy' can send it",
             QUOTED(output->path));
    free(output->folder);
    output->folder = NULL;
    return status;
}

sw_status staging_commit(staging *output, sw_error *error) {
    sw_file_info made;
    TRY(check_interrupt());
    TRY(sw_file_describe(NULL, output->path, &made, error));
    if (made.kind == SW_MISSING)
        return FAIL(error, SW_E_UNSUPPORTED, "the engine stored nothing for %s",
                    QUOTED(output->target));
    if (!sw_path_is_local(output->target))
        return upload(output, error);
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

void staging_release(staging *output) {
    sw_error cause;
    if (output->folder && sw_folder_remove(NULL, output->folder, &cause) != SW_OK)
        complain("cannot remove %s: %s", QUOTED(output->folder), strerror(cause.os_errno));
    free(output->folder);
    free(output->path);
}
