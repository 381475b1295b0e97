/* Finding an engine: by name, by what is at a path, or by the path's extension.
 *
 * A name is one that the parameters accepted, and so holds no path. It is looked for in the list of
 * engines/builtin.h, and then as a plug-in. Each engine recognises its own data, and this module
 * asks them in turn. Content outranks the parameters for a reader, and outranks the extension for a
 * writer. Under MPI only rank 0 looks, so that all ranks get one answer. */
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

typedef struct swi_reader_choice {
    const char *engine;
    bool may_change; /* another engine expects that its data may yet appear at the path */
} swi_reader_choice;

void swi_engine_to_read(const sw_engine_setup *setup, swi_reader_choice *choice);

/* The engine that writes to a path unless the parameters name one. */
const char *swi_engine_to_write(const char *path, sw_mode mode);

/* Readies a path for a writer of the engine `name`. It fails with SW_E_EXISTS if that would replace
 * data in a foreign format, and otherwise removes what any engine's dead writer has left there. */
sw_status swi_clear_path(const char *path, const char *name, sw_error *error);

#endif
