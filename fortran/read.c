/* Steps, variables, attributes and names of a reader. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "binding.h"

/* ---- Steps ---- */

SW_API int64_t sw_fortran_step_count(const swf_reader *reader) {
    if (!reader->handle)
        swf_report(swf_check_reader(reader), NULL, &(swf_subject){0});
    return (int64_t)sw_step_count(reader->handle);
}

SW_API int64_t sw_fortran_first_step(const swf_reader *reader) {
    if (!reader->handle)
        swf_report(swf_check_reader(reader), NULL, &(swf_subject){0});
    return (int64_t)sw_first_step(reader->handle);
}

SW_API void sw_fortran_refresh(const swf_reader *reader, int *status) {
    SWF_FINISH(reader->handle ? sw_refresh(reader->handle, swf_error()) : swf_check_reader(reader),
               status, 0);
}

static sw_status wait_step(const swf_reader *reader, swf_argument step, swf_argument timeout) {
    uint64_t number = 0;
    double seconds = INFINITY;
    SW_TRY(swf_check_reader(reader));
    SW_TRY(swf_unsigned("step", step, &number));
    SW_TRY(swf_timeout(timeout, &seconds));
    return sw_wait_step(reader->handle, number, seconds, swf_error());
}

SW_API void sw_fortran_wait_step(const swf_reader *reader, swf_argument step, swf_argument timeout,
                                 int *status) {
    SWF_FINISH(wait_step(reader, step, timeout), status, .reader = reader);
}

/* ---- Variables ---- */

/* What a call reads from: a variable in one step, or one of its blocks. */
typedef struct source {
    sw_array *array;
    sw_array *records; /* of which `array` is a field, or NULL */
    sw_blocks *blocks;
    const sw_array_info *info;
    const sw_block_info *block;
    const uint64_t *shape; /* NULL for a local variable as a whole */
    sw_selection selection;
} source;

static void source_close(source *self) {
    sw_blocks_close(self->blocks);
    sw_array_close(self->array);
    sw_array_close(self->records);
}

#define SOURCE(name) __attribute__((cleanup(source_close))) source name = {0}

static sw_status source_open(const swf_reader *reader, swf_argument name, swf_argument step,
                             swf_argument block, swf_argument field, source *self) {
    SWF_SCRATCH(text);
    SWF_SCRATCH(field_text);
    uint64_t number = SW_NEWEST, index = 0;
    SW_TRY(swf_check_reader(reader));
    SW_TRY(swf_text("name", name, &text));
    SW_TRY(swf_unsigned("step", step, &number));
    SW_TRY(swf_unsigned("block", block, &index));
    SW_TRY(swf_setting("field", field, &field_text));
    SW_TRY(sw_array_open(reader->handle, number, text.data,
                         field_text.data ? &self->records : &self->array, swf_error()));
    if (field_text.data)
        SW_TRY(sw_array_field(self->records, field_text.data, &self->array, swf_error()));
    self->info = sw_array_describe(self->array);
    self->shape = self->info->shape;
    self->selection = (sw_selection){SW_SIZED(sw_selection), .ndim = self->info->ndim,
                                     .in_block = block, .block = index};
    if (!block)
        return SW_OK;
    if (index < self->info->blocks) {
        SW_TRY(sw_blocks_open(self->array, index, NULL, &self->blocks, swf_error()));
        SW_TRY(sw_blocks_next(self->blocks, &self->block, swf_error()));
    }
    if (!self->block || self->block->index != index)
        return SWF_FAIL(SW_E_BOUNDS, "there is no block %" PRIu64 "; it has %" PRIu64 ", from 0",
                        index, self->info->blocks);
    self->shape = self->block->count;
    return SW_OK;
}

static sw_status check_has_shape(const source *from) {
    if (from->block || from->info->layout != SW_LOCAL)
        return SW_OK;
    return SWF_FAIL(SW_E_ARGUMENT,
                    "it is local and has no global shape; choose one of its %" PRIu64 " blocks",
                    from->info->blocks);
}

/* Makes strings that point into text of a fixed size, which is padded with NULs. */
static sw_status unpad(const char *text, size_t size, uint64_t count, swf_scratch *strings) {
    SW_TRY(swf_reserve(strings, count, sizeof(sw_string)));
    for (uint64_t i = 0; i < count; i++) {
        sw_string string = {text + i * size, size};
        while (string.size > 0 && string.data[string.size - 1] == '\0')
            string.size--;
        ((sw_string *)strings->data)[i] = string;
    }
    return SW_OK;
}

static sw_status get_strings(const sw_array *array, const sw_selection *selection, uint64_t count,
                             swf_scratch *strings, swf_scratch *text) {
    sw_type type = sw_array_describe(array)->type;
    const sw_type_info *info = sw_type_describe(type);
    if (info->kind == SW_KIND_CHAR) {
        if (selection->fill)
            return SWF_FAIL(SW_E_UNSUPPORTED, "its type is %s, which takes no fill", info->name);
        SW_TRY(swf_reserve(text, count, info->size));
        SW_TRY(sw_get(array, selection, type, text->data, count * info->size, swf_error()));
        return unpad(text->data, info->size, count, strings);
    }
    size_t size = count * sizeof(sw_string), needed = 0;
    SW_TRY(swf_reserve(strings, count, sizeof(sw_string)));
    SW_TRY(sw_get_strings(array, selection, strings->data, size, NULL, 0, &needed, swf_error()));
    SW_TRY(swf_reserve(text, needed, 1));
    return sw_get_strings(array, selection, strings->data, size, text->data, needed, NULL,
                          swf_error());
}

/* Without a start, the buffer must take all that the strides select. */
static sw_status check_selection(const source *from, const swf_buffer *buffer, bool has_start,
                                 const uint64_t *start, const uint64_t *stride) {
    int ndim = buffer->count.ndim;
    uint64_t most[CFI_MAX_RANK];
    for (int axis = 0; axis < ndim; axis++) {
        uint64_t length = from->shape[axis];
        most[axis] = start[axis] < length ? (length - start[axis] - 1) / stride[axis] + 1 : 0;
        if (has_start && (start[axis] > length || buffer->count.at[axis] > most[axis]))
            return SWF_FAIL(SW_E_BOUNDS,
                            "the selection with start %s, count %s and stride %s reaches outside "
                            "the shape %s in dimension %d",
                            swf_show(ndim, start, 1).text, swf_show(ndim, buffer->count.at, 0).text,
                            swf_show(ndim, stride, 0).text, swf_show(ndim, from->shape, 0).text,
                            ndim - axis);
    }
    return has_start ? SW_OK : swf_check_shape(buffer, ndim, most);
}

static sw_status read_into(const source *from, swf_argument data, swf_argument start,
                           swf_argument stride, swf_argument count, swf_argument fill) {
    SWF_SCRATCH(fill_value);
    SWF_SCRATCH(strings);
    SWF_SCRATCH(text);
    swf_buffer buffer;
    int ndim = from->info->ndim;
    swf_dims first = {0}, every = {.ndim = ndim};
    SW_TRY(check_has_shape(from));
    SW_TRY(swf_buffer_of(data, count, &buffer));
    SW_TRY(swf_check_type(data, from->info->type));
    SW_TRY(swf_check_rank(&buffer, ndim));
    for (int axis = 0; axis < ndim; axis++)
        every.at[axis] = 1;
    SW_TRY(swf_start(start, ndim, &first));
    SW_TRY(swf_lengths("stride", stride, 1, &every));
    if (every.ndim != ndim)
        return SWF_FAIL(SW_E_ARGUMENT, "it has %d dimensions, but stride has %d", ndim, every.ndim);
    SW_TRY(check_selection(from, &buffer, start, first.at, every.at));
    SW_TRY(swf_fill(fill, buffer.type, &fill_value));
    sw_selection selection = from->selection;
    selection.start = first.at;
    selection.count = buffer.count.at;
    selection.stride = every.at;
    selection.fill = fill_value.data;
    selection.fill_size = fill ? sw_type_size(buffer.type) : 0;
    if (buffer.type != SW_STRING)
        return swf_get(from->array, selection, &buffer);
    SW_TRY(get_strings(from->array, &selection, buffer.elements, &strings, &text));
    return swf_unpack(strings.data, &buffer);
}

SW_API void sw_fortran_read(const swf_reader *reader, swf_argument name, swf_argument data,
                            swf_argument step, swf_argument start, swf_argument stride,
                            swf_argument count, swf_argument block, swf_argument fill,
                            swf_argument field, int *status) {
    SOURCE(from);
    sw_status result = source_open(reader, name, step, block, field, &from);
    if (result == SW_OK)
        result = read_into(&from, data, start, stride, count, fill);
    SWF_FINISH(result, status, .reader = reader, .name = name);
}

static size_t longest(const sw_string *strings, uint64_t count) {
    size_t size = 0;
    for (uint64_t i = 0; i < count; i++)
        size = strings[i].size > size ? strings[i].size : size;
    return size;
}

/* Allocates `target` with the length of the longest string, and fills it. */
static sw_status give_strings(const sw_string *strings, uint64_t count, int ndim,
                              const uint64_t *shape, CFI_cdesc_t *target) {
    swf_buffer buffer;
    SW_TRY(swf_allocate(target, ndim, shape, longest(strings, count)));
    SW_TRY(swf_buffer_of(target, NULL, &buffer));
    return swf_unpack(strings, &buffer);
}

static sw_status load_from(const source *from, CFI_cdesc_t *data) {
    SWF_SCRATCH(strings);
    SWF_SCRATCH(text);
    int ndim = from->info->ndim;
    SW_TRY(check_has_shape(from));
    SW_TRY(swf_check_type(data, from->info->type));
    if (data->type != CFI_type_char) {
        SW_TRY(swf_allocate(data, ndim, from->shape, 0));
        return read_into(from, data, NULL, NULL, NULL, NULL);
    }
    uint64_t count = 1;
    for (int axis = 0; axis < ndim; axis++)
        count *= from->shape[axis];
    SW_TRY(get_strings(from->array, &from->selection, count, &strings, &text));
    return give_strings(strings.data, count, ndim, from->shape, data);
}

static void load(const swf_reader *reader, swf_argument name, CFI_cdesc_t *data, swf_argument step,
                 swf_argument block, swf_argument field, int *status) {
    SOURCE(from);
    sw_status result = source_open(reader, name, step, block, field, &from);
    if (result == SW_OK)
        result = load_from(&from, data);
    if (result != SW_OK && data->base_addr)
        CFI_deallocate(data);
    SWF_FINISH(result, status, .reader = reader, .name = name);
}

/* An allocatable argument cannot be type(*), and each type needs a name of its own. */
SW_API __attribute__((alias("load"))) __typeof__(load) sw_fortran_load_int32, sw_fortran_load_int64,
    sw_fortran_load_float32, sw_fortran_load_float64, sw_fortran_load_complex64,
    sw_fortran_load_complex128, sw_fortran_load_text, sw_fortran_load_texts;

static sw_status inquire(const source *from, int *type, int *layout, int *ndim, swf_argument shape,
                         swf_argument start, swf_argument blocks, swf_argument found_step) {
    const sw_array_info *info = from->info;
    if (type)
        *type = (int)info->type;
    if (layout)
        *layout = (int)(info->joined ? SW_JOINED : info->layout);
    if (ndim)
        *ndim = info->ndim;
    if (shape || start)
        SW_TRY(check_has_shape(from));
    SW_TRY(swf_set_dims("shape", shape, info->ndim, from->shape, 0));
    SW_TRY(swf_set_dims("start", start, info->ndim, from->block ? from->block->start : NULL, 1));
    SW_TRY(swf_set_integer("blocks", blocks, info->blocks));
    return swf_set_integer("found_step", found_step, info->step);
}

SW_API void sw_fortran_inquire(const swf_reader *reader, swf_argument name, swf_argument step,
                               swf_argument block, int *type, int *layout, int *ndim,
                               swf_argument shape, swf_argument start, swf_argument blocks,
                               swf_argument found_step, swf_argument field, int *status) {
    SOURCE(from);
    sw_status result = source_open(reader, name, step, block, field, &from);
    if (result == SW_OK)
        result = inquire(&from, type, layout, ndim, shape, start, blocks, found_step);
    SWF_FINISH(result, status, .reader = reader, .name = name);
}

/* ---- Attributes ---- */

static sw_status open_attributes(const swf_reader *reader, swf_argument variable, swf_argument step,
                                 sw_attributes **list) {
    SOURCE(from);
    uint64_t number = SW_NEWEST;
    if (variable) {
        SW_TRY(source_open(reader, variable, step, NULL, NULL, &from));
        return sw_array_attributes(from.array, list, swf_error());
    }
    SW_TRY(swf_check_reader(reader));
    SW_TRY(swf_unsigned("step", step, &number));
    return sw_reader_attributes(reader->handle, number, list, swf_error());
}

/* Free *list also after a failure. */
static sw_status find_attribute(const swf_reader *reader, swf_argument name, swf_argument variable,
                                swf_argument step, sw_attributes **list,
                                const sw_attribute **found) {
    SWF_SCRATCH(text);
    SW_TRY(swf_text("name", name, &text));
    SW_TRY(open_attributes(reader, variable, step, list));
    *found = sw_attributes_find(*list, text.data);
    return *found ? SW_OK : SWF_FAIL(SW_E_NO_VARIABLE, "there is no such attribute");
}

static sw_status give_attribute(const sw_attribute *attribute, bool of_variable,
                                CFI_cdesc_t *value) {
    SWF_SCRATCH(strings);
    swf_buffer buffer;
    const sw_type_info *info = sw_type_describe(attribute->type);
    uint64_t count = attribute->size / info->size;
    SW_TRY(swf_check_type(value, attribute->type));
    if (info->kind == SW_KIND_CHAR)
        SW_TRY(unpad(attribute->data, info->size, count, &strings));
    const void *data = strings.data ? strings.data : attribute->data;
    if (value->attribute == CFI_attribute_allocatable)
        SW_TRY(swf_allocate(value, attribute->ndim, attribute->shape, longest(data, count)));
    SW_TRY(swf_buffer_of(value, NULL, &buffer));
    SW_TRY(swf_check_shape(&buffer, attribute->ndim, attribute->shape));
    if (of_variable && strcmp(attribute->name, SWF_DIMS) == 0)
        swf_reverse(&buffer);
    SW_TRY(swf_unpack(data, &buffer));
    return swf_check_signs(&buffer, attribute->type);
}

SW_API void sw_fortran_get_attribute(const swf_reader *reader, swf_argument name,
                                     CFI_cdesc_t *value, swf_argument variable, swf_argument step,
                                     int *status) {
    sw_attributes *list = NULL;
    const sw_attribute *found;
    sw_status result = find_attribute(reader, name, variable, step, &list, &found);
    if (result == SW_OK)
        result = give_attribute(found, variable, value);
    sw_attributes_free(list);
    SWF_FINISH(result, status, .reader = reader, .name = variable, .attribute = name);
}

/* The module declares `value` as allocatable text for these. */
SW_API __attribute__((
    alias("sw_fortran_get_attribute"))) __typeof__(sw_fortran_get_attribute) sw_fortran_get_text,
    sw_fortran_get_texts;

SW_API void sw_fortran_inquire_attribute(const swf_reader *reader, swf_argument name,
                                         swf_argument variable, swf_argument step, int *type,
                                         int *ndim, swf_argument shape, int *status) {
    sw_attributes *list = NULL;
    const sw_attribute *found;
    sw_status result = find_attribute(reader, name, variable, step, &list, &found);
    if (result == SW_OK && type)
        *type = (int)found->type;
    if (result == SW_OK && ndim)
        *ndim = found->ndim;
    if (result == SW_OK)
        result = swf_set_dims("shape", shape, found->ndim, found->shape, 0);
    sw_attributes_free(list);
    SWF_FINISH(result, status, .reader = reader, .name = variable, .attribute = name);
}

/* ---- Names ---- */

/* The module's type(sw_names). It lists variables or attributes, or has ended. */
typedef struct swf_names {
    sw_names *variables;
    sw_attributes *attributes;
    size_t next;
    swf_reader reader; /* which `variables` needs open */
} swf_names;

SW_API void sw_fortran_close_names(swf_names *names, int *status) {
    sw_names_close(names->variables);
    sw_attributes_free(names->attributes);
    sw_fortran_close_reader(&names->reader, NULL);
    *names = (swf_names){0};
    SWF_FINISH(SW_OK, status, 0);
}

static sw_status list_variables(const swf_reader *reader, swf_names *names, swf_argument prefix) {
    SWF_SCRATCH(text);
    SW_TRY(swf_check_reader(reader));
    SW_TRY(swf_text("prefix", prefix, &text));
    SW_TRY(sw_names_open(reader->handle, text.data, &names->variables, swf_error()));
    names->reader = *reader;
    ++*reader->users;
    return SW_OK;
}

SW_API void sw_fortran_list(const swf_reader *reader, swf_names *names, swf_argument prefix,
                            int *status) {
    sw_fortran_close_names(names, NULL);
    SWF_FINISH(list_variables(reader, names, prefix), status, .reader = reader);
}

SW_API void sw_fortran_list_attributes(const swf_reader *reader, swf_names *names,
                                       swf_argument variable, swf_argument step, int *status) {
    sw_fortran_close_names(names, NULL);
    SWF_FINISH(open_attributes(reader, variable, step, &names->attributes), status,
               .reader = reader, .name = variable);
}

static sw_status next_name(swf_names *names, CFI_cdesc_t *name) {
    const char *text = NULL;
    if (names->variables)
        SW_TRY(sw_names_next(names->variables, &text, swf_error()));
    else if (names->next < sw_attributes_count(names->attributes))
        text = sw_attributes_at(names->attributes, names->next++)->name;
    if (text)
        return give_strings(&(sw_string){text, strlen(text)}, 1, 0, NULL, name);
    sw_fortran_close_names(names, NULL);
    return SW_OK;
}

SW_API void sw_fortran_next(swf_names *names, CFI_cdesc_t *name, int *status) {
    SWF_FINISH(next_name(names, name), status, 0);
}
