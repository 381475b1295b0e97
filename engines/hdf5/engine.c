/* The loaded part of the engine. All else that it declares is in declaration.c. */
#include "engine.h"

const sw_engine sw_engine_plugin = {
    .abi = SW_ENGINE_ABI,
    .capabilities = HDF5_CAPABILITIES,
    .name = "hdf5",
    .writer = &hdf5_writer,
    .reader = &hdf5_reader,
};
