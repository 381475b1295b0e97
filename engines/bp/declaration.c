/* What the library must know of the bp engine before it loads it. This is part of libstepwell. */
#include "../builtin.h"
#include "format.h"

static bool holds_file(const char *folder, const char *name, sw_error *error) {
    char path[SW_PATH_SIZE];
    sw_file_info info;
    int length = snprintf(path, sizeof path, "%s/%s", folder, name);
    return length > 0 && length < SW_PATH_SIZE &&
           sw_file_describe(NULL, path, &info, error) == SW_OK && info.kind == SW_FILE;
}

static sw_recognition recognise(const char *path) {
    sw_file_info info;
    SCOPED(sw_file_close) sw_file file = {0};
    sw_error ignored;
    bool is_bp;
    if (sw_file_describe(NULL, path, &info, &ignored) == SW_OK && info.kind == SW_FILE)
        is_bp = sw_file_open(NULL, path, SW_OPEN_READ, &file, &ignored) == SW_OK &&
                has_bp3_footer(&file, info.size, &ignored);
    else /* A folder is told by names alone, because a live writer's files may still be empty. */
        is_bp = holds_file(path, "md.idx", &ignored) && holds_file(path, "md.0", &ignored);
    return is_bp ? SW_MINE : SW_NOT_MINE;
}

const sw_engine swi_bp_engine = {
    .abi = SW_ENGINE_ABI,
    .capabilities = BP_CAPABILITIES,
    .name = "bp",
    .recognise = recognise,
    .unavailable = "it is in ADIOS2's BP format, and stepwell-engines/bp.so is gone; reinstall "
                   "Stepwell",
};
