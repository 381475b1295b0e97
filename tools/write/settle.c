#include "write/settle.h"

#include <errno.h>
#include <stdio.h>

#define MAY_READ 0444U
#define MAY_SEARCH 0111U
#define OWNER_MAY_WRITE 0200U

/* The permissions to give: `mode`, and the owner, group and access lists of the file at `path`. An
 * empty path leaves a file's permissions as they are. */
typedef struct model {
    char path[SW_PATH_SIZE];
    uint32_t mode;
} model;

/* Sets the path of a model to a file in a folder, and describes that file. */
static sw_status describe_model(const char *folder, const char *name, model *old,
                                sw_file_info *info, sw_error *error) {
    if (snprintf(old->path, sizeof old->path, "%s/%s", folder, name) >= SW_PATH_SIZE)
        return FAIL_OS(error, ENAMETOOLONG, "cannot use %s", QUOTED(folder));
    TRY(sw_file_describe(NULL, old->path, info, error));
    old->mode = info->permissions.mode;
    return SW_OK;
}

/* Gives an open file or folder its permissions, syncs it and closes it. */
static sw_status settle(sw_file *file, const model *old, sw_error *error) {
    sw_status status =
        *old->path ? sw_file_copy_permissions(file, old->path, old->mode, error) : SW_OK;
    if (status == SW_OK)
        status = sw_file_sync(file, error);
    if (status == SW_OK)
        return sw_file_finish(file, error);
    sw_file_close(file);
    return status;
}

typedef struct settling {
    const char *old_folder; /* NULL unless the old output is one */
    sw_file folder;         /* the one that is being listed */
    model file;             /* for a new file that has no old one of its name */
    bool has_old_file;
} settling;

/* The model for files becomes the old file that allows the least, with no more than all allow. */
static sw_status note_old_file(void *context, const char *name, sw_error *error) {
    settling *self = context;
    model old;
    sw_file_info info;
    TRY(describe_model(self->old_folder, name, &old, &info, error));
    if (info.kind == SW_MISSING || (self->has_old_file && (self->file.mode & ~old.mode) == 0))
        return SW_OK;
    if (self->has_old_file)
        old.mode &= self->file.mode;
    self->file = old;
    self->has_old_file = true;
    return SW_OK;
}

static sw_status settle_file(void *context, const char *name, sw_error *error) {
    const settling *self = context;
    model own;
    sw_file_info info = {0};
    sw_file file;
    if (self->old_folder)
        TRY(describe_model(self->old_folder, name, &own, &info, error));
    TRY(sw_file_open(&self->folder, name, SW_OPEN_READ, &file, error));
    return settle(&file, info.kind == SW_MISSING ? &self->file : &own, error);
}

/* Finds the models for the output's files and for its folder. Between a file and a folder, whoever
 * may read the one may search the other. */
static sw_status find_models(settling *self, const char *old, model *folder, sw_error *error) {
    sw_file_info info;
    TRY(sw_file_describe(NULL, old, &info, error));
    (void)snprintf(folder->path, sizeof folder->path, "%s", old);
    folder->mode = info.permissions.mode;
    self->file = *folder;
    if (info.kind != SW_FOLDER) {
        folder->mode = (folder->mode & 0666) | (folder->mode & MAY_READ) >> 2 | OWNER_MAY_WRITE;
        return SW_OK;
    }
    self->old_folder = old;
    self->file.mode &= 0666;
    TRY(sw_file_open(NULL, old, SW_OPEN_FOLDER, &self->folder, error));
    sw_status status = sw_folder_list(&self->folder, note_old_file, self, error);
    sw_file_close(&self->folder);
    return status;
}

sw_status settle_output(const char *path, bool is_folder, const char *old, sw_error *error) {
    settling self = {0};
    model folder = {0};
    if (old)
        TRY(find_models(&self, old, &folder, error));
    if (!is_folder) {
        sw_file file;
        /* The old folder kept its files from all who could not search it. */
        if (self.old_folder)
            self.file.mode &= (folder.mode & MAY_SEARCH) * 7;
        TRY(sw_file_open(NULL, path, SW_OPEN_READ, &file, error));
        return settle(&file, &self.file, error);
    }
    TRY(sw_file_open(NULL, path, SW_OPEN_FOLDER, &self.folder, error));
    sw_status status = sw_folder_list(&self.folder, settle_file, &self, error);
    if (status == SW_OK)
        return settle(&self.folder, &folder, error);
    sw_file_close(&self.folder);
    return status;
}
