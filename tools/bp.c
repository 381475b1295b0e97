#include "bp.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "dataset.h"
#include "helper.h"
#include "settings.h"
#include "staging.h"

#define MOST_SETTINGS 8

/* The words for Python, as pairs of an option and its value. */
typedef struct order {
    int count;
    const char *settings[MOST_SETTINGS][2];
} order;

static void add_setting(order *self, const char *name, const char *value) {
    if (value) {
        self->settings[self->count][0] = name;
        self->settings[self->count++][1] = value;
    }
}

static sw_status run_order(const arguments *given, const order *self, const char *output,
                           sw_error *error) {
    char **words = calloc((size_t)given->operand_count + MOST_SETTINGS + 2, sizeof *words);
    if (!words)
        return NO_MEMORY(error);
    int made = 0;
    while (made < self->count && asprintf(&words[made + 1], "--%s=%s", self->settings[made][0],
                                          self->settings[made][1]) >= 0)
        made++;
    words[0] = "convert";
    words[made + 1] = "--";
    char **operands = words + made + 2;
    memcpy(operands, given->operands, (size_t)given->operand_count * sizeof *words);
    operands[1] = (char *)output;
    sw_status status = made < self->count ? NO_MEMORY(error)
                                          : run_helper(made + 2 + given->operand_count, words,
                                                       "converting", error);
    while (made > 0)
        free(words[made--]);
    free(words);
    return status;
}

static sw_status write_staged(const arguments *given, order *self, sw_error *error) {
    staging output = {.replace =
                          option(given, "force") ? REPLACE_FILE_OR_DATASET : REPLACE_NOTHING};
    add_setting(self, "step", option(given, "step"));
    sw_status status = staging_begin(&output, given->operands[1], given->operands[0], error);
    if (status == SW_OK)
        status = run_order(given, self, output.path, error);
    return staging_end(&output, status, error);
}

const char *asked_bp_engine(const arguments *given) {
    static const struct {
        const char *format, *endings[2], *engine;
    } kinds[] = {{"bp", {".bp", ".bp/"}, "BP"},
                 {"bp4", {".bp4", ".bp4/"}, "BP4"},
                 {"bp5", {".bp5", ".bp5/"}, "BP5"}};
    const char *format = option(given, "format");
    const char *path = given->operands[1];
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        if (format ? strcmp(format, kinds[i].format) == 0
                   : has_extension(path, kinds[i].endings[0]) ||
                         has_extension(path, kinds[i].endings[1]))
            return kinds[i].engine;
    return NULL;
}

sw_status convert_from_bp(const arguments *given, sw_error *error) {
    if (asked_bp_engine(given))
        return FAIL(error, WRONG_USAGE,
                    "%s is BP already; --format native makes a Stepwell dataset of any name",
                    QUOTED(given->operands[0]));
    uint64_t shards = 1;
    TRY(whole_option(given, "shards", 1, UINT64_MAX, &shards, error));
    if (shards > 1)
        return FAIL(error, WRONG_USAGE,
                    "a copy of BP data has one shard; convert that to get more");
    output_settings settings;
    sw_status status = settings_choose(given, NULL, &settings, error);
    order self = {0};
    add_setting(&self, "params", settings.text);
    add_setting(&self, "config", settings.options.config);
    if (status == SW_OK)
        status = write_staged(given, &self, error);
    settings_release(&settings);
    return status;
}

sw_status convert_to_bp(const arguments *given, uint64_t length, sw_error *error) {
    static const char *const refused[] = {"compression",    "no-shuffle", "shards",
                                          "max-shard-size", "config",     NULL};
    for (const char *const *name = refused; *name; name++)
        if (option(given, *name))
            return FAIL(error, WRONG_USAGE, "--%s does not apply to BP output", *name);
    char digits[24];
    (void)snprintf(digits, sizeof digits, "%" PRIu64, length);
    order self = {0};
    add_setting(&self, "engine", asked_bp_engine(given));
    add_setting(&self, "length", digits);
    return write_staged(given, &self, error);
}
