#include "params/compression.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/glob.h"
#include "chunk/codec.h"
#include "json/values.h"

char swi_compression_help[128];

__attribute__((constructor)) static void list_codecs(void) {
    for (size_t i = 0; i < swi_codec_count; i++) {
        size_t used = strlen(swi_compression_help);
        (void)snprintf(swi_compression_help + used, sizeof swi_compression_help - used, "\"%s\"%s",
                       swi_codec_table[i].name,
                       i + 1 < swi_codec_count ? ", " : " or {codec, level, shuffle}");
    }
}

static sw_status read_codec(const cJSON *item, sw_compression *compression, swi_diagnostic *diag) {
    size_t index = 0;
    swi_words names = {swi_codec_table, swi_codec_count, sizeof *swi_codec_table};
    SW_TRY(swi_read_choice(item, names, &index, diag));
    *compression = (sw_compression){(sw_codec)index, swi_codec_table[index].default_level, true};
    return SW_OK;
}

static sw_status read_level(const cJSON *item, sw_compression *compression, swi_diagnostic *diag) {
    const swi_codec *codec = &swi_codec_table[compression->codec];
    uint64_t level = 0;
    if (swi_is_whole(item, (uint64_t)codec->least_level, (uint64_t)codec->most_level, &level)) {
        compression->level = (int)level;
        return SW_OK;
    }
    char expected[64];
    (void)snprintf(expected, sizeof expected, "a level from %d to %d for %s", codec->least_level,
                   codec->most_level, codec->name);
    return swi_refuse_value(item, expected, diag);
}

static sw_status read_details(const cJSON *object, sw_compression *compression,
                              swi_diagnostic *diag) {
    static const char *const keys[] = {"codec", "level", "shuffle"};
    const cJSON *members[3] = {0};
    SW_TRY(swi_read_members(object, SWI_WORDS(keys), members, diag));
    const cJSON *codec = members[0];
    const cJSON *level = members[1];
    const cJSON *shuffle = members[2];
    if (!codec)
        return SWI_REFUSE(diag, object, "the key \"codec\" is missing");
    SW_TRY(swi_add_key_context(codec, read_codec(codec, compression, diag), diag));
    if (level)
        SW_TRY(swi_add_key_context(level, read_level(level, compression, diag), diag));
    if (shuffle)
        SW_TRY(swi_add_key_context(shuffle, swi_read_flag(shuffle, &compression->shuffle, diag),
                                   diag));
    return SW_OK;
}

sw_status swi_compression_read(const cJSON *item, sw_compression *compression,
                               swi_diagnostic *diag) {
    if (cJSON_IsObject(item))
        SW_TRY(read_details(item, compression, diag));
    else if (!cJSON_IsNull(item))
        SW_TRY(read_codec(item, compression, diag));
    if (cJSON_IsNull(item) || compression->codec == SW_CODEC_NONE)
        *compression = (sw_compression){SW_CODEC_NONE, 0, false};
    return SW_OK;
}

void swi_compression_print(sw_compression compression, swi_bytes *json) {
    swi_json_format(json, "{\"codec\": \"%s\", \"level\": %d, \"shuffle\": %s}",
                    swi_codec_table[compression.codec].name, compression.level,
                    compression.shuffle ? "true" : "false");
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
