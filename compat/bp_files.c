#include "compat/bp_files.h"

/* The place of the version in md.idx. A flag for an active writer follows it: at once in BP4, and
 * a byte later in BP5. ADIOS2 takes no lock, so only that flag tells of a writer. */
#define VERSION_AT 37

bool is_bp_data(const char *path) {
    const char *engine = sw_recognise(path);
    return engine && strcmp(engine, "bp") == 0;
}

bool is_bp_file(const char *name) {
    static const char *const fixed[] = {"md.0", "md.idx", "mmd.0", "profiling.json", NULL};
    for (const char *const *known = fixed; *known; known++)
        if (strcmp(name, *known) == 0)
            return true;
    return starts_with(name, "data.") && name[5] && !name[5 + strspn(name + 5, "0123456789")];
}

sw_status check_bp_closed(const char *path, sw_error *error) {
    SCOPED(sw_file_close) sw_file folder = {0};
    SCOPED(sw_file_close) sw_file index = {0};
    char header[VERSION_AT + 3];
    size_t size = 0;
    TRY(sw_file_open(NULL, path, SW_OPEN_FOLDER, &folder, error));
    TRY(sw_file_open(&folder, "md.idx", SW_OPEN_READ, &index, error));
    TRY(sw_file_read_some(&index, 0, header, sizeof header, &size, error));
    if (size < sizeof header || header[VERSION_AT + (header[VERSION_AT] == 4 ? 1 : 2)])
        return FAIL(error, SW_E_LOCKED,
                    "will not replace %s: ADIOS2 is writing it, or never closed it", QUOTED(path));
    return SW_OK;
}
