#include "params/compression.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/glob.h"
#include "chunk/codec.h"
#include "chunk/grid.h"
#include "json/values.h"

char swi_compression_help[128];

__attribute__((constructor)) static void list_codecs(void) {
    for (size_t i = 0; i < swi_codec_count; i++) {
        size_t used = strlen(swi_compression_help);
        (void)snprintf(swi_compression_help + used, sizeof swi_compression_help - used, "\"%s\"%s",
                       swi_codec_table[i].name,
                       i + 1 < swi_codec_count ? ", "
                                               : ", \"zstd:9\" or {codec, level, error, ...}");
    }
}

static const char *level_word(sw_codec codec) {
    return codec == SW_CODEC_JPEG ? "quality" : "level";
}

static sw_status read_level(const cJSON *item, sw_compression *compression, swi_diagnostic *diag) {
    const swi_codec *codec = &swi_codec_table[compression->codec];
    uint64_t level = 0;
    if (swi_is_whole(item, (uint64_t)codec->least_level, (uint64_t)codec->most_level, &level)) {
        compression->level = (int)level;
        return SW_OK;
    }
    char expected[64];
    (void)snprintf(expected, sizeof expected, "a %s from %d to %d for %s",
                   level_word(compression->codec), codec->least_level, codec->most_level,
                   codec->name);
    return swi_refuse_value(item, expected, diag);
}

static char *find_level(const cJSON *codec) {
    return cJSON_IsString(codec) ? strchr(codec->valuestring, ':') : NULL;
}

/* A name, and after a colon a level. Each part is read as a value of its own. */
static sw_status read_codec(const cJSON *item, sw_compression *compression, swi_diagnostic *diag) {
    char *colon = find_level(item);
    char name[64];
    cJSON part = *item;
    if (colon) {
        (void)snprintf(name, sizeof name, "%.*s", (int)(colon - item->valuestring),
                       item->valuestring);
        part.valuestring = name;
    }
    size_t index = 0;
    swi_words names = {swi_codec_table, swi_codec_count, sizeof *swi_codec_table};
    SW_TRY(swi_read_choice(&part, names, &index, diag));
    *compression = (sw_compression){.codec = (sw_codec)index,
                                    .level = swi_codec_table[index].default_level,
                                    .shuffle = true,
                                    .predict = true};
    part.valuestring = colon ? colon + 1 : NULL;
    return colon ? read_level(&part, compression, diag) : SW_OK;
}

/* The keys of the object, in the order in which they are read. */
enum {
    CODEC,
    LEVEL,
    QUALITY,
    SHUFFLE,
    PREDICT,
    CHUNK_SIZE,
    ERROR,
    RELATIVE_ERROR,
    KEYS
};

static const char *const details[KEYS] = {"codec",   "level",      "quality", "shuffle",
                                          "predict", "chunk_size", "error",   "relative_error"};

sw_status swi_compression_refuse_strays(const cJSON *object, swi_diagnostic *diag) {
    for (size_t key = 0; key < KEYS; key++) {
        const cJSON *stray = swi_member(object, details[key]);
        if (stray)
            return SWI_REFUSE(diag, stray,
                              "the key \"%s\" belongs in an object under \"compression\"",
                              details[key]);
    }
    return SW_OK;
}

static sw_status read_chunk_size(const cJSON *item, uint64_t *size, swi_diagnostic *diag) {
    if (swi_value_is(item, "auto"))
        return SW_OK;
    if (!swi_is_size(item, 1 << SWI_LEAST_CHUNK_SHIFT, 1 << SWI_MOST_CHUNK_SHIFT, size))
        return swi_refuse_value(item, "\"auto\" or a size from 1KiB to 1MiB", diag);
    *size = (uint64_t)1 << (63 - __builtin_clzll(*size));
    return SW_OK;
}

static sw_status read_bound(const cJSON *item, bool is_relative, sw_compression *compression,
                            swi_diagnostic *diag) {
    double *bound = is_relative ? &compression->relative_error : &compression->error;
    if (compression->codec == SW_CODEC_JPEG)
        return SWI_REFUSE(diag, item, "jpeg has a quality, and no error bound; use zstd");
    if (!swi_is_real(item, bound) || *bound <= 0 || (is_relative && *bound >= 1))
        return swi_refuse_value(
            item, is_relative ? "a number above 0 and below 1" : "a number above 0", diag);
    return SW_OK;
}

static sw_status read_member(size_t key, const cJSON *const *members, sw_compression *compression,
                             swi_diagnostic *diag) {
    const cJSON *item = members[key];
    sw_codec codec = compression->codec;
    switch (key) {
    case CODEC:
        return read_codec(item, compression, diag);
    case LEVEL:
    case QUALITY:
        if (find_level(members[CODEC]))
            return SWI_REFUSE(diag, item, "the codec's name gives it already");
        if (codec == SW_CODEC_NONE && key == QUALITY)
            return SW_OK;
        if ((key == QUALITY) != (codec == SW_CODEC_JPEG))
            return SWI_REFUSE(diag, item, "%s takes a \"%s\" instead", swi_codec_table[codec].name,
                              level_word(codec));
        return read_level(item, compression, diag);
    case SHUFFLE:
        return swi_read_flag(item, &compression->shuffle, diag);
    case PREDICT:
        return swi_read_flag(item, &compression->predict, diag);
    case CHUNK_SIZE:
        return read_chunk_size(item, &compression->chunk_size, diag);
    default:
        return cJSON_IsNull(item) ? SW_OK
                                  : read_bound(item, key == RELATIVE_ERROR, compression, diag);
    }
}

static sw_status read_details(const cJSON *object, sw_compression *compression,
                              swi_diagnostic *diag) {
    const cJSON *members[KEYS] = {0};
    SW_TRY(swi_read_members(object, SWI_WORDS(details), members, diag));
    if (!members[CODEC])
        return SWI_REFUSE(diag, object, "the key \"codec\" is missing");
    for (size_t key = 0; key < KEYS; key++)
        if (members[key])
            SW_TRY(swi_add_key_context(members[key], read_member(key, members, compression, diag),
                                       diag));
    return SW_OK;
}

sw_status swi_compression_read(const cJSON *item, sw_compression *compression,
                               swi_diagnostic *diag) {
    *compression = (sw_compression){0};
    if (cJSON_IsObject(item))
        SW_TRY(read_details(item, compression, diag));
    else if (!cJSON_IsNull(item))
        SW_TRY(read_codec(item, compression, diag));
    if (compression->codec == SW_CODEC_NONE)
        *compression = (sw_compression){0};
    return SW_OK;
}

sw_status swi_compression_parse(const char *text, sw_compression *compression,
                                swi_diagnostic *diag) {
    sw_string trimmed = swi_trim(swi_string(text));
    bool is_json = trimmed.size > 0 && strchr("{\"", trimmed.data[0]);
    SWI_AUTO_JSON root = NULL;
    if (is_json)
        SW_TRY(swi_json_parse(trimmed, &root, diag));
    else if (!(root = cJSON_CreateString(text)))
        return SW_NO_MEMORY(diag->error);
    return swi_compression_read(root, compression, diag);
}

/* What is not given is left out, so that the usual case is short. */
void swi_compression_print(sw_compression compression, swi_bytes *json) {
    swi_json_format(json, "{\"codec\": \"%s\", \"%s\": %d, \"shuffle\": %s",
                    swi_codec_table[compression.codec].name, level_word(compression.codec),
                    compression.level, compression.shuffle ? "true" : "false");
    if (compression.codec != SW_CODEC_NONE && !compression.predict)
        swi_json_format(json, ", \"predict\": false");
    if (compression.chunk_size)
        swi_json_format(json, ", \"chunk_size\": %" PRIu64, compression.chunk_size);
    swi_json_add_real(json, "error", compression.error);
    swi_json_add_real(json, "relative_error", compression.relative_error);
    swi_add_u8(json, '}');
}

typedef struct swi_rule {
    swi_map_node node; /* comes first, so that a node can be cast to its rule */
    char *pattern;
    sw_compression compression;
    struct swi_rule *previous_glob;
} swi_rule;

static sw_status add_rule(const cJSON *item, swi_rules *rules, swi_diagnostic *diag) {
    static const char *const keys[] = {"compression"};
    const cJSON *compression = NULL;
    SW_TRY(swi_check_rule(item, diag));
    SW_TRY(swi_read_members(item, SWI_WORDS(keys), &compression, diag));
    if (!compression)
        return SW_OK;
    swi_rule *rule = &rules->list[rules->count++];
    sw_status status = swi_compression_read(compression, &rule->compression, diag);
    SW_TRY(swi_add_key_context(compression, status, diag));
    rule->pattern = strdup(item->string);
    if (!rule->pattern)
        return SW_NO_MEMORY(diag->error);
    rule->node.key = swi_string(rule->pattern);
    if (swi_glob_is_literal(rule->pattern))
        return swi_map_insert(&rules->literals, &rule->node) ? SW_OK : SW_NO_MEMORY(diag->error);
    rule->previous_glob = rules->last_glob;
    rules->last_glob = rule;
    return SW_OK;
}

sw_status swi_rules_read(const cJSON *object, swi_rules *rules, swi_diagnostic *diag) {
    swi_rules_free(rules);
    rules->list = calloc((size_t)cJSON_GetArraySize(object) + 1, sizeof *rules->list);
    if (!rules->list)
        return SW_NO_MEMORY(diag->error);
    for (const cJSON *item = object->child; item; item = item->next)
        SW_TRY(swi_add_key_context(item, add_rule(item, rules, diag), diag));
    return SW_OK;
}

void swi_rules_print(const swi_rules *rules, swi_bytes *json) {
    swi_add_u8(json, '{');
    for (size_t i = 0; i < rules->count; i++) {
        swi_json_format(json, "%s\n    ", i ? "," : "");
        swi_json_add_string(json, rules->list[i].pattern);
        swi_json_format(json, ": {\"compression\": ");
        swi_compression_print(rules->list[i].compression, json);
        swi_add_u8(json, '}');
    }
    swi_json_format(json, "%s}", rules->count ? "\n  " : "");
}

void swi_rules_change(swi_rules *rules, void (*change)(sw_compression *compression)) {
    for (size_t i = 0; i < rules->count; i++)
        change(&rules->list[i].compression);
}

static void leave_in_list(swi_map_node *node) {
    (void)node;
}

void swi_rules_free(swi_rules *rules) {
    swi_map_free(&rules->literals, leave_in_list);
    for (size_t i = 0; i < rules->count; i++)
        free(rules->list[i].pattern);
    free(rules->list);
    *rules = (swi_rules){0};
}

const sw_compression *swi_rules_find(const swi_rules *rules, const char *variable) {
    if (rules->count == 0)
        return NULL;
    const swi_rule *named = (const swi_rule *)swi_map_find(&rules->literals, swi_string(variable));
    for (const swi_rule *rule = rules->last_glob; rule && (!named || rule > named);
         rule = rule->previous_glob)
        if (sw_glob_matches(rule->pattern, variable))
            return &rule->compression;
    return named ? &named->compression : NULL;
}
