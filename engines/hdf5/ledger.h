/* Rank 0's notes on the variables and blocks of the open step. They lie in a spool, so that a step
 * with any number of them takes bounded memory. Both are known by where they lie. */
#ifndef HDF5_LEDGER_H
#define HDF5_LEDGER_H

#include "boxes.h"
#include "records.h"
#include "spool.h"

#define LEDGER_BUCKETS 8192

typedef struct ledger {
    spool notes;
    uint64_t buckets[LEDGER_BUCKETS];
} ledger;

typedef struct ledger_variable {
    uint64_t at, next_in_bucket;
    uint64_t first_block, last_block; /* or NONE */
    uint64_t copied_blocks;           /* so many from the first on are known to have copies */
    uint64_t strings_size;
    bool is_compressed, has_copies;
    variable_record record;
    uint64_t shape[SW_MAX_DIMS];
} ledger_variable;

typedef struct ledger_block {
    uint64_t at, end; /* its strings follow at `end`, each after its size */
    uint64_t previous, next;
    block_record record;
    box place;
    box bounds; /* of this block and those before it */
} ledger_block;

/* Makes a ledger empty. */
void ledger_clear(ledger *self);

/* Sets variable->at to NONE if the name is not there. */
sw_status ledger_find(const ledger *self, sw_string name, ledger_variable *variable,
                      sw_error *error);
sw_status ledger_add(ledger *self, sw_string name, ledger_variable *variable, sw_error *error);
sw_status ledger_update(ledger *self, const ledger_variable *variable, sw_error *error);

/* Makes the block the variable's last. The variable is left for the caller to update. */
sw_status ledger_add_block(ledger *self, ledger_variable *variable, ledger_block *block,
                           sw_error *error);
sw_status ledger_read_block(const ledger *self, uint64_t at, int ndim, ledger_block *block,
                            sw_error *error);
/* Stores a change to its record or its links. */
sw_status ledger_update_block(ledger *self, const ledger_block *block, sw_error *error);

#endif
