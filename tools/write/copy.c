/* Where blocks overlap, the higher rank wins and then its later put. So the pieces of a variable go
 * out in the input's order, to ranks that never decrease, which also keeps joined rows in order.
 * Rank 0 sets all attributes. */
#include "write/copy.h"

#include "base/interrupt.h"
#include "print/progress.h"
#include "read/dataset.h"

typedef struct transfer {
    copier *copy;
    const sw_array *array;
    const sw_array_info *info;
    sw_definition definition; /* in the output */
    piece_visitor visit;
    const sw_block_info *block;

    uint64_t first_block;
    double elements, done;
    int first_rank, ranks;

    int rank;
    sw_variable variable; /* on that rank */
} transfer;

/* Blocks under a whole one are left out. Nothing of them shows, and two ranks may not put
 * different wholes. */
static sw_status survey_block(void *context, const sw_block_info *block, sw_error *error) {
    (void)error;
    transfer *job = context;
    const sw_array_info *info = job->info;
    uint64_t elements = count_elements(info->ndim, block->count);
    bool whole = info->layout == SW_GLOBAL && elements > 0;
    for (int axis = 0; whole && axis < info->ndim; axis++)
        whole = block->count[axis] == info->shape[axis];
    if (whole) {
        job->first_block = block->index;
        job->elements = 0;
    }
    job->elements += (double)elements;
    return SW_OK;
}

static void choose_ranks(transfer *job) {
    int size = team_size(job->copy->writers);
    double pieces = (double)(job->info->blocks - job->first_block);
    if (job->info->layout == SW_GLOBAL)
        pieces += job->elements * (double)sw_type_size(job->info->type) / PIECE_BYTES;
    job->ranks = pieces >= size ? size : pieces > 1 ? (int)pieces : 1;
    job->first_rank = (int)(job->copy->turn++ % (uint64_t)(size - job->ranks + 1));
}

static sw_status leave_rank(transfer *job, sw_error *error) {
    int rank = job->rank;
    job->rank = 0;
    return rank ? sw_undefine(team_writer(job->copy->writers, rank), job->variable, error) : SW_OK;
}

static sw_status move_to_rank(transfer *job, int rank, sw_error *error) {
    if (rank == job->rank)
        return SW_OK;
    TRY(leave_rank(job, error));
    TRY(sw_define(team_writer(job->copy->writers, rank), &job->definition, &job->variable, error));
    job->rank = rank;
    return SW_OK;
}

static sw_status put_piece(void *context, const piece *part, sw_error *error) {
    transfer *job = context;
    const sw_array_info *info = job->info;
    double total = job->elements > 0 ? job->elements : 1;
    int offset = (int)((job->done + (double)part->elements / 2) / total * job->ranks);
    TRY(move_to_rank(job, job->first_rank + (offset < job->ranks ? offset : job->ranks - 1),
                     error));

    uint64_t start[SW_MAX_DIMS];
    for (int axis = 0; axis < info->ndim; axis++)
        start[axis] = job->block->start[axis] + part->at[axis];
    bool global = job->definition.layout == SW_GLOBAL;
    sw_block block = {SW_SIZED(sw_block), .ndim = info->ndim, .start = global ? start : NULL,
                      .count = part->count, .shape = global ? info->shape : NULL};
    TRY(sw_put(team_writer(job->copy->writers, job->rank), job->variable, &block, info->type,
               part->data, part->size, error));
    job->done += (double)part->elements;
    progress_add(job->copy->array_share * (double)part->elements / total, part->bytes);
    return SW_OK;
}

static sw_status read_block(void *context, const sw_block_info *block, sw_error *error) {
    transfer *job = context;
    region wanted = {.in_block = true, .block = block->index};
    if (job->info->layout == SW_LOCAL)
        wanted.whole_axes = job->info->ndim;
    else if (job->definition.layout == SW_JOINED)
        wanted.whole_axes = job->info->ndim - 1;
    for (int axis = 0; axis < job->info->ndim; axis++)
        wanted.axes[axis] = (span){.count = block->count[axis], .stride = 1};
    job->block = block;
    return read_pieces(&job->copy->buffers, job->array, &wanted, job->visit, job, error);
}

static sw_status put_blocks(transfer *job, sw_error *error) {
    if (job->info->blocks > 0)
        return visit_blocks(job->array, job->first_block, UINT64_MAX, read_block, job, error);
    /* Only a put brings a variable into a step. */
    static const piece nothing;
    static const sw_block_info origin = {.start = nothing.at};
    job->block = &origin;
    return put_piece(job, &nothing, error);
}

sw_status copy_array(void *context, const sw_array *array, sw_error *error) {
    copier *copy = context;
    transfer job = {
        .copy = copy, .array = array, .info = sw_array_describe(array), .visit = put_piece};
    TRY(visit_blocks(array, 0, UINT64_MAX, survey_block, &job, error));
    choose_ranks(&job);
    TRY(definitions_take(copy->kept, array, &job.variable, &job.definition, error));
    copy->unjoined_rows |= job.info->joined && job.definition.layout != SW_JOINED;
    sw_status status = put_blocks(&job, error);
    sw_status left = leave_rank(&job, status == SW_OK ? error : NULL);
    TRY(status);
    TRY(left);
    return definitions_return(copy->kept, error);
}

static sw_status drop_piece(void *context, const piece *part, sw_error *error) {
    (void)context, (void)error;
    progress_add(0, part->bytes);
    return SW_OK;
}

sw_status check_array(copier *copy, const sw_array *array, sw_error *error) {
    transfer job = {
        .copy = copy, .array = array, .info = sw_array_describe(array), .visit = drop_piece};
    sw_attributes *attributes = NULL;
    TRY(sw_array_attributes(array, &attributes, error));
    sw_attributes_free(attributes);
    TRY(visit_blocks(array, 0, UINT64_MAX, survey_block, &job, error));
    return visit_blocks(array, job.first_block, UINT64_MAX, read_block, &job, error);
}

/* An input that is itself such a copy has an offset already, to which this one adds. The match
 * leaves the input's own in the output. */
sw_status copy_attributes(copier *copy, uint64_t step, sw_error *error) {
    bool has_all =
        copy->whole_from == copy->first_step && (!copy->picked || copy->picked->count == 0);
    attribute_owner dataset = {.writer = team_writer(copy->writers, 0), .without_late = !has_all};
    uint64_t since = step == SW_NEWEST ? NO_STEP : copy->attributes_of;
    if (copy->had_offset)
        TRY(set_number(dataset.writer, NULL, STEP_OFFSET, copy->old_offset, error));
    else if (copy->first_step > 0)
        TRY(sw_remove_attribute(dataset.writer, NULL, STEP_OFFSET, error));
    copy->attributes_of = NO_STEP;
    sw_status status =
        match_attributes(&dataset, copy->reader, since, step, &copy->attributes_weight, error);
    if (status != SW_OK && !is_damage(status, error))
        return status;
    const sw_attribute *found = NULL;
    TRY(sw_writer_attribute(dataset.writer, NULL, STEP_OFFSET, &found, error));
    copy->old_offset = 0;
    copy->had_offset = get_number(found, &copy->old_offset);
    if (copy->had_offset || copy->first_step > 0)
        TRY(set_number(dataset.writer, NULL, STEP_OFFSET, copy->old_offset + copy->skipped, error));
    copy->attributes_of = status == SW_OK ? step : NO_STEP;
    return status;
}

sw_status copy_begin_step(copier *copy, uint64_t step, sw_error *error) {
    copy->skipped = step - sw_writer_describe(team_writer(copy->writers, 0))->step;
    return team_begin_step(copy->writers, error);
}

sw_status copy_step(copier *copy, uint64_t step, array_visitor visit, void *context,
                    sw_error *error) {
    TRY(check_interrupt());
    TRY(copy_begin_step(copy, step, error));
    TRY(copy_attributes(copy, step, error));
    uint64_t count = 0;
    TRY(sw_variable_count(copy->reader, step, &count, error));
    copy->array_share = 1.0 / (double)(count ? count : 1);
    return visit_arrays(copy->reader, step, visit, context, error);
}

sw_status copy_end_step(copier *copy, sw_error *error) {
    return team_call(copy->writers, sw_end_step, error);
}

static sw_status cancel_step(sw_writer *writer, sw_error *error) {
    return sw_cancel_step(writer, NULL, error);
}

sw_status copy_cancel_step(copier *copy, sw_error *error) {
    copy->attributes_of = NO_STEP;
    TRY(team_call(copy->writers, cancel_step, error));
    return definitions_clear(copy->kept, error);
}

void copier_release(copier *copy) {
    piece_reader_release(&copy->buffers);
    definitions_free(copy->kept);
}
