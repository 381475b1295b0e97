/* A plug-in engine. It stores a native dataset, and keeps log.txt in its folder, with a line for
 * each step, to watch with `tail -f`:
 *
 *     step 7: 12 blocks, 3072 elements
 *
 * Build it against the installed library, and choose it with {"engine": "logbook"}:
 *
 *     cc -shared -fPIC logbook.c -o engines/logbook.so $(pkg-config --cflags --libs stepwell)
 *     export STEPWELL_ENGINE_PATH=$PWD/engines
 */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <stepwell_engine.h>

typedef struct logbook {
    const sw_engine_setup *setup;
    void *store;
    uint64_t step;
    uint64_t blocks, elements; /* of this rank in the open step */
    sw_error unreported;
} logbook;

/* The log is open only for a moment, so a forked child inherits nothing of it. */
static sw_status write_log(const logbook *self, const char *mode, const char *line,
                           sw_error *error) {
    char path[4096];
    if (snprintf(path, sizeof path, "%s/log.txt", self->setup->path) >= (int)sizeof path)
        return sw_fail(error, SW_E_IO, ENAMETOOLONG, "cannot open the log");
    FILE *log = fopen(path, mode);
    if (!log)
        return sw_fail(error, SW_E_IO, errno, "cannot open the log");
    bool written = fputs(line, log) >= 0;
    if (fclose(log) != 0 || !written)
        return sw_fail(error, SW_E_IO, errno, "cannot write the log");
    return SW_OK;
}

static void logbook_free(void *writer, bool alone) {
    logbook *self = writer;
    if (self && self->store)
        sw_store_free(self->store, alone);
    free(self);
}

/* Collective. sw_agree after each part that can fail on one rank keeps the ranks together. */
static sw_status logbook_open(sw_engine_setup *setup, void **writer, sw_error *error) {
    sw_comm *comm = setup->comm;
    logbook *self = calloc(1, sizeof *self);
    if (!self)
        return sw_agree(comm, sw_fail(error, SW_E_MEMORY, 0, "out of memory"), error);
    sw_status status = sw_agree(comm, SW_OK, error);
    if (status == SW_OK)
        status = sw_store_open(setup, SW_STORE_FLUSH, &self->store, error);
    if (status == SW_OK) {
        self->setup = setup;
        self->step = setup->first_step;
        const char *mode = setup->mode == SW_APPEND ? "a" : "w";
        status = sw_agree(comm, comm->rank == 0 ? write_log(self, mode, "", error) : SW_OK, error);
    }
    if (status == SW_OK)
        *writer = self;
    else
        logbook_free(self, false);
    return status;
}

/* Local. The library has checked the name, the bounds and the buffer already. */
static sw_status logbook_put(void *writer, const sw_engine_put *put, sw_error *error) {
    logbook *self = writer;
    sw_status status = sw_store_put(self->store, put, error);
    if (status == SW_OK) {
        self->blocks++;
        self->elements += put->view->elements;
    }
    return status;
}

static sw_status logbook_attributes(void *writer, const sw_engine_attributes *update,
                                    sw_error *error) {
    return sw_store_attributes(((logbook *)writer)->store, update, error);
}

static sw_status logbook_flush(void *writer, sw_error *error) {
    return sw_store_flush(((logbook *)writer)->store, error);
}

static sw_status log_step(logbook *self, sw_error *error) {
    sw_comm *comm = self->setup->comm;
    uint64_t before, blocks = 0, elements = 0;
    sw_status status = comm->sum(comm, self->blocks, &before, &blocks, error);
    if (status == SW_OK)
        status = comm->sum(comm, self->elements, &before, &elements, error);
    char line[96];
    (void)snprintf(line, sizeof line,
                   "step %" PRIu64 ": %" PRIu64 " blocks, %" PRIu64 " elements\n", self->step++,
                   blocks, elements);
    return status == SW_OK && comm->rank == 0 ? write_log(self, "a", line, error) : status;
}

/* Collective: the end of a step, a sync or the close. */
static sw_status logbook_round(void *writer, sw_round *round, sw_error *error) {
    logbook *self = writer;
    if (!round->failure && self->unreported.status != SW_OK)
        round->failure = &self->unreported;
    sw_status status = sw_store_round(self->store, round, error);
    self->unreported.status = SW_OK;
    /* After a success all ranks are in the same call, so they can talk. The step is committed by
     * now, so a failure to log it is left for the next round to bring to all ranks. */
    if (status == SW_OK && round->call == SW_CALL_END_STEP)
        (void)log_step(self, &self->unreported);
    if (status != SW_OK || round->call == SW_CALL_END_STEP)
        self->blocks = self->elements = 0;
    return status;
}

static sw_status logbook_first_row(void *writer, const char *name, uint64_t *row, sw_error *error) {
    return sw_store_first_row(((logbook *)writer)->store, name, row, error);
}

static const sw_writer_ops logbook_writer = {
    SW_SIZED(sw_writer_ops), .open = logbook_open,
    .put = logbook_put,      .attributes = logbook_attributes,
    .flush = logbook_flush,  .round = logbook_round,
    .free = logbook_free,    .first_row = logbook_first_row,
};

const sw_engine sw_engine_plugin = {
    .abi = SW_ENGINE_ABI,
    .capabilities =
        SW_CAN_FLUSH | SW_CAN_SEEK | SW_CAN_APPEND | SW_CAN_FOLLOW | SW_CAN_PLAN | SW_CAN_NAME,
    .name = "logbook",
    .writer = &logbook_writer,
    .reader = &sw_store_reader,
};
