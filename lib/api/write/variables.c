/* Defining and undefining variables, and setting attributes. */
#include "api/write/writer.h"
#include "attributes/list.h"
#include "base/types.h"

static sw_status check_storable(const sw_writer *writer, sw_type type, sw_error *error) {
    if (!swi_is_named(type) || writer->opened.engine.capabilities & SW_CAN_NAME)
        return SW_OK;
    return SW_FAIL(error, SW_E_UNSUPPORTED, "engine %s cannot store the type %s",
                   writer->opened.engine.name, swi_type_label(type).text);
}

static sw_status check_attributes(sw_writer *writer, const sw_definition *definition,
                                  sw_error *error) {
    size_t count = definition->attribute_count;
    swi_bytes_clear(&writer->pointers);
    if (count == 0)
        return SW_OK;
    if (!definition->attributes)
        return SW_FAIL(error, SW_E_ARGUMENT, "attribute_count is %zu, but attributes is null",
                       count);
    for (size_t i = 0; i < count; i++) {
        const sw_attribute *attribute = &definition->attributes[i];
        SW_TRY(swi_check_attribute(attribute, error));
        SW_TRY(check_storable(writer, attribute->type, error));
        swi_add_pointer(&writer->pointers, attribute);
    }
    SW_TRY(swi_bytes_check(&writer->pointers, error));
    const sw_attribute **sorted = (const sw_attribute **)writer->pointers.data;
    swi_sort_attributes(&writer->pointers);
    for (size_t i = 1; i < count; i++)
        if (strcmp(sorted[i - 1]->name, sorted[i]->name) == 0)
            return SW_FAIL(error, SW_E_ARGUMENT, "attribute %s is given twice",
                           swi_quote(sorted[i]->name).text);
    return swi_attr_map_check_room(&(swi_attr_map){0}, sorted, count, error);
}

static sw_status check_joined(sw_definition *definition, sw_error *error) {
    uint64_t elements;
    int most = SW_MAX_DIMS - sw_parts_of(definition->type)->ndim;
    if (definition->ndim < 1 || definition->ndim > most)
        return SW_FAIL(error, SW_E_ARGUMENT,
                       "a joined variable has 1 to %d dimensions, the first for its rows, not %d",
                       most, definition->ndim);
    if (definition->fill)
        return SW_FAIL(error, SW_E_ARGUMENT, "a joined variable has no gaps, so no fill value");
    if (!definition->shape && definition->ndim == 1)
        definition->shape = swi_origin;
    return swi_check_shape(definition->ndim - 1, definition->shape ? definition->shape + 1 : NULL,
                           definition->type, &elements, error);
}

sw_status swi_check_definition(sw_writer *writer, const sw_definition *given, sw_definition *copy,
                               sw_string *name, sw_error *error) {
    uint64_t elements;
    SW_TRY(SWI_READ_SIZED(sw_definition, given, copy, error));
    SW_TRY(swi_check_name("variable", copy->name, name, error));
    SW_TRY(swi_check_type(copy->type, error));
    SW_TRY(check_storable(writer, copy->type, error));
    if (copy->layout != SW_GLOBAL && copy->layout != SW_LOCAL && copy->layout != SW_JOINED)
        return SW_FAIL(error, SW_E_ARGUMENT, "%d is not a layout", (int)copy->layout);
    if (copy->layout == SW_LOCAL)
        copy->shape = swi_origin;
    SW_TRY(copy->layout == SW_JOINED
               ? check_joined(copy, error)
               : swi_check_shape(copy->ndim, copy->shape, copy->type, &elements, error));
    if (copy->first_row > (copy->layout == SW_JOINED ? INT64_MAX : 0))
        return SW_FAIL(error, SW_E_ARGUMENT, "first_row is for joined variables, and below 2^63");
    SW_TRY(swi_check_fill(copy->type, copy->fill, copy->fill_size, error));
    return check_attributes(writer, copy, error);
}

sw_status swi_refuse_reserved(const char *name, sw_error *error) {
    return sw_is_correction(name)
               ? SW_FAIL(error, SW_E_ARGUMENT, "the name is reserved for corrections")
               : SW_OK;
}

static swi_attr_map *map_of(sw_writer *writer, swi_definition *definition) {
    return definition ? &definition->attributes : &writer->attributes;
}

sw_status swi_set_attributes(sw_writer *writer, swi_definition *definition,
                             const sw_attribute *attributes, size_t count, sw_error *error) {
    SWI_SCOPE(swi_writer_scope(writer, SW_MEMORY_DEFINITIONS));
    /* A definition made in this step outlives the step if that fails, and so must its
     * attributes. */
    bool is_new = definition && definition->defined_in == writer->attempt;
    swi_change_state state = writer->info.in_step && !is_new ? SWI_STAGED : SWI_PENDING;
    uint64_t attempt = writer->info.in_step ? writer->attempt : 0;
    for (size_t i = 0; i < count; i++) {
        SW_TRY(swi_attr_map_set(map_of(writer, definition), &attributes[i], state, attempt, error));
        if (definition)
            swi_definitions_note_change(&writer->definitions, definition);
    }
    return SW_OK;
}

static sw_status define(sw_writer *writer, const sw_definition *given, sw_definition *copy,
                        sw_variable *variable, sw_error *error) {
    sw_string name;
    swi_definition *made;
    SW_TRY(swi_check_definition(writer, given, copy, &name, error));
    SW_TRY(swi_refuse_reserved(name.data, error));
    if (swi_definitions_find(&writer->definitions, name))
        return SW_FAIL(error, SW_E_ARGUMENT,
                       "it is defined already; reuse that definition, or undefine it");
    sw_compression compression;
    SW_TRY(swi_compression_of(writer, copy, &compression, error));
    SW_TRY(swi_definitions_add(&writer->definitions, copy, &made, error));
    made->compression = compression;
    made->defined_in = writer->info.in_step ? writer->attempt : 0;
    made->made_at = swi_timestamp(writer->info.step, writer->info.in_step);
    writer->definitions.reports_all = writer->opened.setup.settings->retain_steps > 0;
    writer->definitions.shared = writer->info.ranks > 1 || writer->definitions.reports_all;
    if (writer->definitions.shared)
        swi_definitions_note_change(&writer->definitions, made);
    sw_status status =
        swi_set_attributes(writer, made, copy->attributes, copy->attribute_count, error);
    if (status == SW_OK)
        *variable = made->handle;
    else
        swi_definitions_remove(&writer->definitions, made);
    return status;
}

sw_status sw_define(sw_writer *writer, const sw_definition *definition, sw_variable *variable,
                    sw_error *error) {
    sw_definition copy;
    sw_error cause;
    if (!writer || !definition || !variable)
        return SWI_NULL_ARGUMENT(error);
    SWI_SCOPE(swi_writer_scope(writer, SW_MEMORY_DEFINITIONS));
    sw_status status = define(writer, definition, &copy, variable, &cause);
    return swi_writer_report(writer, status, &cause, copy.name, error);
}

/* Finds the definition that a handle names, or gives NULL for the dataset. */
static sw_status owner_of(sw_writer *writer, const sw_variable *variable, swi_definition **owner,
                          sw_error *error) {
    sw_error cause;
    *owner = NULL;
    sw_status status =
        variable ? swi_definitions_get(&writer->definitions, *variable, owner, &cause) : SW_OK;
    return swi_writer_report(writer, status, &cause, NULL, error);
}

static bool is_put(const sw_writer *writer, const swi_definition *definition) {
    return writer->info.in_step && definition->put_in == writer->attempt;
}

sw_status sw_undefine(sw_writer *writer, sw_variable variable, sw_error *error) {
    swi_definition *found;
    if (!writer)
        return SWI_NULL_ARGUMENT(error);
    SW_TRY(owner_of(writer, &variable, &found, error));
    SWI_SCOPE(swi_writer_scope(writer, SW_MEMORY_STEP_METADATA));
    /* If the update fails, the step fails at its end. The definition is removed either way. */
    if (writer->info.in_step)
        swi_send_ending(writer, found);
    const swi_map_node *cursor = NULL;
    if (is_put(writer, found))
        for (const sw_attribute *at; (at = swi_attr_map_next(&found->attributes, &cursor));)
            swi_remember_put_value(&writer->definitions, found->node.key, at);
    swi_definitions_remove(&writer->definitions, found);
    return SW_OK;
}

sw_status sw_find_variable(sw_writer *writer, const char *name, sw_variable *variable,
                           sw_error *error) {
    sw_error cause;
    if (!writer || !name || !variable)
        return SWI_NULL_ARGUMENT(error);
    const swi_definition *found = swi_definitions_find(&writer->definitions, swi_string(name));
    if (found) {
        *variable = found->handle;
        return SW_OK;
    }
    return error ? swi_writer_report(writer, SW_FAIL(&cause, SW_E_NO_VARIABLE, "it is not defined"),
                                     &cause, name, error)
                 : SW_E_NO_VARIABLE;
}

/* `status` is that of checking the attribute, with any failure in *cause. */
static sw_status change(sw_writer *writer, const sw_variable *variable,
                        const sw_attribute *attribute, sw_status status, sw_error *cause,
                        sw_error *error) {
    swi_definition *owner;
    SW_TRY(owner_of(writer, variable, &owner, error));
    if (status == SW_OK)
        status = check_storable(writer, attribute->type, cause);
    if (status == SW_OK && owner && is_put(writer, owner))
        status = swi_check_put_value(&writer->definitions, owner->node.key, attribute, cause);
    if (status == SW_OK)
        status = swi_attr_map_check_room(map_of(writer, owner), &attribute, 1, cause);
    if (status == SW_OK)
        status = swi_set_attributes(writer, owner, attribute, 1, cause);
    return swi_writer_report(writer, status, cause, owner ? owner->node.key.data : NULL, error);
}

sw_status sw_set_attribute(sw_writer *writer, const sw_variable *variable,
                           const sw_attribute *attribute, sw_error *error) {
    sw_error cause;
    if (!writer || !attribute)
        return SWI_NULL_ARGUMENT(error);
    return change(writer, variable, attribute, swi_check_attribute(attribute, &cause), &cause,
                  error);
}

sw_status sw_set_text(sw_writer *writer, const sw_variable *variable, const char *name,
                      const char *text, sw_error *error) {
    if (!text)
        return SWI_NULL_ARGUMENT(error);
    sw_string value = swi_string(text);
    return sw_set_attribute(writer, variable,
                            &(sw_attribute){name, SW_STRING, .data = &value, .size = sizeof value},
                            error);
}

sw_status sw_remove_attribute(sw_writer *writer, const sw_variable *variable, const char *name,
                              sw_error *error) {
    sw_error cause;
    sw_string checked;
    if (!writer)
        return SWI_NULL_ARGUMENT(error);
    return change(writer, variable, &(sw_attribute){.name = name},
                  swi_check_name("attribute", name, &checked, &cause), &cause, error);
}

sw_status sw_writer_attributes(sw_writer *writer, const sw_variable *variable,
                               sw_attributes **attributes, sw_error *error) {
    swi_definition *owner;
    sw_error cause;
    if (!writer || !attributes)
        return SWI_NULL_ARGUMENT(error);
    *attributes = NULL;
    SW_TRY(owner_of(writer, variable, &owner, error));
    sw_status status = swi_attr_map_list(map_of(writer, owner), attributes, &cause);
    return swi_writer_report(writer, status, &cause, NULL, error);
}

sw_status sw_writer_attribute(sw_writer *writer, const sw_variable *variable, const char *name,
                              const sw_attribute **attribute, sw_error *error) {
    swi_definition *owner;
    if (!writer || !name || !attribute)
        return SWI_NULL_ARGUMENT(error);
    sw_status status = owner_of(writer, variable, &owner, error);
    *attribute = status == SW_OK ? swi_attr_map_find(map_of(writer, owner), name) : NULL;
    return status;
}

sw_status sw_writer_attribute_count(sw_writer *writer, const sw_variable *variable, size_t *count,
                                    sw_error *error) {
    swi_definition *owner;
    if (!writer || !count)
        return SWI_NULL_ARGUMENT(error);
    sw_status status = owner_of(writer, variable, &owner, error);
    *count = status == SW_OK ? map_of(writer, owner)->count : 0;
    return status;
}
