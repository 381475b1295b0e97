#include "compat/bp_files.h"

#include "engines/bp/format.h"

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
    index_header header;
    TRY(sw_file_open(NULL, path, SW_OPEN_FOLDER, &folder, error));
    TRY(sw_file_open(&folder, "md.idx", SW_OPEN_READ, &index, error));
    TRY(read_index_header(&index, &header, error));
    if (!header.is_closed)
        return FAIL(error, SW_E_LOCKED,
                    "will not replace %s: ADIOS2 is writing it, or never closed it", QUOTED(path));
    return SW_OK;
}
