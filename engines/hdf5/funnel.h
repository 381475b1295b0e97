/* How blocks reach the file. Rank 0 writes its own at once, since they come first. Every other rank
 * keeps its own in a spool, and sends that when the step ends and rank 0 asks for it. */
#ifndef HDF5_FUNNEL_H
#define HDF5_FUNNEL_H

#include "output.h"

typedef struct funnel {
    sw_comm *comm;
    output *file;  /* on rank 0 */
    sw_spool held; /* on the others */
    buffer message, elements, text;
} funnel;

/* Takes the memory for messages now, so that a lack of it cannot leave a rank waiting. */
sw_status funnel_init(funnel *self, const sw_engine_setup *setup, sw_error *error);
void funnel_free(funnel *self);

sw_status funnel_put(funnel *self, const sw_engine_put *put, sw_error *error);

/* Collective, but a failure is known only on the rank where it happened. */
sw_status funnel_drain(funnel *self, sw_error *error);

#endif
