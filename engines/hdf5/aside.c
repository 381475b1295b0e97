#include "aside.h"

#include <stdio.h>

#include "patches.h"

#define FAIL_ASIDE(error, cause, call)                                                             \
    FAIL_OS(error, cause, "cannot set damaged steps aside: %s failed", call)

sw_status aside_create(int fd, const char *path, char **name, int *aside, sw_error *error) {
    struct stat status;
    if (fstat(fd, &status) != 0)
        return FAIL_ASIDE(error, errno, "fstat");
    int failure = EEXIST;
    for (unsigned number = 0; failure == EEXIST; number++) {
        free(*name);
        if (asprintf(name, "%s.lost.%u", path, number) < 0) {
            *name = NULL;
            return NO_MEMORY(error);
        }
        *aside = open_with_mode(*name, O_RDWR | O_CREAT | O_EXCL, status.st_mode & 0666);
        failure = *aside < 0 ? errno : 0;
    }
    return failure ? FAIL_ASIDE(error, failure, "open") : SW_OK;
}

static herr_t pass_link(hid_t group, const char *name, const H5L_info_t *link, void *context) {
    (void)group, (void)name, (void)link, (void)context;
    return 0;
}

static herr_t pass_attribute(hid_t group, const char *name, const H5A_info_t *info, void *context) {
    (void)group, (void)name, (void)info, (void)context;
    return 0;
}

sw_status aside_complete(const hdf5_file *file, int aside, sw_error *error) {
    SCOPED(buffer_free) buffer piece = {0};
    const disk *bytes = file->bytes;
    /* Reading is copying. What cannot be read here is lost in the copy too, and no more. */
    (void)H5Literate(file->id, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, pass_link, NULL);
    (void)H5Aiterate2(file->id, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, pass_attribute, NULL);
    TRY(buffer_resize(&piece, 256 * KIB, error));
    uint64_t end = bytes->broken.end;
    for (uint64_t at = log_slots_at(&bytes->seen); at < least(end, bytes->size); at += piece.size) {
        int failure = disk_read(bytes, at, piece.data, least(piece.size, end - at));
        if (failure)
            return FAIL_ASIDE(error, failure, "pread or pwrite");
    }
    /* Even a damaged log holds most of its patches, and HDF5 checks what they hold. */
    bool is_whole;
    TRY(log_read(bytes->fd, &bytes->broken, &piece, &is_whole, error));
    int failure = patches_apply(&piece, aside, end);
    if (failure)
        return FAIL_ASIDE(error, failure, "pwrite");
    if (ftruncate(aside, (off_t)end) != 0)
        return FAIL_ASIDE(error, errno, "ftruncate");
    return sync_data(aside) == 0 ? SW_OK : FAIL_ASIDE(error, errno, "fdatasync");
}
