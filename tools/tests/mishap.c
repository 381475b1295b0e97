/* Preloaded into the command, this makes its calls on files go wrong.
 *
 *     MISHAP_KILL_AT       the process is killed before its Nth call that moves or removes a file
 *     MISHAP_NO_FLAGS      renameat2 knows no flags, as on NFS
 *     MISHAP_FOLDER_SYNC   the errno that syncing a folder gives
 *     MISHAP_CLOSE         closing a file of this name gives EDQUOT
 */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static long setting(const char *name) {
    const char *value = getenv(name);
    return value ? strtol(value, NULL, 10) : 0;
}

static void count_call(void) {
    static _Atomic long calls;
    if (++calls == setting("MISHAP_KILL_AT"))
        (void)raise(SIGKILL);
}

static int fail(int cause) {
    errno = cause;
    return -1;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved
int renameat2(int from_folder, const char *from, int to_folder, const char *to, unsigned flags) {
    if (flags && setting("MISHAP_NO_FLAGS"))
        return fail(EINVAL);
    count_call();
    return (int)syscall(SYS_renameat2, from_folder, from, to_folder, to, flags);
}

int renameat(int from_folder, const char *from, int to_folder, const char *to) {
    return renameat2(from_folder, from, to_folder, to, 0);
}

int rename(const char *from, const char *to) {
    return renameat2(AT_FDCWD, from, AT_FDCWD, to, 0);
}

int unlinkat(int folder, const char *path, int flags) {
    count_call();
    return (int)syscall(SYS_unlinkat, folder, path, flags);
}

int remove(const char *path) {
    return unlinkat(AT_FDCWD, path, 0) == 0 ? 0 : unlinkat(AT_FDCWD, path, AT_REMOVEDIR);
}

int fsync(int fd) {
    struct stat status;
    if (setting("MISHAP_FOLDER_SYNC") && fstat(fd, &status) == 0 && S_ISDIR(status.st_mode))
        return fail((int)setting("MISHAP_FOLDER_SYNC"));
    return (int)syscall(SYS_fsync, fd);
}

int close(int fd) {
    char link[32];
    char path[PATH_MAX] = "";
    const char *name = getenv("MISHAP_CLOSE");
    (void)snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    const char *slash =
        name && readlink(link, path, sizeof path - 1) > 0 ? strrchr(path, '/') : NULL;
    int result = (int)syscall(SYS_close, fd);
    return slash && strcmp(slash + 1, name) == 0 ? fail(EDQUOT) : result;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
