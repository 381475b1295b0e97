/* A dataset of another program's file as an array: its shape, its blocks and its fill value. */
#ifndef HDF5_FOREIGN_ARRAY_H
#define HDF5_FOREIGN_ARRAY_H

#include "foreign.h"

/* All zero is closed. */
typedef struct foreign_array {
    foreign_file *file;
    uint64_t shape[SW_MAX_DIMS]; /* netCDF's may be larger than the dataset's */
    uint64_t blocks;
    bool is_sparse; /* its blocks are the chunks that were written, and otherwise its tiles */
    bool has_gaps;  /* and then a fill value, as fill_bytes gives one */
    buffer runs, fill;
} foreign_array;

sw_status foreign_array_open(foreign_step *step, const char *name, values *stored,
                             foreign_array *self, sw_error *error);

void foreign_array_block(const foreign_array *self, const values *stored, uint64_t index,
                         box *block);

void foreign_array_close(foreign_array *self);

#endif
