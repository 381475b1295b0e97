/* The calls on storage that only the library needs. The others are in stepwell_storage.h. */
#ifndef SWI_STORAGE_H
#define SWI_STORAGE_H

#include <errno.h>
#include <limits.h>
#include <stepwell_storage.h>

#include "base/system.h"

/* ---- plugin.c ---- */

/* Loads NAME.so from where plug-ins are looked for, and finds a symbol in it. *table is NULL if
 * there is no such file. `what` names the plug-in in a message. */
sw_status swi_load_plugin(const char *name, const char *symbol, const char *what,
                          const void **table, sw_error *error);

#define SWI_PLUGIN_FOLDER "stepwell-engines"

/* The storage of the folder, or if that is NULL, the one that the path chooses. */
sw_status swi_storage_of(const sw_file *folder, const char *path, const sw_storage **storage,
                         sw_error *error);

/* Whether each request to the path's storage takes long, and many should be under way at once. */
static inline bool swi_is_far(const char *path) {
    const sw_storage *storage;
    return swi_storage_of(NULL, path, &storage, &(sw_error){0}) == SW_OK &&
           storage->requests_in_flight > 0;
}

/* The error for an operation that a storage lacks. */
static inline sw_status swi_storage_cannot(const char *operation, sw_error *error) {
    return SW_FAIL(error, SW_E_UNSUPPORTED, "its storage cannot %s a file", operation);
}

/* The error for a call on a file that is closed, as that of a lock is in a forked child. */
static inline sw_status swi_closed(sw_error *error) {
    sw_fail(error, SW_E_IO, EBADF, "the file is closed");
    return SW_E_IO;
}

/* The error for a system call that failed on an open file. */
static inline sw_status swi_failed(const sw_file *file, const char *call, int cause,
                                   sw_error *error) {
    return file->name[0]
               ? sw_fail(error, SW_E_IO, cause, "%s failed on file \"%s\"", call, file->name)
               : sw_fail(error, SW_E_IO, cause, "%s failed on the file", call);
}

/* Where a storage uploads, a sync sends the last segment of each file again, and one put takes at
 * most 5 GiB. */
#define SWI_UPLOAD_SEGMENT_SIZE (32 * SWI_MIB)
#define SWI_LARGEST_UPLOAD ((uint64_t)5 << 30)

static inline bool swi_uploads(const sw_file *file) {
    return file->storage && file->storage->uploads;
}

/* ---- file.c ---- */

typedef struct swi_stored_name {
    char text[sizeof(sw_prefix) + NAME_MAX];
} swi_stored_name;

/* A file's name with the folder's prefix; *room may have to hold it. */
const char *swi_prefixed(const sw_file *folder, const char *name, swi_stored_name *room);

/* The damage error for a file that lacks bytes before `needed`. */
sw_status swi_cut_short(const char *name, uint64_t needed, sw_error *error);

/* These pass on the advice of sw_storage. */
void swi_will_grow(const sw_file *folder, sw_file *file, const sw_growth *growth);
void swi_will_trickle(sw_file *file, uint64_t end);
sw_status swi_has_grown(sw_file *file, sw_error *error);

static inline bool swi_goes_direct(const sw_file *file, uint64_t size) {
    return file->least_direct > 0 && size >= file->least_direct;
}

/* The first offset from `end` on at which the bytes can be written with no copy. */
static inline uint64_t swi_best_offset(const sw_file *file, uint64_t end, sw_string bytes) {
    return swi_goes_direct(file, bytes.size)
               ? end + (((uintptr_t)bytes.data - end) & file->direct_mask)
               : end;
}

/* ---- folder.c ---- */

/* Undoes sw_folder_create, as far as the folders are empty. */
void swi_folder_uncreate(const char *path, int created);

/* The same folder with no prefix. */
static inline sw_file swi_plain_folder(const sw_file *folder) {
    sw_file plain = *folder;
    plain.prefix = (sw_prefix){0};
    return plain;
}

/* SW_MISSING also if that cannot be told. */
sw_file_kind swi_kind_at(const char *path);

/* A file that is missing has size 0, and needs no syncing. */
sw_status swi_size_of(const sw_file *folder, const char *name, uint64_t *size, sw_error *error);
sw_status swi_sync_by_name(const sw_file *folder, const char *name, sw_error *error);

/* Truncates a file to `size`, unless it is shorter. That also frees space allocated ahead. */
sw_status swi_truncate_by_name(const sw_file *folder, const char *name, uint64_t size,
                               sw_error *error);

/* The size of a file, or of all the files in a folder. */
sw_status swi_disk_use(const char *path, uint64_t *bytes, sw_error *error);

/* Renames a file so that it loses the folder's prefix. */
sw_status swi_drop_prefix(const sw_file *folder, const char *name, sw_error *error);

/* The error for a file that was deleted or replaced under its writer, and a check that gives it. */
sw_status swi_gone(const char *name, sw_error *error);
sw_status swi_check_in_place(const sw_file *folder, const char *name, const sw_file *file,
                             sw_error *error);

/* ---- spool.c ---- */

#define SWI_SPOOL_MEMORY (256 * SWI_KIB) /* the default limit */

/* A spool's memory, with an allowance for a descriptor that keeps those few within a budget. */
static inline size_t swi_spool_weight(const sw_spool *spool) {
    return spool->capacity + (spool->scratch.storage ? 2 * SWI_SPOOL_MEMORY : 0);
}

/* ---- lock.c and claim.c ---- */

/* Waits for any fork that is under way. A fork copies descriptors before memory, so a file that was
 * just opened must not show in shared memory until then: the child would lack its descriptor. */
void swi_await_fork(void);

/* The error for a lock that is taken. */
sw_status swi_locked(sw_error *error);

/* As sw_claim_hold, but it reads the file even if the lease has not ended. That also tells a rank
 * that it sees rank 0's folder, and that nobody has deleted the dataset. */
sw_status swi_claim_check(const sw_claim *claim, sw_error *error);

/* ---- posix/ ---- */

extern const sw_storage swi_local_storage;

/* Makes an open local folder go by its absolute path, which it borrows. It can then only be listed,
 * and have its files opened and described. */
void swi_release_descriptor(sw_file *folder, const char *path);

/* A URL stays as it is, but fails unless a plug-in serves it. Release *absolute with free. */
sw_status swi_absolute_path(const char *path, char **absolute, sw_error *error);

/* Reads at most `most` bytes from the start of a local file or pipe. */
sw_status swi_read_start(const char *path, size_t most, swi_bytes *text, sw_error *error);

/* When a process of this machine started, which tells it from later ones of its id. It is 0 if the
 * process cannot be seen. */
uint64_t swi_process_birth(uint64_t process);
bool swi_process_lives(uint64_t process, uint64_t birth);

/* Bits that two processes share only if each can look the other up by its id: they differ between
 * machines, boots and containers. */
uint64_t swi_process_space(void);

#endif
