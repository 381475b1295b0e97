/* A storage with only the required operations. It serves remote:///PATH from the local file PATH.
 */
#include <stdlib.h>
#include <stepwell_storage.h>
#include <string.h>

static sw_file **local(const sw_file *file) {
    return (sw_file **)file->state;
}

static const char *path_of(const sw_file *folder, const char *name) {
    return folder ? name : strchr(name, '/');
}

static sw_status open_file(const sw_file *folder, const char *name, sw_access access, sw_file *file,
                           sw_error *error) {
    sw_file *inner = *local(file) = malloc(sizeof *inner);
    if (!inner)
        abort();
    sw_status status =
        sw_file_open(folder ? *local(folder) : NULL, path_of(folder, name), access, inner, error);
    if (status != SW_OK)
        free(inner);
    return status;
}

static sw_status close_file(sw_file *file, sw_error *error) {
    sw_status status = sw_file_finish(*local(file), error);
    free(*local(file));
    return status;
}

static sw_status read_file(const sw_file *file, uint64_t offset, void *data, size_t size,
                           size_t *got, sw_error *error) {
    return sw_file_read_some(*local(file), offset, data, size, got, error);
}

static sw_status describe(const sw_file *folder, const char *name, sw_file_info *info,
                          sw_error *error) {
    return sw_file_describe(folder ? *local(folder) : NULL, path_of(folder, name), info, error);
}

static sw_status list(const sw_file *folder, sw_name_visitor visit, void *context,
                      sw_error *error) {
    return sw_folder_list(*local(folder), visit, context, error);
}

const sw_storage sw_storage_plugin = {
    SW_SIZED(sw_storage), .open = open_file,    .close = close_file,
    .read = read_file,    .describe = describe, .list = list,
};
