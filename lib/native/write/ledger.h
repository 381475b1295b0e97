/* Rank 0's account of the attributes in force: those of the dataset, and of each variable that some
 * rank still has defined. It stores each change once, in the catalog. */
#ifndef SWI_LEDGER_H
#define SWI_LEDGER_H

#include "attributes/book.h"
#include "native/format/appender.h"
#include "native/write/summary.h"

#define SWI_RECENT_RECORDS 256

/* The records in the catalog that add up to a set of attributes. */
typedef struct swi_attribute_chain {
    swi_ref ref;        /* to the last of them; none for an empty set */
    uint64_t allowance; /* bytes of changes that may follow before the whole set is stored again */
    uint64_t floor;     /* the ledger's, when the first was stored */
} swi_attribute_chain;

/* The attributes of a variable in a step. */
typedef struct swi_stored_attributes {
    swi_ref ref;
    sw_string set; /* only if the ledger is observed */
} swi_stored_attributes;

/* All zero but `catalog` and `rejected_attribute` is empty. */
typedef struct swi_ledger {
    swi_appender *catalog;
    uint64_t *rejected_attribute;
    bool is_observed; /* the engine stores the attributes, and may have some that are not here */
    bool drops_late;  /* nothing is stored, so late attributes need not be kept */

    swi_attribute_book dataset;
    swi_attribute_chain dataset_chain, next_dataset_chain;

    swi_map accounts;
    struct swi_account *touched;
    swi_bytes set, changes, pointers, record;
    /* Write-once variables often carry the same attributes, and then share one record. */
    swi_ref recent[SWI_RECENT_RECORDS];

    uint64_t floor;    /* no step from now on refers to the catalog before this */
    uint64_t restored; /* bytes that were stored again because it rose */
} swi_ledger;

/* Starts with the dataset's attributes that an earlier writer left. */
sw_status swi_ledger_start(swi_ledger *ledger, sw_string set, swi_ref ref, uint64_t floor,
                           sw_error *error);

/* Before a step. In a catalog with segments the floor rises now and then, and attributes are stored
 * anew as they are next needed, so that old segments can be deleted. */
void swi_ledger_raise_floor(swi_ledger *ledger);

sw_status swi_ledger_change_dataset(swi_ledger *ledger, sw_string changes, sw_error *error);

/* Applies what the ranks say of a variable in `step`. If that holds the variable, *stored gets its
 * attributes there, until the next call. */
sw_status swi_ledger_settle(swi_ledger *ledger, const swi_summary *agreed, uint64_t step,
                            swi_stored_attributes *stored, sw_error *error);

/* Comes after all variables, since their late attributes are among the dataset's. */
sw_status swi_ledger_store_dataset(swi_ledger *ledger, swi_ref *ref, sw_error *error);

/* Keeps or undoes all that was changed since the last such call. */
void swi_ledger_conclude(swi_ledger *ledger, bool committed);

void swi_ledger_free(swi_ledger *ledger);

#endif
