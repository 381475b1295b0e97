/* What only a local path can tell. */
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "kernels/kernels.h"
#include "storage/posix/posix.h"

#define MOST_LINKS 40 /* in one path, as in the kernel */

_Static_assert(SW_PATH_SIZE == PATH_MAX, "callers use either");

static sw_status cannot_resolve(const char *path, int cause, sw_error *error) {
    return sw_fail(error, SW_E_IO, cause, "cannot use %s", swi_quote(path).text);
}

/* Moves the parts of `rest` to the end of `done`, which has no links and is empty for the root. A
 * link's target takes its place in `rest`. Unlike realpath, this goes on past a missing part. */
static sw_status walk(char done[PATH_MAX], char rest[PATH_MAX], sw_error *error) {
    int links = 0;
    for (char *left = rest, *part; (part = strsep(&left, "/"));) {
        size_t end = strlen(done);
        if (strcmp(part, "..") == 0 && end > 0)
            *strrchr(done, '/') = '\0';
        if (!*part || strcmp(part, ".") == 0 || strcmp(part, "..") == 0)
            continue;
        if ((size_t)snprintf(done + end, PATH_MAX - end, "/%s", part) >= PATH_MAX - end)
            return cannot_resolve(done, ENAMETOOLONG, error);
        char target[PATH_MAX];
        ssize_t size = readlink(done, target, sizeof target - 1);
        if (size < 0 && (errno == EINVAL || errno == ENOENT))
            continue;
        if (size < 0 || ++links > MOST_LINKS)
            return cannot_resolve(done, size < 0 ? errno : ELOOP, error);
        size_t room = sizeof target - (size_t)size;
        if ((size_t)snprintf(target + size, room, "/%s", left ? left : "") >= room)
            return cannot_resolve(done, ENAMETOOLONG, error);
        done[target[0] == '/' ? 0 : end] = '\0';
        left = memcpy(rest, target, strlen(target) + 1);
    }
    return SW_OK;
}

sw_status sw_path_resolve(const char *path, char resolved[SW_PATH_SIZE], sw_error *error) {
    char done[PATH_MAX] = "";
    char rest[PATH_MAX];
    if (snprintf(resolved, PATH_MAX, "%s", path) >= PATH_MAX)
        return cannot_resolve(path, ENAMETOOLONG, error);
    if (!sw_path_is_local(path))
        return SW_OK;
    if (path[0] != '/' && !getcwd(done, sizeof done))
        return swi_call_failed_on(".", "getcwd", error);
    if (strcmp(done, "/") == 0)
        done[0] = '\0';
    SW_TRY(walk(done, memcpy(rest, path, strlen(path) + 1), error));
    (void)snprintf(resolved, PATH_MAX, "%s", *done ? done : "/");
    return SW_OK;
}

sw_status sw_path_create_private(char *path, sw_error *error) {
    return mkdtemp(path) ? SW_OK : swi_call_failed_on(path, "mkdir", error);
}

sw_status swi_absolute_path(const char *path, char **absolute, sw_error *error) {
    const sw_storage *storage;
    char here[PATH_MAX] = "";
    SW_TRY(swi_storage_of(NULL, path, &storage, error));
    bool is_relative = storage == &swi_local_storage && path[0] != '/';
    if (is_relative && !getcwd(here, sizeof here))
        return swi_call_failed_on(".", "getcwd", error);
    size_t size = strlen(here) + strlen(path) + 2;
    *absolute = malloc(size);
    if (!*absolute)
        return SW_NO_MEMORY(error);
    (void)snprintf(*absolute, size, "%s%s%s", here, is_relative ? "/" : "", path);
    return SW_OK;
}

sw_status swi_read_start(const char *path, size_t most, swi_bytes *text, sw_error *error) {
    int fd = swi_open_at(NULL, path, O_RDONLY, 0);
    if (fd < 0)
        return swi_call_failed_on(path, "open", error);
    ssize_t count = 1;
    swi_bytes_clear(text);
    while (count > 0 && text->size < most && swi_bytes_reserve(text, 4 * SWI_KIB)) {
        size_t room = swi_min(text->capacity, most) - text->size;
        SWI_RETRY(count, read(fd, text->data + text->size, room));
        text->size += count > 0 ? (size_t)count : 0;
    }
    sw_status status =
        count < 0 ? swi_call_failed_on(path, "read", error) : swi_bytes_check(text, error);
    (void)swi_close(fd);
    return status;
}

/* The file has the process's name in brackets, its state, 18 other fields and its start. Gives 0 if
 * it cannot be read, and UINT64_MAX for a process that has ended but is still listed. */
uint64_t swi_process_birth(uint64_t process) {
    char path[48];
    swi_bytes text = {0};
    (void)snprintf(path, sizeof path, "/proc/%" PRIu64 "/stat", process);
    sw_status status = swi_read_start(path, 4 * SWI_KIB, &text, &(sw_error){0});
    swi_add_u8(&text, '\0');
    const char *field = status == SW_OK && !text.failed ? strrchr(text.data, ')') : NULL;
    bool has_ended = field && field[1] && (field[2] == 'Z' || field[2] == 'X');
    for (int i = 0; i < 20 && field; i++)
        field = strchr(field + 1, ' ');
    uint64_t birth = has_ended ? UINT64_MAX : field ? 1 + strtoull(field, NULL, 10) : 0;
    swi_bytes_free(&text);
    return birth;
}

/* /proc may hide the processes of other users, but a signal of 0 still finds them. */
bool swi_process_lives(uint64_t process, uint64_t birth) {
    if (process == 0 || process > INT_MAX || (kill((pid_t)process, 0) != 0 && errno == ESRCH))
        return false;
    uint64_t found = swi_process_birth(process);
    return found == 0 || found == birth;
}

uint64_t swi_process_space(void) {
    swi_bytes text = {0};
    char space[64];
    (void)swi_read_start("/proc/sys/kernel/random/boot_id", 64, &text, &(sw_error){0});
    ssize_t size = readlink("/proc/self/ns/pid", space, sizeof space);
    swi_add(&text, space, size > 0 ? (size_t)size : 0);
    uint64_t bits = swi_hash(swi_bytes_view(&text), swi_host_id());
    swi_bytes_free(&text);
    return bits;
}
