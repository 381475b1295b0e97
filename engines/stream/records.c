#include "records.h"

/* ---- Fields ---- */

/* *bytes is the caller's to fill, until `records` next grows. */
static sw_status begin_field(buffer *records, uint64_t size, void **bytes, sw_error *error) {
    size_t start = records->size;
    TRY(buffer_resize(records, start + sizeof size + stream_aligned(size), error));
    memset(records->data + records->size - sizeof size, 0, sizeof size);
    memcpy(records->data + start, &size, sizeof size);
    *bytes = records->data + start + sizeof size;
    return SW_OK;
}

static sw_status add_field(buffer *records, const void *data, size_t size, sw_error *error) {
    void *bytes;
    TRY(begin_field(records, size, &bytes, error));
    if (size > 0)
        memcpy(bytes, data, size);
    return SW_OK;
}

static sw_string take_field(sw_string *records) {
    sw_string field = {records->data + sizeof(uint64_t), *(const uint64_t *)records->data};
    size_t taken = sizeof(uint64_t) + stream_aligned(field.size);
    *records = (sw_string){records->data + taken, records->size - least(taken, records->size)};
    return field;
}

static void copy_numbers(uint64_t *target, const uint64_t *numbers, int count) {
    for (int i = 0; i < count; i++)
        target[i] = numbers[i];
}

/* ---- A block: its name and its place ---- */

typedef struct place {
    uint64_t offset, size, min, max;
    uint32_t range_type; /* 0 if the range is not known */
    uint32_t whole;
    uint64_t box[]; /* start, then count */
} place;

sw_status swi_stream_add_block(buffer *records, const sw_engine_put *put, uint64_t offset,
                               uint64_t size, const sw_range *range, sw_error *error) {
    int ndim = put->view->ndim;
    void *bytes;
    TRY(add_field(records, put->name.data, put->name.size + 1, error));
    TRY(begin_field(records, sizeof(place) + 2 * (size_t)ndim * sizeof(uint64_t), &bytes, error));
    place *stored = bytes;
    *stored = (place){.offset = offset,
                      .size = size,
                      .min = range->min.as.uint64,
                      .max = range->max.as.uint64,
                      .range_type = range->known ? range->min.type : 0,
                      .whole = put->whole};
    copy_numbers(stored->box, put->start, ndim);
    copy_numbers(stored->box + ndim, put->view->count, ndim);
    return SW_OK;
}

const char *swi_stream_take_block(sw_string *records, const void **its_place) {
    const char *name = take_field(records).data;
    *its_place = take_field(records).data;
    return name;
}

void swi_stream_decode_block(const void *its_place, int ndim, stream_block *block) {
    const place *stored = its_place;
    sw_type type = (sw_type)stored->range_type;
    block->info = (sw_block_info){
        .start = block->start,
        .count = block->count,
        .range = {type != 0, {type, {.uint64 = stored->min}}, {type, {.uint64 = stored->max}}},
        .raw_bytes = stored->size,
        .stored_bytes = stored->size};
    block->offset = stored->offset;
    block->whole = stored->whole;
    copy_numbers(block->start, stored->box, ndim);
    copy_numbers(block->count, stored->box + ndim, ndim);
}

/* ---- A variable: its name, type, form and fill value, and a field that holds its attributes ----
 */

sw_status swi_stream_add_variable(buffer *records, const sw_array_info *info,
                                  const sw_attributes *attributes, sw_error *error) {
    int axes = info->layout == SW_GLOBAL ? info->ndim : 0;
    void *bytes;
    sw_string fill = fill_bytes(info);
    TRY(add_field(records, info->name, strlen(info->name) + 1, error));
    TRY(add_field(records, sw_type_name(info->type), strlen(sw_type_name(info->type)) + 1, error));
    TRY(begin_field(records, sizeof(stream_form) + (size_t)axes * sizeof(uint64_t), &bytes, error));
    stream_form *form = bytes;
    *form = (stream_form){(uint16_t)info->layout, info->fill != NULL, info->ndim};
    copy_numbers(form->shape, info->shape, axes);
    TRY(add_field(records, fill.data, fill.size, error));
    TRY(add_field(records, NULL, 0, error));
    size_t start = records->size;
    TRY(changes_add(records, attributes, error));
    uint64_t size = records->size - start;
    memcpy(records->data + start - sizeof size, &size, sizeof size);
    return SW_OK;
}

stream_variable swi_stream_take_variable(sw_string *records) {
    stream_variable variable = {.name = take_field(records).data};
    variable.type_name = take_field(records).data;
    variable.form = (const void *)take_field(records).data;
    variable.fill = take_field(records);
    variable.attributes = take_field(records);
    return variable;
}
