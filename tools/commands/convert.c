/* stepwell convert */
#include <limits.h>

#include "cli/patterns.h"
#include "compat/command/convert_bp.h"
#include "print/output.h"
#include "read/input.h"
#include "read/omissions.h"
#include "write/corrections.h"
#include "write/newest.h"
#include "write/steps.h"

static sw_status match_name(void *context, const char *name, sw_error *error) {
    (void)error;
    (void)patterns_match(context, name);
    return SW_OK;
}

/* A misspelt name should not show only after the whole copy. */
static sw_status check_names(sw_reader *reader, patterns *picked, sw_error *error) {
    char prefix[SW_MAX_NAME + 1];
    patterns_prefix(picked, prefix);
    sw_status status = visit_names(reader, prefix, match_name, picked, error);
    if (status == SW_OK)
        status = patterns_check(picked, error);
    /* Each pattern must match again in the steps that are copied. */
    memset(picked->matched, 0, (size_t)picked->count * sizeof(bool));
    return is_damage(status, error) ? SW_OK : status;
}

static sw_status check_uncorrected(const input *source, sw_error *error) {
    uint64_t step = SW_NEWEST;
    TRY(find_correction(source->reader, source->picked, &step, error));
    if (step == SW_NEWEST)
        return SW_OK;
    complain("BP cannot hold corrections, such as those of step %" PRIu64 ", and shows removed "
             "names and old attributes; a native copy with --newest has none, and converts to BP",
             step);
    return input_allow_loss(source, error);
}

static sw_status write_output(const arguments *given, input *source, picks *picked,
                              sw_error *error) {
    sw_reader *reader = source->reader;
    const export_format *format = asked_export(given);
    if (option(given, "newest"))
        return copy_dataset(given, reader, copy_newest, &picked->names, error);
    if (!format)
        return copy_dataset(given, reader, copy_steps, picked, error);
    if (format->is_bp) {
        TRY(check_uncorrected(source, error));
        return convert_to_bp(given, reader, &picked->names, find_whole_from(reader, picked->steps),
                             error);
    }
    char json[64];
    (void)snprintf(json, sizeof json, "{\"length\": %" PRIu64 "}", source->length);
    return export_in_python(given, format, json, error);
}

static sw_status convert(const arguments *given, sw_reader *reader, picks *picked,
                         sw_error *error) {
    input source = {.path = given->operands[0],
                    .reader = reader,
                    .steps = picked->steps,
                    .picked = &picked->names,
                    .allows_loss = option(given, "allow-loss")};
    TRY(input_check(&source, error));
    TRY(check_picked(picked->steps, reader, error));
    if (source.length > 0 && next_step(picked->steps, source.length, 0) == source.length)
        return FAIL(error, SW_E_NO_STEP, "--step picks none of the %" PRIu64 " step%s",
                    source.length, plural(source.length));
    if (picked->names.count > 0)
        TRY(check_names(reader, &picked->names, error));
    TRY(write_output(given, &source, picked, error));
    input_note_unclosed(&source);
    return SW_OK;
}

static sw_status check_newest(const arguments *given, sw_error *error) {
    if (!option(given, "newest"))
        return SW_OK;
    if (option(given, "step"))
        return FAIL(error, WRONG_USAGE, "--newest looks at all steps, and takes no --step");
    if (asked_export(given))
        return FAIL(error, WRONG_USAGE,
                    "--newest writes only native and HDF5; convert in two goes");
    return SW_OK;
}

static sw_status run_convert(const arguments *given, sw_error *error) {
    OWNED(sw_reader) reader = NULL;
    TRY(check_newest(given, error));
    sw_options options = {SW_SIZED(sw_options)};
    if (option(given, "drop-in"))
        options.params = "{\"engine_options\": {\"view\": \"adios2\"}}";
    TRY(sw_reader_open(given->operands[0], &options, &reader, error));
    if (options.params && (!is_bp(reader) || asked_export(given)))
        return FAIL(error, WRONG_USAGE,
                    "--drop-in copies from BP data to a dataset; add --format native or hdf5");
    picks picked = {.steps = &given->steps};
    sw_status status = patterns_init(&picked.names, given, 2, error);
    if (status == SW_OK)
        status = convert(given, reader, &picked, error);
    patterns_release(&picked.names);
    return status;
}

const command convert_command = {
    .name = "convert",
    .operands = "IN OUT [NAME...]",
    .summary = "Copy a dataset: to another format, recompressed, resharded or in part",
    .details = "IN is native, HDF5 or ADIOS2's BP, and is recognised by its content. OUT is\n"
               "HDF5 if it ends in .h5, .hdf5, .hdf or .he5, and by default native. It may also\n"
               "end in .bp, in .vtkhdf or .xdmf for viewers, or in .nc or .zarr; those need\n"
               "the Python package. OUT appears only when it is whole. A NAME may be\n"
               "a glob. A native, HDF5 or BP copy numbers the picked steps anew from 0. Without\n"
               "--compression or --config, a copy in the same format is compressed as IN was,\n"
               "but loses nothing more. If IN has data that OUT cannot hold, there is no OUT\n"
               "without --allow-loss.\n"
               "\n"
               "--newest leaves no trace of removed or replaced data. Each name keeps only its\n"
               "newest value and attributes, so a time series keeps only its last value. Joined\n"
               "rows all stay, unless they were removed. Steps that become empty go.\n",
    .examples = "  stepwell convert run.sw run.h5 --compression zlib\n"
                "  stepwell convert run.sw last.bp T --step -1\n"
                "  stepwell convert run.sw run.vtkhdf T\n"
                "  stepwell convert run.sw small.sw --compression zstd:9 --shards 4\n"
                "  stepwell convert run.sw clean.sw --newest\n"
                "  stepwell convert run.sw part.sw T 'mask*' --step ::10\n",
    .least_operands = 2,
    .most_operands = INT_MAX,
    .options = {{"step", 's', STEPS, "numbers and ranges, such as 0,50:100:10,-1"},
                {"newest", 0, FLAG, "only what each name shows now"},
                {"allow-loss", 0, FLAG, "leave out, and name, what OUT cannot hold"},
                {"drop-in", 0, FLAG, "copy BP data for an ADIOS2 program to go on with"},
                {"error", 0, TEXT("BOUND"), "round arrays of floats by at most this much"},
                {"relative-error", 0, TEXT("BOUND"), "the same, as a share of each block's range"},
                OUTPUT_OPTIONS("native, hdf5, bp, bp4, bp5, vtkhdf, xdmf, netcdf or zarr")},
    .run = run_convert,
};
