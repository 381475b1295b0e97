/* Opening and closing a writer. */
#include <stdatomic.h>
#include <stdlib.h>

#include "api/write/writer.h"
#include "attributes/list.h"
#include "kernels/kernels.h"
#include "net/comm.h"
#include "storage/storage.h"

/* Stores nothing. It is collective unless `alone`. */
static void free_writer(sw_writer *writer, bool alone) {
    SWI_SCOPE(swi_collective_scope(writer));
    if (writer->state)
        writer->opened.engine.writer.free(writer->state, alone);
    swi_comm_release(writer->comm, alone);
    swi_definitions_free(&writer->definitions);
    swi_attr_map_free(&writer->attributes);
    swi_attr_map_free(&writer->inherited_late);
    swi_removals_free(&writer->removals);
    swi_bytes_free(&writer->pointers);
    swi_bytes_free(&writer->released);
    swi_bytes_free(&writer->compression_text);
    swi_opened_free(&writer->opened);
    swi_free(writer);
}

/* A parameter file outlasts the open that it was meant for. So its restart_at is applied only once
 * in a process for each dataset, or a second open would take back the steps written since. The list
 * of applied restarts only grows, so it needs no lock and survives a fork. */
typedef struct restart {
    uint64_t key;
    struct restart *next;
} restart;

static _Atomic(restart *) applied;

/* One dataset may be reached by many spellings of its path. */
static uint64_t key_of(const swi_opened *opened, uint64_t asked) {
    char real[PATH_MAX];
    (void)sw_path_resolve(opened->absolute_path, real, &(sw_error){0});
    return swi_hash(swi_string(real), asked);
}

/* Collective. Takes restart_at out of the settings if it has been applied. */
static sw_status skip_repeated_restart(swi_opened *opened, uint64_t asked, sw_error *error) {
    sw_comm *comm = opened->setup.comm;
    int64_t is_first = 1;
    if (!swi_params_restarts_by_file(opened->params))
        return SW_OK;
    uint64_t key = applied ? key_of(opened, asked) : 0;
    for (const restart *at = applied; at && is_first; at = at->next)
        is_first = at->key != key;
    SW_TRY(comm->minimum(comm, &is_first, 1, error));
    return is_first ? SW_OK : swi_params_cancel_restart(opened->params, error);
}

/* Collective. Counts the dataset's steps, if restart_at depends on them. */
static sw_status settle_restart(swi_opened *opened, sw_error *error) {
    const sw_reader_ops *ops = &opened->engine.reader;
    sw_engine_setup setup = opened->setup;
    void *reader = NULL;
    uint64_t steps = 0;
    if (!swi_params_keep(opened->params).is_set)
        return SW_OK;
    sw_status status = ops->open ? ops->open(&setup, &reader, error) : SW_E_NO_DATASET;
    if (status == SW_OK) {
        steps = ops->step_count(reader);
        ops->close(reader);
    } else if (status != SW_E_NO_DATASET) {
        return status;
    }
    return sw_agree(setup.comm, swi_params_settle_restart(opened->params, steps, error), error);
}

static sw_status note_restart(const swi_opened *opened, uint64_t asked, sw_error *error) {
    if (!swi_params_restarts_by_file(opened->params))
        return SW_OK;
    restart *made = malloc(sizeof *made);
    if (!made)
        return SW_NO_MEMORY(error);
    *made = (restart){key_of(opened, asked), applied};
    while (!atomic_compare_exchange_weak(&applied, &made->next, made))
        continue;
    return SW_OK;
}

/* The `inherit` of sw_engine_setup. Only rank 0 keeps late entries. */
static sw_status inherit_attribute(void *context, const sw_attribute *attribute, sw_error *error) {
    SWI_SCOPE_KIND(SW_MEMORY_DEFINITIONS);
    sw_writer *writer = context;
    bool is_late = swi_is_late(attribute->name);
    if (is_late && writer->comm->rank > 0)
        return SW_OK;
    return swi_attr_map_set(is_late ? &writer->inherited_late : &writer->attributes, attribute,
                            SWI_COMMITTED, 0, error);
}

static sw_status set_aggregators(void *writer, uint64_t aggregators, sw_error *error) {
    return swi_params_set_aggregators(((sw_writer *)writer)->opened.params, aggregators, error);
}

static sw_status set_retention(void *writer, uint64_t retain_steps, sw_error *error) {
    return swi_params_set_retention(((sw_writer *)writer)->opened.params, retain_steps, error);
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
    if (!opened->engine.writer.open)
        return SW_FAIL(error, SW_E_UNSUPPORTED, "engine %s cannot write", settings->engine);
    if (mode == SW_APPEND && !(opened->engine.capabilities & SW_CAN_APPEND))
        return SW_FAIL(error, SW_E_UNSUPPORTED, "engine %s cannot append", settings->engine);
    if ((settings->max_shard_size || settings->retain_steps) &&
        !(opened->engine.capabilities & SW_CAN_ROLL))
        return SW_FAIL(error, SW_E_UNSUPPORTED, "engine %s has no shards for %s", settings->engine,
                       settings->max_shard_size ? "max_shard_size" : "retain_steps");
    bool is_root = opened->setup.comm->rank == 0;
    return is_root ? swi_clear_path(opened->absolute_path, settings->engine, error) : SW_OK;
}

static sw_status start_engine(sw_writer *writer, sw_error *error) {
    SWI_SCOPE(swi_collective_scope(writer));
    SWI_TIMED(SW_COUNT_METADATA_NANOSECONDS, 1);
    swi_opened *opened = &writer->opened;
    sw_engine_setup *setup = &opened->setup;
    swi_keep keep = swi_params_keep(opened->params);
    uint64_t asked = keep.is_set ? (uint64_t)keep.steps : setup->settings->restart_at;
    sw_status status = skip_repeated_restart(opened, asked, error);
    SW_TRY(sw_agree(writer->comm, status == SW_OK ? prepare(opened, error) : status, error));
    SW_TRY(settle_restart(opened, error));
    setup->set_aggregators = set_aggregators;
    setup->set_retention = set_retention;
    setup->inherit = inherit_attribute;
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
    return sw_agree(writer->comm, note_restart(opened, asked, error), error);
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
        free_writer(writer, false);
    return swi_report(status, &cause, path, SW_NEWEST, NULL, error);
}

sw_status sw_writer_open(const char *path, sw_mode mode, const sw_options *options,
                         sw_writer **writer, sw_error *error) {
    return sw_writer_open_on(NULL, path, mode, options, writer, error);
}

const sw_writer_info *sw_writer_describe(const sw_writer *writer) {
    return writer ? &writer->info : NULL;
}

sw_status sw_writer_close(sw_writer *writer, sw_error *error) {
    if (!writer)
        return SW_OK;
    sw_status status = swi_last_round(writer, error);
    free_writer(writer, false);
    return status;
}

void sw_writer_abandon(sw_writer *writer) {
    if (writer)
        free_writer(writer, true);
}
