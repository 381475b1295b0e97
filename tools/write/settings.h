/* The parameters of the dataset that convert, merge, repair or pack writes. */
#ifndef TOOLS_SETTINGS_H
#define TOOLS_SETTINGS_H

#include "cli/command.h"
#include "write/team.h"

/* Those subcommands share these rows of their tables of options. */
// clang-format off
#define PARAMETER_OPTIONS                                                                          \
    {"compression", 'z', TEXT("CODEC"), "none, zlib, zstd, lz4 or jpeg; a level as zstd:9"},       \
    {"no-shuffle", 0, FLAG, "compress without the byte shuffle"},                                  \
    {"max-shard-size", 0, TEXT("SIZE"), "cut a native OUT's files at this size, or \"none\""},     \
    {"config", 'c', TEXT("FILE"), "a parameter file for OUT"}
#define OUTPUT_OPTIONS(formats)                                                                    \
    PARAMETER_OPTIONS,                                                                             \
    {"shards", 0, NUMBER("NUMBER", 1, MAX_TEAM), "spread a native OUT over this many data files"}, \
    {"format", 0, TEXT("FORMAT"), formats},                                                         \
    {"force", 0, FLAG, "replace OUT if it exists"}
// clang-format on

typedef struct output_settings {
    sw_options options;
    int ranks;
    bool native;
    char *text;             /* the JSON of options.params */
    struct cJSON *resolved; /* what all sources of parameters come to */
    bool recompresses;      /* the options say how to compress */
    bool inherits;          /* or else the parameters say so as the input's did */
    bool keeps_chunks;      /* nothing asks for another compression than each block has */
    bool loses;             /* some compression is lossy */
} output_settings;

/* `input` is NULL if Python writes OUT, on ranks of its own. Release the
 * result even after a failure. */
sw_status settings_choose(const arguments *given, sw_reader *input, output_settings *settings,
                          sw_error *error);
void settings_release(output_settings *settings);

/* For a copy, which loses only what its own options say. */
sw_status settings_refuse_unasked_loss(const arguments *given, sw_error *error);

/* The compression for the copy of an array, or NULL for that of the parameters. Unless the options
 * ask for it, a copy does not swell for lack of a codec. */
const char *settings_compression(const output_settings *settings, const sw_array_info *info,
                                 bool is_compressed);

#endif
