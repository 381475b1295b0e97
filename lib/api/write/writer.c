/* Opening and closing a writer, and its steps. */
#include "api/write/writer.h"

#include "api/bp.h"
#include "builtin.h"
#include "comm/comm.h"
#include "os/os.h"

static int own_rank(const sw_writer *writer) {
    return writer->info.ranks > 1 ? writer->info.rank : -1;
}

static swi_scope collective_scope(const sw_writer *writer) {
    return (swi_scope){writer->opened.meter, SW_MEMORY_STEP_METADATA, .keeps_reserve = false};
}

sw_status swi_writer_report(sw_writer *writer, sw_status status, sw_error *cause, const char *name,
                            sw_error *error) {
    if (status == SW_OK)
        return SW_OK;
    /* The step would go on without something that the caller was right to ask for. */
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

sw_status swi_send_news(sw_writer *writer, sw_engine_attributes news,
                        const swi_attribute_book *book, sw_error *error) {
    if (writer->failed)
        return SW_OK;
    SWI_SCOPE(collective_scope(writer));
    sw_status status = book ? swi_book_changes(book, &writer->pointers, error) : SW_OK;
    news.changes = (const sw_attribute *const *)writer->pointers.data;
    news.count = writer->pointers.size / sizeof(sw_attribute *);
    if (status == SW_OK)
        status = writer->opened.engine.writer.attributes(writer->state, &news, error);
    return swi_fail_step(writer, status, error, news.owner.size ? news.owner.data : NULL);
}

static void destroy(sw_writer *writer, bool alone) {
    SWI_SCOPE(collective_scope(writer));
    if (writer->state)
        writer->opened.engine.writer.free(writer->state, alone);
    swi_comm_release(writer->comm, alone);
    swi_definitions_free(&writer->definitions);
    swi_book_free(&writer->attributes);
    swi_bytes_free(&writer->pointers);
    swi_opened_free(&writer->opened);
    swi_free(writer);
}

static sw_status inherit(void *writer, const sw_attribute *attribute, sw_error *error) {
    SWI_SCOPE_KIND(SW_MEMORY_DEFINITIONS);
    return swi_book_set(&((sw_writer *)writer)->attributes, attribute, SWI_COMMITTED, error);
}

static sw_status choose_engine(swi_opened *opened, sw_error *error) {
    const sw_settings *settings = opened->setup.settings;
    sw_mode mode = opened->setup.mode;
    if (mode != SW_REPLACE && mode != SW_CREATE && mode != SW_APPEND)
        return SW_FAIL(error, SW_E_ARGUMENT, "%d is not a mode", (int)mode);
    if (settings->restart && mode != SW_APPEND)
        return SW_FAIL(error, SW_E_PARAMETER,
                       "restart_at needs append mode, which keeps the earlier steps");
    if (settings->retain_steps && !settings->max_shard_size)
        return SW_FAIL(error, SW_E_PARAMETER,
                       "retain_steps needs max_shard_size, since only whole files are deleted");
    if (opened->setup.comm->rank == 0)
        SW_TRY(swi_refuse_bp(opened->absolute_path, settings->engine, SW_E_EXISTS, error));
    SW_TRY(swi_named_engine(opened->params, &opened->engine, error));
    if (!opened->engine.writer.open)
        return SW_FAIL(error, SW_E_UNSUPPORTED, "engine %s cannot write", settings->engine);
    if (mode == SW_APPEND && !(opened->engine.capabilities & SW_CAN_APPEND))
        return SW_FAIL(error, SW_E_UNSUPPORTED, "engine %s cannot append", settings->engine);
    if (settings->max_shard_size && !(opened->engine.capabilities & SW_CAN_ROLL))
        return SW_FAIL(error, SW_E_UNSUPPORTED, "engine %s has no shards for max_shard_size",
                       settings->engine);
    return SW_OK;
}

static sw_status start_engine(sw_writer *writer, sw_error *error) {
    SWI_SCOPE(collective_scope(writer));
    swi_opened *opened = &writer->opened;
    sw_engine_setup *setup = &opened->setup;
    SW_TRY(sw_agree(writer->comm, choose_engine(opened, error), error));
    if (writer->comm->rank == 0)
        swi_remove_stale_contact(setup->path);
    setup->inherit = inherit;
    setup->context = writer;
    void *state = NULL;
    SW_TRY(opened->engine.writer.open(setup, &state, error));
    writer->state = state;
    sw_status status = setup->aggregators
                           ? swi_params_set_aggregators(opened->params, setup->aggregators, error)
                           : SW_OK;
    writer->info = (sw_writer_info){.path = opened->path,
                                    .params = setup->settings->json,
                                    .rank = writer->comm->rank,
                                    .ranks = writer->comm->size,
                                    .step = setup->first_step,
                                    .discarded_steps = setup->discarded_steps};
    /* So that a handle from another writer, or one of all zeros, is stale here. */
    writer->definitions.generation = swi_random() >> 1;
    return sw_agree(writer->comm, status, error);
}

sw_status sw_writer_open_on(sw_comm *comm, const char *path, sw_mode mode,
                            const sw_options *options, sw_writer **result, sw_error *error) {
    sw_error cause;
    if (result)
        *result = NULL;
    if (!comm)
        SW_TRY(swi_report(swi_serial_comm(&comm, &cause), &cause, path, SW_NEWEST, NULL, error));
    sw_writer *writer = swi_allocate_zeroed(1, sizeof *writer);
    sw_status status = !writer ? SW_NO_MEMORY(&cause) : !result ? SWI_NULL_ARGUMENT(&cause) : SW_OK;
    status =
        swi_opened_init(writer ? &writer->opened : NULL, status, comm, path, mode, options, &cause);
    if (!writer) {
        swi_comm_release(comm, false);
        return swi_report(cause.status, &cause, path, SW_NEWEST, NULL, error);
    }
    writer->comm = comm;
    if (status == SW_OK)
        status = start_engine(writer, &cause);
    if (status == SW_OK && result)
        *result = writer;
    else
        destroy(writer, false);
    return swi_report(status, &cause, path, SW_NEWEST, NULL, error);
}

sw_status sw_writer_open(const char *path, sw_mode mode, const sw_options *options,
                         sw_writer **writer, sw_error *error) {
    return sw_writer_open_on(NULL, path, mode, options, writer, error);
}

const sw_writer_info *sw_writer_describe(const sw_writer *writer) {
    return writer ? &writer->info : NULL;
}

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
    for (const swi_definition *at = writer->definitions.ended; at; at = at->next)
        (void)swi_send_news(
            writer, (sw_engine_attributes){at->node.key, SW_DEFINITION_ENDED, true, NULL, 0},
            &at->attributes, &cause);
    return SW_OK;
}

static void send_live_news(sw_writer *writer, bool of_variables) {
    sw_error cause;
    for (const swi_definition *at = writer->definitions.changed; at && of_variables; at = at->next)
        (void)swi_send_news(
            writer, (sw_engine_attributes){at->node.key, SW_DEFINITION_LIVE, at->known, NULL, 0},
            &at->attributes, &cause);
    if (writer->attributes.changed)
        (void)swi_send_news(writer,
                            (sw_engine_attributes){{"", 0}, SW_DEFINITION_LIVE, true, NULL, 0},
                            &writer->attributes, &cause);
}

static void conclude_step(sw_writer *writer, bool committed, uint64_t rejected_attribute) {
    if (committed) {
        swi_definitions_commit(&writer->definitions);
        swi_book_commit(&writer->attributes);
        writer->info.step++;
    } else {
        swi_definitions_roll_back(&writer->definitions, rejected_attribute);
        swi_book_roll_back(&writer->attributes, (sw_string){"", 0}, rejected_attribute);
    }
    writer->info.in_step = writer->failed = false;
}

static sw_status run_round(sw_writer *writer, sw_call call, sw_error *error) {
    SWI_SCOPE(collective_scope(writer));
    const sw_writer_ops *ops = &writer->opened.engine.writer;
    sw_round round = {.call = call,
                      .failure = writer->failed || writer->broken ? &writer->failure : NULL};
    sw_error cause;
    /* Named whatever the call, so that ranks that made different ones still get the same words. */
    uint64_t step = writer->info.step;
    sw_status status = ops->round(writer->state, &round, &cause);
    if (status != SW_OK || call == SW_CALL_END_STEP)
        conclude_step(writer, status == SW_OK, round.rejected_attribute);
    if (status != SW_OK && (round.broken || round.closed)) {
        writer->broken = true;
        writer->failure = cause;
    }
    if (round.closed || call == SW_CALL_CLOSE) {
        ops->free(writer->state, status == SW_E_COMM);
        writer->state = NULL;
        /* Now, because the ranks that are closing will not wait for this one's close. */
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
    send_live_news(writer, true);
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

sw_status sw_writer_close(sw_writer *writer, sw_error *error) {
    sw_error cause;
    sw_status status = SW_OK;
    if (!writer)
        return SW_OK;
    if (writer->info.in_step)
        swi_fail_step(writer, SW_FAIL(&cause, SW_E_ORDER, "close inside a step, which was dropped"),
                      &cause, NULL);
    else if (!writer->broken)
        send_live_news(writer, false);
    if (writer->state)
        status = run_round(writer, SW_CALL_CLOSE, error);
    destroy(writer, false);
    return status;
}

void sw_writer_abandon(sw_writer *writer) {
    if (writer)
        destroy(writer, true);
}
