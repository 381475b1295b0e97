/* The step that rank 0 is writing. Blocks come in rank order (step.c), then each variable in name
 * order for the step's table (step_table.c). All of it runs inside HDF5. */
#ifndef HDF5_STEP_H
#define HDF5_STEP_H

#include "bloom.h"
#include "driver.h"
#include "names.h"
#include "put_log.h"
#include "values.h"

#define OPEN_ARRAYS 8

/* All that describes a put, except its elements. */
typedef struct block_head {
    int rank, ndim;
    sw_type type; /* in this process */
    sw_layout layout;
    sw_compression compression;
    double error; /* of its elements, which its own rank has rounded */
    bool whole;
    size_t name_size, fill_size; /* The fill value of strings is left out. */
    uint64_t shape[SW_MAX_DIMS];
    box place;
    char name[SW_MAX_NAME + 1];
    char fill[SW_MAX_FILL];
} block_head;

/* The dataset of a variable, kept open so that a chunk which several blocks share is written
 * once. */
typedef struct open_array {
    uint64_t variable, last_use;
    values stored;
} open_array;

typedef struct step {
    hid_t group; /* 0 until the step begins */
    put_log puts;
    open_array arrays[OPEN_ARRAYS];
    uint64_t uses, copies;
    bool needs_version_2, needs_version_3;
    bool is_incomplete; /* a block was left out, so the agreement is bound to fail the step */

    /* The block that is coming in. */
    logged_variable variable;
    logged_block block;
    values *target; /* NULL if it is left out */
    values local;
    uint64_t received;
    sw_range range;

    journaled_file *file;
    checksums chunks;
    writer_record writer; /* outlasts the step */

    table contents;
    bloom_filters names; /* outlasts the step */
    uint64_t variables, offsets_in_log, data_bytes;
} step;

void step_init(step *self, const char *path, size_t memory);
sw_status step_begin(step *self, const hdf5_file *file, uint64_t number, sw_error *error);

/* Closes all that is open. Whether the file keeps it is up to the file's transaction. */
void step_reset(step *self);

sw_status step_begin_block(step *self, const block_head *head, sw_error *error);
/* The block's next elements in row-major order. */
sw_status step_add_elements(step *self, const void *data, uint64_t count, sw_error *error);
sw_status step_end_block(step *self, sw_error *error);

/* The dataset of a global variable, which stays open for a while. */
sw_status step_open_array(step *self, const char *name, const logged_variable *variable,
                          values **stored, sw_error *error);

sw_status step_describe_variable(step *self, const sw_array_info *info,
                                 const sw_attributes *attributes, sw_error *error);

/* Completes *record, which describes `changes`, and the step. */
sw_status step_finish(step *self, step_record *record, const buffer *changes, sw_error *error);

#endif
