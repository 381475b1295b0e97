/* What the library must know of the hdf5 engine before it loads it, or if it was built without it.
 * This file is part of libstepwell, and so must not use libhdf5. */
#include "../builtin.h"
#include "engine.h"
#include "signature.h"

static sw_recognition recognise(const char *path) {
    sw_file_info info;
    sw_file file;
    sw_error cause;
    bool found = false;
    if (sw_file_describe(NULL, path, &info, &cause) != SW_OK || info.kind != SW_FILE)
        return SW_NOT_MINE;
    sw_status status = sw_file_open(NULL, path, SW_OPEN_READ, &file, &cause);
    if (status == SW_OK)
        status = find_signature(&file, &found, &cause);
    sw_file_close(&file);
    if (status != SW_OK && cause.os_errno != ENOENT)
        return SW_UNREADABLE;
    return found ? SW_MINE : SW_NOT_MINE;
}

/* Rank 0 writes the one file. */
static void fit_settings(const sw_settings *asked, sw_settings *settings) {
    (void)asked;
    settings->aggregators = 1;
}

/* Few readers have HDF5's filters for other codecs, so those become zlib of a like effort. */
static void fit_compression(sw_compression *compression) {
    if (compression->codec == SW_CODEC_NONE || compression->codec == SW_CODEC_ZLIB)
        return;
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
    .unavailable = "Stepwell was built without HDF5, or stepwell-engines/hdf5.so is gone; install "
                   "HDF5 with its headers (libhdf5-dev), then reinstall Stepwell",
};
