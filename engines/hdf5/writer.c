/* The writer on each rank. The agreement holds the ranks to the library's rules and brings them
 * to one verdict; this adds only the way of the data, through the funnel to rank 0's file. */
#include "changes.h"
#include "funnel.h"
#include "texts.h"

typedef struct writer {
    sw_agreement *agreement;
    funnel blocks;
} writer;

static void writer_free(void *handle, bool alone) {
    writer *self = handle;
    if (!self)
        return;
    output_free(self->blocks.file);
    sw_agreement_free(self->agreement, alone);
    funnel_free(&self->blocks);
    free(self);
}

/* Tells every rank where the file stands. */
static sw_status share_start(const output *file, sw_engine_setup *setup, sw_error *error) {
    sw_comm *comm = setup->comm;
    SCOPED(buffer_free) buffer received = {0};
    const buffer *attributes = file ? output_attributes(file) : &received;
    uint64_t numbers[] = {setup->first_step, attributes->size};
    TRY(comm->broadcast(comm, 0, numbers, sizeof numbers, error));
    setup->first_step = numbers[0];
    if (numbers[1] == 0)
        return SW_OK;
    TRY(sw_agree(comm, file ? SW_OK : buffer_resize(&received, numbers[1], error), error));
    TRY(comm->broadcast(comm, 0, attributes->data, attributes->size, error));
    return sw_agree(comm, changes_visit(attributes, setup->inherit, setup->context, error), error);
}

/* The file comes last, so that nothing is replaced by a writer that then fails to open. */
static sw_status start(writer *self, sw_engine_setup *setup, sw_error *error) {
    sw_comm *comm = setup->comm;
    TRY(sw_agreement_open(setup, &self->agreement, error));
    TRY(sw_agree(comm, setup->set_aggregators(setup->context, 1, error), error));
    sw_status status = comm->rank == 0 ? output_open(setup, &self->blocks.file, error) : SW_OK;
    TRY(sw_agree(comm, status, error));
    if (self->blocks.file) {
        sw_observer observer = output_observer(self->blocks.file);
        sw_agreement_observe(self->agreement, &observer);
    }
    return share_start(self->blocks.file, setup, error);
}

static sw_status writer_open(sw_engine_setup *setup, void **handle, sw_error *error) {
    writer *self = calloc(1, sizeof *self);
    sw_status made = self ? funnel_init(&self->blocks, setup, error) : NO_MEMORY(error);
    sw_status status = sw_agree(setup->comm, made, error);
    if (made == SW_OK && status == SW_OK)
        status = start(self, setup, error);
    if (status == SW_OK)
        *handle = self;
    else
        writer_free(self, false);
    return status;
}

static sw_status check_storable(const sw_engine_put *put, sw_error *error) {
    const sw_parts *parts = sw_parts_of(put->type);
    TRY(check_type_fits(put->type, error));
    for (uint64_t i = 0; i < put->view->elements * parts->string_count; i++) {
        sw_string string;
        const char *element = sw_view_element(put->view, i / parts->string_count);
        memcpy(&string, element + parts->strings[i % parts->string_count].offset, sizeof string);
        if (string.size > MAX_TEXT_BYTES)
            return FAIL(error, SW_E_UNSUPPORTED,
                        "the hdf5 engine holds no string of 2 GiB or more");
    }
    const uint64_t *shape = put->layout == SW_JOINED ? put->view->count : put->shape;
    if (count_elements(put->view->ndim, shape) > INT64_MAX / sw_type_size(put->type))
        return FAIL(error, SW_E_UNSUPPORTED, "the hdf5 engine holds no array of 8 EiB or more");
    return SW_OK;
}

static sw_status writer_put(void *handle, const sw_engine_put *put, sw_error *error) {
    writer *self = handle;
    TRY(check_storable(put, error));
    TRY(sw_agreement_put(self->agreement, put, error));
    return funnel_put(&self->blocks, put, error);
}

static sw_status writer_attributes(void *handle, const sw_engine_attributes *update,
                                   sw_error *error) {
    sw_error cause;
    for (size_t i = 0; i < update->count; i++)
        if (check_type_fits(update->changes[i]->type, &cause) != SW_OK)
            return FAIL(error, cause.status, "attribute %s: %s", QUOTED(update->changes[i]->name),
                        cause.message);
    return sw_agreement_attributes(((writer *)handle)->agreement, update, error);
}

static sw_status writer_flush(void *handle, sw_error *error) {
    return sw_spool_spill(&((writer *)handle)->blocks.held, error);
}

static sw_status writer_round(void *handle, sw_round *round, sw_error *error) {
    writer *self = handle;
    funnel *blocks = &self->blocks;
    const sw_error *own_failure = round->failure;
    sw_error failure;
    /* If the ranks do not agree here, they will not in the round either, which reports it. */
    if (blocks->comm->size > 1 && sw_round_agree(blocks->comm, round, &failure) == SW_OK &&
        round->call == SW_CALL_END_STEP && funnel_drain(blocks, &failure) != SW_OK)
        round->failure = &failure;
    sw_status status = sw_agreement_round(self->agreement, round, error);
    round->failure = own_failure;
    if (status != SW_OK && blocks->file)
        output_roll_back(blocks->file);
    if (status != SW_OK || round->call != SW_CALL_SYNC)
        sw_spool_clear(&blocks->held);
    if (!round->closed || status == SW_E_COMM)
        return status;
    /* All wait for this, since any rank may open the file again as soon as the round ends. */
    sw_status closed = blocks->file ? output_close(blocks->file, &failure) : SW_OK;
    closed = sw_agree(blocks->comm, closed, &failure);
    if (closed == SW_OK)
        return status;
    *error = failure;
    return closed;
}

static sw_status writer_first_row(void *handle, const char *name, uint64_t *row, sw_error *error) {
    return sw_agreement_first_row(((writer *)handle)->agreement, name, row, error);
}

const sw_writer_ops hdf5_writer = {
    SW_SIZED(sw_writer_ops), .open = writer_open,
    .put = writer_put,       .attributes = writer_attributes,
    .flush = writer_flush,   .round = writer_round,
    .free = writer_free,     .first_row = writer_first_row,
};
