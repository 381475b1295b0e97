/* Telling a native dataset by its content, and whether it has a writer. */
#include "native/format/files.h"
#include "native/format/header.h"

sw_recognition sw_store_recognise(const char *path) {
    SWI_AUTO(sw_file_close) sw_file folder = {0};
    sw_error ignored;
    bool recognised = false;
    if (sw_file_open(NULL, path, SW_OPEN_FOLDER, &folder, &ignored) == SW_OK)
        (void)swi_has_magic(&folder, SWI_HEADER_NAME, &recognised, &ignored);
    return recognised ? SW_MINE : SW_NOT_MINE;
}

sw_writer_sign sw_store_find_writer(const char *path) {
    sw_file folder;
    sw_file header;
    sw_file_info claim;
    sw_error ignored;
    if (sw_file_open(NULL, path, SW_OPEN_FOLDER, &folder, &ignored) != SW_OK)
        return SW_SIGN_NONE;
    sw_lock_state lock = SW_LOCK_UNKNOWN;
    if (sw_file_open(&folder, SWI_HEADER_NAME, SW_OPEN_READ, &header, &ignored) == SW_OK)
        lock = sw_lock_test(&header);
    else if (ignored.os_errno == ENOENT)
        lock = SW_LOCK_FREE;
    (void)sw_file_describe(&folder, SWI_CLAIM_NAME, &claim, &ignored);
    sw_file_close(&header);
    sw_file_close(&folder);
    if (lock != SW_LOCK_UNKNOWN)
        return lock == SW_LOCK_HELD ? SW_SIGN_ALIVE : SW_SIGN_NONE;
    return claim.kind == SW_MISSING ? SW_SIGN_UNTESTED : SW_SIGN_UNCLOSED;
}
