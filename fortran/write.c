/* Steps, variables and attributes of a writer. */
#include <string.h>

#include "binding.h"

static sw_status call(const swf_writer *writer, sw_status (*function)(sw_writer *, sw_error *)) {
    SW_TRY(swf_check_writer(writer));
    return function(writer->handle, swf_error());
}

SW_API void sw_fortran_begin_step(const swf_writer *writer, int *status) {
    SWF_FINISH(call(writer, sw_begin_step), status, 0);
}

SW_API void sw_fortran_end_step(const swf_writer *writer, int *status) {
    SWF_FINISH(call(writer, sw_end_step), status, 0);
}

SW_API void sw_fortran_flush(const swf_writer *writer, int *status) {
    SWF_FINISH(call(writer, sw_flush), status, 0);
}

SW_API void sw_fortran_sync(const swf_writer *writer, int *status) {
    SWF_FINISH(call(writer, sw_sync), status, 0);
}

/* Other ranks wait for this call, so no reason is refused. */
static sw_status cancel_step(const swf_writer *writer, swf_argument reason) {
    char text[sizeof(sw_error)] = "";
    SW_TRY(swf_check_writer(writer));
    sw_string given = swf_text_view(reason);
    memcpy(text, given.data, given.size < sizeof text ? given.size : sizeof text - 1);
    return sw_cancel_step(writer->handle, *text ? text : NULL, swf_error());
}

SW_API void sw_fortran_cancel_step(const swf_writer *writer, swf_argument reason, int *status) {
    SWF_FINISH(cancel_step(writer, reason), status, 0);
}

SW_API int64_t sw_fortran_step(const swf_writer *writer) {
    if (!writer->handle)
        swf_report(swf_check_writer(writer), NULL, &(swf_subject){0});
    return (int64_t)sw_writer_describe(writer->handle)->step;
}

static sw_status get_times(const swf_writer *writer, sw_times *times) {
    sw_stats stats = {SW_SIZED(sw_stats)};
    SW_TRY(swf_check_writer(writer));
    SW_TRY(sw_writer_stats(writer->handle, &stats, swf_error()));
    *times = (sw_times){.copy = stats.copy_seconds,
                        .compress = stats.compress_seconds,
                        .write = stats.io_seconds - stats.sync_seconds,
                        .sync = stats.sync_seconds,
                        .wait = stats.wait_seconds,
                        .metadata = stats.metadata_seconds};
    return SW_OK;
}

SW_API void sw_fortran_get_times(const swf_writer *writer, sw_times *times, int *status) {
    SWF_FINISH(get_times(writer, times), status, .writer = writer);
}

/* The attribute SWF_DIMS, with what it points to. */
typedef struct axis_names {
    sw_attribute attribute;
    uint64_t count;
    sw_string names[CFI_MAX_RANK];
} axis_names;

static sw_status name_axes(swf_argument given, int ndim, axis_names *axes) {
    swf_buffer list;
    SW_TRY(swf_buffer_of(given, NULL, &list));
    bool fits = list.type == SW_STRING && list.count.ndim <= 1 && list.elements == (uint64_t)ndim;
    for (int i = 0; fits && i < ndim; i++) {
        sw_string name = swf_trim(list.first + (i > 0 ? i * list.strides[0] : 0), list.length);
        fits = name.size > 0;
        for (const sw_string *other = axes->names + ndim - i; other < axes->names + ndim; other++)
            fits &= other->size != name.size || memcmp(other->data, name.data, name.size) != 0;
        axes->names[ndim - 1 - i] = name;
    }
    if (!fits)
        return SWF_FAIL(SW_E_ARGUMENT,
                        "dims takes a different name for each dimension, of which there are %d",
                        ndim);
    axes->count = list.elements;
    axes->attribute = (sw_attribute){SWF_DIMS,     SW_STRING,   1,
                                     &axes->count, axes->names, axes->count * sizeof(sw_string)};
    return SW_OK;
}

/* Completes a definition that has its type, layout and shape. The scratch and `axes` hold what it
 * adds. */
static inline sw_status describe(swf_argument name, swf_argument fill, swf_argument compression,
                                 swf_argument dims, swf_scratch *name_text, swf_scratch *fill_value,
                                 swf_scratch *compression_text, axis_names *axes,
                                 sw_definition *definition) {
    if (definition->layout == SW_JOINED && definition->ndim == 0)
        return SWF_FAIL(SW_E_ARGUMENT, "a joined variable needs a last dimension, for its rows");
    SW_TRY(swf_text("name", name, name_text));
    if (fill)
        SW_TRY(swf_fill(fill, definition->type, fill_value));
    if (compression)
        SW_TRY(swf_setting("compression", compression, compression_text));
    if (dims) {
        SW_TRY(name_axes(dims, definition->ndim, axes));
        definition->attributes = &axes->attribute;
        definition->attribute_count = 1;
    }
    definition->name = name_text->data;
    definition->fill = fill_value->data;
    definition->fill_size = fill ? sw_type_size(definition->type) : 0;
    definition->compression = compression_text->data;
    return SW_OK;
}

static sw_status define(const swf_writer *writer, swf_variable *variable, swf_argument name,
                        int type, swf_argument shape, const int *layout, swf_argument fill,
                        swf_argument compression, swf_argument dims) {
    SWF_SCRATCH(name_text);
    SWF_SCRATCH(fill_value);
    SWF_SCRATCH(compression_text);
    axis_names axes;
    swf_variable made = {.layout = layout ? (sw_layout)*layout : SW_GLOBAL};
    SW_TRY(swf_check_writer(writer));
    if (!sw_type_name((sw_type)type))
        return SWF_FAIL(SW_E_ARGUMENT, "%d is not a type", type);
    SW_TRY(swf_lengths("shape", shape, 0, &made.shape));
    sw_definition definition = {SW_SIZED(sw_definition), .type = (sw_type)type,
                                .layout = made.layout, .ndim = made.shape.ndim,
                                .shape = made.shape.at};
    SW_TRY(describe(name, fill, compression, dims, &name_text, &fill_value, &compression_text,
                    &axes, &definition));
    SW_TRY(sw_define(writer->handle, &definition, &made.handle, swf_error()));
    made.name = sw_quote(definition.name, strlen(definition.name));
    *variable = made;
    return SW_OK;
}

SW_API void sw_fortran_define(const swf_writer *writer, swf_variable *variable, swf_argument name,
                              const int *type, swf_argument shape, const int *layout,
                              swf_argument fill, swf_argument compression, swf_argument dims,
                              int *status) {
    SWF_FINISH(define(writer, variable, name, *type, shape, layout, fill, compression, dims),
               status, .writer = writer, .name = name);
}

/* `variable` may be NULL. */
static sw_status check_handles(const swf_writer *writer, const swf_variable *variable) {
    SW_TRY(swf_check_writer(writer));
    if (variable && !variable->name.text[0])
        return SWF_FAIL(SW_E_STALE, "the variable was never defined");
    return SW_OK;
}

static sw_status undefine(const swf_writer *writer, const swf_variable *variable) {
    SW_TRY(check_handles(writer, variable));
    return sw_undefine(writer->handle, variable->handle, swf_error());
}

SW_API void sw_fortran_undefine(const swf_writer *writer, const swf_variable *variable,
                                int *status) {
    SWF_FINISH(undefine(writer, variable), status, .writer = writer);
}

/* The arguments of sw_put and sw_write that say where a buffer goes, and where it is. */
typedef struct placed {
    sw_block block;
    swf_dims start;
    swf_span span;
} placed;

static inline sw_status place(const swf_buffer *buffer, sw_layout layout, const swf_dims *shape,
                              swf_argument start, swf_scratch *strings, placed *put) {
    SW_TRY(layout == SW_GLOBAL && !start ? swf_check_shape(buffer, shape->ndim, shape->at)
                                         : swf_check_rank(buffer, shape->ndim));
    SW_TRY(swf_start(start, shape->ndim, &put->start));
    if (buffer->type == SW_STRING) {
        SW_TRY(swf_pack(buffer, strings));
        put->span = (swf_span){.data = strings->data, .size = buffer->elements * sizeof(sw_string)};
    } else {
        put->span = swf_span_of(buffer);
    }
    put->block = (sw_block){SW_SIZED(sw_block),
                            .ndim = shape->ndim,
                            .start = start ? put->start.at : NULL,
                            .count = buffer->count.at,
                            .memory_strides = put->span.strides,
                            .memory_offset = put->span.offset};
    return SW_OK;
}

static sw_status put(const swf_writer *writer, const swf_variable *variable, swf_argument data,
                     swf_argument start, swf_argument count) {
    SWF_SCRATCH(strings);
    swf_buffer buffer;
    placed at;
    SW_TRY(check_handles(writer, variable));
    SW_TRY(swf_buffer_of(data, count, &buffer));
    SW_TRY(place(&buffer, variable->layout, &variable->shape, start, &strings, &at));
    /* An sw_write of the name may have changed the shape that the buffer was checked against. */
    at.block.shape = variable->layout == SW_GLOBAL ? variable->shape.at : NULL;
    return sw_put(writer->handle, variable->handle, &at.block, buffer.type, at.span.data,
                  at.span.size, swf_error());
}

SW_API void sw_fortran_put(const swf_writer *writer, const swf_variable *variable,
                           swf_argument data, swf_argument start, swf_argument count, int *status) {
    SWF_FINISH(put(writer, variable, data, start, count), status, .writer = writer,
               .variable = variable);
}

static sw_status write_once(const swf_writer *writer, swf_argument name, swf_argument data,
                            swf_argument shape, swf_argument start, swf_argument count,
                            sw_layout layout, swf_argument fill, swf_argument compression,
                            swf_argument dims) {
    SWF_SCRATCH(name_text);
    SWF_SCRATCH(fill_value);
    SWF_SCRATCH(compression_text);
    SWF_SCRATCH(strings);
    swf_buffer buffer;
    swf_dims given;
    axis_names axes;
    placed at;
    SW_TRY(swf_check_writer(writer));
    if (layout != SW_GLOBAL && (shape || start))
        return SWF_FAIL(SW_E_ARGUMENT, "only a global variable takes a shape or a start");
    if (start && !shape)
        return SWF_FAIL(SW_E_ARGUMENT, "a start needs the shape of the whole array");
    SW_TRY(swf_buffer_of(data, count, &buffer));
    SW_TRY(swf_lengths("shape", shape, 0, &given));
    const swf_dims *whole = shape ? &given : &buffer.count;
    SW_TRY(place(&buffer, layout, whole, start, &strings, &at));
    sw_definition definition = {SW_SIZED(sw_definition), .type = buffer.type, .layout = layout,
                                .ndim = whole->ndim, .shape = whole->at};
    SW_TRY(describe(name, fill, compression, dims, &name_text, &fill_value, &compression_text,
                    &axes, &definition));
    return sw_write(writer->handle, &definition, whole->ndim > 0 ? &at.block : NULL, at.span.data,
                    at.span.size, swf_error());
}

SW_API void sw_fortran_write(const swf_writer *writer, swf_argument name, swf_argument data,
                             swf_argument shape, swf_argument start, swf_argument count,
                             const int *layout, swf_argument fill, swf_argument compression,
                             swf_argument dims, int *status) {
    SWF_FINISH(write_once(writer, name, data, shape, start, count,
                          layout ? (sw_layout)*layout : SW_GLOBAL, fill, compression, dims),
               status, .writer = writer, .name = name);
}

static sw_status first_row(const swf_writer *writer, swf_argument name, swf_argument row) {
    SWF_SCRATCH(text);
    uint64_t number;
    SW_TRY(swf_check_writer(writer));
    SW_TRY(swf_text("name", name, &text));
    SW_TRY(sw_first_row(writer->handle, text.data, &number, swf_error()));
    return swf_set_integer("row", row, number);
}

SW_API void sw_fortran_first_row(const swf_writer *writer, swf_argument name, swf_argument row,
                                 int *status) {
    SWF_FINISH(first_row(writer, name, row), status, .writer = writer, .name = name);
}

/* Without a value, removes the attribute. */
static sw_status change_attribute(const swf_writer *writer, swf_argument name, swf_argument value,
                                  const swf_variable *variable) {
    SWF_SCRATCH(text);
    SWF_SCRATCH(packed);
    swf_buffer buffer;
    const sw_variable *owner = variable ? &variable->handle : NULL;
    SW_TRY(check_handles(writer, variable));
    SW_TRY(swf_text("name", name, &text));
    if (!value)
        return sw_remove_attribute(writer->handle, owner, text.data, swf_error());
    if (variable && strcmp(text.data, SWF_DIMS) == 0) {
        axis_names axes;
        SW_TRY(name_axes(value, variable->shape.ndim, &axes));
        return sw_set_attribute(writer->handle, owner, &axes.attribute, swf_error());
    }
    SW_TRY(swf_buffer_of(value, NULL, &buffer));
    SW_TRY(swf_pack(&buffer, &packed));
    sw_attribute attribute = {.name = text.data,
                              .type = buffer.type,
                              .ndim = buffer.count.ndim,
                              .shape = buffer.count.at,
                              .data = packed.data,
                              .size = buffer.elements * sw_type_size(buffer.type)};
    return sw_set_attribute(writer->handle, owner, &attribute, swf_error());
}

SW_API void sw_fortran_set_attribute(const swf_writer *writer, swf_argument name,
                                     swf_argument value, const swf_variable *variable,
                                     int *status) {
    SWF_FINISH(change_attribute(writer, name, value, variable), status, .writer = writer,
               .variable = variable, .attribute = name);
}

SW_API void sw_fortran_remove_attribute(const swf_writer *writer, swf_argument name,
                                        const swf_variable *variable, int *status) {
    sw_fortran_set_attribute(writer, name, NULL, variable, status);
}
