/* ADIOS2. The settings are the engine, a space, and its parameters: "BP5 NumAggregators=2,...".
 * Two more parameters are ours. Locked=true promises that every step has the same blocks and
 * selections, which SSC gains from. With ReadAhead=true a reader gets many steps in each call,
 * because BP4's time to read step by step grows with the square of their number. Only bench/run
 * compiles this, against the peers that it installs. */
#include "store.h"

#ifdef WITH_PEERS
#include <adios2_c.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define AHEAD 500 /* steps */

struct store {
    const job *work;
    size_t start;
    double *ahead;
    adios2_adios *adios;
    adios2_io *io;
    adios2_engine *engine;
    adios2_variable *variables[];
};

/* ADIOS2 has printed the cause. */
static void check(bool succeeded) {
    if (!succeeded)
        die("ADIOS2 failed");
}

static store *open_engine(const job *work, adios2_mode mode) {
    store *self = allocate(sizeof *self + work->variables * sizeof(adios2_variable *));
    *self = (store){.work = work, .start = work->rank * work->elements};
    self->adios = adios2_init_mpi(work->comm);
    self->io = adios2_declare_io(self->adios, "bench");
    char *engine = strdup(work->settings), *parameters = engine ? strchr(engine, ' ') : NULL;
    if (parameters) {
        *parameters++ = '\0';
        check(!adios2_set_parameters(self->io, parameters));
    }
    check(engine && !adios2_set_engine(self->io, engine));
    free(engine);
    self->engine = adios2_open(self->io, work->path, mode);
    check(self->engine);
    return self;
}

static void begin_step(const store *self, adios2_step_mode mode) {
    adios2_step_status status;
    check(!adios2_begin_step(self->engine, mode, -1, &status) && status == adios2_step_status_ok);
}

store *open_writer(const job *work) {
    store *self = open_engine(work, adios2_mode_write);
    size_t shape = work->ranks * work->elements;
    for (size_t i = 0; i < work->variables; i++) {
        self->variables[i] =
            adios2_define_variable(self->io, name_of(i), adios2_type_double, 1, &shape,
                                   &self->start, &work->elements, adios2_constant_dims_true);
        check(self->variables[i]);
    }
    if (strstr(work->settings, "Locked=true"))
        check(!adios2_lock_writer_definitions(self->engine));
    return self;
}

/* Deferred, which spares BP5 a copy of large blocks. */
void write_step(store *self, size_t step, const double *blocks) {
    (void)step;
    begin_step(self, adios2_step_mode_append);
    for (size_t i = 0; i < self->work->variables; i++)
        check(!adios2_put(self->engine, self->variables[i], blocks + i * self->work->elements,
                          adios2_mode_deferred));
    check(!adios2_end_step(self->engine));
}

store *open_reader(const job *work) {
    if (!strstr(work->settings, "ReadAhead=true"))
        return open_engine(work, adios2_mode_read);
    store *self = open_engine(work, adios2_mode_readRandomAccess);
    self->ahead = allocate(work->variables * AHEAD * work->elements * sizeof(double));
    return self;
}

static adios2_variable *my_part_of(const store *self, size_t index) {
    adios2_variable *variable = adios2_inquire_variable(self->io, name_of(index));
    check(variable && !adios2_set_selection(variable, 1, &self->start, &self->work->elements));
    return variable;
}

static void read_ahead(const store *self, size_t step, double *blocks) {
    size_t elements = self->work->elements, left = self->work->steps - step;
    for (size_t i = 0; i < self->work->variables; i++) {
        double *ahead = self->ahead + i * AHEAD * elements;
        if (step % AHEAD == 0) {
            adios2_variable *variable = my_part_of(self, i);
            check(!adios2_set_step_selection(variable, step, left < AHEAD ? left : AHEAD));
            check(!adios2_get(self->engine, variable, ahead, adios2_mode_sync));
        }
        memcpy(blocks + i * elements, ahead + step % AHEAD * elements, elements * sizeof(double));
    }
}

void read_step(store *self, size_t step, double *blocks) {
    if (self->ahead) {
        read_ahead(self, step, blocks);
        return;
    }
    begin_step(self, adios2_step_mode_read);
    if (step == 0 && strstr(self->work->settings, "Locked=true"))
        check(!adios2_lock_reader_selections(self->engine));
    for (size_t i = 0; i < self->work->variables; i++)
        check(!adios2_get(self->engine, my_part_of(self, i), blocks + i * self->work->elements,
                          adios2_mode_deferred));
    check(!adios2_end_step(self->engine));
}

void close_store(store *self) {
    check(!adios2_close(self->engine) && !adios2_finalize(self->adios));
    free(self->ahead);
    free(self);
}
#endif
