/* Telling the engine what has happened to attributes, and keeping or undoing that after a round. */
#include "api/write/writer.h"
#include "attributes/list.h"

/* Where news goes: to the engine, or past it to its agreement. */
typedef struct listener {
    sw_status (*take)(void *state, const sw_engine_attributes *news, sw_error *error);
    void *state;
} listener;

static listener engine_of(const sw_writer *writer) {
    const swi_engine *engine = &writer->opened.engine;
    return (listener){engine->writer.attributes, writer->state};
}

/* The changes are those in writer->pointers. */
static sw_status send(sw_writer *writer, listener to, sw_engine_attributes news, sw_error *error) {
    news.changes = (const sw_attribute *const *)writer->pointers.data;
    news.count = writer->pointers.size / sizeof(sw_attribute *);
    return to.take(to.state, &news, error);
}

static sw_status try_definition(sw_writer *writer, listener to, const swi_definition *definition,
                                sw_definition_state state, sw_error *error) {
    const swi_attr_map *book = &definition->attributes;
    SW_TRY(swi_attr_map_digests(book, state == SW_DEFINITION_LIVE, &writer->pointers,
                                &writer->released, error));
    SW_TRY(swi_attr_map_changes(book, &writer->pointers, error));
    return send(writer, to,
                (sw_engine_attributes){definition->node.key, state, definition->known,
                                       .since = swi_definition_since(definition),
                                       .released = swi_bytes_view(&writer->released)},
                error);
}

static void send_definition(sw_writer *writer, listener to, const swi_definition *definition,
                            sw_definition_state state) {
    SWI_SCOPE(swi_collective_scope(writer));
    sw_error cause;
    if (!writer->failed)
        swi_fail_step(writer, try_definition(writer, to, definition, state, &cause), &cause,
                      definition->name);
}

static sw_status add_inherited(void *context, const sw_attribute *attribute, sw_error *error) {
    sw_writer *writer = context;
    if (!swi_attr_map_mentions(&writer->attributes, attribute->name))
        swi_add(&writer->pointers, &attribute, sizeof(sw_attribute *));
    return swi_bytes_check(&writer->pointers, error);
}

/* An engine that stores attributes itself has not shown its agreement the late ones that it found.
 * They go as changes, so that the agreement can add to them and remove them. */
static sw_status try_dataset(sw_writer *writer, listener to, sw_error *error) {
    SW_TRY(swi_attr_map_changes(&writer->attributes, &writer->pointers, error));
    if (writer->inherited_late.count > 0) {
        SW_TRY(swi_attr_map_visit(&writer->inherited_late, add_inherited, writer, error));
        swi_sort_attributes((const sw_attribute **)writer->pointers.data,
                            writer->pointers.size / sizeof(sw_attribute *));
    }
    return send(
        writer, to,
        (sw_engine_attributes){{"", 0}, SW_DEFINITION_LIVE, true, .since = SWI_NEW_DEFINITION},
        error);
}

static void send_dataset(sw_writer *writer, listener to) {
    if (writer->failed || (!writer->attributes.changed && writer->inherited_late.count == 0))
        return;
    SWI_SCOPE(swi_collective_scope(writer));
    sw_error cause;
    swi_fail_step(writer, try_dataset(writer, to, &cause), &cause, NULL);
}

void swi_send_ending(sw_writer *writer, const swi_definition *definition) {
    if (definition->known || definition->put_in == writer->attempt ||
        swi_has_update(&writer->definitions, definition, writer->attempt))
        send_definition(writer, engine_of(writer), definition, SW_DEFINITION_ENDS);
}

sw_status swi_send_written(sw_writer *writer, sw_string name, sw_error *error) {
    SWI_SCOPE(swi_collective_scope(writer));
    sw_engine_attributes news = {name, SW_DEFINITION_ENDS, .since = SWI_NEW_DEFINITION};
    return swi_fail_step(writer, send(writer, engine_of(writer), news, error), error, name.data);
}

void swi_send_ended(sw_writer *writer) {
    for (const swi_definition *at = writer->definitions.ended; at; at = at->next)
        send_definition(writer, engine_of(writer), at, SW_DEFINITION_ENDED);
}

void swi_send_live(sw_writer *writer) {
    for (const swi_definition *at = writer->definitions.changed; at; at = at->next)
        if (swi_has_update(&writer->definitions, at, writer->attempt))
            send_definition(writer, engine_of(writer), at, SW_DEFINITION_LIVE);
    send_dataset(writer, engine_of(writer));
}

/* With no step to come, a definition matters only for its late attributes. Those that are live go
 * as ended too, so that ranks need not agree on what will never be stored. */
static void send_last(sw_writer *writer, listener to) {
    const swi_definition *lists[] = {writer->definitions.ended, writer->definitions.changed};
    for (size_t i = 0; i < sizeof lists / sizeof(swi_definition *); i++)
        for (const swi_definition *at = lists[i]; at; at = at->next)
            if (at->attributes.changed && swi_definition_since(at) != SWI_NEW_DEFINITION)
                send_definition(writer, to, at, SW_DEFINITION_ENDED);
    send_dataset(writer, to);
}

void swi_send_last(sw_writer *writer) {
    send_last(writer, engine_of(writer));
}

static sw_status give_to_agreement(void *agreement, const sw_engine_attributes *news,
                                   sw_error *error) {
    return sw_agreement_attributes(agreement, news, error);
}

sw_status swi_restate(void *context, sw_agreement *agreement, uint64_t rejected_attribute,
                      sw_error *error) {
    sw_writer *writer = context;
    swi_conclude_attributes(writer, SW_E_CANCELLED, rejected_attribute);
    writer->failed = false;
    send_last(writer, (listener){give_to_agreement, agreement});
    if (!writer->failed)
        return SW_OK;
    *error = writer->failure;
    return error->status;
}

void swi_conclude_attributes(sw_writer *writer, sw_status status, uint64_t rejected_attribute) {
    if (status != SW_OK) {
        swi_definitions_roll_back(&writer->definitions, status, rejected_attribute);
        swi_attr_map_roll_back(&writer->attributes, (sw_string){"", 0}, rejected_attribute);
        return;
    }
    swi_definitions_commit(&writer->definitions, writer->attempt);
    swi_attr_map_commit(&writer->attributes);
    if (writer->inherited_late.count > 0)
        swi_attr_map_free(&writer->inherited_late);
}

sw_status swi_inherit_attribute(void *context, const sw_attribute *attribute, sw_error *error) {
    SWI_SCOPE_KIND(SW_MEMORY_DEFINITIONS);
    sw_writer *writer = context;
    if (!swi_is_late(attribute->name))
        return swi_attr_map_set(&writer->attributes, attribute, SWI_COMMITTED, 0, error);
    return writer->comm->rank == 0
               ? swi_attr_map_set(&writer->inherited_late, attribute, SWI_COMMITTED, 0, error)
               : SW_OK;
}

void swi_free_variables(sw_writer *writer) {
    swi_definitions_free(&writer->definitions);
    swi_attr_map_free(&writer->attributes);
    swi_attr_map_free(&writer->inherited_late);
    swi_put_values_free(&writer->put_values);
    swi_bytes_free(&writer->pointers);
    swi_bytes_free(&writer->released);
}
