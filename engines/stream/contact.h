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

/* SW_MINE for a contact file; SW_NOT_YET for no file, or one that is still empty. */
sw_recognition swi_recognise_contact(const char *path);

/* Removes a contact file if its writer is dead, so that it stands in no engine's way. */
void swi_remove_stale_contact(const char *path);

#endif
