/* Stepwell. The settings are its parameters, as JSON. */
#include <math.h>
#include <stdlib.h>

#include <stepwell_mpi.h>

#include "store.h"

struct store {
    const job *work;
    uint64_t start, count;
    sw_reader *reader;
    sw_writer *writer;
    sw_variable variables[];
};

static sw_error error;

static void check(sw_status status) {
    if (status != SW_OK)
        die(error.message);
}

static store *new_store(const job *work) {
    store *self = allocate(sizeof *self + work->variables * sizeof(sw_variable));
    *self = (store){.work = work, .start = work->rank * work->elements, .count = work->elements};
    return self;
}

store *open_writer(const job *work) {
    store *self = new_store(work);
    sw_options options = {SW_SIZED(sw_options), .params = work->settings};
    check(sw_writer_open_mpi(work->comm, work->path, SW_CREATE, &options, &self->writer, &error));
    uint64_t shape = work->ranks * work->elements;
    sw_definition definition = {SW_SIZED(sw_definition), .type = SW_FLOAT64, .ndim = 1,
                                .shape = &shape};
    for (size_t i = 0; i < work->variables; i++) {
        definition.name = name_of(i);
        check(sw_define(self->writer, &definition, &self->variables[i], &error));
    }
    return self;
}

void write_step(store *self, size_t step, const double *blocks) {
    (void)step;
    sw_block block = {SW_SIZED(sw_block), .ndim = 1, .start = &self->start, .count = &self->count};
    check(sw_begin_step(self->writer, &error));
    for (size_t i = 0; i < self->work->variables; i++)
        check(sw_put(self->writer, self->variables[i], &block, SW_FLOAT64, blocks + i * self->count,
                     self->count * sizeof(double), &error));
    check(sw_end_step(self->writer, &error));
}

store *open_reader(const job *work) {
    store *self = new_store(work);
    sw_options options = {SW_SIZED(sw_options), .params = work->settings};
    check(sw_reader_open_mpi(work->comm, work->path, &options, &self->reader, &error));
    return self;
}

void read_step(store *self, size_t step, double *blocks) {
    check(sw_wait_step(self->reader, step, INFINITY, &error));
    sw_selection mine = {SW_SIZED(sw_selection), .ndim = 1, .start = &self->start,
                         .count = &self->count};
    for (size_t i = 0; i < self->work->variables; i++)
        check(sw_read(self->reader, step, name_of(i), &mine, SW_FLOAT64, blocks + i * self->count,
                      self->count * sizeof(double), &error));
}

void close_store(store *self) {
    sw_reader_close(self->reader);
    check(sw_writer_close(self->writer, &error));
    free(self);
}
