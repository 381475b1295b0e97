/* Where bytes live: what a storage implements, and the calls through which the library, its engines
 * and the command reach any storage.
 *
 * A storage is a table of operations on named files in folders. The path that is opened chooses it:
 * a plain path means the local filesystem, and a URL the plug-in of its scheme. Every file that is
 * opened in a folder belongs to that folder's storage, so no caller holds a descriptor.
 *
 * Where a call takes a folder and a name, the folder may be NULL, and the name is then a path.
 * Messages call a file that was opened by its path "the file", and leave naming it to the caller.
 * Failures are SW_E_IO with an os_errno, also from a storage that is no filesystem: callers go by
 * ENOENT, EEXIST and ENOTDIR. The rules of stepwell_engine.h hold here too.
 */
#ifndef STEPWELL_STORAGE_H
#define STEPWELL_STORAGE_H

#include <stepwell_engine.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct sw_storage sw_storage;

#define SW_PATH_SIZE 4096 /* room for any path, with its NUL */

/* Who may use a file. A mode of 0 leaves that to the umask. */
typedef struct sw_permissions {
    uint32_t mode, group;
} sw_permissions;

/* Lets a second set of files share a folder: in the storage, their names start with `text`. Calls
 * on the folder take and give names without it, and see no other files. But with `falls_back`, they
 * find a file under its plain name if it has no other. */
typedef struct sw_prefix {
    char text[23];
    bool falls_back;
} sw_prefix;

/* An open file or folder; all zero is closed. A copy borrows it. The struct is final. */
typedef struct sw_file {
    const sw_storage *storage;
    uint64_t state[8]; /* the storage's own; it starts as all zero */
    char name[32];     /* for messages */

    /* Why a sync or a write-back failed. A system reports that only once, and this remembers. */
    int lost_errno;

    /* A storage sets these if writes of at least `least_direct` bytes are fastest at an offset that
     * has the bits of `direct_mask` in common with their address in memory. */
    uint64_t least_direct, direct_mask;

    /* The caller may set these on a folder. They apply to the files in it. */
    sw_prefix prefix;
    sw_permissions permissions; /* of those that are created */
} sw_file;

typedef enum sw_access {
    SW_OPEN_FOLDER = 0,
    SW_OPEN_READ = 1,
    SW_OPEN_UPDATE = 2,
    SW_OPEN_CREATE = 3,  /* update, creating the file if it is missing */
    SW_OPEN_NEW = 4,     /* the same, but EEXIST if the file is there */
    SW_OPEN_PRIVATE = 5, /* a new file that only its owner may use */
    /* As SW_OPEN_READ, but ENOENT may come only with a read. That saves a round trip where a
     * storage `uploads`; any other gets SW_OPEN_READ in its place. */
    SW_OPEN_LATER = 6
} sw_access;

typedef enum sw_file_kind {
    SW_MISSING = 0,
    SW_FILE = 1,
    SW_FOLDER = 2,
    SW_SPECIAL = 3 /* such as a pipe or a device */
} sw_file_kind;

/* All zero if there is no such file. The struct is final. */
typedef struct sw_file_info {
    sw_file_kind kind;
    sw_permissions permissions;
    uint64_t size;
    uint64_t identity[2]; /* differs between two files that exist at one time */
    /* When its bytes last changed, and when anything about it did: in nanoseconds since 1970. */
    uint64_t modified, changed;
} sw_file_info;

typedef enum sw_lock_state {
    SW_LOCK_FREE = 0,
    SW_LOCK_HELD = 1,
    SW_LOCK_UNKNOWN = 2 /* the storage or the filesystem has no locks */
} sw_lock_state;

/* Which other programs to keep from a file. */
typedef enum sw_exclusion {
    SW_EXCLUDE_NOBODY = 0,
    SW_EXCLUDE_WRITERS = 1,
    SW_EXCLUDE_ALL = 2
} sw_exclusion;

/* How a file that grows at its end will be written. */
typedef struct sw_growth {
    bool is_bulk;       /* it takes much data: `io_path` applies, and space may be reserved ahead */
    bool in_background; /* nobody waits for the writes */
    sw_io_path io_path;
    uint64_t most_size; /* 0: no limit */
    bool saves_room;    /* reserve none: the file may end far short of `most_size` */
} sw_growth;

typedef sw_status (*sw_name_visitor)(void *context, const char *name, sw_error *error);

/* ---- What a storage implements -----------------------------------------------------------------
 * Names reach it with their prefix, and a path as the whole URL. Several threads may call it at
 * once, and on the same file if that is const. Open files must stay usable in a forked child. */

struct sw_storage {
    size_t struct_size; /* set with SW_SIZED */

    /* How the executor reads: how many requests to keep under way, up to 256, unless read_threads
     * or memory_limit says otherwise, or 0 as for a local disk; and the widest gap between two
     * ranges that is cheaper to read than to skip. */
    unsigned requests_in_flight;
    size_t merge_gap;

    /* A file that it creates gets the permissions of `folder`. */
    sw_status (*open)(const sw_file *folder, const char *name, sw_access access, sw_file *file,
                      sw_error *error);
    sw_status (*close)(sw_file *file, sw_error *error);
    /* Reads up to `size` bytes, and fewer only at the end of the file. */
    sw_status (*read)(const sw_file *file, uint64_t offset, void *data, size_t size, size_t *got,
                      sw_error *error);
    /* Describes `name` in `folder`, or with `name` NULL, that open file or folder itself. A name
     * that is missing is no failure. */
    sw_status (*describe)(const sw_file *folder, const char *name, sw_file_info *info,
                          sw_error *error);
    /* Visits in any order, and without "." and "..". The visitor may remove and rename files. */
    sw_status (*list)(const sw_file *folder, sw_name_visitor visit, void *context, sw_error *error);

    /* Any of the rest may be NULL, which is how a storage says what it can do. Without one of these
     * five, the call gives SW_E_UNSUPPORTED. */
    sw_status (*write)(sw_file *file, uint64_t offset, sw_string first, sw_string second,
                       sw_error *error);
    sw_status (*truncate)(const sw_file *file, uint64_t size, sw_error *error);
    sw_status (*remove)(const sw_file *folder, const char *name, sw_file_kind kind,
                        sw_error *error);
    sw_status (*rename)(const sw_file *folder, const char *from, const char *to, sw_error *error);
    /* Renames atomically, if the filesystem can; else SW_E_UNSUPPORTED. With `exchanges` the two
     * files swap their names, and without it a file `to` gives EEXIST. */
    sw_status (*rename_keeping)(const sw_file *folder, const char *from, const char *to,
                                bool exchanges, sw_error *error);

    /* Without one of these, there is nothing to do. */
    sw_status (*make_folder)(const char *path, sw_error *error);
    sw_status (*sync)(sw_file *file, sw_error *error); /* of a folder: its names */
    /* Takes or drops the one exclusive lock of a file. *state is what a taker found it in. */
    sw_status (*lock)(const sw_file *file, bool takes, sw_lock_state *state, sw_error *error);
    /* Without it, a follower cannot tell a dead writer from a slow one, and waits on. */
    sw_lock_state (*test_lock)(const sw_file *file);
    /* Whether other machines may fail to see a lock on the file. */
    bool (*locks_locally)(const sw_file *file);
    /* As sw_file_exclude and sw_file_copy_permissions. */
    sw_status (*exclude)(const sw_file *file, sw_exclusion whom, sw_lock_state *state,
                         sw_error *error);
    sw_status (*copy_permissions)(sw_file *file, const char *model, uint32_t mode, sw_error *error);
    /* Forgets what it knew of a file that another machine may have changed. */
    void (*revalidate)(const sw_file *file);

    /* Advice on a file that grows: before it is written; when small writes will follow `end`, where
     * it may then leave zeros; and when it has stopped growing. `name` is the file's in `folder`.
     */
    void (*will_grow)(const sw_file *folder, const char *name, sw_file *file,
                      const sw_growth *growth);
    void (*will_trickle)(sw_file *file, uint64_t end);
    sw_status (*has_grown)(sw_file *file, sw_error *error);

    /* It is an object store. Others see a file's bytes only once it is synced, or once it is closed
     * and its folder is synced; all its bytes travel each time; and only one process may write it.
     * Its lock makes the claim too. */
    bool uploads;
};

/* The plug-in for the URLs SCHEME://... is a shared object SCHEME.storage.so that defines this. It
 * is looked for where engines are. Without one of their own, s3 and https go to that of http. */
SW_API extern const sw_storage sw_storage_plugin;

/* ---- Files ----------------------------------------------------------------------------------- */

/* SW_E_UNSUPPORTED for a URL that no plug-in serves. */
SW_API sw_status sw_file_open(const sw_file *folder, const char *name, sw_access access,
                              sw_file *file, sw_error *error);

/* A private file with no name: in `folder` if that is local, and otherwise in TMPDIR. */
SW_API sw_status sw_scratch_open(const sw_file *folder, sw_file *file, sw_error *error);

/* Closes a file that was written: some filesystems report failed writes only now. */
SW_API sw_status sw_file_finish(sw_file *file, sw_error *error);

/* The same, where a failure does not matter. Both accept a closed file. */
SW_API void sw_file_close(sw_file *file);

/* Reads up to `size` bytes, and fewer only at the end of the file. */
SW_API sw_status sw_file_read_some(const sw_file *file, uint64_t offset, void *data, size_t size,
                                   size_t *got, sw_error *error);

/* Reads exactly `size` bytes; a file that ends sooner gives SW_E_CORRUPT. */
SW_API sw_status sw_file_read(const sw_file *file, uint64_t offset, void *data, size_t size,
                              sw_error *error);

/* Writes all of `first` and then of `second`, which may be empty. */
SW_API sw_status sw_file_write(sw_file *file, uint64_t offset, sw_string first, sw_string second,
                               sw_error *error);

SW_API sw_status sw_file_size(const sw_file *file, uint64_t *size, sw_error *error);
SW_API sw_status sw_file_truncate(const sw_file *file, uint64_t size, sw_error *error);

/* Makes the bytes survive a power cut, and for a file that is open only for reading, its
 * permissions too. After one failure, every later sync of the file fails too. */
SW_API sw_status sw_file_sync(sw_file *file, sw_error *error);

/* Gives an open file or folder the owner, the group and the access lists of the one at the path
 * `model`, as far as that is allowed, and then `mode`. If the group or a list could not be kept,
 * the group gets no more than everyone has. */
SW_API sw_status sw_file_copy_permissions(sw_file *file, const char *model, uint32_t mode,
                                          sw_error *error);

/* Makes a network filesystem ask its server about the file again. */
SW_API void sw_file_revalidate(const sw_file *file);

/* ---- Folders and names ----------------------------------------------------------------------- */

/* Describes what a name leads to, or with `name` NULL, the open file or folder `folder` itself. */
SW_API sw_status sw_file_describe(const sw_file *folder, const char *name, sw_file_info *info,
                                  sw_error *error);

/* Whether the name leads to the open file. */
SW_API sw_status sw_file_is_named(const sw_file *folder, const char *name, const sw_file *file,
                                  bool *is_named, sw_error *error);

/* It is no error if the file is missing. */
SW_API sw_status sw_file_remove(const sw_file *folder, const char *name, sw_error *error);

/* Replaces any file `to` atomically. */
SW_API sw_status sw_file_rename(const sw_file *folder, const char *from, const char *to,
                                sw_error *error);

/* Replaces nothing: EEXIST if there is a file `to`. Where the storage cannot promise that, this
 * looks first and then renames. */
SW_API sw_status sw_file_rename_new(const sw_file *folder, const char *from, const char *to,
                                    sw_error *error);

/* Swaps the names of two files or folders atomically, or gives SW_E_UNSUPPORTED. */
SW_API sw_status sw_file_exchange(const sw_file *folder, const char *one, const char *other,
                                  sw_error *error);

/* Creates a folder and its missing parents, and counts those that it made. */
SW_API sw_status sw_folder_create(const char *path, int *created, sw_error *error);

/* Syncs a folder's names, and those of `parents` folders above it. */
SW_API sw_status sw_folder_sync(const sw_file *folder, int parents, sw_error *error);

SW_API sw_status sw_folder_list(const sw_file *folder, sw_name_visitor visit, void *context,
                                sw_error *error);

/* Removes a folder and all that is in it. It follows no symbolic link. */
SW_API sw_status sw_folder_remove(const sw_file *folder, const char *name, sw_error *error);

/* ---- Paths ----------------------------------------------------------------------------------- */

/* Whether it is a path of the filesystem, and no URL. */
SW_API bool sw_path_is_local(const char *path);

/* The absolute path without symbolic links at which a file is, or would be created. A URL stays as
 * it is, and so does a path that gives a failure. */
SW_API sw_status sw_path_resolve(const char *path, char resolved[SW_PATH_SIZE], sw_error *error);

/* Creates the missing folders above a path, and counts them. */
SW_API sw_status sw_path_create_parents(const char *path, int *created, sw_error *error);

/* Makes a path survive a power cut: syncs the folder that holds it, and `parents` above that. */
SW_API sw_status sw_path_sync(const char *path, int parents, sw_error *error);

/* Creates a local folder that only its owner may enter. `path` ends in XXXXXX, which is replaced so
 * that the name is new. */
SW_API sw_status sw_path_create_private(char *path, sw_error *error);

/* ---- Spools ----------------------------------------------------------------------------------
 * Bytes that are added at the end and then read anywhere. The newest stay in bounded memory, which
 * counts against memory_limit, and the rest go to a scratch file. */

/* All zero is empty. The caller may set the first two members, and read all. It is final. */
typedef struct sw_spool {
    /* The path of the output whose data this is. The scratch file then goes beside that and not to
     * TMPDIR, and the memory counts as SW_MEMORY_BUFFERS. */
    const char *output;
    size_t limit; /* on the memory; 0 for 256 KiB */
    uint64_t size;

    uint64_t spilled; /* the first so many bytes are in the file */
    sw_file scratch;
    char *memory; /* holds the bytes after those */
    size_t capacity;
} sw_spool;

SW_API sw_status sw_spool_add(sw_spool *spool, const void *data, size_t size, sw_error *error);

/* The bytes must all have been added. */
SW_API sw_status sw_spool_read(const sw_spool *spool, uint64_t offset, void *data, size_t size,
                               sw_error *error);
SW_API sw_status sw_spool_overwrite(sw_spool *spool, uint64_t offset, const void *data, size_t size,
                                    sw_error *error);

/* Moves what is in memory to the file. */
SW_API sw_status sw_spool_spill(sw_spool *spool, sw_error *error);

/* Both leave it empty, and the first keeps its memory. */
SW_API void sw_spool_clear(sw_spool *spool);
SW_API void sw_spool_free(sw_spool *spool);

/* ---- Caches of bytes -------------------------------------------------------------------------
 * Where each request takes long, a reader keeps pieces of its files. A piece is far larger than a
 * small read, and larger still in a scan. Threads and forked children may share a cache, and bytes
 * that several want at once are fetched once. It takes 64 MiB at most, or a quarter of
 * memory_limit.
 */

typedef struct sw_byte_cache sw_byte_cache;

/* The struct is final. */
typedef struct sw_far_file {
    uint64_t key; /* tells it from the cache's other files; not 0 */
    /* As sw_file_read_some. */
    sw_status (*read)(void *context, uint64_t offset, void *data, size_t size, size_t *got,
                      sw_error *error);
    void *context;
} sw_far_file;

SW_API sw_status sw_byte_cache_new(uint64_t memory_limit, sw_byte_cache **cache, sw_error *error);
SW_API void sw_byte_cache_free(sw_byte_cache *cache); /* accepts NULL */

/* As sw_file_read_some. Bytes, and where the file ends, are as they were when they were fetched. */
SW_API sw_status sw_byte_cache_read(sw_byte_cache *cache, const sw_far_file *file, uint64_t offset,
                                    void *data, size_t size, size_t *got, sw_error *error);

/* Makes the next read of these bytes fetch them anew. */
SW_API void sw_byte_cache_forget(sw_byte_cache *cache, uint64_t key, uint64_t start, uint64_t end);

/* ---- Locks ----------------------------------------------------------------------------------- */

/* The one exclusive lock on a file. It ends with the process, and no forked child has it. All zero
 * is released; while it is taken it must not move. The struct is final. */
typedef struct sw_lock {
    sw_file file;
    bool held; /* false where there are no locks */
    struct sw_lock *next;
} sw_lock;

/* Opens the file and locks it; SW_E_LOCKED if it is taken. Release it also after a failure. */
SW_API sw_status sw_lock_take(const sw_file *folder, const char *name, sw_access access,
                              sw_lock *lock, sw_error *error);
SW_API void sw_lock_release(sw_lock *lock);

/* Releases a lock whose file was written, and reports as sw_file_finish does. */
SW_API sw_status sw_lock_finish(sw_lock *lock, sw_error *error);

/* Tells whether anyone else holds the file's lock, without taking it. */
SW_API sw_lock_state sw_lock_test(const sw_file *file);

/* Sets the other kind of lock, by which programs such as HDF5 keep each other from a file: flock on
 * a filesystem. It lasts until the file is closed. *state is SW_LOCK_HELD if another program's lock
 * is in the way. */
SW_API sw_status sw_file_exclude(const sw_file *file, sw_exclusion whom, sw_lock_state *state,
                                 sw_error *error);

/* ---- Claims ----------------------------------------------------------------------------------
 * Some filesystems have no locks, or separate ones for each machine. So a writer also keeps a small
 * file, its claim, that names it by a random token. The claim is a lease: the writer reads the
 * token again before it changes the dataset, unless it did so a moment ago. A second writer, which
 * must be able to restart a killed job, overwrites the token and waits for that moment to pass. */

/* What the file holds. */
typedef struct sw_claimant {
    uint64_t token, host;
    uint64_t process, birth; /* its id, and when it started; or zeros */
    uint64_t checksum;
} sw_claimant;

/* This process, with a new token. */
SW_API sw_claimant sw_own_claimant(void);

/* Whether its process lives, which can be told only on its own machine. */
SW_API sw_lock_state sw_claimant_state(const sw_claimant *claimant);

/* All zero is no claim. The struct is final. */
typedef struct sw_claim {
    /* The caller sets these, and `token` too in a process that only checks another's claim. */
    sw_file folder; /* borrowed; or closed, and `name` is then a path */
    const char *name;
    double *valid_until; /* the lease's end, at first 0; processes of one machine may share it */
    uint64_t token;

    /* The claim only stands in for the lock. It is not made where the lock is enough, nor in a
     * folder that takes no new file, and it refuses a rival who is known to be alive. */
    bool stands_in;

    uint64_t taker; /* the process that has taken it, or 0 */
    bool had_claimant;
    sw_claimant earlier;
} sw_claim;

/* Comes after sw_lock_take on the dataset's lock. Release the claim also after a failure. */
SW_API sw_status sw_claim_take(sw_claim *claim, const sw_lock *lock, sw_error *error);

/* Comes before each change to the dataset, on any thread; `claim` may be NULL. SW_E_LOCKED if the
 * file names another writer, and SW_E_IO with ENOENT if it is gone. */
SW_API sw_status sw_claim_hold(const sw_claim *claim, sw_error *error);

/* With `unchanged`, the claim goes back to whom it was taken from. A forked child leaves it. */
SW_API void sw_claim_release(sw_claim *claim, bool unchanged);

/* Tells as sw_lock_test does whether the claim's writer lives, which it can only on that writer's
 * machine. No file means no writer, unless the claim `stands_in`. */
SW_API sw_lock_state sw_claim_test(const sw_claim *claim);

#ifdef __cplusplus
}
#endif
#endif
