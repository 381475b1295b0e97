/* The part of opening that writers and readers share: a path, the settings in effect and an engine.
 *
 * Only rank 0 reads parameter files and the environment. It sends their text to the other ranks,
 * and each rank resolves that text, so that all get the same settings or the same error. */
#ifndef SWI_OPENED_H
#define SWI_OPENED_H

#include "api/engines.h"
#include "params/params.h"

typedef struct swi_opened {
    char *path; /* as given, for messages */
    char *absolute_path;
    sw_options options;
    swi_params *params;
    swi_meter *meter;
    swi_engine engine;
    sw_engine_setup setup;
} swi_opened;

/* Checks a caller's communicator, or if *comm is NULL makes a serial one. */
sw_status swi_take_comm(sw_comm **comm, sw_error *error);

/* Collective. Fills *opened, and checks that all ranks asked for the same. `mode` is NULL for a
 * reader, whose engine is left to be chosen. `status` says whether this rank has failed already; if
 * it has, `opened` may be NULL. */
sw_status swi_opened_init(swi_opened *opened, sw_status status, sw_comm *comm, const char *path,
                          const sw_mode *mode, const sw_options *options, sw_error *error);

/* This does not release the communicator. */
void swi_opened_free(swi_opened *opened);

#endif
