/* Where blocks overlap, a reader sees the higher rank's, and of one rank's the later. So the pieces
 * of a variable are put in the input's order, on ranks that never decrease. That also keeps joined
 * rows in order. Rank 0 sets all attributes. */
#include "write/copy.h"

#include "base/interrupt.h"
#include "print/output.h"
#include "print/progress.h"
#include "read/cover.h"
#include "write/rows.h"
#include "write/staging.h"

/* ---- Arrays ---- */

typedef struct array_copy {
    copier *copy;
    const sw_array *array;
    const sw_array_info *info;
    sw_definition definition; /* in the output */
    piece_visitor visit;
    const sw_block_info *block;
    bool is_compressed; /* any block */
    bool is_covered;    /* A later block may lie over a part of this one. */

    uint64_t first_block;  /* Those before it are hidden, and are not copied. */
    double elements, done; /* in the blocks that are copied, and so far */
    int first_rank, ranks; /* The pieces are spread evenly over these. */

    int rank;             /* that took the last piece */
    sw_variable variable; /* as that rank has defined it */
} array_copy;

/* A block that covers the whole array hides all before it. Those are left out, since the library
 * refuses two ranks that put different values for a whole array. */
static sw_status count_block(void *context, const sw_block_info *block, sw_error *error) {
    (void)error;
    array_copy *job = context;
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
    job->is_compressed |= block->stored_bytes < block->raw_bytes;
    return SW_OK;
}

static void choose_ranks(array_copy *job) {
    int size = team_size(job->copy->writers);
    double pieces = (double)(job->info->blocks - job->first_block);
    if (job->info->layout == SW_GLOBAL)
        pieces += job->elements * (double)sw_type_size(job->info->type) / PIECE_BYTES;
    job->ranks = pieces >= size ? size : pieces > 1 ? (int)pieces : 1;
    job->first_rank = (int)(job->copy->arrays_copied++ % (uint64_t)(size - job->ranks + 1));
}

/* Only rank 0 has the attributes that tell which values must not be rounded. */
static sw_status keep_with_marks(array_copy *job, const sw_array *labelled, sw_error *error) {
    OWNED(sw_attributes) attributes = NULL;
    TRY(sw_array_attributes(labelled, &attributes, error));
    if (sw_attributes_find(attributes, "_FillValue") ||
        sw_attributes_find(attributes, "missing_value")) {
        job->first_rank = 0;
        job->ranks = 1;
    }
    return SW_OK;
}

static sw_status leave_rank(array_copy *job, sw_error *error) {
    int rank = job->rank;
    job->rank = 0;
    return rank ? sw_undefine(team_writer(job->copy->writers, rank), job->variable, error) : SW_OK;
}

static sw_status move_to_rank(array_copy *job, int rank, sw_error *error) {
    if (rank == job->rank)
        return SW_OK;
    TRY(leave_rank(job, error));
    TRY(sw_define(team_writer(job->copy->writers, rank), &job->definition, &job->variable, error));
    job->rank = rank;
    return SW_OK;
}

static double all_elements(const array_copy *job) {
    return job->elements > 0 ? job->elements : 1;
}

/* Goes to the rank whose turn it is for the next elements. */
static sw_status choose_rank(array_copy *job, uint64_t elements, sw_error *error) {
    int offset = (int)((job->done + (double)elements / 2) / all_elements(job) * job->ranks);
    return move_to_rank(job, job->first_rank + (offset < job->ranks ? offset : job->ranks - 1),
                        error);
}

static void count_done(array_copy *job, uint64_t elements, uint64_t bytes) {
    job->done += (double)elements;
    progress_add(job->copy->array_share * (double)elements / all_elements(job), bytes);
}

static sw_status put_piece(void *context, const piece *box, sw_error *error) {
    array_copy *job = context;
    const sw_array_info *info = job->info;
    TRY(choose_rank(job, box->elements, error));
    uint64_t start[SW_MAX_DIMS];
    for (int axis = 0; axis < info->ndim; axis++)
        start[axis] = job->block->start[axis] + box->at[axis];
    bool global = job->definition.layout == SW_GLOBAL;
    sw_block block = {SW_SIZED(sw_block),
                      .ndim = info->ndim,
                      .start = global ? start : NULL,
                      .count = box->count,
                      .shape = global ? info->shape : NULL,
                      .error = job->block->error};
    TRY(sw_put(team_writer(job->copy->writers, job->rank), job->variable, &block, info->type,
               box->data, box->size, error));
    count_done(job, box->elements, box->bytes);
    return SW_OK;
}

static sw_status discard_piece(void *context, const piece *box, sw_error *error) {
    (void)context, (void)error;
    progress_add(0, box->bytes);
    return SW_OK;
}

/* A covered block is read from the array, which has the later values in place of the hidden. */
static sw_status read_block(void *context, const sw_block_info *block, sw_error *error) {
    array_copy *job = context;
    region wanted = {.in_block = !job->is_covered, .block = block->index, .chunk = block->chunk};
    if (job->info->layout == SW_LOCAL)
        wanted.whole_axes = job->info->ndim;
    else if (job->definition.layout == SW_JOINED)
        wanted.whole_axes = job->info->ndim - 1;
    for (int axis = 0; axis < job->info->ndim; axis++)
        wanted.axes[axis] = (span){.start = job->is_covered ? block->start[axis] : 0,
                                   .count = block->count[axis],
                                   .stride = 1};
    job->block = block;
    return read_pieces(&job->copy->buffers, job->array, &wanted, job->visit, job, error);
}

/* JPEG would swell if it were decoded. Any other large block is cut, if several shards share it. */
static bool keeps_chunks(const array_copy *job, const sw_block_info *block) {
    const output_settings *settings = job->copy->settings;
    if (!settings->native || job->is_covered)
        return false;
    if (block->jpeg)
        return !settings->recompresses;
    return settings->keeps_chunks &&
           (job->ranks == 1 || job->info->layout == SW_LOCAL || block->raw_bytes <= PIECE_BYTES);
}

static sw_status put_stored(array_copy *job, sw_blocks *blocks, const sw_block_info *block,
                            sw_error *error) {
    uint64_t elements = count_elements(job->info->ndim, block->count);
    TRY(choose_rank(job, elements, error));
    sw_status status =
        sw_put_stored(team_writer(job->copy->writers, job->rank), job->variable, blocks, error);
    if (status == SW_OK)
        count_done(job, elements, block->stored_bytes);
    if (status == SW_OK || status == SW_E_UNSUPPORTED)
        return status;
    /* That message names the output. If the fault is the input's, a read says so. */
    sw_error cause;
    job->visit = discard_piece;
    sw_status read = read_block(job, block, &cause);
    if (read != SW_OK && read != STOPPED)
        *error = cause;
    return read == SW_OK ? status : read;
}

static sw_status put_block(array_copy *job, sw_blocks *blocks, const sw_block_info *block,
                           sw_error *error) {
    cover hidden = UNCOVERED;
    TRY(check_interrupt());
    if (job->copy->only_newest)
        TRY(find_cover(job->array, block, &hidden, error));
    if (hidden == ALL_COVERED)
        return SW_OK;
    job->is_covered = hidden != UNCOVERED;
    sw_status status =
        keeps_chunks(job, block) ? put_stored(job, blocks, block, error) : SW_E_UNSUPPORTED;
    return status == SW_E_UNSUPPORTED ? read_block(job, block, error) : status;
}

static sw_status put_blocks(array_copy *job, sw_error *error) {
    OWNED(sw_blocks) blocks = NULL;
    TRY(sw_blocks_open(job->array, job->first_block, NULL, &blocks, error));
    for (const sw_block_info *block; job->info->blocks > 0;) {
        TRY(sw_blocks_next(blocks, &block, error));
        if (!block)
            return SW_OK;
        TRY(put_block(job, blocks, block, error));
    }
    /* An array with no block needs an empty put, since only a put brings it into the step. */
    static const piece nothing;
    static const sw_block_info origin = {.start = nothing.at};
    job->block = &origin;
    return put_piece(job, &nothing, error);
}

sw_status copy_array_as(copier *copy, const sw_array *array, const sw_array *labelled,
                        sw_error *error) {
    array_copy job = {
        .copy = copy, .array = array, .info = sw_array_describe(array), .visit = put_piece};
    TRY(visit_blocks(array, 0, UINT64_MAX, count_block, &job, error));
    choose_ranks(&job);
    if (copy->settings->loses)
        TRY(keep_with_marks(&job, labelled, error));
    const char *compression = settings_compression(copy->settings, job.info, job.is_compressed);
    TRY(definitions_take(copy->defined, array, labelled, compression, &job.variable,
                         &job.definition, error));
    sw_status status = put_blocks(&job, error);
    sw_status left = leave_rank(&job, status == SW_OK ? error : NULL);
    TRY(status);
    TRY(left);
    return definitions_return(copy->defined, error);
}

sw_status copy_array(void *copy, const sw_array *array, sw_error *error) {
    return copy_array_as(copy, array, array, error);
}

sw_status check_array(copier *copy, const sw_array *array, sw_error *error) {
    array_copy job = {
        .copy = copy, .array = array, .info = sw_array_describe(array), .visit = discard_piece};
    OWNED(sw_attributes) attributes = NULL;
    TRY(sw_array_attributes(array, &attributes, error));
    TRY(visit_blocks(array, 0, UINT64_MAX, count_block, &job, error));
    return visit_blocks(array, job.first_block, UINT64_MAX, read_block, &job, error);
}

/* ---- Steps ---- */

/* An input that is itself a copy may have STEP_OFFSET already, and the steps that this copy skips
 * add to it. Since match_attributes applies only the input's changes, the output first gets the
 * input's own value back. */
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
        match_attributes(&dataset, copy->reader, since, step, &copy->attribute_bytes, error);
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
    /* Several ranks always have a native engine, which waits for no other rank here. */
    for (int rank = 0; rank < team_size(copy->writers); rank++)
        TRY(sw_begin_step(team_writer(copy->writers, rank), error));
    return SW_OK;
}

sw_status copy_step(copier *copy, uint64_t step, array_visitor visit, void *context,
                    sw_error *error) {
    TRY(check_interrupt());
    TRY(copy_begin_step(copy, step, error));
    TRY(copy_attributes(copy, step, error));
    if (sw_writer_describe(team_writer(copy->writers, 0))->step == 0)
        TRY(visit_kept_values(copy->reader, visit, context, error));
    uint64_t count = 0;
    TRY(sw_variable_count(copy->reader, step, &count, error));
    copy->array_share = 1.0 / (double)(count ? count : 1);
    return visit_arrays(copy->reader, step, visit, context, error);
}

sw_status copy_cancel_step(copier *copy, sw_error *error) {
    copy->attributes_of = NO_STEP;
    TRY(team_call(copy->writers, TEAM_CANCEL_STEP, error));
    return definitions_clear(copy->defined, error);
}

/* ---- The whole output ---- */

static sw_status set_used_rows(copier *copy, sw_error *error) {
    uint64_t end = 0;
    TRY(rows_left_out(copy->reader, copy->picked, copy->whole_from, &end, error));
    return end ? set_number(team_writer(copy->writers, 0), NULL, USED_ROWS, end, error) : SW_OK;
}

static sw_status write_staged(const staging *output, const output_settings *settings, copier *copy,
                              step_copier fill, void *context, sw_error *error) {
    TRY(team_open(settings->ranks, output->path, &settings->options, &copy->writers, error));
    copy->buffers.folder = output->folder;
    sw_status status =
        definitions_create(copy->reader, team_writer(copy->writers, 0), &copy->defined, error);
    if (status == SW_OK)
        status = fill(context, copy, error);
    if (status == SW_OK && !settings->native)
        status = set_used_rows(copy, error);
    piece_reader_release(&copy->buffers);
    definitions_free(copy->defined);
    TRY(team_close(copy->writers, status, error));
    if (!settings->native)
        return SW_OK;
    return rows_reserve(copy->reader, copy->picked, copy->whole_from, copy->only_newest,
                        output->path, error);
}

static void explain_numbering(const copier *copy) {
    if (copy->first_step > 0 && !copy->only_newest)
        complain("the steps before %" PRIu64
                 " were dropped, so the output is numbered anew from 0; "
                 "add its attribute " STEP_OFFSET " to get the old numbers",
                 copy->first_step);
}

sw_status copy_dataset(const arguments *given, sw_reader *input, step_copier fill, void *context,
                       sw_error *error) {
    uint64_t first_step = sw_first_step(input);
    if (first_step > 0 && first_step >= sw_step_count(input))
        return FAIL(error, SW_E_DROPPED,
                    "the writer of %s has dropped every step that was there at the start",
                    QUOTED(given->operands[0]));
    SCOPED(settings_release) output_settings settings = {0};
    SCOPED(staging_release) staging output = {.is_dataset = true};
    copier copy = {.reader = input,
                   .settings = &settings,
                   .attributes_of = NO_STEP,
                   .only_newest = option(given, "newest"),
                   .whole_from = first_step,
                   .first_step = first_step};
    TRY(settings_choose(given, input, &settings, error));
    TRY(settings_refuse_unasked_loss(given, error));
    output.is_native = settings.native;
    TRY(staging_begin(&output, given, output_path(given), error));
    TRY(write_staged(&output, &settings, &copy, fill, context, error));
    TRY(staging_commit(&output, error));
    explain_numbering(&copy);
    return SW_OK;
}
