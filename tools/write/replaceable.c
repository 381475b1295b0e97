#include "write/replaceable.h"

#include "compat/bp_files.h"
#include "read/dataset.h"

static sw_status refuse_open(const char *path, sw_writer_sign sign, sw_error *error) {
    return FAIL(error, SW_E_LOCKED, "will not replace %s: a writer has it open%s", QUOTED(path),
                sign == SW_SIGN_ALIVE ? "" : ", or never closed it; if so, remove it first");
}

static sw_status ask_reader(const char *path, sw_writer_state *state, sw_error *error) {
    sw_reader *reader = NULL;
    *state = SW_WRITER_GONE;
    TRY(sw_reader_open(path, NULL, &reader, error));
    sw_status status = find_writer_state(reader, state, error);
    sw_reader_close(reader);
    return status;
}

sw_status check_old_file(const char *path, sw_error *error) {
    sw_writer_state state = SW_WRITER_GONE;
    sw_writer_sign sign = sw_find_writer(path);
    if (sign == SW_SIGN_UNTESTED)
        (void)ask_reader(path, &state, error);
    return sign >= SW_SIGN_UNCLOSED || state == SW_WRITER_ACTIVE ? refuse_open(path, sign, error)
                                                                 : SW_OK;
}

typedef struct survey {
    const char *path;
    bool is_bp, empty;
    sw_file folder;
} survey;

static sw_status check_entry(void *context, const char *name, sw_error *error) {
    survey *self = context;
    sw_file_info info;
    self->empty = false;
    TRY(sw_file_describe(&self->folder, name, &info, error));
    if ((self->is_bp ? is_bp_file : sw_store_owns_file)(name) && info.kind != SW_FOLDER)
        return SW_OK;
    return FAIL(error, SW_E_EXISTS, "will not replace %s: %s is no part of a dataset",
                QUOTED(self->path), QUOTED(name));
}

static sw_status check_entries(survey *self, sw_error *error) {
    TRY(sw_file_open(NULL, self->path, SW_OPEN_FOLDER, &self->folder, error));
    sw_status status = sw_folder_list(&self->folder, check_entry, self, error);
    sw_file_close(&self->folder);
    return status;
}

sw_status check_old_folder(const char *path, sw_error *error) {
    sw_writer_state state;
    sw_status status = ask_reader(path, &state, error);
    survey found = {path, is_bp_data(path), .empty = true};
    TRY(check_entries(&found, error));
    if (found.is_bp)
        return check_bp_closed(path, error);
    sw_writer_sign sign = sw_find_writer(path);
    if (sign >= SW_SIGN_UNCLOSED || state == SW_WRITER_ACTIVE)
        return refuse_open(path, sign, error);
    return found.empty || status == SW_E_CORRUPT ? SW_OK : status;
}
