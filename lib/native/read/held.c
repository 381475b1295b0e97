#include "native/read/held.h"

sw_status swi_hold(swi_held *held, const char *path, sw_error *error) {
    SW_TRY(swi_dataset_new(path, true, &held->dataset, error));
    sw_status status = swi_files_folder(&held->dataset->files, &held->folder, error);
    if (status != SW_OK && error->os_errno == ENOENT)
        return sw_fail(error, SW_E_NO_DATASET, ENOENT, "there is no dataset");
    if (status != SW_OK && error->os_errno == ENOTDIR)
        return SW_FAIL(error, SW_E_UNSUPPORTED, "it is not a native dataset");
    SW_TRY(status);
    SW_TRY(swi_dataset_start(held->dataset, &held->header, error));
    SW_TRY(sw_lock_take(&held->folder, SWI_HEADER_NAME, SW_OPEN_UPDATE, &held->lock, error));
    /* Only now can it no longer change. */
    SW_TRY(swi_dataset_start(held->dataset, &held->header, error));
    held->folder.prefix = held->dataset->files.prefix;
    sw_file_info header;
    SW_TRY(sw_file_describe(&held->lock.file, NULL, &header, error));
    held->folder.permissions = header.permissions;
    return SW_OK;
}

sw_status swi_held_release(swi_held *held, const char *path, sw_status status,
                           const sw_error *cause, sw_error *error) {
    sw_lock_release(&held->lock);
    swi_dataset_free(held->dataset);
    if (status != SW_OK && error) {
        *error = *cause;
        swi_add_context(error, "dataset %s", swi_quote(path).text);
    }
    return status;
}
