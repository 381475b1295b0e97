/* Keeps the late attributes of variables among the dataset's attributes, which are in `book`. All
 * changes to it are staged. */
#ifndef SWI_LATE_H
#define SWI_LATE_H

#include "attributes/book.h"
#include "native/write/journal.h"
#include "native/write/live_values.h"

/* The newest step that holds a name. */
typedef struct swi_last_held {
    uint64_t moment;                   /* 0 if it is not known */
    const swi_live_values *attributes; /* NULL likewise */
} swi_last_held;

/* Adds those of SWI_LATE_CHANGES whose definitions described that step. If the dataset has no room,
 * *rejected_attribute names one of them. */
sw_status swi_late_add(swi_attribute_book *book, sw_string variable, sw_string changes,
                       swi_last_held held, uint64_t *rejected_attribute, sw_error *error);

/* For a variable that a step holds again. */
sw_status swi_late_clear(swi_attribute_book *book, sw_string variable, sw_error *error);

/* Removes those of the variables that no kept step holds. All steps must be committed. */
sw_status swi_late_sweep(swi_attribute_book *book, swi_journal *journal, sw_error *error);

#endif
