/* Writes the native format as the step goes, so that a step may be far larger than memory. */
#include "../builtin.h"

static sw_status open_flush(sw_engine_setup *setup, void **writer, sw_error *error) {
    return sw_store_open(setup, SW_STORE_FLUSH, writer, error);
}

static const sw_writer_ops writer_ops = {
    SW_SIZED(sw_writer_ops),    .open = open_flush,
    .put = sw_store_put,        .attributes = sw_store_attributes,
    .flush = sw_store_flush,    .round = sw_store_round,
    .free = sw_store_free,      .first_row = sw_store_first_row,
    .put_stored = sw_store_put,
};

const sw_engine swi_flush_engine = {
    .abi = SW_ENGINE_ABI,
    .capabilities = SW_CAN_FLUSH | SW_CAN_SEEK | SW_CAN_APPEND | SW_CAN_FOLLOW | SW_CAN_PLAN |
                    SW_CAN_ROLL | SW_CAN_NAME | SW_CAN_CORRECT | SW_CAN_GROW,
    .name = "flush",
    .writer = &writer_ops,
    .reader = &sw_store_reader,
    .recognise = sw_store_recognise,
    .extensions = (const char *const[]){".sw", NULL},
    .find_writer = sw_store_find_writer,
};
