/* Rank 0's log of the variables and blocks that have been put in the open step. The log lies in a
 * spool, so that a step with any number of them takes bounded memory. An entry is known by its
 * offset in the spool. Variables are found through a hash table, and each links its blocks. */
#ifndef HDF5_PUT_LOG_H
#define HDF5_PUT_LOG_H

#include "boxes.h"
#include "records.h"

#define PUT_LOG_BUCKETS 8192

typedef struct put_log {
    sw_spool bytes;
    uint64_t buckets[PUT_LOG_BUCKETS];
} put_log;

typedef struct logged_variable {
    uint64_t at, next_in_bucket;
    uint64_t first_block, last_block; /* or NONE */
    uint64_t copied_blocks;           /* the first so many blocks are known to have copies */
    uint64_t strings_size;
    sw_type type;
    double error; /* the greatest of its blocks' */
    bool is_compressed, has_copies;
    variable_record record;
    uint64_t shape[SW_MAX_DIMS];
} logged_variable;

typedef struct logged_block {
    uint64_t at, end; /* its strings follow at `end`, each after its size */
    uint64_t previous, next;
    block_record record;
    box place;
    box bounds; /* of this block and those before it */
} logged_block;

void put_log_clear(put_log *self);

/* Sets variable->at to NONE if the name is not there. */
sw_status put_log_find(const put_log *self, sw_string name, logged_variable *variable,
                       sw_error *error);
sw_status put_log_add(put_log *self, sw_string name, logged_variable *variable, sw_error *error);
sw_status put_log_update(put_log *self, const logged_variable *variable, sw_error *error);

/* Makes the block the variable's last. The variable is left for the caller to update. */
sw_status put_log_add_block(put_log *self, logged_variable *variable, logged_block *block,
                            sw_error *error);
sw_status put_log_read_block(const put_log *self, uint64_t at, int ndim, logged_block *block,
                             sw_error *error);
/* Stores a change to its record or its links. */
sw_status put_log_update_block(put_log *self, const logged_block *block, sw_error *error);

#endif
