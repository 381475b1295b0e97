#include "destination.h"

static sw_status refuse_path(const char *why, sw_error *error) {
    sw_fail(error, SW_E_EXISTS, 0, "%s", why);
    error->os_errno = EEXIST;
    return SW_E_EXISTS;
}

#define OVERTAKEN(error) FAIL(error, SW_E_LOCKED, "another writer has just replaced it")

/* Adds the claim and HDF5's lock to Stepwell's lock on the file at `path`. */
static sw_status guard(destination *self, const sw_lock *lock, const char *path, sw_exclusion whom,
                       sw_error *error) {
    if (!self->claim.token)
        TRY(sw_claim_take(&self->claim, lock, error));
    TRY(exclude_programs(&lock->file, whom, error));
    /* Taking a claim may have meant waiting for another writer. */
    return is_at_path(&lock->file, path) ? SW_OK : OVERTAKEN(error);
}

static sw_status unlock(sw_lock *lock, sw_error *error) {
    /* Closing is not enough while a child that is just starting has the file open too. */
    (void)sw_file_exclude(&lock->file, SW_EXCLUDE_NOBODY, &(sw_lock_state){0}, error);
    return sw_lock_finish(lock, error);
}

/* Removes the new file of a writer that was killed. The old file's lock proves that it was; with no
 * old file, the new one's own lock must. */
static sw_status remove_leftover(destination *self, sw_error *error) {
    const char *path = self->paths.new_file;
    SCOPED(sw_lock_release) sw_lock lock = {0};
    if (!self->old_lock.file.storage) {
        sw_status status = sw_lock_take(NULL, path, SW_OPEN_UPDATE, &lock, error);
        if (status == SW_OK)
            TRY(guard(self, &lock, path, SW_EXCLUDE_WRITERS, error));
        else if (status == SW_E_LOCKED || lock.file.storage)
            return status;
    }
    return sw_file_remove(NULL, path, error);
}

static sw_status create_new_file(destination *self, sw_error *error) {
    const char *path = self->paths.new_file;
    bool inherits = self->old_lock.file.storage;
    /* Nobody may open it before it has the permissions of the old one. */
    sw_access access = inherits ? SW_OPEN_PRIVATE : SW_OPEN_NEW;
    TRY(sw_path_create_parents(path, &self->created_folders, error));
    sw_status status = sw_lock_take(NULL, path, access, &self->new_lock, error);
    if (status != SW_OK && error->os_errno == EEXIST) {
        TRY(remove_leftover(self, error));
        status = sw_lock_take(NULL, path, access, &self->new_lock, error);
    }
    self->file = &self->new_lock.file;
    self->is_beside = true;
    if (status != SW_OK)
        return error->os_errno == EEXIST ? OVERTAKEN(error) : status;
    TRY(guard(self, &self->new_lock, path, SW_EXCLUDE_ALL, error));
    if (!inherits)
        return SW_OK;
    sw_file_info old;
    TRY(sw_file_describe(&self->old_lock.file, NULL, &old, error));
    return sw_file_copy_permissions(self->file, self->paths.file, old.permissions.mode, error);
}

/* Locks the file at the path, if there is one. An empty file counts as none. */
static sw_status lock_old_file(destination *self, sw_mode mode, sw_error *error) {
    const char *path = self->paths.file;
    sw_file_info old;
    bool is_hdf5;
    TRY(sw_file_describe(NULL, path, &old, error));
    if (old.kind == SW_MISSING)
        return SW_OK;
    if (old.kind != SW_FILE)
        return refuse_path("the path is taken by something that is not an HDF5 file", error);
    if (mode == SW_CREATE)
        return refuse_path("the file exists already", error);
    TRY(sw_lock_take(NULL, path, SW_OPEN_UPDATE, &self->old_lock, error));
    TRY(sw_file_size(&self->old_lock.file, &old.size, error));
    self->has_old = old.size > 0;
    TRY(find_signature(&self->old_lock.file, &is_hdf5, error));
    if (self->has_old && !is_hdf5)
        return refuse_path("the path is taken by a file that is not HDF5", error);
    return guard(self, &self->old_lock, path,
                 mode == SW_REPLACE ? SW_EXCLUDE_WRITERS : SW_EXCLUDE_ALL, error);
}

sw_status destination_open(const char *path, sw_mode mode, bool may_create, destination *self,
                           sw_error *error) {
    if (!sw_path_is_local(path))
        return FAIL(error, SW_E_UNSUPPORTED,
                    "it is a URL, and the hdf5 engine writes only to local or mounted folders, "
                    "since it changes its file in place");
    TRY(find_paths(path, &self->paths, error));
    self->claim = (sw_claim){
        .name = self->paths.claim, .valid_until = &self->claim_valid_until, .stands_in = true};
    TRY(lock_old_file(self, mode, error));
    if (self->has_old && mode == SW_APPEND) {
        /* A leftover that cannot be removed is not in the way of an append. */
        (void)remove_leftover(self, error);
        self->file = &self->old_lock.file;
        return SW_OK;
    }
    if (!may_create)
        return FAIL(error, SW_E_NO_STEP, "restart_at needs earlier steps, but there is no file");
    TRY(create_new_file(self, error));
    /* The path as given may lead through a missing folder and out again, by "..". */
    return sw_path_create_parents(path, &(int){0}, error);
}

sw_status destination_check(const destination *self, sw_error *error) {
    const char *path = self->is_beside ? self->paths.new_file : self->paths.file;
    revalidate(path);
    if (is_at_path(self->file, path))
        return SW_OK;
    sw_fail(error, SW_E_IO, 0, "the file was deleted, moved or replaced while it was written");
    error->os_errno = ESTALE;
    return SW_E_IO;
}

sw_status destination_publish(destination *self, sw_error *error) {
    const file_paths *paths = &self->paths;
    if (!self->is_beside)
        return SW_OK;
    TRY(destination_check(self, error));
    /* Some filesystems report a full disk or quota only when a file is closed. */
    if (self->has_old) {
        sw_file again;
        TRY(sw_file_open(NULL, paths->new_file, SW_OPEN_UPDATE, &again, error));
        TRY(sw_file_finish(&again, error));
    }
    /* Only the file that was locked may be replaced, and not one that has come since. */
    sw_status status = is_at_path(&self->old_lock.file, paths->file)
                           ? sw_file_rename(NULL, paths->new_file, paths->file, error)
                           : sw_file_rename_new(NULL, paths->new_file, paths->file, error);
    if (status != SW_OK)
        return error->os_errno == EEXIST ? refuse_path("another file has taken the path", error)
                                         : status;
    self->is_beside = false;
    (void)unlock(&self->old_lock, error);
    return SW_OK;
}

sw_status destination_sync_name(destination *self, sw_error *error) {
    if (!self->is_name_synced &&
        sw_path_sync(self->paths.file, self->created_folders, error) != SW_OK)
        return FAIL_OS(error, error->os_errno, "fsync failed on the file's folder");
    self->is_name_synced = true;
    return SW_OK;
}

sw_status destination_close(destination *self, sw_error *error) {
    sw_error ignored;
    bool is_new = self->file == &self->new_lock.file;
    if (self->is_beside && is_at_path(self->file, self->paths.new_file))
        (void)sw_file_remove(NULL, self->paths.new_file, &ignored);
    self->is_beside = false;
    sw_status status = unlock(is_new ? &self->new_lock : &self->old_lock, error);
    (void)unlock(&self->old_lock, &ignored);
    sw_claim_release(&self->claim, false);
    return status;
}
