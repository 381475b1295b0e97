/* Finding an engine by name: in the list of engines/builtin.h, or else as a plug-in.
 *
 * A name here is one that the parameters accepted, and so holds no path. */
#ifndef SWI_ENGINES_H
#define SWI_ENGINES_H

#include "base/bytes.h"

/* An engine that is ready to be called. The tables are copies, filled up with NULL where the
 * engine's are shorter or missing. */
typedef struct swi_engine {
    const char *name;
    uint32_t capabilities;
    sw_writer_ops writer;
    sw_reader_ops reader;
} swi_engine;

/* What the engine declares, or NULL if it is a plug-in that does not load; swi_engine_load then
 * tells why. This does not load the writer and reader of a built-in engine. */
const sw_engine *swi_engine_declaration(const char *name);

sw_status swi_engine_load(const char *name, swi_engine *engine, sw_error *error);

#endif
