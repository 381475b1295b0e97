/* What only a local path can tell. */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "storage/posix/posix.h"

void swi_real_path(const char *path, char real[PATH_MAX]) {
    if (!realpath(path, real))
        (void)snprintf(real, PATH_MAX, "%s", path);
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

/* The file has the process's name in brackets, its state, 18 other fields and its start. */
uint64_t swi_process_birth(uint64_t process) {
    char path[48];
    swi_bytes text = {0};
    (void)snprintf(path, sizeof path, "/proc/%" PRIu64 "/stat", process);
    sw_status status = swi_read_start(path, 4 * SWI_KIB, &text, &(sw_error){0});
    swi_add_u8(&text, '\0');
    const char *field = status == SW_OK && !text.failed ? strrchr(text.data, ')') : NULL;
    bool lives = field && strncmp(field, ") Z", 3) != 0;
    for (int i = 0; i < 20 && field; i++)
        field = strchr(field + 1, ' ');
    uint64_t birth = lives && field ? 1 + strtoull(field, NULL, 10) : 0;
    swi_bytes_free(&text);
    return birth;
}
