/* Checks each call, and that the ranks agree, and stores nothing. */
#include "../builtin.h"

static sw_status open_null(sw_engine_setup *setup, void **writer, sw_error *error) {
    return sw_agreement_open(setup, (sw_agreement **)writer, error);
}

static sw_status put(void *writer, const sw_engine_put *block, sw_error *error) {
    return sw_agreement_put(writer, block, error);
}

static sw_status attributes(void *writer, const sw_engine_attributes *update, sw_error *error) {
    return sw_agreement_attributes(writer, update, error);
}

static sw_status run_round(void *writer, sw_round *round, sw_error *error) {
    return sw_agreement_round(writer, round, error);
}

static void free_null(void *writer, bool alone) {
    sw_agreement_free(writer, alone);
}

static sw_status first_row(void *writer, const char *name, uint64_t *row, sw_error *error) {
    return sw_agreement_first_row(writer, name, row, error);
}

static const sw_writer_ops writer_ops = {
    SW_SIZED(sw_writer_ops),  .open = open_null,  .put = put,
    .attributes = attributes, .round = run_round, .free = free_null,
    .first_row = first_row,
};

const sw_engine swi_null_engine = {
    .abi = SW_ENGINE_ABI,
    .capabilities =
        SW_CAN_FLUSH | SW_CAN_APPEND | SW_CAN_ROLL | SW_CAN_NAME | SW_CAN_CORRECT | SW_CAN_GROW,
    .name = "null",
    .writer = &writer_ops,
};
