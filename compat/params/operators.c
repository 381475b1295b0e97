/* Translates ADIOS2's operators into the key `variables`. A lossless operator becomes the nearest
 * codec, since the values that are read back are the same. A lossy one becomes zstd with an error
 * bound that is at least as strict. */
#include <math.h>

#include "compat/params/section.h"
#include "compat/params/tree.h"

typedef struct compression {
    const char *codec; /* NULL for none */
    int level;
    bool shuffle;
    double error, relative_error;
} compression;

static sw_status read_level(swi_translation *self, const cJSON *given, compression *result) {
    uint64_t level = 0;
    if (!given)
        return SW_OK;
    if (!swi_is_whole(given, 0, 9, &level))
        return swi_add_key_context(
            given, swi_refuse_value(given, "a level from 0 to 9", self->diag), self->diag);
    result->level = (int)level;
    if (level == 0)
        result->codec = NULL;
    return SW_OK;
}

static sw_status read_word(swi_translation *self, const cJSON *given, swi_words words,
                           size_t *index) {
    if (!given)
        return SW_OK;
    return swi_add_key_context(given, swi_read_choice(given, words, index, self->diag), self->diag);
}

static sw_status read_blosc(swi_translation *self, const cJSON *operation, compression *result) {
    /* The first compressor and the first shuffle are ADIOS2's defaults. LZ4-HC starts at level 3.
     */
    static const struct {
        const char *name;
        const char *codec;
        int least, most;
    } codecs[] = {{"blosclz", "lz4", 1, 1}, {"lz4", "lz4", 1, 1},   {"lz4hc", "lz4", 3, 9},
                  {"snappy", "lz4", 1, 1},  {"zlib", "zlib", 1, 9}, {"zstd", "zstd", 1, 9}};
    static const char *const shuffles[] = {"BLOSC_SHUFFLE", "BLOSC_BITSHUFFLE", "BLOSC_NOSHUFFLE"};
    size_t codec = 0;
    size_t shuffle = 0;
    SW_TRY(read_word(self, swi_member(operation, "compressor"), SWI_WORDS(codecs), &codec));
    SW_TRY(read_word(self, swi_member(operation, "doshuffle"), SWI_WORDS(shuffles), &shuffle));
    *result = (compression){codecs[codec].codec, 1, .shuffle = shuffle != 2};
    SW_TRY(read_level(self, swi_member(operation, "clevel"), result));
    if (result->level < codecs[codec].least)
        result->level = codecs[codec].least;
    if (result->level > codecs[codec].most)
        result->level = codecs[codec].most;
    return swi_adios2_ignore_others(
        self, operation, (const char *const[]){"type", "compressor", "doshuffle", "clevel", NULL});
}

/* Takes the strictest of those keys that the operation has. */
static sw_status read_bound(swi_translation *self, const cJSON *operation, const char *const *keys,
                            double *bound) {
    *bound = INFINITY;
    for (; *keys; keys++) {
        const cJSON *given = swi_member(operation, *keys);
        double value = INFINITY;
        if (given && (!swi_is_real(given, &value) || value < 0))
            return swi_add_key_context(
                given, swi_refuse_value(given, "a number from 0", self->diag), self->diag);
        *bound = value < *bound ? value : *bound;
    }
    return SW_OK;
}

#define ABSOLUTE_KEYS "accuracy", "tolerance", "abs", "absolute", "abserrbound"
#define RELATIVE_KEYS "rel", "relative", "relerrbound"

static sw_status read_lossy(swi_translation *self, const cJSON *operation, const cJSON *type,
                            compression *result) {
    double error, relative;
    SW_TRY(read_bound(self, operation, (const char *const[]){ABSOLUTE_KEYS, NULL}, &error));
    SW_TRY(read_bound(self, operation, (const char *const[]){RELATIVE_KEYS, NULL}, &relative));
    /* A rate or a precision promises no bound, so those keep the values exact. */
    if (isinf(error) && isinf(relative) && !swi_member(operation, "rate") &&
        !swi_member(operation, "precision"))
        return SWI_REFUSE(self->diag, type,
                          "the operator %s has no key \"accuracy\", nor \"abs\" or \"rel\"",
                          swi_quote(type->valuestring).text);
    /* MGARD's accuracy is relative unless its mode says otherwise, though users seldom know. */
    static const char *const modes[] = {"ABS", "REL"};
    size_t is_relative = swi_value_is(type, "mgard");
    SW_TRY(read_word(self, swi_member(operation, "mode"), SWI_WORDS(modes), &is_relative));
    if (is_relative)
        relative = error < relative ? error : relative;
    *result = (compression){"zstd", 3, .shuffle = true};
    if (error > 0 && relative > 0) {
        result->error = isinf(error) ? 0 : error;
        result->relative_error = isinf(relative) ? 0 : relative < 1 ? relative : 0.5;
    }
    return swi_adios2_ignore_others(
        self, operation, (const char *const[]){"type", "mode", ABSOLUTE_KEYS, RELATIVE_KEYS, NULL});
}

static sw_status read_operation(swi_translation *self, const cJSON *operation,
                                compression *result) {
    const cJSON *type = swi_member(operation, "type");
    if (!type || !cJSON_IsString(type))
        return SWI_REFUSE(self->diag, operation, "an operation needs a type, such as \"blosc\"");
    if (swi_value_is(type, "blosc") || swi_value_is(type, "blosc2"))
        return read_blosc(self, operation, result);
    if (swi_value_is(type, "zfp") || swi_value_is(type, "sz") || swi_value_is(type, "sz3") ||
        swi_value_is(type, "mgard"))
        return read_lossy(self, operation, type, result);
    const char *level_key = NULL;
    if (swi_value_is(type, "bzip2")) {
        *result = (compression){"zstd", 9, .shuffle = true};
    } else if (swi_value_is(type, "png")) {
        *result = (compression){"zlib", 1, .shuffle = true};
        level_key = "compression_level";
        SW_TRY(read_level(self, swi_member(operation, level_key), result));
    } else if (!swi_value_is(type, "null") && !swi_value_is(type, "none")) {
        return SWI_REFUSE(self->diag, type,
                          "Stepwell has nothing like the operator %s; it takes blosc, bzip2, "
                          "png, zfp, sz, sz3 and mgard",
                          swi_quote(type->valuestring).text);
    }
    return swi_adios2_ignore_others(self, operation,
                                    (const char *const[]){"type", level_key, NULL});
}

/* Checks all of a variable's operations, and gives the first that compresses. */
static sw_status read_chain(swi_translation *self, const cJSON *chain, compression *result) {
    if (!cJSON_IsArray(chain))
        return read_operation(self, chain, result);
    for (const cJSON *operation = chain->child; operation; operation = operation->next) {
        compression own = {0};
        SW_TRY(read_operation(self, operation, &own));
        if (!result->codec)
            *result = own;
    }
    return SW_OK;
}

/* Appends the pattern that matches just this name, with a NUL. */
static void add_pattern(const char *name, swi_bytes *pattern) {
    for (; *name; name++) {
        if (strchr("*?[\\", *name))
            swi_add_u8(pattern, '\\');
        swi_add(pattern, name, 1);
    }
    swi_add_u8(pattern, '\0');
}

static sw_status add_rule(swi_translation *self, const cJSON *chain, cJSON *rules) {
    compression chosen = {0};
    SW_TRY(read_chain(self, chain, &chosen));
    if (self->engine_kind == SWI_FOR_HDF5 && chosen.codec)
        chosen.codec = "zlib"; /* the only codec that every HDF5 reader has */
    SWI_AUTO(swi_bytes_free) swi_bytes text = {0};
    swi_json_format(&text, "{\"compression\": {\"codec\": \"%s\", \"level\": %d, \"shuffle\": %d",
                    chosen.codec ? chosen.codec : "none", chosen.level, chosen.shuffle);
    swi_json_add_real(&text, "error", chosen.error);
    swi_json_add_real(&text, "relative_error", chosen.relative_error);
    swi_json_format(&text, "}}");
    SW_TRY(swi_bytes_check(&text, self->diag->error));
    SWI_AUTO(swi_bytes_free) swi_bytes pattern = {0};
    SWI_AUTO_JSON rule = NULL;
    add_pattern(chain->string, &pattern);
    SW_TRY(swi_bytes_check(&pattern, self->diag->error));
    SW_TRY(swi_json_parse(swi_bytes_view(&text), &rule, self->diag));
    return swi_tree_add(rules, pattern.data, cJSON_Duplicate(rule, true), swi_json_line(chain),
                        self->diag);
}

sw_status swi_adios2_read_operations(swi_translation *self, const cJSON *operations) {
    if (!cJSON_IsObject(operations))
        return swi_refuse_value(operations, "an object of \"variable\": [operations]", self->diag);
    if (!operations->child)
        return SW_OK;
    SW_TRY(swi_json_check_unique(operations, self->diag));
    cJSON *rules = cJSON_CreateObject();
    for (const cJSON *chain = operations->child; chain; chain = chain->next)
        if (add_rule(self, chain, rules) != SW_OK) {
            cJSON_Delete(rules);
            return swi_add_context(self->diag->error, "variable %s", swi_quote(chain->string).text);
        }
    return swi_adios2_set(self, operations, "variables", rules);
}
