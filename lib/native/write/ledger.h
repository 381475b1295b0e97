/* Rank 0's account of the attributes in force: those of the dataset, under the empty name, and of
 * each variable that some rank still has defined. It stores each change once, in the catalog. */
#ifndef SWI_LEDGER_H
#define SWI_LEDGER_H

#include "base/map.h"
#include "native/format/appender.h"
#include "native/write/summary.h"

#define SWI_RECENT_RECORDS 256

typedef struct swi_attribute_state {
    swi_bytes set;
    swi_ref ref;
    uint64_t allowance; /* bytes of changes that may follow before the whole set is stored again */
    uint64_t floor;     /* the ledger's, when it was stored */
} swi_attribute_state;

/* All zero but `catalog` is empty. */
typedef struct swi_ledger {
    swi_appender *catalog;
    swi_map accounts;
    struct swi_account *touched;
    swi_attribute_state of_step;
    swi_bytes effective, record;
    /* Write-once variables often carry the same attributes, and then share one record. */
    swi_ref recent[SWI_RECENT_RECORDS];

    uint64_t floor;    /* no step from now on refers to the catalog before this */
    uint64_t restored; /* bytes that were stored again because it rose */
} swi_ledger;

/* Opens the dataset's account with what an earlier writer left. */
sw_status swi_ledger_start(swi_ledger *ledger, sw_string set, swi_ref ref, uint64_t floor,
                           sw_error *error);

/* Before a step. In a catalog with segments the floor rises now and then, and attributes are stored
 * anew as they are next needed, so that old segments can be deleted. */
void swi_ledger_raise_floor(swi_ledger *ledger);

/* Applies a step's news, and gives the name's attributes in that step, until the next call. */
sw_status swi_ledger_settle(swi_ledger *ledger, sw_string name, const swi_attribute_news *news,
                            const swi_attribute_state **state, sw_error *error);

/* Keeps or undoes all that was settled since the last such call. */
void swi_ledger_conclude(swi_ledger *ledger, bool committed);

void swi_ledger_free(swi_ledger *ledger);

#endif
