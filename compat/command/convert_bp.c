#include "compat/command/convert_bp.h"

#include "base/extensions.h"
#include "python/handover.h"
#include "read/dataset.h"
#include "write/rows.h"
#include "write/settings.h"

static sw_status write_staged(const arguments *given, const char *key, const char *json,
                              bool native, sw_error *error) {
    SCOPED(staging_release) staging output = {.is_dataset = true};
    TRY(staging_begin(&output, given, given->operands[1], error));
    TRY(write_in_python(given, key, json, &output, "converting", error));
    if (native)
        TRY(rows_restore(output.path, error));
    return staging_commit(&output, error);
}

const char *asked_bp_engine(const arguments *given) {
    static const struct {
        const char *ending, *engine;
    } kinds[] = {{".bp", "BP"}, {".bp4", "BP4"}, {".bp5", "BP5"}};
    const char *format = option(given, "format");
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        if (format ? strcmp(format, kinds[i].ending + 1) == 0
                   : has_extension(given->operands[1], kinds[i].ending))
            return kinds[i].engine;
    return NULL;
}

sw_status convert_from_bp(const arguments *given, sw_error *error) {
    if (asked_bp_engine(given))
        return FAIL(error, WRONG_USAGE,
                    "%s is BP already; --format native makes a Stepwell dataset of any name",
                    QUOTED(given->operands[0]));
    if (number_option(given, "shards", 1) > 1)
        return FAIL(error, WRONG_USAGE,
                    "a copy of BP data has one shard; convert that to get more");
    SCOPED(settings_release) output_settings settings = {0};
    TRY(settings_choose(given, NULL, &settings, error));
    TRY(settings_refuse_unasked_loss(given, error));
    return write_staged(given, "params", settings.text, settings.native, error);
}

sw_status convert_to_bp(const arguments *given, sw_reader *input, patterns *picked,
                        uint64_t whole_from, sw_error *error) {
    static const char *const refused[] = {"compression",    "no-shuffle", "shards",
                                          "max-shard-size", "config",     "error",
                                          "relative-error", NULL};
    for (const char *const *name = refused; *name; name++)
        if (option(given, *name))
            return FAIL(error, WRONG_USAGE, "--%s does not apply to BP output", *name);
    uint64_t end = 0;
    TRY(rows_left_out(input, picked, whole_from, &end, error));
    char json[128];
    (void)snprintf(json, sizeof json,
                   "{\"engine\": \"%s\", \"length\": %" PRIu64 ", \"used_rows\": %" PRIu64
                   ", \"late\": %s}",
                   asked_bp_engine(given), sw_step_count(input), end,
                   has_late_attributes(input) ? "true" : "false");
    return write_staged(given, "export", json, false, error);
}
