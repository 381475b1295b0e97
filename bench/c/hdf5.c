/* HDF5: for each variable a dataset with a step axis, which grows by a chunk for each block.
 * Nothing is flushed before the end. The settings are empty, or "tuned" for the newest format, no
 * fill values, no chunk cache and large chunks aligned to pages. Only bench/run compiles this,
 * against the peers that it installs. */
#include "store.h"

#ifdef WITH_PEERS
#include <hdf5.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

struct store {
    const job *work;
    bool tuned;
    hid_t access, file, block_space;
    hid_t datasets[];
};

/* HDF5 has printed the cause. */
static hid_t check(hid_t result) {
    if (result < 0)
        die("HDF5 failed");
    return result;
}

static store *new_store(const job *work, bool writing) {
    store *self = allocate(sizeof *self + work->variables * sizeof(hid_t));
    *self = (store){.work = work, .tuned = strcmp(work->settings, "tuned") == 0};
    self->block_space = check(H5Screate_simple(2, (hsize_t[]){1, work->elements}, NULL));
    self->access = check(H5Pcreate(H5P_FILE_ACCESS));
    if (writing && work->ranks > 1)
        check(H5Pset_fapl_mpio(self->access, MPI_COMM_WORLD, MPI_INFO_NULL));
    if (self->tuned) {
        check(H5Pset_libver_bounds(self->access, H5F_LIBVER_LATEST, H5F_LIBVER_LATEST));
        check(H5Pset_cache(self->access, 0, 0, 0, 1));
        check(H5Pset_alignment(self->access, 1 << 20, PAGE));
    }
    return self;
}

/* This rank's block in a step. */
static hid_t selection_in(const store *self, hid_t dataset, size_t step) {
    hsize_t start[] = {step, self->work->rank * self->work->elements};
    hsize_t count[] = {1, self->work->elements};
    hid_t space = check(H5Dget_space(dataset));
    check(H5Sselect_hyperslab(space, H5S_SELECT_SET, start, NULL, count, NULL));
    return space;
}

store *open_writer(const job *work) {
    store *self = new_store(work, true);
    self->file = check(H5Fcreate(work->path, H5F_ACC_EXCL, H5P_DEFAULT, self->access));
    hsize_t width = work->ranks * work->elements;
    hid_t space =
        check(H5Screate_simple(2, (hsize_t[]){0, width}, (hsize_t[]){H5S_UNLIMITED, width}));
    hid_t creation = check(H5Pcreate(H5P_DATASET_CREATE));
    check(H5Pset_chunk(creation, 2, (hsize_t[]){1, work->elements}));
    if (self->tuned)
        check(H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER));
    for (size_t i = 0; i < work->variables; i++)
        self->datasets[i] = check(H5Dcreate2(self->file, name_of(i), H5T_NATIVE_DOUBLE, space,
                                             H5P_DEFAULT, creation, H5P_DEFAULT));
    check(H5Pclose(creation));
    check(H5Sclose(space));
    return self;
}

void write_step(store *self, size_t step, const double *blocks) {
    const job *work = self->work;
    for (size_t i = 0; i < work->variables; i++) {
        check(
            H5Dset_extent(self->datasets[i], (hsize_t[]){step + 1, work->ranks * work->elements}));
        hid_t space = selection_in(self, self->datasets[i], step);
        check(H5Dwrite(self->datasets[i], H5T_NATIVE_DOUBLE, self->block_space, space, H5P_DEFAULT,
                       blocks + i * work->elements));
        check(H5Sclose(space));
    }
}

store *open_reader(const job *work) {
    store *self = new_store(work, false);
    self->file = check(H5Fopen(work->path, H5F_ACC_RDONLY, self->access));
    for (size_t i = 0; i < work->variables; i++)
        self->datasets[i] = check(H5Dopen2(self->file, name_of(i), H5P_DEFAULT));
    return self;
}

void read_step(store *self, size_t step, double *blocks) {
    for (size_t i = 0; i < self->work->variables; i++) {
        hid_t space = selection_in(self, self->datasets[i], step);
        check(H5Dread(self->datasets[i], H5T_NATIVE_DOUBLE, self->block_space, space, H5P_DEFAULT,
                      blocks + i * self->work->elements));
        check(H5Sclose(space));
    }
}

void close_store(store *self) {
    for (size_t i = 0; i < self->work->variables; i++)
        check(H5Dclose(self->datasets[i]));
    check(H5Sclose(self->block_space));
    check(H5Pclose(self->access));
    check(H5Fclose(self->file));
    free(self);
}
#endif
