#include "read/input.h"

#include "print/output.h"
#include "read/dataset.h"
#include "read/omissions.h"

typedef struct foreign_check {
    patterns *picked;
    uint64_t step, omissions;
    const sw_array_info *info;
    double raw_bytes;
} foreign_check;

static sw_status report_omission(void *context, const char *variable, const char *what,
                                 sw_error *error) {
    (void)error;
    foreign_check *job = context;
    job->omissions++;
    complain("cannot carry from step %" PRIu64 "%s%s: %s", job->step, variable ? ", variable " : "",
             variable ? QUOTED(variable) : "", what);
    return SW_OK;
}

static sw_status add_block_bytes(void *context, const sw_block_info *block, sw_error *error) {
    (void)error;
    foreign_check *job = context;
    job->raw_bytes += (double)count_elements(job->info->ndim, block->count) *
                      (double)sw_type_size(job->info->type);
    return SW_OK;
}

static sw_status add_raw_bytes(void *context, const sw_array *array, sw_error *error) {
    foreign_check *job = context;
    job->info = sw_array_describe(array);
    if (!patterns_match(job->picked, job->info->name))
        return SW_OK;
    return visit_blocks(array, 0, UINT64_MAX, add_block_bytes, job, error);
}

sw_status input_allow_loss(const input *source, sw_error *error) {
    if (source->allows_loss)
        return SW_OK;
    return FAIL(error, SW_E_UNSUPPORTED,
                "%s has data that a copy would lack; --allow-loss leaves it out",
                QUOTED(source->path));
}

/* Another program's file may hold what cannot be read. Gaps that the engine cannot find read as
 * data, so a copy of such a sparse file would be vast. */
static sw_status check_foreign(const input *source, sw_error *error) {
    sw_reader *reader = source->reader;
    foreign_check job = {.picked = source->picked};
    uint64_t length = source->length;
    if (is_bp(reader) && length > 0) {
        TRY(visit_omissions(reader, 0, job.picked, report_omission, &job, error));
        return job.omissions > 0 ? input_allow_loss(source, error) : SW_OK;
    }
    for (; (job.step = next_step(source->steps, length, job.step)) < length; job.step++) {
        TRY(visit_omissions(reader, job.step, job.picked, report_omission, &job, error));
        TRY(visit_arrays(reader, job.step, add_raw_bytes, &job, error));
    }
    if (job.omissions > 0)
        TRY(input_allow_loss(source, error));
    return check_mostly_data(reader, job.raw_bytes, error);
}

sw_status input_check(input *source, sw_error *error) {
    TRY(find_writer_state(source->reader, &source->state, error));
    source->length = sw_step_count(source->reader);
    if (is_foreign(source->reader))
        TRY(check_foreign(source, error));
    sw_status status = check_unedited(source->reader, error);
    if (status != SW_E_UNSUPPORTED)
        return status;
    complain("%s", error->message);
    return input_allow_loss(source, error);
}

void input_note_unclosed(const input *source) {
    const char *state = is_bp(source->reader) ? "is still being written, or was never closed"
                        : source->state == SW_WRITER_ACTIVE ? "is still being written"
                                                            : "was never closed";
    if (source->state != SW_WRITER_CLOSED)
        complain("%s %s; it had %" PRIu64 " whole step%s", QUOTED(source->path), state,
                 source->length, plural(source->length));
}
