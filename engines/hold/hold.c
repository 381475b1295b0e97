/* Writes the native format, and touches no file between the start of a step and its end. */
#include "../builtin.h"

static sw_status open_hold(sw_engine_setup *setup, void **writer, sw_error *error) {
    return sw_store_open(setup, SW_STORE_HOLD, writer, error);
}

static const sw_writer_ops writer_ops = {
    SW_SIZED(sw_writer_ops),           .open = open_hold,       .put = sw_store_put,
    .attributes = sw_store_attributes, .round = sw_store_round, .free = sw_store_free,
    .first_row = sw_store_first_row,
};

const sw_engine swi_hold_engine = {
    SW_ENGINE_ABI, SW_CAN_SEEK | SW_CAN_APPEND | SW_CAN_FOLLOW | SW_CAN_SHARE | SW_CAN_ROLL, "hold",
    &writer_ops, &sw_store_reader};
