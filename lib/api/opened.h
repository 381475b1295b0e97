/* What writers and readers both start from: a path, the parameters in effect and an engine. */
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

/* Collective. Fills all but the engine, and checks that the ranks asked for the same. `status` is
 * this rank's so far; if that is a failure, `opened` may be NULL. So is `mode`, for a reader. */
sw_status swi_opened_init(swi_opened *opened, sw_status status, sw_comm *comm, const char *path,
                          const sw_mode *mode, const sw_options *options, sw_error *error);

/* Finds the engine that the parameters name; an error says where they name it. */
sw_status swi_named_engine(const swi_params *params, swi_engine *engine, sw_error *error);

/* The communicator stays the caller's. */
void swi_opened_free(swi_opened *opened);

#endif
