/* The names that a rank has removed in the open step, so that a put which follows can bring one
 * back. It is a hash table of their hashes. */
#ifndef SWI_REMOVALS_H
#define SWI_REMOVALS_H

#include "base/bytes.h"

typedef enum swi_removal {
    SWI_NOT_REMOVED,
    SWI_IS_REMOVED,
    SWI_IS_RENEWED
} swi_removal;

/* All zero is empty. */
typedef struct swi_removals {
    swi_bytes slots; /* each a uint64_t: a hash, with an swi_removal as its lowest two bits */
    size_t count;
} swi_removals;

swi_removal swi_removal_of(const swi_removals *removals, sw_string name);

/* Only a new name can fail. */
sw_status swi_set_removal(swi_removals *removals, sw_string name, swi_removal state,
                          sw_error *error);

static inline void swi_removals_free(swi_removals *removals) {
    swi_bytes_free(&removals->slots);
    removals->count = 0;
}

#endif
