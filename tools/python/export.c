#include "python/export.h"

#include "base/extensions.h"
#include "python/handover.h"

static const export_format formats[] = {
    {"bp", "BP", ".bp", NULL, true},          {"bp4", "BP", ".bp4", NULL, true},
    {"bp5", "BP", ".bp5", NULL, true},        {"vtkhdf", "VTKHDF", ".vtkhdf", NULL, false},
    {"xdmf", "XDMF", ".xdmf", ".h5", false},  {"xdmf", "XDMF", ".xmf", ".h5", false},
    {"netcdf", "netCDF", ".nc", NULL, false}, {"netcdf", "netCDF", ".nc4", NULL, false},
    {"zarr", "Zarr", ".zarr", NULL, false},
};

const export_format *asked_export(const arguments *given) {
    const char *name = option(given, "format");
    for (size_t i = 0; i < sizeof formats / sizeof *formats; i++)
        if (name ? strcmp(name, formats[i].name) == 0
                 : has_extension(given->operands[1], formats[i].ending))
            return &formats[i];
    return NULL;
}

static sw_status refuse_options(const arguments *given, const export_format *format,
                                sw_error *error) {
    static const char *const refused[] = {"compression",    "no-shuffle", "shards",
                                          "max-shard-size", "config",     "error",
                                          "relative-error", NULL};
    for (const char *const *name = refused; *name; name++)
        if (option(given, *name))
            return FAIL(error, WRONG_USAGE, "--%s does not apply to %s output", *name,
                        format->title);
    return SW_OK;
}

static sw_status add_ending(const char *path, const char *ending, char result[SW_PATH_SIZE],
                            sw_error *error) {
    return snprintf(result, SW_PATH_SIZE, "%s%s", path, ending) < SW_PATH_SIZE
               ? SW_OK
               : FAIL_OS(error, ENAMETOOLONG, "cannot use %s", QUOTED(path));
}

sw_status export_in_python(const arguments *given, const export_format *format, const char *json,
                           sw_error *error) {
    TRY(refuse_options(given, format, error));
    char request[256];
    (void)snprintf(request, sizeof request, "{\"format\": \"%s\", \"input\": %s}", format->name,
                   json);
    char path[SW_PATH_SIZE];
    SCOPED(staging_release) staging output = {.is_dataset = true};
    SCOPED(staging_release) staging companion = {0};
    TRY(staging_begin(&output, given, given->operands[1], error));
    if (format->companion) {
        TRY(add_ending(output.target, format->companion, path, error));
        TRY(staging_begin(&companion, given, path, error));
    }
    sw_status status = write_in_python(given, "export", request, &output, "converting", error);
    if (status == HANDED_OVER) /* The child must leave the parent's folder alone. */
        companion = (staging){0};
    TRY(status);
    if (format->companion) { /* It goes first, so that OUT never lacks it. */
        TRY(add_ending(output.path, format->companion, path, error));
        TRY(sw_file_rename(NULL, path, companion.path, error));
        TRY(staging_commit(&companion, error));
    }
    return staging_commit(&output, error);
}
