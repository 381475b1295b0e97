/* The seam to the operating system: every call on files is made in this folder.
 *
 * These wrappers retry interruptions and short transfers, and their errors name the call, the file
 * and the cause. What a filesystem may lack (locks, write-back control) is done without. */
#ifndef SWI_OS_H
#define SWI_OS_H

#include <errno.h>
#include <limits.h>
#include <pthread.h>

#include "base/bytes.h"

/* ---- file.c ---- */

#define SWI_FILE_NAME_SIZE 32

/* How swi_write_behind treats a file. */
typedef struct swi_bulk {
    bool keeps_cache, reserves, direct_open;
    int direct_fd;
    uint64_t page_mask, most_size;
    size_t least_direct; /* 0: never */
    bool has_written;
    uint64_t primed_end;
    uint64_t oldest_window; /* in which this handle may have left pages in the cache */
} swi_bulk;

/* Who may use a file. A mode of 0 leaves that to the umask. */
typedef struct swi_permissions {
    uint32_t mode, group;
} swi_permissions;

/* Lets a second set of files share a folder: on disk, their names start with `text`. Calls on the
 * folder take and give names without it, and see no other files. But with `falls_back`, they find
 * a file under its plain name if it has no other. */
typedef struct swi_prefix {
    char text[23];
    bool falls_back;
} swi_prefix;

/* A file or a folder. All zero is closed. */
typedef struct swi_file {
    int fd;
    bool open;
    /* The system reports a failed write-back once and then forgets it; this remembers. */
    int lost_errno;
    char name[SWI_FILE_NAME_SIZE];
    swi_bulk bulk;
    swi_prefix prefix;           /* of a folder's files */
    swi_permissions permissions; /* of the files that are created in a folder */
} swi_file;

typedef enum swi_access {
    SWI_READ,
    SWI_UPDATE,
    SWI_CREATE,    /* update, creating the file if it is missing */
    SWI_CREATE_NEW /* the same, but it fails with EEXIST if the file is there */
} swi_access;

/* With `folder` NULL, `name` is a path. */
sw_status swi_file_open(const swi_file *folder, const char *name, swi_access access, swi_file *file,
                        sw_error *error);

/* A nameless file in `folder`, or if that is NULL in the system's place for them. */
sw_status swi_scratch_open(const swi_file *folder, swi_file *file, sw_error *error);

void swi_file_close(swi_file *file);

/* Closes a file that was written: some filesystems report failed writes only now. */
sw_status swi_file_finish(swi_file *file, sw_error *error);

/* Reads up to `size` bytes, fewer only at the end of the file. */
sw_status swi_read_some(const swi_file *file, uint64_t offset, void *data, size_t size, size_t *got,
                        sw_error *error);

/* Reads exactly `size` bytes; a file that ends sooner is damaged. */
sw_status swi_read(const swi_file *file, uint64_t offset, void *data, size_t size, sw_error *error);

/* The damage error for a file that lacks bytes before `needed`. */
sw_status swi_cut_short(const char *name, uint64_t needed, sw_error *error);

/* Writes `first` and then `second`, which may be empty, in one call. */
sw_status swi_write(const swi_file *file, uint64_t offset, sw_string first, sw_string second,
                    sw_error *error);

sw_status swi_file_size(const swi_file *file, uint64_t *size, sw_error *error);
sw_status swi_file_permissions(const swi_file *file, swi_permissions *permissions, sw_error *error);
sw_status swi_truncate(const swi_file *file, uint64_t size, sw_error *error);
sw_status swi_sync(swi_file *file, sw_error *error);

/* Makes a network filesystem ask its server for the file's size again. */
void swi_revalidate(const swi_file *file);

/* ---- lock.c ---- */

/* The one exclusive lock on a file. It ends with the process, and no forked child has it. All zero
 * is released; in between it must not move. */
typedef struct swi_lock {
    swi_file file;
    bool held; /* false where the filesystem has no locks */
    struct swi_lock *next;
} swi_lock;

/* SW_E_LOCKED if it is taken. Release it also after a failure. */
sw_status swi_lock_take(const swi_file *folder, const char *name, swi_access access, swi_lock *lock,
                        sw_error *error);
void swi_lock_release(swi_lock *lock);

/* The error for a lock that is taken. */
sw_status swi_locked(sw_error *error);

typedef enum swi_lock_state {
    SWI_LOCK_FREE,
    SWI_LOCK_HELD,
    SWI_LOCK_UNKNOWN
} swi_lock_state;
swi_lock_state swi_lock_test(const swi_file *file);

/* ---- bulk.c ---- */

/* swi_write for the growing end of a file, which keeps its share of the page cache bounded. */
sw_status swi_write_behind(swi_file *file, uint64_t offset, sw_string first, sw_string second,
                           sw_error *error);

/* For a file that grows by small writes, and in which nobody is writing at or past `end`. It may
 * leave zeros there. */
void swi_prime(swi_file *file, uint64_t end);

/* For a file that will grow no more: ends the write-behind, so that none of it stays cached. */
sw_status swi_write_out(swi_file *file, sw_error *error);

/* Readies a file for much data. Until it is truncated, it may then hold space past its end, but not
 * past `most_size` unless that is 0. */
void swi_tune_for_bulk(const swi_file *folder, swi_file *file, sw_io_path path, bool in_background,
                       uint64_t most_size);

bool swi_goes_direct(const swi_file *file, uint64_t size);

/* Where, from `end` on, the bytes are best written. A direct write needs no copy if they lie in the
 * file as they do in memory, page for page. */
uint64_t swi_bulk_offset(const swi_file *file, uint64_t end, sw_string bytes);

/* ---- folder.c ---- */

sw_status swi_folder_open(const char *path, swi_file *folder, sw_error *error);

/* Creates the folder and its missing parents, and counts those that it made. */
sw_status swi_folder_create(const char *path, int *created, sw_error *error);

/* Undoes that, as far as they are empty. */
void swi_folder_uncreate(const char *path, int created);

/* The same folder with no prefix. It borrows the descriptor. */
static inline swi_file swi_plain_folder(const swi_file *folder) {
    swi_file plain = *folder;
    plain.prefix = (swi_prefix){0};
    return plain;
}

/* Syncs the folder's entries, and those of `parents` folders above it. */
sw_status swi_folder_sync(const swi_file *folder, int parents, sw_error *error);

typedef sw_status (*swi_entry_visitor)(void *context, const char *name, sw_error *error);
sw_status swi_folder_list(const swi_file *folder, swi_entry_visitor visit, void *context,
                          sw_error *error);

/* A file that is missing has size 0, and needs no removing or syncing. */
sw_status swi_size_of(const swi_file *folder, const char *name, uint64_t *size, sw_error *error);
sw_status swi_remove(const swi_file *folder, const char *name, sw_error *error);
sw_status swi_sync_by_name(const swi_file *folder, const char *name, sw_error *error);

/* Truncates a file to `size`, unless it is shorter. That also frees space allocated ahead. */
sw_status swi_cut_back(const swi_file *folder, const char *name, uint64_t size, sw_error *error);

/* The size of a file, or of all the files in a folder. */
sw_status swi_disk_use(const char *path, uint64_t *bytes, sw_error *error);

sw_status swi_rename(const swi_file *folder, const char *from, const char *to, sw_error *error);

/* Renames a file so that it loses the folder's prefix. */
sw_status swi_drop_prefix(const swi_file *folder, const char *name, sw_error *error);

/* Whether that name leads to the open file. With `folder` NULL it is a path. */
sw_status swi_is_named(const swi_file *folder, const char *name, const swi_file *file,
                       bool *is_named, sw_error *error);

bool swi_exists(const char *path);
bool swi_is_folder(const char *path);
bool swi_is_file(const char *path);

/* Taken for a path, "s3://bucket/x" would make a local folder "s3:". */
sw_status swi_refuse_url(const char *path, sw_error *error);

/* The path without symbolic links, or as it is if that cannot be told. */
void swi_real_path(const char *path, char real[PATH_MAX]);

/* Release *absolute with free. */
sw_status swi_absolute_path(const char *path, char **absolute, sw_error *error);

/* Reads at most `most` bytes from the start of a file or a pipe. */
sw_status swi_read_start(const char *path, size_t most, swi_bytes *text, sw_error *error);

/* ---- process.c ---- */

/* Seconds on a clock that never jumps. */
double swi_now(void);
void swi_sleep(double seconds);

/* Counts the time since `start`, which is from swi_now. */
static inline void swi_count_since(sw_counter counter, double start) {
    sw_add_to_counter(counter, (int64_t)((swi_now() - start) * 1e9));
}

/* Bits that differ between calls and processes; not for secrets. */
uint64_t swi_random(void);

/* The thread takes none of the program's signals, only those of its own faults. */
sw_status swi_thread_start(pthread_t *thread, void *(*run)(void *), void *context, sw_error *error);

/* Bits that differ between machines, as far as their names do. */
uint64_t swi_host_id(void);

uint64_t swi_process_id(void);

/* When a process of this machine started, which tells it from later ones of its id. It is 0 if the
 * process has ended or cannot be seen. */
uint64_t swi_process_birth(uint64_t process);

uint64_t swi_descriptor_limit(void);
uint64_t swi_processor_count(void);

#endif
