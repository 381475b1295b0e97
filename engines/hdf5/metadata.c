#include "metadata.h"

#include "attributes.h"
#include "bloom.h"
#include "names.h"
#include "values.h"

sw_status has_step_group(hid_t file, uint64_t number, bool *exists, sw_error *error) {
    htri_t found = H5Lexists(file, numbered("Step", number).text, H5P_DEFAULT);
    CHECK(found, "look for a step");
    *exists = found;
    return SW_OK;
}

sw_status read_step_count(hid_t file, uint64_t *steps, sw_error *error) {
    htri_t exists = H5Aexists(file, STEP_COUNT_NAME);
    CHECK(exists, "look for " STEP_COUNT_NAME);
    *steps = NONE;
    if (!exists)
        return SW_OK;
    SCOPED_ID id = H5Aopen(file, STEP_COUNT_NAME, H5P_DEFAULT);
    CHECK(id, "open " STEP_COUNT_NAME);
    SCOPED_ID type = H5Aget_type(id);
    CHECK(type, "read " STEP_COUNT_NAME);
    SCOPED_ID space = H5Aget_space(id);
    CHECK(space, "read " STEP_COUNT_NAME);
    if ((H5Tequal(type, H5T_STD_U32LE) > 0 || H5Tequal(type, H5T_STD_U64LE) > 0) &&
        H5Sget_simple_extent_npoints(space) == 1)
        CHECK(H5Aread(id, H5T_NATIVE_UINT64, steps), "read " STEP_COUNT_NAME);
    return SW_OK;
}

sw_status write_step_count(hid_t file, uint64_t steps, sw_error *error) {
    uint32_t number = (uint32_t)steps;
    if (number != steps)
        return FAIL(error, SW_E_IO, "an HDF5 file holds at most %" PRIu32 " steps", UINT32_MAX);
    if (H5Aexists(file, STEP_COUNT_NAME) == 0)
        return attribute_write(file, STEP_COUNT_NAME,
                               &(sw_attribute){.type = SW_UINT32, .data = &number}, error);
    SCOPED_ID id = H5Aopen(file, STEP_COUNT_NAME, H5P_DEFAULT);
    CHECK(id, "open " STEP_COUNT_NAME);
    CHECK(H5Awrite(id, H5T_NATIVE_UINT32, &number), "write " STEP_COUNT_NAME);
    return SW_OK;
}

/* Before all else, since another version may have other records. */
static sw_status check_format(table *contents, sw_error *error) {
    uint32_t format = 0;
    TRY(table_read(contents, &(uint64_t){0}, &format, sizeof format, error));
    if (format <= FORMAT_VERSION)
        return format > 0 ? SW_OK : BAD_TABLE(error);
    return FAIL(error, SW_E_UNSUPPORTED,
                "it has version %" PRIu32 " of the hdf5 engine's format, and Stepwell %s reads up "
                "to version %d; upgrade Stepwell",
                format, sw_version(), FORMAT_VERSION);
}

sw_status root_read(hid_t file, root *self, sw_error *error) {
    SCOPED(table_free) table contents = {0};
    root_record *record = &self->record;
    uint64_t at = 0;
    TRY(table_open(file, &contents, error));
    TRY(check_format(&contents, error));
    TRY(table_read(&contents, &at, record, sizeof *record, error));
    TRY(read_step_count(file, &self->steps, error));
    if (self->steps == NONE)
        return FAIL(error, SW_E_CORRUPT, "the attribute " STEP_COUNT_NAME " is missing");
    TRY(table_read_buffer(&contents, &at, record->params_size, &self->params, error));
    TRY(table_read_buffer(&contents, &at, record->changes_size, &self->changes, error));
    if (record->changes_step != self->steps)
        self->changes.size = 0;
    self->identity = (sw_fingerprint){0};
    return at == contents.size
               ? SW_OK
               : table_read(&contents, &at, &self->identity, sizeof self->identity, error);
}

sw_status root_write(hid_t file, root *self, sw_error *error) {
    SCOPED(table_free) table contents = {.group = file};
    self->record.format = (uint32_t)greatest(self->record.format, 1);
    self->record.changes_step = self->steps;
    self->record.params_size = self->params.size;
    self->record.changes_size = self->changes.size;
    TRY(write_step_count(file, self->steps, error));
    TRY(table_remove(file, error));
    TRY(table_append(&contents, &self->record, sizeof self->record, error));
    TRY(table_append(&contents, self->params.data, self->params.size, error));
    TRY(table_append(&contents, self->changes.data, self->changes.size, error));
    TRY(table_append(&contents, &self->identity, sizeof self->identity, error));
    return table_finish(&contents, error);
}

void root_free(root *self) {
    buffer_free(&self->params);
    buffer_free(&self->changes);
}

static sw_status load_step(hid_t file, uint64_t number, stored_step *self, sw_error *error) {
    step_record *record = &self->record;
    TRY(object_open(file, numbered("Step", number).text, &self->group, error));
    TRY(table_open(self->group, &self->contents, error));
    uint64_t at = self->contents.size - sizeof *record;
    TRY(table_read(&self->contents, &at, record, sizeof *record, error));
    bool is_sound = record->step == number && record->variables < self->contents.size &&
                    (record->changed_step == NONE || record->changed_step <= number) &&
                    (record->previous_step == NONE || record->previous_step < number);
    if (!is_sound)
        return BAD_TABLE(error);
    self->writer = (writer_record){0};
    self->runs_at = record->offsets_at + record->variables * sizeof(uint64_t) + bloom_size(number);
    if (self->runs_at + record->changes_size + sizeof *record == self->contents.size)
        return SW_OK;
    return table_read(&self->contents, &self->runs_at, &self->writer, sizeof self->writer, error);
}

sw_status stored_step_open(hid_t file, uint64_t number, stored_step *self, sw_error *error) {
    stored_step_close(self);
    sw_status status = load_step(file, number, self, error);
    if (status != SW_OK)
        stored_step_close(self);
    return status;
}

void stored_step_close(stored_step *self) {
    table_free(&self->contents);
    release_id(&self->group);
}
