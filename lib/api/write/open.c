/* Opening a writer, and freeing it. */
#include "api/recognise.h"
#include "api/write/restarts.h"
#include "api/write/writer.h"
#include "base/system.h"
#include "net/comm.h"

void swi_writer_free(sw_writer *writer, bool alone) {
    SWI_SCOPE(swi_collective_scope(writer));
    if (writer->state)
        writer->opened.engine.writer.free(writer->state, alone);
    swi_comm_release(writer->comm, alone);
    swi_free_variables(writer);
    swi_opened_free(&writer->opened);
    swi_free(writer);
}

static sw_status set_aggregators(void *writer, uint64_t aggregators, sw_error *error) {
    return swi_params_set_aggregators(((sw_writer *)writer)->opened.params, aggregators, error);
}

/* Checks the mode and the settings against what the engine can do, and then readies the path. */
static sw_status prepare(const swi_opened *opened, sw_error *error) {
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
    if (!opened->engine.writer.open)
        return SW_FAIL(error, SW_E_UNSUPPORTED, "engine %s cannot write", settings->engine);
    if (mode == SW_APPEND && !(opened->engine.capabilities & SW_CAN_APPEND))
        return SW_FAIL(error, SW_E_UNSUPPORTED, "engine %s cannot append", settings->engine);
    if (settings->max_shard_size && !(opened->engine.capabilities & SW_CAN_ROLL))
        return SW_FAIL(error, SW_E_UNSUPPORTED, "engine %s has no shards for max_shard_size",
                       settings->engine);
    bool is_root = opened->setup.comm->rank == 0;
    return is_root ? swi_clear_path(opened->absolute_path, settings->engine, error) : SW_OK;
}

static sw_status start_engine(sw_writer *writer, sw_error *error) {
    SWI_SCOPE(swi_collective_scope(writer));
    swi_opened *opened = &writer->opened;
    sw_engine_setup *setup = &opened->setup;
    sw_status status = swi_skip_repeated_restart(opened, error);
    SW_TRY(sw_agree(writer->comm, status == SW_OK ? prepare(opened, error) : status, error));
    setup->set_aggregators = set_aggregators;
    setup->inherit = swi_inherit_attribute;
    setup->context = writer;
    void *state = NULL;
    SW_TRY(opened->engine.writer.open(setup, &state, error));
    writer->state = state;
    writer->info = (sw_writer_info){.path = opened->path,
                                    .params = setup->settings->json,
                                    .rank = writer->comm->rank,
                                    .ranks = writer->comm->size,
                                    .step = setup->first_step,
                                    .lost_steps = setup->lost_steps};
    /* A random start makes a handle from another writer, or one of all zeros, invalid here. */
    writer->definitions.generation = swi_random() >> 1;
    return sw_agree(writer->comm, swi_note_restart(opened, error), error);
}

sw_status sw_writer_open_on(sw_comm *comm, const char *path, sw_mode mode,
                            const sw_options *options, sw_writer **result, sw_error *error) {
    sw_error cause;
    if (result)
        *result = NULL;
    SW_TRY(swi_report(swi_take_comm(&comm, &cause), &cause, path, SW_NEWEST, NULL, error));
    sw_writer *writer = swi_allocate_zeroed(1, sizeof *writer);
    sw_status status = !writer ? SW_NO_MEMORY(&cause) : !result ? SWI_NULL_ARGUMENT(&cause) : SW_OK;
    status = swi_opened_init(writer ? &writer->opened : NULL, status, comm, path, &mode, options,
                             &cause);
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
        swi_writer_free(writer, false);
    return swi_report(status, &cause, path, SW_NEWEST, NULL, error);
}

sw_status sw_writer_open(const char *path, sw_mode mode, const sw_options *options,
                         sw_writer **writer, sw_error *error) {
    return sw_writer_open_on(NULL, path, mode, options, writer, error);
}

const sw_writer_info *sw_writer_describe(const sw_writer *writer) {
    return writer ? &writer->info : NULL;
}

void sw_writer_abandon(sw_writer *writer) {
    if (writer)
        swi_writer_free(writer, true);
}
