/* What the library must know of the hdf5 engine before it loads it, or if it was built without it.
 * This file is part of libstepwell, and so must not use libhdf5. */
#include "../builtin.h"
#include "paths.h"

static sw_recognition recognise(const char *path) {
    sw_file_info info;
    SCOPED(sw_file_close) sw_file file = {0};
    sw_error cause;
    bool found = false;
    if (sw_file_describe(NULL, path, &info, &cause) != SW_OK || info.kind != SW_FILE)
        return SW_NOT_MINE;
    sw_status status = sw_file_open(NULL, path, SW_OPEN_READ, &file, &cause);
    if (status == SW_OK)
        status = find_signature(&file, &found, &cause);
    if (status != SW_OK && cause.os_errno != ENOENT)
        return SW_UNREADABLE;
    return found ? SW_MINE : SW_NOT_MINE;
}

/* HDF5's newest superblock has a flag for a writer, and another for one that lets readers in and so
 * holds no lock. */
static bool is_marked_open(const sw_file *file, bool has_locks) {
    enum {
        VERSION_AT = 8,
        FLAGS_AT = 11,
        WRITING = 1,
        WRITING_UNLOCKED = 4
    };
    unsigned char start[FLAGS_AT + 1];
    sw_error ignored;
    return sw_file_read(file, 0, start, sizeof start, &ignored) == SW_OK &&
           memcmp(start, HDF5_SIGNATURE, VERSION_AT) == 0 && start[VERSION_AT] >= 3 &&
           start[FLAGS_AT] & (has_locks ? WRITING_UNLOCKED : WRITING);
}

/* It tests the locks of any file, since a writer may not have written the signature yet. */
static sw_writer_sign find_writer(const char *path) {
    SCOPED(sw_file_close) sw_file file = {0};
    file_paths paths;
    sw_file_info info;
    sw_error ignored;
    if (find_paths(path, &paths, &ignored) != SW_OK ||
        sw_file_describe(NULL, path, &info, &ignored) != SW_OK || info.kind != SW_FILE)
        return SW_SIGN_NONE;
    sw_lock_state ours = SW_LOCK_UNKNOWN, theirs = SW_LOCK_UNKNOWN;
    if (sw_file_open(NULL, path, SW_OPEN_READ, &file, &ignored) == SW_OK) {
        ours = sw_lock_test(&file);
        (void)sw_file_exclude(&file, SW_EXCLUDE_WRITERS, &theirs, &ignored);
    }
    if (ours == SW_LOCK_HELD || theirs == SW_LOCK_HELD)
        return SW_SIGN_ALIVE;
    bool has_locks = ours == SW_LOCK_FREE && theirs == SW_LOCK_FREE;
    if (is_marked_open(&file, has_locks))
        return SW_SIGN_UNCLOSED;
    if (has_locks)
        return SW_SIGN_NONE;
    /* A file looks closed while its replacement is being written beside it. */
    (void)sw_file_describe(NULL, paths.new_file, &info, &ignored);
    return info.kind == SW_MISSING ? SW_SIGN_UNTESTED : SW_SIGN_UNCLOSED;
}

/* Rank 0 writes the one file. */
static void fit_settings(const sw_settings *asked, sw_settings *settings) {
    (void)asked;
    settings->aggregators = 1;
}

/* Few readers have HDF5's filters for other codecs, so those become zlib of a like effort. */
static void fit_compression(sw_compression *compression) {
    compression->chunk_size = 0;
    if (compression->codec == SW_CODEC_NONE || compression->codec == SW_CODEC_ZLIB)
        return;
    if (compression->codec == SW_CODEC_JPEG)
        compression->level = 0;
    compression->codec = SW_CODEC_ZLIB;
    compression->level = (int)least(greatest((uint64_t)compression->level / 2, 1), 9);
}

const sw_engine swi_hdf5_engine = {
    .abi = SW_ENGINE_ABI,
    .capabilities = HDF5_CAPABILITIES,
    .name = "hdf5",
    .keys = (const char *const[]){"buffer_size", "sync", "compression", "variables", NULL},
    .fit_settings = fit_settings,
    .fit_compression = fit_compression,
    .recognise = recognise,
    .extensions = (const char *const[]){".h5", ".hdf5", ".hdf", ".he5", NULL},
    .find_writer = find_writer,
    .unavailable = "Stepwell was built without HDF5, or stepwell-engines/hdf5.so is gone; install "
                   "HDF5 with its headers (libhdf5-dev), then reinstall Stepwell",
};
