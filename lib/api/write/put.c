/* Putting blocks into the open step. */
#include "api/read/reader.h"
#include "api/write/writer.h"
#include "attributes/list.h"
#include "attributes/prefixed_name.h"
#include "base/types.h"

#define SMALL_PUT (16 * SWI_KIB)
#define TIMED_AT_FIRST 1024
#define TIMED_ONE_IN 17 /* a prime, so that it meets each of a step's puts */

sw_status swi_check_in_step(const sw_writer *writer, const char *what, sw_error *error) {
    if (!writer->info.in_step)
        return SW_FAIL(error, SW_E_ORDER, "a %s outside a step; begin_step comes first", what);
    if (!writer->failed)
        return SW_OK;
    *error = writer->failure;
    return swi_add_context(error, "the step has already failed");
}

static sw_status hand_to_engine(sw_writer *writer, const sw_engine_put *put, sw_error *error) {
    if (put->layout == SW_JOINED && !writer->opened.engine.writer.first_row)
        return SW_FAIL(error, SW_E_UNSUPPORTED, "engine %s cannot join rows",
                       writer->opened.engine.name);
    const sw_writer_ops *ops = &writer->opened.engine.writer;
    sw_status status = (put->stored ? ops->put_stored : ops->put)(writer->state, put, error);
    bool refused = status == SW_E_FULL || status == SW_E_ARGUMENT || status == SW_E_UNSUPPORTED;
    return refused ? status : swi_fail_step(writer, status, error, put->name.data);
}

static sw_string shape_bytes(const sw_engine_put *put) {
    size_t axes = put->layout == SW_GLOBAL ? (size_t)put->view->ndim : 0;
    return (sw_string){(const char *)put->shape, axes * sizeof(uint64_t)};
}

static bool is_larger(const sw_engine_put *put, const swi_definition *definition) {
    bool larger = put->view->ndim == definition->ndim;
    for (int axis = 0; larger && axis < definition->ndim; axis++)
        larger = put->shape[axis] >= ((const uint64_t *)definition->shape.data)[axis];
    return larger;
}

/* Reserves the memory for a new shape, so that nothing can fail after the engine has the put. */
static sw_status prepare_reshape(const sw_writer *writer, swi_definition *definition, bool may_grow,
                                 sw_engine_put *put, sw_error *error) {
    bool is_put = definition->put_in == writer->attempt;
    put->grows = is_put && may_grow && (writer->opened.engine.capabilities & SW_CAN_GROW) &&
                 is_larger(put, definition);
    if (is_put && !put->grows)
        return SW_FAIL(
            error, SW_E_MISMATCH,
            "a step gives a variable one shape, but it was put with shape %s and now with %s",
            swi_format_dims(definition->ndim, (const uint64_t *)definition->shape.data).text,
            swi_format_dims(put->view->ndim, put->shape).text);
    definition->shape.failed = false;
    return swi_bytes_reserve(&definition->shape, shape_bytes(put).size) ? SW_OK
                                                                        : SW_NO_MEMORY(error);
}

/* A lack of memory fails the step, as it does in the engine. */
static sw_status check_put(sw_writer *writer, const sw_block *block, const void *data, size_t size,
                           swi_checked_put *checked, sw_error *error) {
    sw_status status = swi_check_block(block, data, size, checked, error);
    return status == SW_E_MEMORY ? swi_fail_step(writer, status, error, checked->put.name.data)
                                 : status;
}

/* What a put takes its values from: a buffer, or a stored block as in sw_engine_put. */
typedef struct values {
    sw_type type;
    const void *data;
    size_t size;
    void *stored;
} values;

/* `given` is that of sw_write, or NULL. */
static sw_status put_defined(sw_writer *writer, swi_definition *definition,
                             const sw_definition *given, const sw_compression *compression,
                             const sw_block *block, values from, sw_error *error) {
    SWI_AUTO(swi_bytes_free) swi_bytes pixels = {0};
    swi_checked_put checked;
    checked.pixels = &pixels;
    checked.given = given;
    checked.defined = definition;
    sw_engine_put *put = &checked.put;
    SW_TRY(swi_check_same_type(from.type, definition->type, error));
    *put = (sw_engine_put){
        .name = definition->node.key,
        .type = from.type,
        .layout = definition->layout,
        .shape = definition->shape.data ? (const uint64_t *)definition->shape.data : swi_origin,
        .fill = definition->fill ? definition->fill->data : NULL,
        .compression = compression,
        .first_row = definition->first_row,
        .stored = from.stored};
    checked.view.ndim = definition->ndim;
    SW_TRY(check_put(writer, block, from.data, from.size, &checked, error));
    bool reshapes =
        block->shape && !swi_equal(shape_bytes(put), swi_bytes_view(&definition->shape));
    if (reshapes)
        SW_TRY(prepare_reshape(writer, definition, block->grows, put, error));
    /* Only a definition made in this step can follow a put of its name by an earlier definition. */
    if (definition->defined_in == writer->attempt && definition->put_in != writer->attempt &&
        writer->definitions.put_count > 0) {
        const swi_map_node *cursor = NULL;
        for (const sw_attribute *at; (at = swi_attr_map_next(&definition->attributes, &cursor));)
            SW_TRY(swi_check_put_value(&writer->definitions, put->name, at, error));
    }
    SW_TRY(hand_to_engine(writer, put, error));
    definition->put_in = writer->attempt;
    if (!definition->stored)
        swi_definitions_note_change(&writer->definitions, definition);
    if (!reshapes)
        return SW_OK;
    definition->ndim = put->view->ndim;
    return swi_bytes_assign(&definition->shape, shape_bytes(put), error);
}

static bool has_same_fill(const swi_definition *definition, const sw_definition *given) {
    return definition->fill &&
           swi_attribute_digest(definition->fill) ==
               swi_attribute_digest(
                   &(sw_attribute){"", given->type, .data = given->fill, .size = given->fill_size});
}

static sw_status write_to_defined(sw_writer *writer, swi_definition *definition,
                                  const sw_definition *given, sw_block *block, const void *data,
                                  size_t size, sw_error *error) {
    static const char *const layouts[] = {"global", "local", "joined"};
    SW_TRY(swi_check_same_type(given->type, definition->type, error));
    if (given->layout != definition->layout ||
        (given->layout != SW_GLOBAL && given->ndim != definition->ndim))
        return SW_FAIL(error, SW_E_ARGUMENT, "it is defined as %s, with %d dimensions",
                       layouts[definition->layout], definition->ndim);
    if (given->first_row != 0 && given->first_row != definition->first_row)
        return SW_FAIL(error, SW_E_ARGUMENT, "first_row is not the one that it is defined with");
    if (given->fill && !has_same_fill(definition, given))
        return SW_FAIL(error, SW_E_ARGUMENT,
                       "the fill value is not the one that it is defined with");
    for (size_t i = 0; definition->put_in == writer->attempt && i < given->attribute_count; i++)
        if (swi_attr_map_contradicts(&definition->attributes, &given->attributes[i],
                                     writer->attempt))
            return swi_refuse_differing(swi_string(given->attributes[i].name), error);
    SW_TRY(swi_attr_map_check_room(&definition->attributes,
                                   (const sw_attribute *const *)writer->pointers.data,
                                   given->attribute_count, error));
    if (given->layout == SW_GLOBAL && !block->shape) {
        if (block->ndim != given->ndim && (block->ndim != 0 || block->start || block->count))
            return SW_FAIL(error, SW_E_ARGUMENT, "it has %d dimensions, but the block has %d",
                           given->ndim, block->ndim);
        block->ndim = given->ndim;
        block->shape = given->shape ? given->shape : swi_origin;
    }
    sw_compression compression = definition->compression;
    if (given->compression)
        SW_TRY(swi_compression_of(writer, given, &compression, error));
    SW_TRY(put_defined(writer, definition, given, &compression, block,
                       (values){given->type, data, size, NULL}, error));
    sw_status status =
        swi_set_attributes(writer, definition, given->attributes, given->attribute_count, error);
    return swi_fail_step(writer, status, error, definition->node.key.data);
}

/* A name that is not defined is put straight from the arguments, and leaves no definition behind.
 * The definition has been checked. */
static sw_status write_once(sw_writer *writer, const sw_definition *definition, sw_string name,
                            const sw_block *given_block, const void *data, size_t size,
                            sw_error *error) {
    sw_block block;
    SW_TRY(swi_check_in_step(writer, "put", error));
    SW_TRY(SWI_READ_SIZED(sw_block, given_block, &block, error));
    for (size_t i = 0; i < definition->attribute_count; i++)
        SW_TRY(swi_check_put_value(&writer->definitions, name, &definition->attributes[i], error));
    swi_definition *defined = swi_definitions_find(&writer->definitions, name);
    if (defined)
        return write_to_defined(writer, defined, definition, &block, data, size, error);
    swi_checked_put checked;
    SWI_AUTO(swi_bytes_free) swi_bytes pixels = {0};
    sw_compression compression;
    SW_TRY(swi_compression_of(writer, definition, &compression, error));
    checked.pixels = &pixels;
    checked.given = definition;
    checked.defined = NULL;
    checked.view.ndim = definition->ndim;
    checked.put = (sw_engine_put){.name = name,
                                  .type = definition->type,
                                  .layout = definition->layout,
                                  .shape = definition->shape ? definition->shape : swi_origin,
                                  .fill = definition->fill,
                                  .compression = &compression,
                                  .ends = definition->attribute_count == 0,
                                  .first_row = definition->first_row};
    SW_TRY(check_put(writer, &block, data, size, &checked, error));
    SW_TRY(hand_to_engine(writer, &checked.put, error));
    for (size_t i = 0; i < definition->attribute_count; i++)
        swi_remember_put_value(&writer->definitions, name, &definition->attributes[i]);
    return definition->attribute_count > 0 ? swi_send_written(writer, name, error) : SW_OK;
}

sw_status swi_write_marker(sw_writer *writer, const char *prefix, const sw_correction *correction,
                           sw_error *error) {
    swi_prefixed_name marker;
    sw_string name = swi_string(correction->name);
    swi_prefix_name(prefix, name, &marker);
    uint64_t size = name.size > SWI_LONGEST_WHOLE ? name.size : 0;
    sw_definition given = {SW_SIZED(sw_definition),
                           .name = marker.text,
                           .type = SW_UINT8,
                           .ndim = 1,
                           .shape = &size,
                           .fill = correction->missing_ok ? "" : NULL,
                           .fill_size = correction->missing_ok,
                           .attributes = correction->attributes,
                           .attribute_count = correction->attribute_count,
                           .compression = "none"};
    sw_definition checked;
    sw_string own;
    SW_TRY(swi_check_definition(writer, &given, &checked, &own, error));
    return write_once(writer, &checked, own, NULL, name.data, size, error);
}

sw_status swi_renew(sw_writer *writer, const char *name, sw_error *error) {
    if (writer->removals.count == 0 ||
        swi_removal_of(&writer->removals, swi_string(name)) != SWI_IS_REMOVED)
        return SW_OK;
    SW_TRY(swi_set_removal(&writer->removals, swi_string(name), SWI_IS_RENEWED, error));
    return swi_fail_step(
        writer, swi_write_marker(writer, SWI_RENEWED, &(sw_correction){.name = name}, error), error,
        name);
}

/* Reading the clock would be much of a small put, so after the first only some are timed. */
static unsigned weight_of_put(sw_writer *writer, size_t size) {
    if (size >= SMALL_PUT || ++writer->small_puts <= TIMED_AT_FIRST)
        return 1;
    return writer->small_puts % TIMED_ONE_IN ? 0 : TIMED_ONE_IN;
}

static sw_status put_to_handle(sw_writer *writer, sw_variable variable, const sw_block *block,
                               values from, sw_error *error) {
    swi_definition *definition = NULL;
    sw_block place;
    sw_error cause;
    SWI_SCOPE(swi_writer_scope(writer, SW_MEMORY_STEP_METADATA));
    SWI_TIMED(SW_COUNT_COPY_NANOSECONDS, weight_of_put(writer, from.stored ? SIZE_MAX : from.size));
    sw_status status = swi_definitions_get(&writer->definitions, variable, &definition, &cause);
    const char *name = definition ? definition->node.key.data : NULL;
    if (status == SW_OK)
        status = swi_check_in_step(writer, "put", &cause);
    if (status == SW_OK)
        status = SWI_READ_SIZED(sw_block, block, &place, &cause);
    if (status == SW_OK)
        status =
            put_defined(writer, definition, NULL, &definition->compression, &place, from, &cause);
    if (status == SW_OK)
        status = swi_renew(writer, name, &cause);
    return swi_writer_report(writer, status, &cause, name, error);
}

sw_status sw_put(sw_writer *writer, sw_variable variable, const sw_block *block, sw_type type,
                 const void *data, size_t size, sw_error *error) {
    return writer ? put_to_handle(writer, variable, block, (values){type, data, size, NULL}, error)
                  : SWI_NULL_ARGUMENT(error);
}

sw_status sw_put_stored(sw_writer *writer, sw_variable variable, sw_blocks *blocks,
                        sw_error *error) {
    if (!writer || !blocks)
        return SWI_NULL_ARGUMENT(error);
    const sw_array_info *info;
    const sw_block_info *last;
    sw_error cause;
    void *stored = swi_last_stored(blocks, &info, &last);
    if (!stored || !writer->opened.engine.writer.put_stored)
        return swi_writer_report(
            writer,
            SW_FAIL(&cause, last ? SW_E_UNSUPPORTED : SW_E_ORDER, "%s",
                    last
                        ? "only a whole block of a native dataset is copied as stored, and only to "
                          "another"
                        : "there is no block to copy; sw_blocks_next comes first"),
            &cause, info->name, error);
    bool is_global = info->layout == SW_GLOBAL && !info->joined;
    sw_block block = {SW_SIZED(sw_block), .ndim = info->ndim, .count = last->count,
                      .start = is_global ? last->start : NULL,
                      .shape = is_global ? info->shape : NULL};
    return put_to_handle(writer, variable, &block, (values){.type = info->type, .stored = stored},
                         error);
}

sw_status sw_write(sw_writer *writer, const sw_definition *definition, const sw_block *block,
                   const void *data, size_t size, sw_error *error) {
    sw_definition copy;
    sw_string name;
    sw_error cause;
    if (!writer || !definition)
        return SWI_NULL_ARGUMENT(error);
    SWI_SCOPE(swi_writer_scope(writer, SW_MEMORY_STEP_METADATA));
    SWI_TIMED(SW_COUNT_COPY_NANOSECONDS, weight_of_put(writer, size));
    sw_status status = swi_check_definition(writer, definition, &copy, &name, &cause);
    if (status == SW_OK)
        status = swi_refuse_reserved(name.data, &cause);
    if (status == SW_OK)
        status = write_once(writer, &copy, name, block, data, size, &cause);
    if (status == SW_OK)
        status = swi_renew(writer, name.data, &cause);
    return swi_writer_report(writer, status, &cause, copy.name, error);
}

sw_status sw_write_scalar(sw_writer *writer, const char *name, sw_type type, const void *value,
                          sw_error *error) {
    sw_definition scalar = {SW_SIZED(sw_definition), .name = name, .type = type};
    return sw_write(writer, &scalar, NULL, value, sw_type_size(type), error);
}

sw_status sw_first_row(sw_writer *writer, const char *name, uint64_t *row, sw_error *error) {
    sw_error cause;
    if (!writer || !name || !row)
        return SWI_NULL_ARGUMENT(error);
    const sw_writer_ops *ops = &writer->opened.engine.writer;
    sw_status status = SW_E_NO_VARIABLE;
    if (writer->info.in_step)
        status = SW_FAIL(&cause, SW_E_ORDER, "rows get their numbers when the step ends");
    else if (ops->first_row && writer->state)
        status = ops->first_row(writer->state, name, row, &cause);
    if (status == SW_E_NO_VARIABLE)
        sw_fail(&cause, status, 0, "no rank joined rows to it in the last step, or that failed");
    cause.rank = -1;
    return swi_report(status, &cause, writer->info.path, SW_NEWEST, name, error);
}

sw_status sw_flush(sw_writer *writer, sw_error *error) {
    sw_error cause;
    if (!writer)
        return SWI_NULL_ARGUMENT(error);
    if (!writer->info.in_step || !writer->opened.engine.writer.flush)
        return SW_OK;
    SWI_SCOPE(swi_writer_scope(writer, SW_MEMORY_STEP_METADATA));
    sw_status status = swi_check_in_step(writer, "put", &cause);
    if (status == SW_OK)
        status = swi_fail_step(writer, writer->opened.engine.writer.flush(writer->state, &cause),
                               &cause, NULL);
    return swi_writer_report(writer, status, &cause, NULL, error);
}
