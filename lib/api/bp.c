#include "api/bp.h"

#include <limits.h>
#include <stdio.h>

#include "os/os.h"

static bool holds_file(const char *folder, const char *name) {
    char path[PATH_MAX];
    int length = snprintf(path, sizeof path, "%s/%s", folder, name);
    return length > 0 && length < PATH_MAX && swi_is_file(path);
}

/* BP3 is a file, with a footer that starts with the format's name. */
static bool has_bp3_footer(const char *path) {
    static const char name[] = "ADIOS-BP";
    char footer[56];
    uint64_t size = 0;
    swi_file file;
    sw_error ignored;
    if (swi_file_open(NULL, path, SWI_READ, &file, &ignored) != SW_OK)
        return false;
    bool found = swi_file_size(&file, &size, &ignored) == SW_OK && size >= sizeof footer &&
                 swi_read(&file, size - sizeof footer, footer, sizeof footer, &ignored) == SW_OK &&
                 memcmp(footer, name, sizeof name - 1) == 0;
    swi_file_close(&file);
    return found;
}

sw_status swi_refuse_bp(const char *path, const char *engine, sw_status status, sw_error *error) {
    if (strcmp(engine, "flush") != 0 && strcmp(engine, "hold") != 0 && strcmp(engine, "hdf5") != 0)
        return SW_OK;
    /* By names alone in a folder, because a live writer may have left the files empty so far. */
    bool is_bp = swi_is_file(path) ? has_bp3_footer(path)
                                   : holds_file(path, "md.idx") && holds_file(path, "md.0");
    if (!is_bp)
        return SW_OK;
    sw_fail(error, status, 0,
            "it is in ADIOS2's BP format; 'stepwell convert' makes a dataset of it");
    error->os_errno = status == SW_E_EXISTS ? EEXIST : 0;
    return status;
}
