#include "api/recognise.h"

#include <limits.h>
#include <stdio.h>
#include <strings.h>

#include "api/engines.h"
#include "builtin.h"
#include "native/format/header.h"

static bool writes_files(const char *engine) {
    return strcmp(engine, swi_flush_engine.name) == 0 ||
           strcmp(engine, swi_hold_engine.name) == 0 || strcmp(engine, SWI_HDF5_ENGINE) == 0;
}

/* HDF5's signature is at the start, or after a user block of a power of two from 512 bytes up. */
static bool is_hdf5(const char *path, bool if_unreadable) {
    static const char signature[] = "\211HDF\r\n\032\n";
    char found[sizeof signature - 1];
    size_t got = sizeof found;
    bool matches = false;
    sw_file file;
    sw_error cause;
    if (swi_kind_at(path) != SW_FILE)
        return false;
    sw_status status = sw_file_open(NULL, path, SW_OPEN_READ, &file, &cause);
    for (uint64_t at = 0; status == SW_OK && got == sizeof found && !matches;
         at = at ? 2 * at : 512) {
        status = sw_file_read_some(&file, at, found, sizeof found, &got, &cause);
        matches = got == sizeof found && memcmp(found, signature, sizeof found) == 0;
    }
    sw_file_close(&file);
    return status == SW_OK ? matches : if_unreadable && cause.os_errno != ENOENT;
}

static bool is_native(const char *path) {
    sw_file folder;
    sw_file header = {0};
    sw_error ignored;
    bool recognised = false;
    if (sw_file_open(NULL, path, SW_OPEN_FOLDER, &folder, &ignored) == SW_OK &&
        sw_file_open(&folder, "header", SW_OPEN_READ, &header, &ignored) == SW_OK)
        (void)swi_header_recognise(&header, &recognised, &ignored);
    sw_file_close(&header);
    sw_file_close(&folder);
    return recognised;
}

const char *swi_engine_to_read(const char *path, const char *configured) {
    bool is_ours = writes_files(configured) || strcmp(configured, swi_null_engine.name) == 0;
    /* A file that cannot be read goes to the engine for files, which will say why. */
    if (is_hdf5(path, is_ours))
        return SWI_HDF5_ENGINE;
    if (swi_is_stream_contact(path))
        return swi_stream_engine.name;
    return is_ours || is_native(path) ? swi_flush_engine.name : configured;
}

static bool has_hdf5_extension(const char *path) {
    static const char *const extensions[] = {".h5", ".hdf5", ".hdf", ".he5"};
    const char *dot = strrchr(path, '.');
    for (size_t i = 0; dot && i < sizeof extensions / sizeof *extensions; i++)
        if (strcasecmp(dot, extensions[i]) == 0)
            return true;
    return false;
}

/* No engine replaces another's dataset, so a native one stays native whatever its name. */
const char *swi_engine_to_write(const char *path, sw_mode mode) {
    bool wants_hdf5 =
        has_hdf5_extension(path) ? !is_native(path) : mode == SW_APPEND && is_hdf5(path, false);
    return wants_hdf5 ? SWI_HDF5_ENGINE : swi_flush_engine.name;
}

static bool holds_file(const char *folder, const char *name) {
    char path[PATH_MAX];
    int length = snprintf(path, sizeof path, "%s/%s", folder, name);
    return length > 0 && length < PATH_MAX && swi_kind_at(path) == SW_FILE;
}

/* BP3 is a file, with a footer that starts with the format's name. */
static bool has_bp3_footer(const char *path) {
    static const char name[] = "ADIOS-BP";
    char footer[56];
    uint64_t size = 0;
    sw_file file;
    sw_error ignored;
    if (sw_file_open(NULL, path, SW_OPEN_READ, &file, &ignored) != SW_OK)
        return false;
    bool found =
        sw_file_size(&file, &size, &ignored) == SW_OK && size >= sizeof footer &&
        sw_file_read(&file, size - sizeof footer, footer, sizeof footer, &ignored) == SW_OK &&
        memcmp(footer, name, sizeof name - 1) == 0;
    sw_file_close(&file);
    return found;
}

sw_status swi_refuse_bp(const char *path, const char *engine, sw_status status, sw_error *error) {
    if (!writes_files(engine))
        return SW_OK;
    /* By names alone in a folder, because a live writer may have left the files empty so far. */
    bool is_bp = swi_kind_at(path) == SW_FILE
                     ? has_bp3_footer(path)
                     : holds_file(path, "md.idx") && holds_file(path, "md.0");
    if (!is_bp)
        return SW_OK;
    sw_fail(error, status, 0,
            "it is in ADIOS2's BP format; 'stepwell convert' makes a dataset of it");
    error->os_errno = status == SW_E_EXISTS ? EEXIST : 0;
    return status;
}
