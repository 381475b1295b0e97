#include "shortcuts.h"

#include "types.h"

#include <stdlib.h>
#include <stepwell_storage.h>
#include <string.h>
#include <unistd.h>

#include "scratch.h"

short_text path_for(const char *name) {
    const char *url = getenv("STEPWELL_TEST_URL");
    char here[SW_PATH_SIZE];
    assert_non_null(getcwd(here, sizeof here));
    return url ? formatted("%s%s/%s", url, strrchr(here, '/') + 1, name) : formatted("%s", name);
}

bool uses_filesystem(void) {
    return sw_path_is_local(path_for(DATASET).text);
}

uint64_t dataset_bytes(void) {
    sw_stats stats = {SW_SIZED(sw_stats)};
    if (uses_filesystem())
        return bytes_in_files(DATASET);
    sw_reader *reader = open_reader();
    assert_ok(sw_reader_stats(reader, &stats, &failure));
    sw_reader_close(reader);
    return stats.disk_bytes;
}

sw_writer *open_writer(sw_mode mode, const char *params) {
    sw_writer *writer = NULL;
    assert_ok(sw_writer_open(path_for(DATASET).text, mode,
                             OPTIONS(.config = engine_config, .params = params), &writer,
                             &failure));
    return writer;
}

void close_writer(sw_writer *writer) {
    assert_ok(sw_writer_close(writer, &failure));
}

void begin_step(sw_writer *writer) {
    assert_ok(sw_begin_step(writer, &failure));
}

void end_step(sw_writer *writer) {
    assert_ok(sw_end_step(writer, &failure));
}

void cancel_step(sw_writer *writer) {
    assert_ok(sw_cancel_step(writer, NULL, &failure));
}

sw_variable define(sw_writer *writer, const sw_definition *definition) {
    sw_variable variable = {0};
    assert_ok(sw_define(writer, definition, &variable, &failure));
    return variable;
}

void undefine(sw_writer *writer, sw_variable variable) {
    assert_ok(sw_undefine(writer, variable, &failure));
}

static int64_t *make_ramp(uint64_t count, int64_t value) {
    int64_t *ramp = allocate(count * sizeof *ramp);
    for (uint64_t i = 0; i < count; i++)
        ramp[i] = value + (int64_t)i;
    return ramp;
}

void put_ramp(sw_writer *writer, sw_variable row, uint64_t start, uint64_t count, int64_t value) {
    int64_t *ramp = make_ramp(count, value);
    sw_status status = sw_put(writer, row, SPAN(start, count), SW_INT64, ramp, count * 8, &failure);
    free(ramp);
    assert_ok(status);
}

void write_number(sw_writer *writer, const char *name, int64_t value) {
    assert_ok(sw_write(writer, DEFINITION(.name = name, .type = SW_INT64), NULL, &value,
                       sizeof value, &failure));
}

void commit_number(sw_writer *writer, const char *name, int64_t value) {
    begin_step(writer);
    write_number(writer, name, value);
    end_step(writer);
}

void store_array(const char *params, const sw_definition *definition, const void *data,
                 size_t size) {
    sw_writer *writer = open_writer(SW_REPLACE, params);
    begin_step(writer);
    assert_ok(sw_write(writer, definition, NULL, data, size, &failure));
    end_step(writer);
    close_writer(writer);
}

void set_attribute(sw_writer *writer, const sw_variable *variable, const char *name,
                   int64_t value) {
    assert_ok(sw_set_attribute(writer, variable, NUMBER_ATTRIBUTE(name, value), &failure));
}

sw_reader *open_reader(void) {
    sw_reader *reader = NULL;
    assert_ok(sw_reader_open(path_for(DATASET).text, OPTIONS(.config = engine_config), &reader,
                             &failure));
    return reader;
}

sw_reader *finish_and_read(sw_writer *writer) {
    end_step(writer);
    close_writer(writer);
    return open_reader();
}

sw_array *open_array(sw_reader *reader, uint64_t step, const char *name) {
    sw_array *array = NULL;
    assert_ok(sw_array_open(reader, step, name, &array, &failure));
    return array;
}

sw_series *open_series(sw_reader *reader, const char *name) {
    sw_series *series = NULL;
    assert_ok(sw_series_open(reader, name, &series, &failure));
    return series;
}

const sw_block_info *next_block(sw_blocks *blocks) {
    const sw_block_info *block = NULL;
    assert_ok(sw_blocks_next(blocks, &block, &failure));
    return block;
}

const char *next_name(sw_names *names) {
    const char *name = NULL;
    assert_ok(sw_names_next(names, &name, &failure));
    return name;
}

sw_dataset_info describe_dataset(sw_reader *reader) {
    sw_dataset_info info = {SW_SIZED(sw_dataset_info)};
    assert_ok(sw_reader_describe(reader, &info, NULL, &failure));
    return info;
}

uint64_t count_variables(sw_reader *reader, uint64_t step) {
    uint64_t count = 0;
    assert_ok(sw_variable_count(reader, step, &count, &failure));
    return count;
}

int64_t read_number(sw_reader *reader, uint64_t step, const char *name) {
    int64_t value = 0;
    assert_ok(sw_read(reader, step, name, NULL, SW_INT64, &value, sizeof value, &failure));
    return value;
}

static int64_t take_number(sw_attributes *attributes, const char *name) {
    const sw_attribute *attribute = sw_attributes_find(attributes, name);
    int64_t value = ABSENT;
    if (attribute) {
        assert_int_equal(attribute->type, SW_INT64);
        assert_int_equal(attribute->size, sizeof value);
        value = *(const int64_t *)attribute->data;
    }
    sw_attributes_free(attributes);
    return value;
}

int64_t dataset_attribute(sw_reader *reader, uint64_t step, const char *name) {
    sw_attributes *attributes = NULL;
    assert_ok(sw_reader_attributes(reader, step, &attributes, &failure));
    return take_number(attributes, name);
}

int64_t variable_attribute(sw_reader *reader, uint64_t step, const char *variable,
                           const char *name) {
    sw_array *array = open_array(reader, step, variable);
    sw_attributes *attributes = NULL;
    assert_ok(sw_array_attributes(array, &attributes, &failure));
    sw_array_close(array);
    return take_number(attributes, name);
}

int64_t writer_attribute(sw_writer *writer, const sw_variable *variable, const char *name) {
    sw_attributes *attributes = NULL;
    const sw_attribute *one = NULL;
    size_t count = 0;
    assert_ok(sw_writer_attributes(writer, variable, &attributes, &failure));
    assert_ok(sw_writer_attribute(writer, variable, name, &one, &failure));
    assert_ok(sw_writer_attribute_count(writer, variable, &count, &failure));
    assert_int_equal(count, sw_attributes_count(attributes));
    int64_t value = take_number(attributes, name);
    assert_int_equal(one ? *(const int64_t *)one->data : ABSENT, value);
    return value;
}

static void assert_strings(const sw_array *array, const sw_selection *selection,
                           const void *expected, size_t count) {
    sw_type type = sw_array_describe(array)->type;
    size_t size = count * sw_type_size(type), needed = 0;
    sw_string *strings = allocate(size);
    assert_ok(sw_get_strings(array, selection, strings, size, NULL, 0, &needed, &failure));
    char *text = allocate(needed);
    memset(text, '?', needed);
    assert_ok(sw_get_strings(array, selection, strings, size, text, needed, NULL, &failure));
    assert_same_elements(type, strings, expected, count);
    free(text);
    free(strings);
}

void assert_elements(const sw_array *array, const sw_selection *selection, const void *expected,
                     size_t count) {
    sw_type type = sw_array_describe(array)->type;
    if (holds_strings(type)) {
        assert_strings(array, selection, expected, count);
        return;
    }
    size_t size = count * sw_type_size(type);
    char *actual = allocate(size + 1);
    memset(actual, '?', size + 1);
    assert_ok(sw_get(array, selection, type, actual, size, &failure));
    if (size && memcmp(actual, expected, size) != 0) /* cmocka's comparison is slow */
        assert_same_elements(type, actual, expected, count);
    assert_int_equal(actual[size], '?');
    free(actual);
}

void assert_stored(sw_reader *reader, uint64_t step, const char *name, const void *expected,
                   size_t count) {
    sw_array *array = open_array(reader, step, name);
    const sw_array_info *info = sw_array_describe(array);
    uint64_t elements = 1;
    for (int axis = 0; axis < info->ndim; axis++)
        elements *= info->shape[axis];
    assert_int_equal(elements, count);
    assert_elements(array, NULL, expected, count);
    sw_array_close(array);
}

void assert_ramp(sw_reader *reader, uint64_t step, const char *name, uint64_t count,
                 int64_t value) {
    int64_t *ramp = make_ramp(count, value);
    assert_stored(reader, step, name, ramp, count);
    free(ramp);
}

void assert_absent(sw_reader *reader, uint64_t step, const char *name) {
    sw_array *array = NULL;
    assert_fails(sw_array_open(reader, step, name, &array, &failure), SW_E_NO_VARIABLE, name);
}

void assert_names(sw_reader *reader, const char *prefix, const char *expected) {
    sw_names *names = NULL;
    assert_ok(sw_names_open(reader, prefix, &names, &failure));
    short_text listed = {""};
    for (const char *name; (name = next_name(names));)
        listed = formatted("%s%s ", listed.text, name);
    sw_names_close(names);
    assert_string_equal(listed.text, expected);
}

void assert_history_is(const int64_t *values, size_t count) {
    sw_reader *reader = open_reader();
    assert_int_equal(sw_step_count(reader), count);
    for (size_t step = 0; step < count; step++)
        assert_int_equal(read_number(reader, step, "n"), values[step]);
    sw_reader_close(reader);
}
