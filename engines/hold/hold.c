/* Writes the native format, and touches no file between the start of a step and its end. */
#include "../builtin.h"

static sw_status open_hold(sw_engine_setup *setup, void **writer, sw_error *error) {
    return sw_store_open(setup, SW_STORE_HOLD, writer, error);
}

static const sw_writer_ops writer_ops = {
    SW_SIZED(sw_writer_ops),           .open = open_hold,          .put = sw_store_put,
    .attributes = sw_store_attributes, .round = sw_store_round,    .free = sw_store_free,
    .first_row = sw_store_first_row,   .put_stored = sw_store_put,
};

/* A buffer lowered to fit memory_limit would refuse puts that the user has made room for. */
static void keep_buffer_size(const sw_settings *asked, sw_settings *settings) {
    settings->buffer_size = asked->buffer_size;
}

/* It recognises no data, because flush reads what it wrote. */
const sw_engine swi_hold_engine = {
    .abi = SW_ENGINE_ABI,
    .capabilities = SW_CAN_SEEK | SW_CAN_APPEND | SW_CAN_FOLLOW | SW_CAN_PLAN | SW_CAN_ROLL |
                    SW_CAN_NAME | SW_CAN_CORRECT | SW_CAN_GROW,
    .name = "hold",
    .writer = &writer_ops,
    .reader = &sw_store_reader,
    .fit_settings = keep_buffer_size,
};
