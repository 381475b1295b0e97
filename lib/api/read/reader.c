/* Opening a reader, and what it tells of the dataset as a whole. */
#include "api/read/reader.h"

#include <inttypes.h>
#include <math.h>

#include "api/bp.h"
#include "attributes/list.h"
#include "comm/comm.h"
#include "os/os.h"

#define FIRST_PAUSE 0.0005
#define LONGEST_PAUSE 0.008
#define DEFAULT_THREADS 4
#define MOST_THREADS 64

/* Sleeps, each time a little longer, unless the deadline has passed. */
static bool pause_until(double deadline, double *pause) {
    double left = deadline - swi_now();
    if (left <= 0)
        return false;
    *pause = fmin(fmax(2 * *pause, FIRST_PAUSE), LONGEST_PAUSE);
    swi_sleep(fmin(*pause, left));
    return true;
}

static const char *engine_to_read(const swi_opened *opened) {
    return swi_engine_to_read(opened->absolute_path, opened->setup.settings->engine);
}

/* Only rank 0 looks, and has `chosen`. */
static sw_status load_engine(swi_opened *opened, const char *chosen, sw_error *error) {
    sw_comm *comm = opened->setup.comm;
    swi_bytes name = {0};
    sw_status status = SW_OK;
    if (chosen) {
        swi_add(&name, chosen, strlen(chosen) + 1);
        status = swi_refuse_bp(opened->absolute_path, chosen, SW_E_UNSUPPORTED, error);
    }
    status = sw_agree(comm, status == SW_OK ? swi_bytes_check(&name, error) : status, error);
    if (status == SW_OK)
        status = swi_broadcast_bytes(comm, &name, error);
    if (status == SW_OK) {
        status = swi_engine_find(name.data, &opened->engine, error);
        if (status == SW_OK && !opened->engine.reader.open)
            status = SW_FAIL(error, SW_E_UNSUPPORTED, "engine %s cannot read", name.data);
        status = sw_agree(comm, status, error);
    }
    swi_bytes_free(&name);
    return status;
}

/* An engine also refuses a file that has only just appeared, and is empty or another engine's. */
static bool may_open_later(const swi_opened *opened, const char *chosen, sw_status status) {
    const char *path = opened->absolute_path;
    uint64_t size;
    return status == SW_E_NO_DATASET ||
           (swi_is_file(path) && swi_disk_use(path, &size, &(sw_error){0}) == SW_OK && size == 0) ||
           strcmp(engine_to_read(opened), chosen) != 0;
}

static sw_status open_when_there(sw_reader *reader, sw_error *error) {
    SWI_READING(reader);
    swi_opened *opened = &reader->opened;
    sw_comm *comm = opened->setup.comm;
    double timeout = opened->options.timeout;
    SW_TRY(comm->broadcast(comm, 0, &timeout, sizeof timeout, error));
    double deadline = swi_now() + timeout;
    for (double pause = 0;;) {
        const char *chosen = comm->rank == 0 ? engine_to_read(opened) : NULL;
        SW_TRY(load_engine(opened, chosen, error));
        sw_status status = swi_ops(reader)->open(&opened->setup, &reader->state, error);
        if ((status != SW_E_NO_DATASET && status != SW_E_UNSUPPORTED) || timeout == 0)
            return status;
        bool again =
            chosen && may_open_later(opened, chosen, status) && pause_until(deadline, &pause);
        SW_TRY(comm->broadcast(comm, 0, &again, sizeof again, error));
        if (!again && status == SW_E_UNSUPPORTED)
            return status;
        if (!again)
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
    if (!comm)
        SW_TRY(swi_report(swi_serial_comm(&comm, &cause), &cause, path, SW_NEWEST, NULL, error));
    sw_reader *reader = swi_allocate_zeroed(1, sizeof *reader);
    sw_status status = !reader ? SW_NO_MEMORY(&cause) : !result ? SWI_NULL_ARGUMENT(&cause) : SW_OK;
    status = swi_opened_init(reader ? &reader->opened : NULL, status, comm, path, SW_REPLACE,
                             options, &cause);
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
    swi_ops(reader)->close(reader->state);
    swi_opened_free(&reader->opened);
    swi_free(reader);
}

uint64_t sw_step_count(const sw_reader *reader) {
    return reader ? swi_ops(reader)->step_count(reader->state) : 0;
}

uint64_t sw_first_step(const sw_reader *reader) {
    return reader && swi_ops(reader)->first_step ? swi_ops(reader)->first_step(reader->state) : 0;
}

sw_status swi_check_kept(const sw_reader *reader, uint64_t step, sw_error *error) {
    uint64_t first = sw_first_step(reader);
    if (step >= first)
        return SW_OK;
    swi_dropped(first, error);
    return swi_ops(reader)->wait ? swi_add_context(error, "a stream is read in order")
                                 : error->status;
}

sw_status swi_resolve_step(const sw_reader *reader, uint64_t *step, sw_error *error) {
    uint64_t count = sw_step_count(reader);
    if (count == 0 || (*step != SW_NEWEST && *step >= count))
        return SW_FAIL(error, SW_E_NO_STEP, "there is no such step; the dataset has %" PRIu64,
                       count);
    *step = swi_min(*step, count - 1);
    return swi_check_kept(reader, *step, error);
}

static sw_status refresh(sw_reader *reader, sw_writer_state *state, sw_error *error) {
    *state = SW_WRITER_CLOSED;
    return swi_ops(reader)->refresh ? swi_ops(reader)->refresh(reader->state, state, error) : SW_OK;
}

sw_status sw_refresh(sw_reader *reader, sw_error *error) {
    sw_writer_state state;
    sw_error cause;
    if (!reader)
        return SWI_NULL_ARGUMENT(error);
    SWI_READING(reader);
    return swi_reader_report(reader, refresh(reader, &state, &cause), &cause, SW_NEWEST, NULL,
                             error);
}

static sw_status wait_for(sw_reader *reader, uint64_t step, double timeout, sw_error *error) {
    if (isnan(timeout) || timeout < 0)
        return SW_FAIL(error, SW_E_ARGUMENT, "the timeout is negative or not a number");
    if (swi_ops(reader)->wait)
        return swi_ops(reader)->wait(reader->state, step, timeout, error);
    if (step < sw_step_count(reader))
        return swi_check_kept(reader, step, error);
    double deadline = swi_now() + timeout;
    double pause = 0;
    do {
        sw_writer_state state;
        SW_TRY(refresh(reader, &state, error));
        if (step < sw_step_count(reader))
            return swi_check_kept(reader, step, error);
        if (state == SW_WRITER_CLOSED)
            return SW_FAIL(error, SW_E_CLOSED, "the writer closed the dataset before this step");
        if (state == SW_WRITER_GONE)
            return SW_FAIL(error, SW_E_WRITER_GONE,
                           "the writer is gone: it ended without closing the dataset");
    } while (pause_until(deadline, &pause));
    return SW_FAIL(error, SW_E_TIMEOUT, "timed out: the step is not there yet");
}

sw_status sw_wait_step(sw_reader *reader, uint64_t step, double timeout, sw_error *error) {
    sw_error cause;
    if (!reader)
        return SWI_NULL_ARGUMENT(error);
    SWI_READING(reader);
    return swi_reader_report(reader, wait_for(reader, step, timeout, &cause), &cause, step, NULL,
                             error);
}

sw_status sw_reader_describe(sw_reader *reader, sw_dataset_info *info, char **params,
                             sw_error *error) {
    sw_error cause;
    if (!reader || !info)
        return SWI_NULL_ARGUMENT(error);
    SWI_READING(reader);
    if (info->struct_size < sizeof(size_t))
        return SW_FAIL(error, SW_E_ARGUMENT,
                       "struct_size is not set; start the sw_dataset_info with SW_SIZED");
    sw_dataset_info found = {.struct_size = info->struct_size,
                             .engine = reader->opened.engine.name,
                             .steps = sw_step_count(reader)};
    if (params)
        *params = NULL;
    sw_status status = swi_ops(reader)->describe(reader->state, &found, params, &cause);
    memcpy(info, &found, swi_min(info->struct_size, sizeof found));
    return swi_reader_report(reader, status, &cause, SW_NEWEST, NULL, error);
}

static sw_status list_attributes(sw_reader *reader, uint64_t step, sw_attributes **list,
                                 sw_error *error) {
    if (step != SW_NEWEST)
        SW_TRY(swi_resolve_step(reader, &step, error));
    SW_TRY(swi_attributes_new(list, error));
    return swi_attributes_finish(
        list, swi_ops(reader)->attributes(reader->state, step, swi_attributes_add, *list, error));
}

sw_status sw_reader_attributes(sw_reader *reader, uint64_t step, sw_attributes **attributes,
                               sw_error *error) {
    sw_error cause;
    if (!reader || !attributes)
        return SWI_NULL_ARGUMENT(error);
    SWI_READING(reader);
    *attributes = NULL;
    return swi_reader_report(reader, list_attributes(reader, step, attributes, &cause), &cause,
                             step, NULL, error);
}

sw_status sw_variable_count(sw_reader *reader, uint64_t step, uint64_t *count, sw_error *error) {
    sw_error cause;
    if (!reader || !count)
        return SWI_NULL_ARGUMENT(error);
    SWI_READING(reader);
    sw_status status = swi_resolve_step(reader, &step, &cause);
    if (status == SW_OK)
        status = swi_ops(reader)->variable_count(reader->state, step, count, &cause);
    return swi_reader_report(reader, status, &cause, step, NULL, error);
}
