/* Ending a step (step.h): this writes each variable's attributes, and turns the log of puts into
 * the step's table. */
#include "attributes.h"
#include "changes.h"
#include "rows.h"
#include "step.h"

#define LEFT_OUT(error) FAIL(error, SW_E_MISMATCH, "a block of the step did not reach the file")

static sw_status write_hint(hid_t object, const char *name, hid_t type, const void *value,
                            sw_error *error) {
    SCOPED_ID space = make_space(0, NULL);
    SCOPED_ID id = H5Acreate2(object, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    CHECK(id, "create an attribute");
    CHECK(H5Awrite(id, type, value), "write an attribute");
    return SW_OK;
}

/* ADIOS2 would call the dataset "/mesh/x", and takes only a string of fixed length for its name. */
static sw_status write_adios_name(hid_t object, const char *name, sw_error *error) {
    SCOPED_ID type = H5Tcopy(H5T_C_S1);
    CHECK(H5Tset_size(type, strlen(name)), "make a type");
    return write_hint(object, ADIOS_NAME, type, name, error);
}

/* ADIOS2 throws on an attribute that changes between steps, but passes over a big-endian one. */
static sw_status write_first_row(hid_t object, uint64_t row, sw_error *error) {
    return write_hint(object, FIRST_ROW_NAME, H5T_STD_U64BE, &(uint64_t){__builtin_bswap64(row)},
                      error);
}

static sw_status write_attributes(step *self, const sw_array_info *info,
                                  const logged_variable *variable, const sw_attributes *attributes,
                                  sw_error *error) {
    size_t count = sw_attributes_count(attributes);
    bool is_in_group = strchr(info->name, '/') && info->layout == SW_GLOBAL;
    if (count == 0 && !info->joined && !is_in_group)
        return SW_OK;
    escaped_name path;
    SCOPED_ID object = 0;
    variable_path(info->name, variable->record.flags & VARIABLE_DISPLACED, &path);
    TRY(object_open(self->group, path.text, &object, error));
    for (size_t i = 0; i < count; i++) {
        const sw_attribute *attribute = sw_attributes_at(attributes, i);
        self->needs_version_2 |= is_named(attribute->type);
        TRY(attribute_write(object, attribute->name, attribute, error));
    }
    if (info->joined && !sw_attributes_find(attributes, FIRST_ROW_NAME))
        TRY(write_first_row(object, info->first_row, error));
    if (is_in_group && strcmp(path.text, info->name) == 0 &&
        !sw_attributes_find(attributes, ADIOS_NAME))
        TRY(write_adios_name(object, info->name, error));
    return SW_OK;
}

static sw_status write_extras(step *self, const sw_array_info *info, sw_error *error) {
    uint64_t size = strlen(sw_type_name(info->type));
    self->needs_version_2 |= info->joined || is_named(info->type);
    self->needs_version_3 |= sw_is_correction(info->name);
    if (info->joined)
        TRY(table_append(&self->contents, &info->first_row, sizeof info->first_row, error));
    if (!is_named(info->type))
        return SW_OK;
    TRY(table_append(&self->contents, &size, sizeof size, error));
    return table_append(&self->contents, sw_type_name(info->type), size, error);
}

static sw_status measure(step *self, const char *name, logged_variable *variable, sw_error *error) {
    values *stored;
    if (!variable->is_compressed) {
        variable->record.stored_bytes = variable->record.raw_bytes;
    } else if (variable->record.layout == SW_GLOBAL) {
        TRY(step_open_array(self, name, variable, &stored, error));
        TRY(values_measure(stored, &variable->record.stored_bytes, error));
    }
    self->data_bytes += variable->record.stored_bytes;
    return SW_OK;
}

static sw_status copy_from_log(step *self, uint64_t at, uint64_t size, sw_error *error) {
    char piece[4 * KIB];
    for (uint64_t done = 0, part; done < size; done += part) {
        part = least(size - done, sizeof piece);
        TRY(sw_spool_read(&self->puts.bytes, at + done, piece, part, error));
        TRY(table_append(&self->contents, piece, part, error));
    }
    return SW_OK;
}

static sw_status write_strings(step *self, const logged_block *block, uint64_t count,
                               sw_error *error) {
    for (int pass = 0; pass < 2; pass++)
        for (uint64_t i = 0, at = block->end, end = 0, size; i < count; i++, at += size) {
            TRY(sw_spool_read(&self->puts.bytes, at, &size, sizeof size, error));
            at += sizeof size;
            end += size;
            TRY(pass == 0 ? table_append(&self->contents, &end, sizeof end, error)
                          : copy_from_log(self, at, size, error));
        }
    return SW_OK;
}

static sw_status write_blocks(step *self, const logged_variable *variable, sw_error *error) {
    int ndim = variable->record.ndim;
    size_t axes = (size_t)ndim * sizeof(uint64_t);
    logged_block block;
    for (uint64_t at = variable->first_block; at != NONE; at = block.next) {
        TRY(put_log_read_block(&self->puts, at, ndim, &block, error));
        TRY(table_append(&self->contents, &block.record, sizeof block.record, error));
        TRY(table_append(&self->contents, block.place.start, axes, error));
        TRY(table_append(&self->contents, block.place.count, axes, error));
    }
    for (uint64_t at = variable->first_block; variable->strings_size && at != NONE;
         at = block.next) {
        TRY(put_log_read_block(&self->puts, at, ndim, &block, error));
        TRY(write_strings(
            self, &block,
            count_elements(ndim, block.place.count) * strings_per_element(variable->type), error));
    }
    return SW_OK;
}

sw_status step_describe_variable(step *self, const sw_array_info *info,
                                 const sw_attributes *attributes, sw_error *error) {
    if (self->is_incomplete)
        return SW_OK; /* step_finish fails, unless the agreement finds the cause first */
    logged_variable variable;
    variable_record *record = &variable.record;
    SCOPED(buffer_free) buffer encoded = {0};
    sw_string name = {info->name, strlen(info->name)};
    sw_string fill = fill_bytes(info);
    TRY(put_log_find(&self->puts, name, &variable, error));
    if (variable.at == NONE)
        return LEFT_OUT(error);
    TRY(write_attributes(self, info, &variable, attributes, error));
    TRY(changes_add(&encoded, attributes, error));
    TRY(measure(self, info->name, &variable, error));
    record->attributes_size = encoded.size;
    record->fill_size = (uint16_t)fill.size;
    record->flags |=
        (info->fill ? VARIABLE_HAS_FILL : 0) | (variable.error > 0 ? VARIABLE_HAS_ERROR : 0);
    /* Blocks of numbers that overlap have copies. */
    if (info->joined ||
        (record->layout == SW_GLOBAL && !holds_text(info->type) && !variable.has_copies &&
         record->raw_bytes ==
             count_elements(record->ndim, variable.shape) * sw_type_size(info->type)))
        record->flags |= VARIABLE_TILED;

    table *contents = &self->contents;
    bloom_add(&self->names, info->name);
    if (self->variables++ == 0)
        self->offsets_in_log = self->puts.bytes.size;
    TRY(sw_spool_add(&self->puts.bytes, &contents->size, sizeof contents->size, error));
    TRY(table_append(contents, record, sizeof *record, error));
    TRY(table_append(contents, name.data, name.size, error));
    TRY(table_append(contents, fill.data, fill.size, error));
    TRY(table_append(contents, variable.shape, record->ndim * sizeof(uint64_t), error));
    TRY(write_extras(self, info, error));
    TRY(table_append(contents, encoded.data, encoded.size, error));
    TRY(write_blocks(self, &variable, error));
    return variable.error > 0
               ? table_append(contents, &variable.error, sizeof variable.error, error)
               : SW_OK;
}

sw_status step_finish(step *self, step_record *record, const buffer *changes, sw_error *error) {
    if (self->is_incomplete)
        return LEFT_OUT(error);
    for (size_t i = 0; i < OPEN_ARRAYS; i++)
        TRY(values_finish(&self->arrays[i].stored, error));
    self->file->checksums = NULL;
    if (checksums_end_run(&self->chunks, self->file) != 0)
        return NO_MEMORY(error);
    const buffer *runs = &self->chunks.runs;
    self->writer.runs = runs->size / sizeof(run_record);
    record->variables = self->variables;
    record->offsets_at = self->contents.size;
    record->data_bytes += self->data_bytes;
    TRY(copy_from_log(self, self->offsets_in_log, self->variables * sizeof(uint64_t), error));
    TRY(bloom_store(&self->names, record->step, &self->contents, error));
    TRY(table_append(&self->contents, &self->writer, sizeof self->writer, error));
    TRY(table_append(&self->contents, runs->data, runs->size, error));
    TRY(table_append(&self->contents, changes->data, changes->size, error));
    TRY(table_append(&self->contents, record, sizeof *record, error));
    return table_finish(&self->contents, error);
}
