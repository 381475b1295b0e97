/* The storage for local and mounted filesystems. Every system call on a file is in this folder.
 *
 * It retries interruptions and short transfers, and its errors name the call, the file and the
 * cause. What a filesystem may lack, such as locks or control of write-back, is done without. */
#ifndef SWI_POSIX_H
#define SWI_POSIX_H

#include "storage/storage.h"

/* What this storage keeps in sw_file's `state`. */
typedef struct __attribute__((may_alias)) swi_posix_file {
    int fd;
    bool is_folder;
    bool is_read_only;
    const char *path; /* of a folder that has given up its descriptor; or NULL */

    /* The rest is for a file that grows. */
    uint32_t window; /* of write-behind, in bytes; 0 if it does not grow */
    bool keeps_cache, is_local, reserves, has_written;
    int direct_fd; /* 0 if there is none, since that number is never given to a file */
    uint64_t most_size, primed_end;
    uint64_t oldest_window; /* in which this handle may have left pages in the cache */
} swi_posix_file;

_Static_assert(sizeof(swi_posix_file) <= sizeof((sw_file){0}.state), "the state must fit");

static inline swi_posix_file *swi_posix(const sw_file *file) {
    return (swi_posix_file *)file->state;
}

/* Repeats a call that a signal interrupted. */
#define SWI_RETRY(result, call)                                                                    \
    do {                                                                                           \
        (result) = (call);                                                                         \
    } while ((result) < 0 && errno == EINTR)

/* Meant to stay inside the kernel, but some network filesystems let it out. */
#define SWI_KERNEL_ENOTSUPP 524

/* The ways in which filesystems and sandboxes say that they lack a call. */
static inline bool swi_is_unsupported(int cause) {
    return cause == ENOSYS || cause == EOPNOTSUPP || cause == SWI_KERNEL_ENOTSUPP ||
           cause == EINVAL || cause == EPERM || cause == ENOLCK;
}

/* ---- calls.c ---- */

/* The name to give a call beside the folder's `fd`. `room` has PATH_MAX bytes. */
const char *swi_name_in(const sw_file *folder, const char *name, char *room);

/* These describe errno, for a call on an open file or on a name. */
sw_status swi_call_failed(const sw_file *file, const char *call, sw_error *error);
sw_status swi_call_failed_on(const char *name, const char *call, sw_error *error);

/* Returns a descriptor that is counted and closes on exec, or -1 with errno. */
int swi_open_at(const sw_file *folder, const char *name, int flags, unsigned mode);

/* As close, for such a descriptor. */
int swi_close(int fd);

/* The filesystem's magic number, or 0 if it cannot be told. */
uint32_t swi_filesystem_type(const sw_file *file);

sw_status swi_write_fully(const sw_file *file, uint64_t offset, sw_string first, sw_string second,
                          sw_error *error);

/* ---- permissions.c ---- */

/* For a new file that is still private, which it stays where this is refused. */
void swi_posix_permit(int fd, sw_permissions wanted);

sw_status swi_posix_copy_permissions(sw_file *file, const char *model, uint32_t mode,
                                     sw_error *error);

/* ---- growth.c: operations of the table ---- */

sw_status swi_posix_write(sw_file *file, uint64_t offset, sw_string first, sw_string second,
                          sw_error *error);
void swi_posix_will_grow(const sw_file *folder, const char *name, sw_file *file,
                         const sw_growth *growth);
void swi_posix_will_trickle(sw_file *file, uint64_t end);
sw_status swi_posix_has_grown(sw_file *file, sw_error *error);

#endif
