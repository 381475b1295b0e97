#include "native/format/files.h"
#include "native/names/indexer.h"
#include "native/read/dataset.h"

typedef struct rebuilding {
    swi_dataset *dataset;
    swi_file folder;
    swi_lock lock;
    swi_indexer *indexer;
} rebuilding;

static sw_status rebuild(rebuilding *self, const char *path, sw_error *error) {
    swi_header header;
    SW_TRY(swi_dataset_new(path, true, &self->dataset, error));
    sw_status status = swi_pool_folder(&self->dataset->pool, &self->folder, error);
    if (status != SW_OK && error->os_errno == ENOENT)
        return sw_fail(error, SW_E_NO_DATASET, ENOENT, "there is no dataset");
    if (status != SW_OK && error->os_errno == ENOTDIR)
        return SW_FAIL(error, SW_E_UNSUPPORTED, "only a native dataset has a name index");
    SW_TRY(status);
    SW_TRY(swi_dataset_start(self->dataset, &header, error));
    SW_TRY(swi_lock_take(&self->folder, SWI_HEADER_NAME, SWI_UPDATE, &self->lock, error));
    /* Only now can it no longer change. */
    SW_TRY(swi_dataset_start(self->dataset, &header, error));
    self->folder.prefix = self->dataset->pool.prefix;
    SW_TRY(swi_indexer_open(path, &self->folder, &header, 0, &self->indexer, error));
    swi_indexer_dataset(self->indexer)->pool.prefix = self->folder.prefix;
    SW_TRY(swi_indexer_finish(self->indexer, self->dataset->steps, true, error));
    return swi_folder_sync(&self->folder, 0, error);
}

sw_status sw_reindex(const char *path, sw_error *error) {
    if (!path)
        return SW_FAIL(error, SW_E_ARGUMENT, "the path is null");
    rebuilding self = {0};
    sw_error cause;
    sw_status status = rebuild(&self, path, &cause);
    swi_indexer_free(self.indexer);
    swi_lock_release(&self.lock);
    swi_dataset_free(self.dataset);
    if (status != SW_OK && error) {
        *error = cause;
        swi_add_context(error, "dataset %s", swi_quote(path).text);
    }
    return status;
}
