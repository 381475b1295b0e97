#include "worker.h"

void open_cursor(cursor *self, const bp_data *data, int mode) {
    size_t transport = 0;
    close_cursor(self);
    self->adios = need(adios2.init_serial());
    self->io = need(adios2.declare_io(self->adios, "stepwell"));
    check(adios2.set_engine(self->io, data->engine));
    check(adios2.set_parameters(self->io, "OpenTimeoutSecs=0, Threads=1"));
    /* Without this, BP4 holds all metadata and visits every name in every step. */
    if (mode == MODE_READ)
        check(adios2.set_parameters(self->io, "StreamReader=on"));
    /* The default library waits for ever at the end of a file that was cut short. */
    check(adios2.add_transport(&transport, self->io, "File"));
    check(adios2.set_transport_parameter(self->io, transport, "Library", "stdio"));
    self->engine = need(adios2.open(self->io, data->path, mode));
    if (mode == MODE_RANDOM_ACCESS)
        check(adios2.steps(&self->steps, self->engine));
}

void close_cursor(cursor *self) {
    if (self->in_step)
        check(adios2.end_step(self->engine));
    if (self->engine) {
        check(adios2.close(self->engine));
        check(adios2.finalize(self->adios));
    }
    *self = (cursor){0};
}

static int advance_to(cursor *self, uint64_t step) {
    for (int status = STEP_OK; self->steps <= step; self->steps++) {
        if (self->in_step) {
            check(adios2.end_step(self->engine));
            check(adios2.remove_all_attributes(self->io));
        }
        check(adios2.begin_step(self->engine, STEP_MODE_READ, 0, &status));
        self->in_step = status == STEP_OK;
        if (!self->in_step)
            return status;
    }
    return STEP_OK;
}

int enter_step(cursor *self, const bp_data *data, uint64_t step) {
    if (!self->engine)
        open_cursor(self, data, MODE_READ);
    int status = advance_to(self, step);
    /* Only a new open sees what is appended after the end. */
    if (status == STEP_END_OF_STREAM)
        close_cursor(self);
    return status;
}

void get_selection(const cursor *self, void *variable, uint64_t elements, void *target) {
    size_t selected = 0;
    check(adios2.selection_size(&selected, variable));
    if (selected != elements) /* ADIOS2 would fill the target whatever its size. */
        fail("a block has %zu elements in place of %" PRIu64, selected, elements);
    check(adios2.get(self->engine, variable, target, MODE_SYNC));
}
