#include "rewrite.h"

#include "staging.h"

static sw_status write_staged(const staging *output, const output_settings *settings, copier *copy,
                              step_copier fill, void *context, sw_error *error) {
    TRY(team_open(settings->ranks, output->path, &settings->options, &copy->writers, error));
    copy->buffers.folder = output->folder;
    sw_status status = definitions_create(team_writer(copy->writers, 0), &copy->kept, error);
    if (status == SW_OK)
        status = fill(context, copy, error);
    piece_reader_release(&copy->buffers);
    definitions_free(copy->kept);
    return team_close(copy->writers, status, error);
}

sw_status rewrite_dataset(const arguments *given, sw_reader *input, step_copier fill, void *context,
                          sw_error *error) {
    output_settings settings;
    staging output = {.replace =
                          option(given, "force") ? REPLACE_FILE_OR_DATASET : REPLACE_NOTHING};
    copier copy = {.reader = input};
    sw_status status = settings_choose(given, input, &settings, error);
    if (status == SW_OK)
        status = staging_begin(&output, given->operands[1], given->operands[0], error);
    if (status == SW_OK)
        status = write_staged(&output, &settings, &copy, fill, context, error);
    settings_release(&settings);
    return staging_end(&output, status, error);
}
