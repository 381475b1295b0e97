/* Opening and closing a reader. */
#include <stdio.h>

#include "api/read/reader.h"
#include "api/recognise.h"
#include "base/system.h"
#include "net/comm.h"

#define DEFAULT_THREADS 4
#define MOST_THREADS 64

/* Collective. Rank 0 looks at the path and sets *chosen, and all ranks load that engine. */
static sw_status load_engine(swi_opened *opened, swi_reader_choice *chosen, sw_error *error) {
    sw_comm *comm = opened->setup.comm;
    char name[SWI_MAX_ENGINE_NAME + 1] = "";
    sw_status status = SW_OK;
    if (comm->rank == 0) {
        status = swi_engine_to_read(&opened->setup, chosen, error);
        (void)snprintf(name, sizeof name, "%s", chosen->engine);
    }
    SW_TRY(sw_agree(comm, status, error));
    SW_TRY(comm->broadcast(comm, 0, name, sizeof name, error));
    status = swi_engine_load(name, &opened->engine, error);
    if (status == SW_OK && !opened->engine.reader.open)
        status = SW_FAIL(error, SW_E_UNSUPPORTED, "engine %s cannot read", name);
    return sw_agree(comm, status, error);
}

/* Whether a refusal by the chosen engine may pass. The engine may have met a file that had only
 * just appeared, and that is still empty, or is another engine's, or is gone again. */
static bool may_open_later(const swi_opened *opened, const char *chosen, sw_status status) {
    swi_reader_choice now;
    if (status == SW_E_NO_DATASET)
        return true;
    (void)swi_engine_to_read(&opened->setup, &now, &(sw_error){0});
    return now.may_change || strcmp(now.engine, chosen) != 0;
}

/* Collective. Tries to open until there is a dataset, or until rank 0's timeout has passed. */
static sw_status open_when_there(sw_reader *reader, sw_error *error) {
    SWI_READING(reader);
    swi_opened *opened = &reader->opened;
    sw_comm *comm = opened->setup.comm;
    double timeout = opened->options.timeout;
    SW_TRY(comm->broadcast(comm, 0, &timeout, sizeof timeout, error));
    double deadline = swi_now() + timeout;
    for (double pause = 0;;) {
        swi_reader_choice chosen = {0};
        SW_TRY(load_engine(opened, &chosen, error));
        sw_status status = swi_ops(reader)->open(&opened->setup, &reader->state, error);
        if ((status != SW_E_NO_DATASET && status != SW_E_UNSUPPORTED) || timeout == 0)
            return status;
        struct {
            bool is_final, has_time;
        } look = {.is_final = !chosen.engine || !may_open_later(opened, chosen.engine, status)};
        look.has_time = !look.is_final && swi_pause_until(deadline, &pause);
        SW_TRY(comm->broadcast(comm, 0, &look, sizeof look, error));
        if (look.is_final)
            return status;
        if (!look.has_time)
            return SW_FAIL(error, SW_E_TIMEOUT, "timed out: there is still no dataset");
    }
}

/* Ranks already keep the processors busy. */
static unsigned choose_threads(const swi_opened *opened) {
    uint64_t wanted = opened->setup.settings->read_threads;
    if (!(opened->engine.capabilities & SW_CAN_SHARE) ||
        (wanted == 0 && opened->setup.comm->size > 1))
        return 1;
    return (unsigned)(wanted ? swi_min(wanted, MOST_THREADS)
                             : swi_min(swi_processor_count(), DEFAULT_THREADS));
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
        reader->threads = choose_threads(&reader->opened);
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
    swi_memos_free(&reader->memos);
    swi_free_late_entries(reader->late_entries);
    swi_ops(reader)->close(reader->state);
    swi_opened_free(&reader->opened);
    swi_free(reader);
}
