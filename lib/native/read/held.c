#include "native/read/held.h"

sw_status swi_hold(swi_held *held, const char *path, sw_error *error) {
    SW_TRY(swi_refuse_url(path, error));
    SW_TRY(swi_dataset_new(path, true, &held->dataset, error));
    sw_status status = swi_pool_folder(&held->dataset->pool, &held->folder, error);
    if (status != SW_OK && error->os_errno == ENOENT)
        return sw_fail(error, SW_E_NO_DATASET, ENOENT, "there is no dataset");
    if (status != SW_OK && error->os_errno == ENOTDIR)
        return SW_FAIL(error, SW_E_UNSUPPORTED, "it is not a native dataset");
    SW_TRY(status);
    SW_TRY(swi_dataset_start(held->dataset, &held->header, error));
    SW_TRY(swi_lock_take(&held->folder, SWI_HEADER_NAME, SWI_UPDATE, &held->lock, error));
    /* Only now can it no longer change. */
    SW_TRY(swi_dataset_start(held->dataset, &held->header, error));
    held->folder.prefix = held->dataset->pool.prefix;
    return swi_file_permissions(&held->lock.file, &held->folder.permissions, error);
}

sw_status swi_held_release(swi_held *held, const char *path, sw_status status,
                           const sw_error *cause, sw_error *error) {
    swi_lock_release(&held->lock);
    swi_dataset_free(held->dataset);
    if (status != SW_OK && error) {
        *error = *cause;
        swi_add_context(error, "dataset %s", swi_quote(path).text);
    }
    return status;
}
