#include "write/settle.h"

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

/* Gives an open file or folder its permissions and syncs it. On success it is closed. */
static sw_status settle(sw_file *file, const model *old, sw_error *error) {
    if (*old->path)
        TRY(sw_file_copy_permissions(file, old->path, old->mode, error));
    TRY(sw_file_sync(file, error));
    return sw_file_finish(file, error);
}

typedef struct settling {
    const char *old_folder; /* NULL unless the old output is one */
    const sw_file *folder;  /* the new one */
    model file;             /* for a new file that has no old one of its name */
    const model *subfolder;
    bool has_old_file;
} settling;

/* The model for files becomes the old file that allows the least, with no more than all allow. */
static sw_status note_old_file(void *context, const char *name, sw_error *error) {
    settling *self = context;
    model old;
    sw_file_info info;
    TRY(describe_model(self->old_folder, name, &old, &info, error));
    if (info.kind != SW_FILE || (self->has_old_file && (self->file.mode & ~old.mode) == 0))
        return SW_OK;
    if (self->has_old_file)
        old.mode &= self->file.mode;
    self->file = old;
    self->has_old_file = true;
    return SW_OK;
}

static sw_status settle_entry(void *context, const char *name, sw_error *error) {
    const settling *self = context;
    sw_file_info info;
    SCOPED(sw_file_close) sw_file file = {0};
    TRY(sw_file_describe(self->folder, name, &info, error));
    if (info.kind == SW_FOLDER) {
        settling inner = {.folder = &file, .file = self->file, .subfolder = self->subfolder};
        TRY(sw_file_open(self->folder, name, SW_OPEN_FOLDER, &file, error));
        TRY(sw_folder_list(&file, settle_entry, &inner, error));
        return settle(&file, self->subfolder, error);
    }
    model own;
    info.kind = SW_MISSING;
    if (self->old_folder)
        TRY(describe_model(self->old_folder, name, &own, &info, error));
    TRY(sw_file_open(self->folder, name, SW_OPEN_READ, &file, error));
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
    SCOPED(sw_file_close) sw_file listed = {0};
    TRY(sw_file_open(NULL, old, SW_OPEN_FOLDER, &listed, error));
    return sw_folder_list(&listed, note_old_file, self, error);
}

sw_status settle_output(const char *path, bool is_folder, const char *old, sw_error *error) {
    SCOPED(sw_file_close) sw_file output = {0};
    model folder = {0};
    settling self = {.folder = &output, .subfolder = &folder};
    if (old)
        TRY(find_models(&self, old, &folder, error));
    TRY(sw_file_open(NULL, path, is_folder ? SW_OPEN_FOLDER : SW_OPEN_READ, &output, error));
    if (is_folder)
        TRY(sw_folder_list(&output, settle_entry, &self, error));
    else if (self.old_folder) /* It kept its files from all who could not search it. */
        self.file.mode &= (folder.mode & MAY_SEARCH) * 7;
    return settle(&output, is_folder ? &folder : &self.file, error);
}
