/* What can be told of an HDF5 file without libhdf5: its signature, the two files that a writer may
 * keep beside it, and what they tell of that writer. This is inline because both the library
 * (through declaration.c) and the loaded part of the engine use it. */
#ifndef HDF5_PATHS_H
#define HDF5_PATHS_H

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "engine.h"

/* A longer name is replaced by its hash in the names beside it, so that those stay within the 143
 * bytes of the most limited filesystems. */
#define MAX_KEPT_NAME 100

typedef struct file_paths {
    char file[SW_PATH_SIZE];          /* /a/run.h5, with symbolic links resolved */
    char new_file[SW_PATH_SIZE + 32]; /* /a/.run.h5.stepwell-new: it has yet to take the path */
    char claim[SW_PATH_SIZE + 32];    /* /a/.run.h5.stepwell-writer: see sw_claim */
} file_paths;

static inline sw_status find_paths(const char *path, file_paths *paths, sw_error *error) {
    char hash[20];
    TRY(sw_path_resolve(path, paths->file, error));
    const char *name = strrchr(paths->file, '/') + 1;
    int folder = (int)(name - paths->file);
    if (strlen(name) > MAX_KEPT_NAME) {
        (void)snprintf(hash, sizeof hash, "%016" PRIx64, XXH3_64bits(name, strlen(name)));
        name = hash;
    }
    (void)snprintf(paths->new_file, sizeof paths->new_file, "%.*s.%s.stepwell-new", folder,
                   paths->file, name);
    (void)snprintf(paths->claim, sizeof paths->claim, "%.*s.%s.stepwell-writer", folder,
                   paths->file, name);
    return SW_OK;
}

#define HDF5_SIGNATURE "\211HDF\r\n\032\n"

/* The signature is at the start, or after a user block of a power of two from 512 bytes up. */
static inline sw_status find_signature(const sw_file *file, bool *found, sw_error *error) {
    char bytes[sizeof HDF5_SIGNATURE - 1];
    size_t got = sizeof bytes;
    *found = false;
    for (uint64_t at = 0; !*found && got == sizeof bytes; at = at ? 2 * at : 512) {
        TRY(sw_file_read_some(file, at, bytes, sizeof bytes, &got, error));
        *found = got == sizeof bytes && memcmp(bytes, HDF5_SIGNATURE, sizeof bytes) == 0;
    }
    return SW_OK;
}

/* False also if that cannot be told. */
static inline bool is_at_path(const sw_file *file, const char *path) {
    bool is_named = false;
    sw_error ignored;
    return sw_file_is_named(NULL, path, file, &is_named, &ignored) == SW_OK && is_named;
}

/* Makes a network filesystem drop what it has cached of a file, if that is out of date. NFS does so
 * on opening. FUSE drops the pages then, but keeps the size unless it is asked. */
static inline void revalidate(const char *path) {
    sw_file file;
    sw_error ignored;
    if (sw_file_open(NULL, path, SW_OPEN_READ, &file, &ignored) == SW_OK)
        sw_file_revalidate(&file);
    sw_file_close(&file);
}

/* Whether a Stepwell writer has the file open, going by its lock or else by its claim. */
static inline sw_lock_state test_writer(const sw_file *file, const file_paths *paths) {
    sw_lock_state state = sw_lock_test(file);
    return state == SW_LOCK_UNKNOWN
               ? sw_claim_test(&(sw_claim){.name = paths->claim, .stands_in = true})
               : state;
}

/* Takes HDF5's own lock, which keeps other HDF5 programs out until the file is closed. */
static inline sw_status exclude_programs(const sw_file *file, sw_exclusion whom, sw_error *error) {
    sw_lock_state state;
    TRY(sw_file_exclude(file, whom, &state, error));
    if (state != SW_LOCK_HELD)
        return SW_OK;
    sw_fail(error, SW_E_LOCKED, 0, "another program that %s HDF5 has it open",
            whom == SW_EXCLUDE_ALL ? "uses" : "writes");
    error->os_errno = EAGAIN;
    return SW_E_LOCKED;
}

#endif
