#include "compat/command/convert_bp.h"

#include "python/handover.h"
#include "read/dataset.h"
#include "write/rows.h"
#include "write/settings.h"

sw_status convert_from_bp(const arguments *given, sw_error *error) {
    const export_format *format = asked_export(given);
    if (format)
        return FAIL(error, WRONG_USAGE,
                    format->is_bp
                        ? "%s is BP already; --format native makes a Stepwell dataset of any name"
                        : "%s is BP; convert it to a Stepwell dataset first",
                    QUOTED(given->operands[0]));
    if (number_option(given, "shards", 1) > 1)
        return FAIL(error, WRONG_USAGE,
                    "a copy of BP data has one shard; convert that to get more");
    SCOPED(settings_release) output_settings settings = {0};
    TRY(settings_choose(given, NULL, &settings, error));
    TRY(settings_refuse_unasked_loss(given, error));
    SCOPED(staging_release) staging output = {.is_dataset = true};
    TRY(staging_begin(&output, given, given->operands[1], error));
    TRY(write_in_python(given, "params", settings.text, &output, "converting", error));
    if (settings.native)
        TRY(rows_restore(output.path, error));
    return staging_commit(&output, error);
}

sw_status convert_to_bp(const arguments *given, sw_reader *input, patterns *picked,
                        uint64_t whole_from, sw_error *error) {
    uint64_t end = 0;
    TRY(rows_left_out(input, picked, whole_from, &end, error));
    char json[128];
    (void)snprintf(json, sizeof json,
                   "{\"length\": %" PRIu64 ", \"used_rows\": %" PRIu64 ", \"late\": %s}",
                   sw_step_count(input), end, has_late_attributes(input) ? "true" : "false");
    return export_in_python(given, asked_export(given), json, error);
}
