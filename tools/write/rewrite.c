#include "write/rewrite.h"

#include "print/output.h"
#include "write/rows.h"
#include "write/staging.h"

static sw_status set_used_rows(copier *copy, sw_error *error) {
    uint64_t end = 0;
    TRY(rows_left_out(copy->reader, copy->picked, copy->whole_from, &end, error));
    return end ? set_number(team_writer(copy->writers, 0), NULL, USED_ROWS, end, error) : SW_OK;
}

static sw_status write_staged(const staging *output, const output_settings *settings, copier *copy,
                              step_copier fill, void *context, sw_error *error) {
    TRY(team_open(settings->ranks, output->path, &settings->options, &copy->writers, error));
    copy->buffers.folder = output->folder;
    sw_status status = definitions_create(copy->reader, team_writer(copy->writers, 0),
                                          settings->native, &copy->defined, error);
    if (status == SW_OK)
        status = fill(context, copy, error);
    if (status == SW_OK && !settings->native)
        status = set_used_rows(copy, error);
    piece_reader_release(&copy->buffers);
    definitions_free(copy->defined);
    TRY(team_close(copy->writers, status, error));
    if (!settings->native)
        return SW_OK;
    if (strcmp(describe_dataset(copy->reader).engine, "hdf5") == 0)
        return rows_restore(output->path, error);
    return rows_reserve(copy->reader, copy->picked, copy->whole_from, output->path, error);
}

static void explain_numbering(const copier *copy) {
    if (copy->first_step > 0)
        complain("the steps before %" PRIu64
                 " were dropped, so the output is numbered anew from 0; "
                 "add its attribute " STEP_OFFSET " to get the old numbers",
                 copy->first_step);
    if (copy->unjoined_rows)
        complain("the output cannot join rows, so each step has an ordinary array; its "
                 "attribute " FIRST_ROW " has the number of its first row");
}

sw_status rewrite_dataset(const arguments *given, sw_reader *input, step_copier fill, void *context,
                          sw_error *error) {
    uint64_t first_step = sw_first_step(input);
    if (first_step > 0 && first_step >= sw_step_count(input))
        return FAIL(error, SW_E_DROPPED,
                    "the writer of %s has dropped every step that was there at the start",
                    QUOTED(given->operands[0]));
    output_settings settings;
    staging output = {.replace =
                          option(given, "force") ? REPLACE_FILE_OR_DATASET : REPLACE_NOTHING};
    copier copy = {.reader = input,
                   .attributes_of = NO_STEP,
                   .whole_from = first_step,
                   .first_step = first_step};
    sw_status status = settings_choose(given, input, &settings, error);
    if (status == SW_OK)
        status = staging_begin(&output, given->operands[1], given->operands[0], error);
    if (status == SW_OK)
        status = write_staged(&output, &settings, &copy, fill, context, error);
    settings_release(&settings);
    TRY(staging_end(&output, status, error));
    explain_numbering(&copy);
    return SW_OK;
}
