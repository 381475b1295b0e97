/* Opening and closing a reader. */
#include <stdio.h>

#include "api/read/parts.h"
#include "builtin.h"
#include "exec/pool.h"
#include "exec/tasks.h"
#include "net/comm.h"
#include "storage/storage.h"

#define DEFAULT_THREADS 4
#define THREADS_FOR_DISK 32

/* Collective. Rank 0 looks at the path and sets *chosen, and all ranks load that engine. */
static sw_status load_engine(swi_opened *opened, bool guesses, swi_reader_choice *chosen,
                             sw_error *error) {
    sw_comm *comm = opened->setup.comm;
    char name[SWI_MAX_ENGINE_NAME + 1] = "";
    if (comm->rank == 0) {
        if (guesses)
            chosen->engine = SWI_DEFAULT_ENGINE;
        else
            swi_engine_to_read(&opened->setup, chosen);
        (void)snprintf(name, sizeof name, "%s", chosen->engine);
    }
    SW_TRY(comm->broadcast(comm, 0, name, sizeof name, error));
    sw_status status = swi_engine_load(name, &opened->engine, error);
    if (status == SW_OK && !opened->engine.reader.open)
        status = SW_FAIL(error, SW_E_UNSUPPORTED, "engine %s cannot read", name);
    return sw_agree(comm, status, error);
}

/* Whether a later open may succeed where the chosen engine refused. The engine may have met a file
 * that had only just appeared, and that is still empty, or is another engine's, or is gone
 * again. */
static bool may_open_later(const swi_opened *opened, const char *chosen, sw_status status) {
    swi_reader_choice now;
    if (status == SW_E_NO_DATASET)
        return true;
    swi_engine_to_read(&opened->setup, &now);
    return now.may_change || strcmp(now.engine, chosen) != 0;
}

/* Far away, to ask each engine whether it knows the data would take longer than to open it. So the
 * likely one tries first. */
static bool is_likely_native(const swi_opened *opened) {
    const char *by_name = sw_engine_for_extension(opened->setup.path);
    return swi_is_far(opened->setup.path) && !opened->setup.salvage &&
           strcmp(opened->setup.settings->engine, SWI_DEFAULT_ENGINE) == 0 &&
           (!by_name || strcmp(by_name, SWI_DEFAULT_ENGINE) == 0);
}

/* Collective. Tries to open until there is a dataset, or until rank 0's timeout has passed. */
static sw_status open_when_there(sw_reader *reader, sw_error *error) {
    SWI_READING(reader);
    swi_opened *opened = &reader->opened;
    sw_comm *comm = opened->setup.comm;
    double timeout = opened->setup.timeout;
    SW_TRY(comm->broadcast(comm, 0, &timeout, sizeof timeout, error));
    double deadline = swi_now() + timeout;
    bool guesses = comm->rank == 0 && is_likely_native(opened);
    if (!sw_path_is_local(opened->setup.path))
        SW_TRY(comm->broadcast(comm, 0, &guesses, sizeof guesses, error));
    for (double pause = 0;; guesses = false) {
        swi_reader_choice chosen = {0};
        SW_TRY(load_engine(opened, guesses, &chosen, error));
        sw_status status = opened->options.part_count
                               ? swi_open_parts(reader, error)
                               : swi_ops(reader)->open(&opened->setup, &reader->state, error);
        if (guesses && (status == SW_E_NO_DATASET || status == SW_E_UNSUPPORTED ||
                        (status == SW_E_IO && error->os_errno == EACCES)))
            continue;
        if ((status != SW_E_NO_DATASET && status != SW_E_UNSUPPORTED) || timeout == 0)
            return status;
        struct {
            bool is_final, has_time;
        } outcome = {.is_final = !chosen.engine || !may_open_later(opened, chosen.engine, status)};
        outcome.has_time =
            !outcome.is_final && swi_pause_until(deadline, swi_is_far(opened->setup.path), &pause);
        SW_TRY(comm->broadcast(comm, 0, &outcome, sizeof outcome, error));
        if (outcome.is_final)
            return status;
        if (!outcome.has_time)
            return SW_FAIL(error, SW_E_TIMEOUT, "timed out: there is still no dataset");
    }
}

/* MPI ranks already keep the processors busy, and a stream's bytes come in one line. So by default
 * they get no extra threads. */
static unsigned choose_threads(const swi_opened *opened, uint64_t usual) {
    const sw_storage *storage;
    uint64_t wanted = 0;
    if (swi_storage_of(NULL, opened->absolute_path, &storage, &(sw_error){0}) == SW_OK)
        wanted = storage->requests_in_flight;
    if (!wanted)
        wanted =
            opened->setup.comm->size == 1 && opened->engine.capabilities & SW_CAN_SEEK ? usual : 1;
    return swi_read_threads(opened->setup.settings, wanted);
}

static void start_reading(sw_reader *reader) {
    swi_reading *reading = &reader->reading;
    uint64_t limit = reader->opened.setup.settings->memory_limit;
    reading->ops = swi_ops(reader);
    reading->plans = reader->opened.engine.capabilities & SW_CAN_PLAN;
    reading->threads =
        choose_threads(&reader->opened, swi_min(swi_processor_count(), DEFAULT_THREADS));
    reading->threads_for_disk = choose_threads(&reader->opened, THREADS_FOR_DISK);
    reader->is_far = swi_is_far(reader->opened.absolute_path);
    reading->memos.budget = limit ? limit / 8 : SIZE_MAX;
    swi_pool_add_user();
}

sw_status sw_reader_open_on(sw_comm *comm, const char *path, const sw_options *options,
                            sw_reader **result, sw_error *error) {
    sw_error cause;
    if (result)
        *result = NULL;
    SW_TRY(swi_report(swi_take_comm(&comm, &cause), &cause, path, SW_NEWEST, NULL, error));
    sw_reader *reader = swi_allocate_zeroed(1, sizeof *reader);
    sw_status status = !reader ? SW_NO_MEMORY(&cause) : !result ? SWI_NULL_ARGUMENT(&cause) : SW_OK;
    status =
        swi_opened_init(reader ? &reader->opened : NULL, status, comm, path, NULL, options, &cause);
    if (status == SW_OK && reader && result &&
        (status = open_when_there(reader, &cause)) == SW_OK) {
        start_reading(reader);
        reader->opened.setup.comm = NULL;
        *result = reader;
    } else if (reader) {
        swi_opened_free(&reader->opened);
        swi_free(reader);
    }
    swi_comm_release(comm, false);
    return swi_report(status, &cause, path, SW_NEWEST, NULL, error);
}

sw_status sw_reader_open(const char *path, const sw_options *options, sw_reader **reader,
                         sw_error *error) {
    return sw_reader_open_on(NULL, path, options, reader, error);
}

void sw_reader_close(sw_reader *reader) {
    if (!reader)
        return;
    SWI_READING(reader);
    swi_pool_remove_user();
    swi_memos_free(&reader->reading.memos);
    swi_free_late_entries(reader->late_entries);
    swi_ops(reader)->close(reader->state);
    swi_opened_free(&reader->opened);
    swi_free(reader);
}
