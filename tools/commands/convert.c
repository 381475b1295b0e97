/* stepwell convert */
#include <limits.h>

#include "cli/patterns.h"
#include "compat/bp_files.h"
#include "compat/command/convert_bp.h"
#include "print/output.h"
#include "print/progress.h"
#include "read/omissions.h"
#include "write/copy.h"

typedef struct conversion {
    sw_reader *reader;
    const slice_list *steps;
    patterns picked;
    copier *copy;

    /* These serve the check of another program's HDF5 file, before the copy. */
    uint64_t step, omissions;
    const sw_array_info *info;
    double raw_bytes;
} conversion;

static sw_status copy_if_picked(void *context, const sw_array *array, sw_error *error) {
    conversion *job = context;
    if (!patterns_match(&job->picked, sw_array_describe(array)->name))
        return SW_OK;
    return copy_array(job->copy, array, error);
}

/* Gives the earliest step that is picked together with all after it. */
static uint64_t find_whole_from(const conversion *job) {
    uint64_t length = sw_step_count(job->reader);
    uint64_t step = length;
    while (step > sw_first_step(job->reader) && next_step(job->steps, length, step - 1) < step)
        step--;
    return step;
}

static sw_status check_newest(void *context, const char *name, bool *copied, sw_error *error) {
    conversion *job = context;
    OWNED(sw_array) array = NULL;
    *copied = patterns_match(&job->picked, name);
    sw_status status = *copied ? sw_array_open(job->reader, SW_NEWEST, name, &array, error) : SW_OK;
    if (array) {
        uint64_t step = sw_array_describe(array)->step;
        *copied = next_step(job->steps, sw_step_count(job->reader), step) == step;
    }
    return status == SW_E_NO_VARIABLE || status == SW_E_NO_STEP ? SW_OK : status;
}

static sw_status copy_steps(void *context, copier *copy, sw_error *error) {
    conversion *job = context;
    job->copy = copy;
    copy->picked = &job->picked;
    copy->whole_from = find_whole_from(job);
    uint64_t length = sw_step_count(copy->reader);
    uint64_t done = 0;
    progress_begin("converting", count_steps(job->steps, length, copy->first_step), "step");
    for (uint64_t step = copy->first_step; (step = next_step(job->steps, length, step)) < length;
         step++) {
        TRY(copy_step(copy, step, copy_if_picked, job, error));
        TRY(team_call(copy->writers, TEAM_END_STEP, error));
        progress_reach(++done);
    }
    TRY(patterns_check(&job->picked, error));
    /* Attributes that were set after the last step are copied if that step is. */
    bool has_last = length == 0 || copy->whole_from < length;
    if (has_last)
        TRY(copy_attributes(copy, SW_NEWEST, error));
    sw_status status =
        copy_late_attributes(copy->reader, team_writer(copy->writers, 0), check_newest, job, error);
    /* A user may pick the steps before some damage to get around it, so that must not fail. */
    if (has_last || !is_damage(status, error))
        return status;
    complain("attributes that were set after a variable's last step, if any, are left out: %s",
             error->message);
    return SW_OK;
}

static sw_status report_omission(void *context, const char *variable, const char *what,
                                 sw_error *error) {
    (void)error;
    conversion *job = context;
    job->omissions++;
    complain("cannot carry from step %" PRIu64 "%s%s: %s", job->step, variable ? ", variable " : "",
             variable ? QUOTED(variable) : "", what);
    return SW_OK;
}

static sw_status add_block_bytes(void *context, const sw_block_info *block, sw_error *error) {
    (void)error;
    conversion *job = context;
    job->raw_bytes += (double)count_elements(job->info->ndim, block->count) *
                      (double)sw_type_size(job->info->type);
    return SW_OK;
}

static sw_status add_raw_bytes(void *context, const sw_array *array, sw_error *error) {
    conversion *job = context;
    job->info = sw_array_describe(array);
    if (!patterns_match(&job->picked, job->info->name))
        return SW_OK;
    return visit_blocks(array, 0, UINT64_MAX, add_block_bytes, job, error);
}

static sw_status refuse_loss(const arguments *given, sw_error *error) {
    return FAIL(error, SW_E_UNSUPPORTED,
                "%s has data that a copy would lack; --allow-loss leaves it out",
                QUOTED(given->operands[0]));
}

/* Another program's file may hold what cannot be read. Gaps that the engine cannot find read as
 * data, so a copy of such a sparse file would be vast. */
static sw_status check_foreign(const arguments *given, conversion *job, sw_error *error) {
    uint64_t length = sw_step_count(job->reader);
    for (; (job->step = next_step(job->steps, length, job->step)) < length; job->step++) {
        TRY(visit_omissions(job->reader, job->step, &job->picked, report_omission, job, error));
        TRY(visit_arrays(job->reader, job->step, add_raw_bytes, job, error));
    }
    if (job->omissions > 0 && !option(given, "allow-loss"))
        return refuse_loss(given, error);
    return check_mostly_data(job->reader, job->raw_bytes, error);
}

static sw_status check_edits(const arguments *given, sw_reader *reader, sw_error *error) {
    sw_status status = check_unedited(reader, error);
    if (status != SW_E_UNSUPPORTED)
        return status;
    complain("%s", error->message);
    return option(given, "allow-loss") ? SW_OK : refuse_loss(given, error);
}

static sw_status match_name(void *context, const char *name, sw_error *error) {
    (void)error;
    (void)patterns_match(context, name);
    return SW_OK;
}

/* A misspelt name should not show only after the whole copy. */
static sw_status check_names(conversion *job, sw_error *error) {
    char prefix[SW_MAX_NAME + 1];
    patterns_prefix(&job->picked, prefix);
    sw_status status = visit_names(job->reader, prefix, match_name, &job->picked, error);
    if (status == SW_OK)
        status = patterns_check(&job->picked, error);
    /* Each pattern must match again in the steps that are copied. */
    memset(job->picked.matched, 0, (size_t)job->picked.count * sizeof(bool));
    return is_damage(status, error) ? SW_OK : status;
}

static sw_status write_output(const arguments *given, conversion *job, sw_error *error) {
    const export_format *format = asked_export(given);
    if (!format)
        return copy_dataset(given, job->reader, copy_steps, job, error);
    if (format->is_bp)
        return convert_to_bp(given, job->reader, &job->picked, find_whole_from(job), error);
    char json[64];
    (void)snprintf(json, sizeof json, "{\"length\": %" PRIu64 "}", sw_step_count(job->reader));
    return export_in_python(given, format, json, error);
}

static sw_status convert(const arguments *given, conversion *job, sw_error *error) {
    sw_reader *reader = job->reader;
    sw_writer_state state = SW_WRITER_CLOSED;
    TRY(find_writer_state(reader, &state, error));
    uint64_t length = sw_step_count(reader);
    TRY(check_picked(job->steps, reader, error));
    if (length > 0 && next_step(job->steps, length, 0) == length)
        return FAIL(error, SW_E_NO_STEP, "--step picks none of the %" PRIu64 " step%s", length,
                    plural(length));
    TRY(patterns_init(&job->picked, given, 2, error));
    if (job->picked.count > 0)
        TRY(check_names(job, error));
    if (is_foreign(reader))
        TRY(check_foreign(given, job, error));
    TRY(check_edits(given, reader, error));
    TRY(write_output(given, job, error));
    if (state != SW_WRITER_CLOSED)
        complain("%s %s; it had %" PRIu64 " whole step%s", QUOTED(given->operands[0]),
                 state == SW_WRITER_ACTIVE ? "is still being written" : "was never closed", length,
                 plural(length));
    return SW_OK;
}

static sw_status run_convert(const arguments *given, sw_error *error) {
    OWNED(sw_reader) reader = NULL;
    sw_status status = sw_reader_open(given->operands[0], NULL, &reader, error);
    if (status == SW_E_UNSUPPORTED && is_bp_data(given->operands[0]))
        return convert_from_bp(given, error);
    TRY(status);
    conversion job = {.reader = reader, .steps = &given->steps};
    status = convert(given, &job, error);
    patterns_release(&job.picked);
    return status;
}

const command convert_command = {
    .name = "convert",
    .operands = "IN OUT [NAME...]",
    .summary = "Copy a dataset: to another format, recompressed, resharded or in part",
    .details = "IN is native, HDF5 or ADIOS2's BP, and is recognised by its content. OUT is\n"
               "HDF5 if it ends in .h5, .hdf5, .hdf or .he5, and by default native. It may also\n"
               "end in .bp, in .vtkhdf or .xdmf for viewers, or in .nc or .zarr; those and a BP\n"
               "input need the Python package. OUT appears only when it is whole. A NAME may be\n"
               "a glob. A native, HDF5 or BP copy numbers the picked steps anew from 0. Without\n"
               "--compression or --config, a copy in the same format is compressed as IN was,\n"
               "but loses nothing more. If IN has data that OUT cannot hold, there is no OUT\n"
               "without --allow-loss.\n",
    .examples = "  stepwell convert run.sw run.h5 --compression zlib\n"
                "  stepwell convert run.sw last.bp T --step -1\n"
                "  stepwell convert run.sw run.vtkhdf T\n"
                "  stepwell convert run.sw small.sw --compression zstd:9 --shards 4\n"
                "  stepwell convert run.sw part.sw T 'mask*' --step ::10\n",
    .least_operands = 2,
    .most_operands = INT_MAX,
    .options = {{"step", 's', STEPS, "numbers and ranges, such as 0,50:100:10,-1"},
                {"allow-loss", 0, FLAG, "leave out, and name, what OUT cannot hold"},
                {"error", 0, TEXT("BOUND"), "round arrays of floats by at most this much"},
                {"relative-error", 0, TEXT("BOUND"), "the same, as a share of each block's range"},
                OUTPUT_OPTIONS("native, hdf5, bp, bp4, bp5, vtkhdf, xdmf, netcdf or zarr")},
    .run = run_convert,
};
