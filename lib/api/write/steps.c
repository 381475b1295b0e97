/* A writer's steps: beginning and failing one, the updates that it sends the engine, and the round
 * that ends it, syncs or closes. */
#include "api/write/writer.h"
#include "attributes/list.h"
#include "net/comm.h"

static int own_rank(const sw_writer *writer) {
    return writer->info.ranks > 1 ? writer->info.rank : -1;
}

sw_status swi_writer_report(sw_writer *writer, sw_status status, sw_error *cause, const char *name,
                            sw_error *error) {
    if (status == SW_OK)
        return SW_OK;
    /* A call that ran out of memory was valid, so the step must not commit without it. */
    if (status == SW_E_MEMORY && writer->info.in_step)
        swi_fail_step(writer, status, cause, name);
    cause->rank = own_rank(writer);
    return swi_report(status, cause, writer->info.path,
                      writer->info.in_step ? writer->info.step : SW_NEWEST, name, error);
}

sw_status swi_fail_step(sw_writer *writer, sw_status status, const sw_error *cause,
                        const char *name) {
    if (status == SW_OK || writer->failed)
        return status;
    writer->failed = true;
    writer->failure = *cause;
    writer->failure.status = status;
    writer->failure.rank = own_rank(writer);
    if (name)
        swi_add_context(&writer->failure, "variable %s", swi_quote(name).text);
    return status;
}

/* ---- Updates ----
 * They go to the engine, or if `agreement` is not NULL, straight to that. */

/* Sends an update whose changes are in writer->pointers. */
static sw_status send(sw_writer *writer, sw_agreement *agreement, sw_engine_attributes update,
                      sw_error *error) {
    update.changes = (const sw_attribute *const *)writer->pointers.data;
    update.count = writer->pointers.size / sizeof(sw_attribute *);
    return agreement ? sw_agreement_attributes(agreement, &update, error)
                     : writer->opened.engine.writer.attributes(writer->state, &update, error);
}

static void send_definition(sw_writer *writer, sw_agreement *agreement,
                            const swi_definition *definition, sw_definition_state state) {
    if (writer->failed)
        return;
    SWI_SCOPE(swi_collective_scope(writer));
    sw_error cause;
    sw_status status = swi_attr_map_digests(&definition->attributes, state == SW_DEFINITION_LIVE,
                                            &writer->pointers, &writer->released, &cause);
    if (status == SW_OK)
        status = swi_attr_map_changes(&definition->attributes, &writer->pointers, &cause);
    sw_engine_attributes update = {definition->node.key, state, definition->known,
                                   .since = swi_definition_since(definition),
                                   .released = swi_bytes_view(&writer->released)};
    if (status == SW_OK)
        status = send(writer, agreement, update, &cause);
    swi_fail_step(writer, status, &cause, definition->node.key.data);
}

/* If an engine stores attributes itself, its agreement does not know the late entries that the
 * engine found at the open. So they are sent as changes, and the agreement can then extend or
 * remove them. */
static sw_status add_inherited_late(sw_writer *writer, sw_error *error) {
    const swi_map_node *cursor = NULL;
    for (const sw_attribute *at; (at = swi_attr_map_next(&writer->inherited_late, &cursor));)
        if (!swi_map_find(&writer->attributes.entries, cursor->key))
            swi_add_pointer(&writer->pointers, at);
    swi_sort_attributes(&writer->pointers);
    return swi_bytes_check(&writer->pointers, error);
}

static void send_dataset(sw_writer *writer, sw_agreement *agreement) {
    if (writer->failed || (!writer->attributes.changed && writer->inherited_late.count == 0))
        return;
    SWI_SCOPE(swi_collective_scope(writer));
    sw_error cause;
    sw_engine_attributes update = {{"", 0}, SW_DEFINITION_LIVE, true, .since = SWI_NEW_DEFINITION};
    sw_status status = swi_attr_map_changes(&writer->attributes, &writer->pointers, &cause);
    if (status == SW_OK && writer->inherited_late.count > 0)
        status = add_inherited_late(writer, &cause);
    if (status == SW_OK)
        status = send(writer, agreement, update, &cause);
    swi_fail_step(writer, status, &cause, NULL);
}

void swi_send_ending(sw_writer *writer, const swi_definition *definition) {
    if (definition->known || definition->put_in == writer->attempt ||
        swi_has_update(&writer->definitions, definition, writer->attempt))
        send_definition(writer, NULL, definition, SW_DEFINITION_ENDS);
}

sw_status swi_send_written(sw_writer *writer, sw_string name, sw_error *error) {
    SWI_SCOPE(swi_collective_scope(writer));
    sw_engine_attributes update = {name, SW_DEFINITION_ENDS, .since = SWI_NEW_DEFINITION};
    return swi_fail_step(writer, send(writer, NULL, update, error), error, name.data);
}

/* Sends what a close has to store. With no step to come, a definition matters only for its late
 * attributes. Live ones are sent as ended, so that ranks need not agree on what is never stored. */
static void send_last(sw_writer *writer, sw_agreement *agreement) {
    const swi_definitions *all = &writer->definitions;
    const swi_definition *lists[] = {LIST_FIRST(&all->ended), LIST_FIRST(&all->changed)};
    for (size_t i = 0; i < 2; i++)
        for (const swi_definition *at = lists[i]; at; at = LIST_NEXT(at, link))
            if (at->attributes.changed && swi_definition_since(at) != SWI_NEW_DEFINITION)
                send_definition(writer, agreement, at, SW_DEFINITION_ENDED);
    send_dataset(writer, agreement);
}

/* Keeps or undoes the changes to attributes, after a round that ended with `status`. */
static void conclude_attributes(sw_writer *writer, sw_status status, uint64_t rejected_attribute) {
    writer->failed = false;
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

/* The `restate` of sw_round. */
static sw_status restate(void *context, sw_agreement *agreement, uint64_t rejected_attribute,
                         sw_error *error) {
    sw_writer *writer = context;
    conclude_attributes(writer, SW_E_CANCELLED, rejected_attribute);
    send_last(writer, agreement);
    if (!writer->failed)
        return SW_OK;
    *error = writer->failure;
    return error->status;
}

/* ---- Steps ---- */

static sw_status refuse_if_broken(const sw_writer *writer, sw_error *error) {
    if (!writer->broken)
        return SW_OK;
    sw_error cause = writer->failure;
    swi_add_context(&cause, "the writer can only be closed, after this failure");
    return swi_report(cause.status, &cause, writer->info.path, SW_NEWEST, NULL, error);
}

sw_status sw_begin_step(sw_writer *writer, sw_error *error) {
    sw_error cause;
    if (!writer)
        return SWI_NULL_ARGUMENT(error);
    SW_TRY(refuse_if_broken(writer, error));
    if (writer->info.in_step)
        return swi_writer_report(
            writer, SW_FAIL(&cause, SW_E_ORDER, "begin_step inside a step; end that one first"),
            &cause, NULL, error);
    writer->info.in_step = true;
    writer->attempt++;
    /* A failure here surfaces at the end of the step, where all ranks hear of it. */
    for (swi_definition *at = LIST_FIRST(&writer->definitions.ended); at; at = LIST_NEXT(at, link))
        send_definition(writer, NULL, at, SW_DEFINITION_ENDED);
    return SW_OK;
}

static sw_status run_round(sw_writer *writer, sw_call call, sw_error *error) {
    SWI_SCOPE(swi_collective_scope(writer));
    SWI_TIMED(SW_COUNT_METADATA_NANOSECONDS, 1);
    const sw_writer_ops *ops = &writer->opened.engine.writer;
    sw_round round = {.call = call,
                      .failure = writer->failed || writer->broken ? &writer->failure : NULL,
                      .restate = writer->broken ? NULL : restate,
                      .context = writer};
    sw_error cause;
    /* An error names the step for every call, so that ranks get the same message even if they made
     * different calls. */
    uint64_t step = writer->info.step;
    sw_status status = ops->round(writer->state, &round, &cause);
    if (status != SW_OK || call == SW_CALL_END_STEP) {
        conclude_attributes(writer, status, round.rejected_attribute);
        writer->info.step += status == SW_OK;
        writer->info.in_step = false;
        if (writer->removals.count > 0)
            swi_removals_free(&writer->removals);
    }
    if (status != SW_OK && (round.broken || round.closed)) {
        writer->broken = true;
        writer->failure = cause;
    }
    if (round.closed || call == SW_CALL_CLOSE) {
        ops->free(writer->state, status == SW_E_COMM);
        writer->state = NULL;
        /* The release is collective, and the closing ranks will not wait for this one's close. */
        swi_comm_release(writer->comm, status == SW_E_COMM);
        writer->comm = NULL;
    }
    return swi_report(status, &cause, writer->info.path, step, NULL, error);
}

sw_status sw_end_step(sw_writer *writer, sw_error *error) {
    sw_error cause;
    if (!writer)
        return SWI_NULL_ARGUMENT(error);
    SW_TRY(refuse_if_broken(writer, error));
    if (!writer->info.in_step)
        swi_fail_step(
            writer, SW_FAIL(&cause, SW_E_ORDER, "end_step outside a step; begin_step comes first"),
            &cause, NULL);
    const swi_definitions *all = &writer->definitions;
    for (const swi_definition *at = LIST_FIRST(&all->changed); at; at = LIST_NEXT(at, link))
        if (swi_has_update(all, at, writer->attempt))
            send_definition(writer, NULL, at, SW_DEFINITION_LIVE);
    send_dataset(writer, NULL);
    return run_round(writer, SW_CALL_END_STEP, error);
}

sw_status sw_cancel_step(sw_writer *writer, const char *reason, sw_error *error) {
    sw_error cause;
    if (!writer)
        return SWI_NULL_ARGUMENT(error);
    SW_TRY(refuse_if_broken(writer, error));
    if (!writer->info.in_step)
        sw_fail(&cause, SW_E_ORDER, 0, "cancel_step outside a step; begin_step comes first");
    else
        sw_fail(&cause, SW_E_CANCELLED, 0, "the step was cancelled%s%s", reason ? ": " : "",
                reason ? swi_quote(reason).text : "");
    swi_fail_step(writer, cause.status, &cause, NULL);
    bool was_in_step = writer->info.in_step;
    sw_status status = run_round(writer, SW_CALL_END_STEP, &cause);
    if (was_in_step && !writer->broken && status != SW_E_MISMATCH)
        return SW_OK;
    return swi_report(status, &cause, NULL, SW_NEWEST, NULL, error);
}

sw_status sw_sync(sw_writer *writer, sw_error *error) {
    if (!writer)
        return SWI_NULL_ARGUMENT(error);
    SW_TRY(refuse_if_broken(writer, error));
    return run_round(writer, SW_CALL_SYNC, error);
}

sw_status swi_last_round(sw_writer *writer, sw_error *error) {
    sw_error cause;
    if (writer->info.in_step)
        swi_fail_step(writer,
                      SW_FAIL(&cause, SW_E_ORDER, "close inside a step, which was not stored"),
                      &cause, NULL);
    else if (!writer->broken)
        send_last(writer, NULL);
    return writer->state ? run_round(writer, SW_CALL_CLOSE, error) : SW_OK;
}
