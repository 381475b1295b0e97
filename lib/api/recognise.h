/* Choosing an engine by what is at a path, or by the path's name.
 *
 * Each engine recognises its own data; this module asks them in turn. Content outranks the
 * parameters for a reader, and outranks the extension for a writer. Under MPI only rank 0 looks, so
 * that all ranks get one answer. */
#ifndef SWI_RECOGNISE_H
#define SWI_RECOGNISE_H

#include "base/error.h"

typedef struct swi_reader_choice {
    const char *engine;
    bool may_change; /* another engine expects that its data may yet appear at the path */
} swi_reader_choice;

/* Data in a foreign format gives SW_E_UNSUPPORTED. *choice is set even then. */
sw_status swi_engine_to_read(const sw_engine_setup *setup, swi_reader_choice *choice,
                             sw_error *error);

/* The engine that writes to a path unless the parameters name one. */
const char *swi_engine_to_write(const char *path, sw_mode mode);

/* Readies a path for a writer of the engine `name`. It fails with SW_E_EXISTS if that would replace
 * data in a foreign format, and otherwise removes what any engine's dead writer has left there. */
sw_status swi_clear_path(const char *path, const char *name, sw_error *error);

#endif
