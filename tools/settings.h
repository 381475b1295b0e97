/* The parameters of the dataset that convert or repair writes. */
#ifndef TOOLS_SETTINGS_H
#define TOOLS_SETTINGS_H

#include "command.h"

/* The rows that they share in their tables of options. */
// clang-format off
#define OUTPUT_OPTIONS(formats)                                                                    \
    {"compression", 'z', "CODEC", "none, zlib, zstd or lz4, with a level as zstd:9", NULL},        \
    {"no-shuffle", 0, NULL, "compress without the byte shuffle", NULL},                            \
    {"shards", 0, "NUMBER", "spread a native OUT over this many data files", "aggregators"},       \
    {"max-shard-size", 0, "SIZE", "cut a native OUT's files at this size, or \"none\"", NULL},     \
    {"config", 'c', "FILE", "a parameter file for OUT", NULL},                                     \
    {"format", 0, "FORMAT", formats ", whatever OUT's extension", NULL},                           \
    {"force", 0, NULL, "replace OUT if it exists", NULL}
// clang-format on

typedef struct output_settings {
    sw_options options;
    int ranks;
    bool native;
    char *text;
} output_settings;

/* OUT is the second operand. `input` may be NULL. Release the result even after a failure. */
sw_status settings_choose(const arguments *given, sw_reader *input, output_settings *settings,
                          sw_error *error);
void settings_release(output_settings *settings);

#endif
