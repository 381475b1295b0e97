/* Finding an engine by name: among those built in, or else as a plug-in. */
#ifndef SWI_ENGINES_H
#define SWI_ENGINES_H

#include "base/bytes.h"

#define SWI_HDF5_ENGINE "hdf5"

/* The tables are copies, filled up with NULL where the engine's are shorter or missing. */
typedef struct swi_engine {
    const char *name;
    uint32_t capabilities;
    sw_writer_ops writer;
    sw_reader_ops reader;
} swi_engine;

/* `name` is one that the parameters accepted, and so holds no path. */
sw_status swi_engine_find(const char *name, swi_engine *engine, sw_error *error);

#endif
