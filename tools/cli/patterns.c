#include "cli/patterns.h"

sw_status patterns_init(patterns *picked, const arguments *given, int first, sw_error *error) {
    *picked = (patterns){.globs = given->operands + first, .count = given->operand_count - first};
    picked->matched = calloc((size_t)picked->count + 1, sizeof *picked->matched);
    return picked->matched ? SW_OK : NO_MEMORY(error);
}

void patterns_release(patterns *picked) {
    free(picked->matched);
}

bool glob_matches(const char *glob, const char *name) {
    return strcmp(glob, name) == 0 || sw_glob_matches(glob, name);
}

bool patterns_match(patterns *picked, const char *name) {
    bool any = picked->count == 0;
    for (int i = 0; i < picked->count; i++)
        if (glob_matches(picked->globs[i], name))
            any = picked->matched[i] = true;
    return any;
}

bool patterns_include(const patterns *picked, const char *name) {
    bool any = !picked || picked->count == 0;
    for (int i = 0; !any && i < picked->count; i++)
        any = glob_matches(picked->globs[i], name);
    return any;
}

void patterns_prefix(const patterns *picked, char prefix[static SW_MAX_NAME + 1]) {
    const char *first = picked->count ? picked->globs[0] : "";
    size_t length = strcspn(first, "*?[\\");
    length = least(length, SW_MAX_NAME);
    for (int i = 1; i < picked->count; i++)
        while (strncmp(first, picked->globs[i], length) != 0)
            length--;
    /* Stop at a whole character. */
    while (length > 0 && (first[length] & 0xc0) == 0x80)
        length--;
    memcpy(prefix, first, length);
    prefix[length] = '\0';
}

sw_status patterns_check(const patterns *picked, sw_error *error) {
    for (int i = 0; i < picked->count; i++)
        if (!picked->matched[i])
            return FAIL(error, SW_E_NO_VARIABLE, "no variable matches %s",
                        QUOTED(picked->globs[i]));
    return SW_OK;
}
