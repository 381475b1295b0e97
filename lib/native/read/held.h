/* A dataset with writers kept out, for upkeep that adds no step. */
#ifndef SWI_HELD_H
#define SWI_HELD_H

#include "native/read/cache.h"

/* All zero is released. */
typedef struct swi_held {
    swi_dataset *dataset;
    sw_file folder; /* the dataset's own descriptor */
    sw_lock lock;
    swi_header header;
} swi_held;

/* Release it also after a failure. */
sw_status swi_hold(swi_held *held, const char *path, sw_error *error);

/* Returns `status`, and unless that is SW_OK passes *cause on to `error`, which may be NULL. */
sw_status swi_held_release(swi_held *held, const char *path, sw_status status,
                           const sw_error *cause, sw_error *error);

#endif
