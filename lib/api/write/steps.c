/* A writer's steps: beginning one, failing it, and the round that ends it, syncs or closes. */
#include "api/write/writer.h"
#include "net/comm.h"

static int own_rank(const sw_writer *writer) {
    return writer->info.ranks > 1 ? writer->info.rank : -1;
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
    swi_send_ended(writer);
    return SW_OK;
}

static void conclude_step(sw_writer *writer, sw_status status, uint64_t rejected_attribute) {
    swi_conclude_attributes(writer, status, rejected_attribute);
    swi_put_values_clear(&writer->put_values);
    writer->info.step += status == SW_OK;
    writer->info.in_step = writer->failed = false;
}

static sw_status run_round(sw_writer *writer, sw_call call, sw_error *error) {
    SWI_SCOPE(swi_collective_scope(writer));
    const sw_writer_ops *ops = &writer->opened.engine.writer;
    sw_round round = {.call = call,
                      .failure = writer->failed || writer->broken ? &writer->failure : NULL,
                      .restate = writer->broken ? NULL : swi_restate,
                      .context = writer};
    sw_error cause;
    /* Named whatever the call, so that ranks that made different ones still get the same words. */
    uint64_t step = writer->info.step;
    sw_status status = ops->round(writer->state, &round, &cause);
    if (status != SW_OK || call == SW_CALL_END_STEP)
        conclude_step(writer, status, round.rejected_attribute);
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
    swi_send_live(writer);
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
        swi_fail_step(writer,
                      SW_FAIL(&cause, SW_E_ORDER, "close inside a step, which was not stored"),
                      &cause, NULL);
    else if (!writer->broken)
        swi_send_last(writer);
    if (writer->state)
        status = run_round(writer, SW_CALL_CLOSE, error);
    swi_writer_free(writer, false);
    return status;
}
