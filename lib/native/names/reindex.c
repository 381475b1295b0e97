#include "native/names/indexer.h"
#include "native/read/held.h"

static sw_status rebuild(swi_held *held, const char *path, swi_indexer **indexer, sw_error *error) {
    SW_TRY(swi_hold(held, path, error));
    SW_TRY(swi_indexer_open(path, &held->folder, &held->header, 0, indexer, error));
    SW_TRY(swi_indexer_finish(*indexer, held->dataset->steps, true, error));
    return sw_folder_sync(&held->folder, 0, error);
}

sw_status sw_reindex(const char *path, sw_error *error) {
    if (!path)
        return SW_FAIL(error, SW_E_ARGUMENT, "the path is null");
    swi_held held = {0};
    swi_indexer *indexer = NULL;
    sw_error cause;
    sw_status status = rebuild(&held, path, &indexer, &cause);
    swi_indexer_free(indexer);
    return swi_held_release(&held, path, status, &cause, error);
}
