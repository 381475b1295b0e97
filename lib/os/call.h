/* Making a system call; only for this folder. */
#ifndef SWI_CALL_H
#define SWI_CALL_H

#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "os/os.h"

/* Repeats a call that a signal interrupted. */
#define SWI_RETRY(result, call)                                                                    \
    do {                                                                                           \
        (result) = (call);                                                                         \
    } while ((result) < 0 && errno == EINTR)

/* The same for one that moves data, whose time is counted. */
#define SWI_TIMED(result, call)                                                                    \
    do {                                                                                           \
        double start_ = swi_now();                                                                 \
        SWI_RETRY(result, call);                                                                   \
        int cause_ = errno;                                                                        \
        swi_count_since(SW_COUNT_IO_NANOSECONDS, start_);                                          \
        errno = cause_;                                                                            \
    } while (0)

/* Meant to stay inside the kernel, but some network filesystems let it out. */
#define SWI_KERNEL_ENOTSUPP 524

/* The ways in which filesystems and sandboxes say that they lack a call. */
static inline bool swi_is_unsupported(int cause) {
    return cause == ENOSYS || cause == EOPNOTSUPP || cause == SWI_KERNEL_ENOTSUPP ||
           cause == EINVAL || cause == EPERM || cause == ENOLCK;
}

typedef struct swi_disk_name {
    char text[sizeof(swi_prefix) + NAME_MAX];
} swi_disk_name;

/* A file's name with the folder's prefix; *room may have to hold it. */
static inline const char *swi_prefixed(const swi_file *folder, const char *name,
                                       swi_disk_name *room) {
    if (!folder || !folder->prefix.text[0])
        return name;
    (void)snprintf(room->text, sizeof room->text, "%s%s", folder->prefix.text, name);
    return room->text;
}

/* Opens what exists. It returns a descriptor that is counted and closes on exec, or -1 with errno.
 */
int swi_open_at(int folder, const char *path, int flags);

sw_status swi_stat(const swi_file *file, struct stat *status, sw_error *error);

static inline sw_status swi_call_failed(const swi_file *file, const char *call, int cause,
                                        sw_error *error) {
    sw_fail(error, SW_E_IO, cause, "%s failed on file \"%s\"", call, file->name);
    return SW_E_IO;
}

#endif
