#include "builtin.h"

#include <string.h>

/* A path is offered to them from the last to the first. One that can answer SW_NOT_YET must be
 * asked before those that store files, so that a file which appears between two looks is not
 * missed. */
const sw_engine *const swi_builtin_engines[] = {&swi_flush_engine,  &swi_hold_engine,
                                                &swi_hdf5_engine,   &swi_bp_engine,
                                                &swi_stream_engine, &swi_null_engine};
const size_t swi_builtin_count = sizeof swi_builtin_engines / sizeof(sw_engine *);

const sw_engine *swi_builtin_engine(const char *name) {
    for (size_t i = 0; i < swi_builtin_count; i++) {
        const sw_engine *entry = swi_builtin_engines[i];
        if (strcmp(entry->name, name) == 0)
            return entry;
    }
    return NULL;
}
