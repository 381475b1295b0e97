/* Telling a native dataset by its content. */
#include "native/format/header.h"

sw_recognition sw_store_recognise(const char *path) {
    sw_file folder;
    sw_file header = {0};
    sw_error ignored;
    bool recognised = false;
    if (sw_file_open(NULL, path, SW_OPEN_FOLDER, &folder, &ignored) == SW_OK &&
        sw_file_open(&folder, "header", SW_OPEN_READ, &header, &ignored) == SW_OK)
        (void)swi_header_recognise(&header, &recognised, &ignored);
    sw_file_close(&header);
    sw_file_close(&folder);
    return recognised ? SW_MINE : SW_NOT_MINE;
}
