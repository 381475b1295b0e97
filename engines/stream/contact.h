/* How the writers and the readers of a stream find each other. */
#ifndef STREAM_CONTACT_H
#define STREAM_CONTACT_H

#include "options.h"

/* Collective. Waits for readers. *their_queue_size gets the queue_size that they opened with. */
sw_status swi_stream_meet_readers(const sw_engine_setup *setup, const stream_options *options,
                                  sw_link **link, uint64_t *their_queue_size, sw_error *error);

/* Collective. Waits for writers, unless the path is no stream's: that is SW_E_NO_DATASET. */
sw_status swi_stream_meet_writers(const sw_engine_setup *setup, const stream_options *options,
                                  sw_link **link, sw_error *error);

#endif
