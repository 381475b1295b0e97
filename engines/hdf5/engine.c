#include "engine.h"

const sw_engine sw_engine_plugin = {
    .abi = SW_ENGINE_ABI,
    .capabilities = SW_CAN_FLUSH | SW_CAN_SEEK | SW_CAN_APPEND | SW_CAN_FOLLOW,
    .name = "hdf5",
    .writer = &hdf5_writer,
    .reader = &hdf5_reader,
};
