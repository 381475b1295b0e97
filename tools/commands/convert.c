/* stepwell convert */
#include <inttypes.h>
#include <limits.h>

#include "cli/patterns.h"
#include "print/output.h"
#include "print/progress.h"
#include "python/bp.h"
#include "write/rewrite.h"

typedef struct conversion {
    slice_list steps;
    patterns picked;
    copier *copy;
    bool may_omit; /* the input may be an ordinary HDF5 file, which reads as one step */
} conversion;

/* The HDF5 engine lists in an attribute what it could not represent. Frees `attributes`. */
static void tell_omissions(const char *owner, sw_attributes *attributes) {
    const sw_attribute *list = sw_attributes_find(attributes, "hdf5_unsupported");
    for (size_t i = 0; list && list->type == SW_STRING && i < list->size / sizeof(sw_string); i++) {
        sw_string item = ((const sw_string *)list->data)[i];
        complain("left out of %s: %s", QUOTED(owner), sw_quote(item.data, item.size).text);
    }
    sw_attributes_free(attributes);
}

static sw_status copy_if_picked(void *context, const sw_array *array, sw_error *error) {
    conversion *job = context;
    if (!patterns_match(&job->picked, sw_array_describe(array)->name))
        return SW_OK;
    if (job->may_omit) {
        sw_attributes *attributes = NULL;
        TRY(sw_array_attributes(array, &attributes, error));
        tell_omissions(sw_array_describe(array)->name, attributes);
    }
    return copy_array(job->copy, array, error);
}

static sw_status copy_steps(void *context, copier *copy, sw_error *error) {
    conversion *job = context;
    job->copy = copy;
    uint64_t length = sw_step_count(copy->reader);
    uint64_t done = 0;
    progress_begin("converting", count_steps(&job->steps, length, copy->first_step), "step");
    for (uint64_t step = copy->first_step; (step = next_step(&job->steps, length, step)) < length;
         step++) {
        TRY(copy_step(copy, step, copy_if_picked, job, error));
        TRY(copy_end_step(copy, error));
        progress_reach(++done);
    }
    TRY(patterns_check(&job->picked, error));
    /* What was set after the last step goes with that step. */
    if (length == 0 || next_step(&job->steps, length, length - 1) < length)
        TRY(copy_attributes(copy, SW_NEWEST, error));
    return SW_OK;
}

static sw_status match_name(void *context, const char *name, sw_error *error) {
    (void)error;
    (void)patterns_match(context, name);
    return SW_OK;
}

/* A misspelt name should not show only after the whole copy. */
static sw_status check_names(const arguments *given, sw_reader *reader, sw_error *error) {
    patterns picked;
    char prefix[SW_MAX_NAME + 1];
    sw_status status = patterns_init(&picked, given, 2, error);
    patterns_prefix(&picked, prefix);
    if (status == SW_OK && picked.count > 0)
        status = visit_names(reader, prefix, match_name, &picked, error);
    if (status == SW_OK)
        status = patterns_check(&picked, error);
    patterns_release(&picked);
    return is_damage(status, error) ? SW_OK : status;
}

static sw_status convert(const arguments *given, sw_reader *reader, conversion *job,
                         sw_error *error) {
    sw_writer_state state = SW_WRITER_CLOSED;
    TRY(find_writer_state(reader, &state, error));
    uint64_t length = sw_step_count(reader);
    TRY(check_picked(&job->steps, reader, error));
    if (length > 0 && next_step(&job->steps, length, 0) == length)
        return FAIL(error, SW_E_NO_STEP, "--step picks none of the %" PRIu64 " step%s", length,
                    plural(length));
    TRY(check_names(given, reader, error));
    TRY(patterns_init(&job->picked, given, 2, error));
    job->may_omit = length == 1 && is_read_by(reader, "hdf5");
    TRY(asked_bp_engine(given) ? convert_to_bp(given, length, error)
                               : rewrite_dataset(given, reader, copy_steps, job, error));
    if (job->may_omit && job->picked.count == 0) {
        sw_attributes *attributes = NULL;
        TRY(sw_reader_attributes(reader, 0, &attributes, error));
        tell_omissions(given->operands[1], attributes);
    }
    if (state != SW_WRITER_CLOSED)
        complain("%s %s; it had %" PRIu64 " whole step%s", QUOTED(given->operands[0]),
                 state == SW_WRITER_ACTIVE ? "is still being written" : "was never closed", length,
                 plural(length));
    return SW_OK;
}

static sw_status run_convert(const arguments *given, sw_error *error) {
    conversion job = {0};
    TRY(parse_steps(given, &job.steps, error));
    sw_reader *reader = NULL;
    sw_status status = sw_reader_open(given->operands[0], NULL, &reader, error);
    if (is_bp_refusal(status, error))
        return convert_from_bp(given, error);
    TRY(status);
    status = convert(given, reader, &job, error);
    patterns_release(&job.picked);
    sw_reader_close(reader);
    return status;
}

const command convert_command = {
    .name = "convert",
    .operands = "IN OUT [NAME...]",
    .summary = "Copy a dataset: to or from HDF5 or BP, recompressed, resharded or in part",
    .details = "IN is recognised by its content. OUT is HDF5 if it ends in .h5, .hdf5, .hdf or\n"
               ".he5, ADIOS2's BP if in .bp, and by default native; it appears only when it is\n"
               "whole. BP needs the Python packages stepwell and adios2. A NAME may be a glob.\n"
               "Picked steps are numbered anew from 0. Without --compression or --config, a\n"
               "copy in the same format is compressed as IN was.\n",
    .examples = "  stepwell convert run.sw run.h5 --compression zlib\n"
                "  stepwell convert run.sw last.bp T --step -1\n"
                "  stepwell convert run.sw small.sw --compression zstd:9 --shards 4\n"
                "  stepwell convert run.sw part.sw T 'mask*' --step ::10\n",
    .least_operands = 2,
    .most_operands = INT_MAX,
    .options = {{"step", 's', "STEPS", "numbers and ranges, such as 0,50:100:10,-1"},
                OUTPUT_OPTIONS("native, hdf5, bp, bp4 or bp5")},
    .run = run_convert,
};
