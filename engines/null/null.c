/* Checks each call, and that the ranks agree, and stores nothing. */
#include "../builtin.h"

static sw_status open_null(sw_engine_setup *setup, void **writer, sw_error *error) {
    return sw_store_open(setup, SW_STORE_CHECK, writer, error);
}

static const sw_writer_ops writer_ops = {
    SW_SIZED(sw_writer_ops),           .open = open_null,       .put = sw_store_put,
    .attributes = sw_store_attributes, .round = sw_store_round, .free = sw_store_free,
    .first_row = sw_store_first_row,
};

const sw_engine swi_null_engine = {
    .abi = SW_ENGINE_ABI,
    .capabilities = SW_CAN_FLUSH | SW_CAN_APPEND | SW_CAN_ROLL,
    .name = "null",
    .writer = &writer_ops,
};
