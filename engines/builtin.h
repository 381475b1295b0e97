/* The engines that are part of the library. */
#ifndef SWI_BUILTIN_H
#define SWI_BUILTIN_H

#include <stepwell_engine.h>

extern const sw_engine swi_flush_engine, swi_hold_engine, swi_null_engine, swi_stream_engine;

/* Whether the file at `path` is where a stream's writer waits, or waited, for its readers. */
bool swi_is_stream_contact(const char *path);

/* False if the path holds such a file, or nothing, or a file that is still empty. */
bool swi_rules_out_stream(const char *path);

/* Removes a contact file if its writer is dead, so that it stands in no engine's way. */
void swi_remove_stale_contact(const char *path);

#endif
