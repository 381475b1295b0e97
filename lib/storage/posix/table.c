/* The local storage's table of operations. */
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "storage/posix/posix.h"

#define PRIVATE 0600
#define AS_UMASK_ALLOWS 0666

static int fd_of(const sw_file *file) {
    return file ? swi_posix(file)->fd : AT_FDCWD;
}

/* A pipe in the file's place must not hang the open. But a lease, as file servers take for their
 * clients, has to be waited for. */
static int open_plain(const sw_file *folder, const char *name, int flags, mode_t mode) {
    int fd = swi_open_at(folder, name, flags | O_NONBLOCK, mode);
    return fd < 0 && errno == EWOULDBLOCK ? swi_open_at(folder, name, flags, mode) : fd;
}

static sw_status open_file(const sw_file *folder, const char *name, sw_access access, sw_file *file,
                           sw_error *error) {
    static const int flags[] = {[SW_OPEN_FOLDER] = O_RDONLY | O_DIRECTORY,
                                [SW_OPEN_READ] = O_RDONLY,
                                [SW_OPEN_UPDATE] = O_RDWR,
                                [SW_OPEN_CREATE] = O_RDWR | O_CREAT,
                                [SW_OPEN_NEW] = O_RDWR | O_CREAT | O_EXCL,
                                [SW_OPEN_PRIVATE] = O_RDWR | O_CREAT | O_EXCL};
    int fd = -1;
    bool inherits =
        folder && folder->permissions.mode && (access == SW_OPEN_CREATE || access == SW_OPEN_NEW);
    if (inherits && (fd = open_plain(folder, name, flags[SW_OPEN_NEW], PRIVATE)) >= 0)
        swi_posix_permit(fd, folder->permissions);
    else if (!inherits || errno == EEXIST)
        fd = open_plain(folder, name, flags[access],
                        access == SW_OPEN_PRIVATE ? PRIVATE : AS_UMASK_ALLOWS);
    *swi_posix(file) = (swi_posix_file){
        .fd = fd, .is_folder = access == SW_OPEN_FOLDER, .is_read_only = access <= SW_OPEN_READ};
    if (fd >= 0)
        return SW_OK;
    return access == SW_OPEN_FOLDER ? swi_call_failed_on(name, "open", error)
                                    : swi_call_failed(file, "open", error);
}

static sw_status close_file(sw_file *file, sw_error *error) {
    if (swi_posix(file)->path)
        return SW_OK;
    /* Nothing is pending on the direct descriptor, so closing it has nothing to report. */
    if (swi_posix(file)->direct_fd)
        (void)swi_close(swi_posix(file)->direct_fd);
    return swi_close(fd_of(file)) == 0 ? SW_OK : swi_call_failed(file, "close", error);
}

static sw_status read_file(const sw_file *file, uint64_t offset, void *data, size_t size,
                           size_t *got, sw_error *error) {
    ssize_t count = 1;
    for (*got = 0; *got < size && count > 0; *got += (size_t)count) {
        SWI_RETRY(count,
                  pread(fd_of(file), (char *)data + *got, size - *got, (off_t)(offset + *got)));
        if (count < 0)
            return swi_call_failed(file, "pread", error);
    }
    return SW_OK;
}

static uint64_t in_nanoseconds(struct timespec time) {
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static sw_status describe(const sw_file *folder, const char *name, sw_file_info *info,
                          sw_error *error) {
    struct stat found;
    int result;
    *info = (sw_file_info){0};
    char room[PATH_MAX];
    SWI_RETRY(result, name ? fstatat(fd_of(folder), swi_name_in(folder, name, room), &found, 0)
                           : fstat(fd_of(folder), &found));
    if (result != 0 && !name)
        return swi_call_failed(folder, "fstat", error);
    if (result != 0)
        return errno == ENOENT ? SW_OK : swi_call_failed_on(name, "stat", error);
    *info = (sw_file_info){S_ISREG(found.st_mode)   ? SW_FILE
                           : S_ISDIR(found.st_mode) ? SW_FOLDER
                                                    : SW_SPECIAL,
                           {found.st_mode & ACCESSPERMS, found.st_gid},
                           (uint64_t)found.st_size,
                           {found.st_dev, found.st_ino},
                           in_nanoseconds(found.st_mtim),
                           in_nanoseconds(found.st_ctim)};
    return SW_OK;
}

static sw_status list(const sw_file *folder, sw_name_visitor visit, void *context,
                      sw_error *error) {
    int fd = swi_open_at(folder, ".", O_RDONLY | O_DIRECTORY, 0);
    if (fd < 0)
        return swi_call_failed_on(".", "open", error);
    DIR *entries = fdopendir(fd);
    if (!entries) {
        swi_call_failed_on(".", "opendir", error);
        (void)swi_close(fd);
        return SW_E_IO;
    }
    sw_status status = SW_OK;
    while (status == SW_OK) {
        errno = 0;
        const struct dirent *entry = readdir(entries);
        if (!entry) {
            status = errno ? swi_call_failed_on(".", "readdir", error) : SW_OK;
            break;
        }
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            status = visit(context, entry->d_name, error);
    }
    (void)closedir(entries);
    sw_add_to_counter(SW_COUNT_DESCRIPTORS, -1);
    return status;
}

static sw_status truncate_file(const sw_file *file, uint64_t size, sw_error *error) {
    int result;
    SWI_RETRY(result, ftruncate(fd_of(file), (off_t)size));
    return result == 0 ? SW_OK : swi_call_failed(file, "ftruncate", error);
}

static sw_status remove_name(const sw_file *folder, const char *name, sw_file_kind kind,
                             sw_error *error) {
    int result;
    SWI_RETRY(result, unlinkat(fd_of(folder), name, kind == SW_FOLDER ? AT_REMOVEDIR : 0));
    return result == 0 ? SW_OK : swi_call_failed_on(name, "unlink", error);
}

static sw_status rename_name(const sw_file *folder, const char *from, const char *to,
                             sw_error *error) {
    int result;
    SWI_RETRY(result, renameat(fd_of(folder), from, fd_of(folder), to));
    return result == 0 ? SW_OK : swi_call_failed_on(from, "rename", error);
}

/* NFS and Lustre know neither of renameat2's flags. But a hard link replaces nothing either. */
static sw_status rename_keeping(const sw_file *folder, const char *from, const char *to,
                                bool exchanges, sw_error *error) {
    int at = fd_of(folder);
    int result;
    SWI_RETRY(result, renameat2(at, from, at, to, exchanges ? RENAME_EXCHANGE : RENAME_NOREPLACE));
    if (result != 0 && !exchanges && swi_is_unsupported(errno) && linkat(at, from, at, to, 0) == 0)
        return remove_name(folder, from, SW_FILE, error);
    if (result == 0)
        return SW_OK;
    return swi_is_unsupported(errno) ? swi_storage_cannot("exchange", error)
                                     : swi_call_failed_on(from, "rename", error);
}

static sw_status make_folder(const char *path, sw_error *error) {
    int result;
    SWI_RETRY(result, mkdir(path, 0777));
    return result == 0 ? SW_OK : swi_call_failed_on(path, "mkdir", error);
}

static sw_status sync_file(sw_file *file, sw_error *error) {
    int result;
    bool is_folder = swi_posix(file)->is_folder;
    bool is_whole = swi_posix(file)->is_read_only;
    SWI_RETRY(result, is_whole ? fsync(fd_of(file)) : fdatasync(fd_of(file)));
    /* Some network filesystems cannot sync a folder, and need not. For a file that is only open for
     * reading, its writer has decided whether a sync is required. */
    if (result == 0 || (is_whole && swi_is_unsupported(errno)) || (is_folder && errno == EBADF))
        return SW_OK;
    return is_folder ? swi_call_failed_on(file->name, "fsync", error)
                     : swi_call_failed(file, is_whole ? "fsync" : "fdatasync", error);
}

/* These are locks of the open file description: unlike plain fcntl locks they hold against a second
 * open in the same process, and unlike flock they can be tested without being taken. */
static int lock_call(const sw_file *file, int command, short *type) {
    struct flock lock = {.l_type = *type, .l_whence = SEEK_SET};
    int result;
    SWI_RETRY(result, fcntl(fd_of(file), command, &lock));
    *type = lock.l_type;
    return result;
}

/* Tells from the result of a call that takes a lock what state the lock was in. */
static sw_status state_before(const sw_file *file, const char *call, int result,
                              sw_lock_state *state, sw_error *error) {
    if (result == 0)
        *state = SW_LOCK_FREE;
    else if (errno == EAGAIN || errno == EACCES)
        *state = SW_LOCK_HELD;
    else if (swi_is_unsupported(errno))
        *state = SW_LOCK_UNKNOWN;
    else
        return swi_call_failed(file, call, error);
    return SW_OK;
}

static sw_status lock(const sw_file *file, bool takes, sw_lock_state *state, sw_error *error) {
    int result = lock_call(file, F_OFD_SETLK, &(short){takes ? F_WRLCK : F_UNLCK});
    return state_before(file, "fcntl lock", result, state, error);
}

static sw_status exclude(const sw_file *file, sw_exclusion whom, sw_lock_state *state,
                         sw_error *error) {
    static const int kinds[] = {
        [SW_EXCLUDE_NOBODY] = LOCK_UN, [SW_EXCLUDE_WRITERS] = LOCK_SH, [SW_EXCLUDE_ALL] = LOCK_EX};
    int result;
    SWI_RETRY(result, flock(fd_of(file), kinds[whom] | LOCK_NB));
    return state_before(file, "flock", result, state, error);
}

/* NFS, Lustre, FUSE and both kinds of SMB can be mounted so. */
static bool locks_locally(const sw_file *file) {
    uint32_t type = swi_filesystem_type(file);
    return type == 0x6969 || type == 0x0BD00BD0 || type == 0x65735546 || type == 0xFF534D42 ||
           type == 0xFE534D42;
}

static sw_lock_state test_lock(const sw_file *file) {
    short type = F_RDLCK;
    if (lock_call(file, F_OFD_GETLK, &type) != 0)
        return SW_LOCK_UNKNOWN;
    return type == F_UNLCK ? SW_LOCK_FREE : SW_LOCK_HELD;
}

/* Only advice: the call that needs the size reports any failure. */
static void revalidate(const sw_file *file) {
    struct statx found;
    (void)statx(fd_of(file), "", AT_EMPTY_PATH | AT_STATX_FORCE_SYNC, STATX_BASIC_STATS, &found);
}

const sw_storage swi_local_storage = {
    SW_SIZED(sw_storage),
    .open = open_file,
    .close = close_file,
    .read = read_file,
    .describe = describe,
    .list = list,
    .write = swi_posix_write,
    .truncate = truncate_file,
    .remove = remove_name,
    .rename = rename_name,
    .rename_keeping = rename_keeping,
    .make_folder = make_folder,
    .sync = sync_file,
    .lock = lock,
    .test_lock = test_lock,
    .locks_locally = locks_locally,
    .exclude = exclude,
    .copy_permissions = swi_posix_copy_permissions,
    .revalidate = revalidate,
    .will_grow = swi_posix_will_grow,
    .will_trickle = swi_posix_will_trickle,
    .has_grown = swi_posix_has_grown,
};
