/* To add an option, add a row to `options` and the same row to docs/parameters.md. A number needs
 * only its member of sw_settings; anything else needs a function to read it and one to print it. */
#include "params/options.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/glob.h"
#include "builtin.h"
#include "json/values.h"

typedef struct option option;

/* One key that a source gives, with its value. */
typedef struct entry {
    const option *option;
    const cJSON *item;
    swi_diagnostic *diag;
    const cJSON *object; /* that holds the item */
} entry;

/* An option whose value is a uint64_t in sw_settings. */
typedef struct number {
    size_t offset;
    uint64_t least, most;
    enum {
        NEVER_ZERO,
        AUTO_IS_ZERO,
        NULL_IS_ZERO
    } zero;
    uint64_t size_step; /* 0 for a count; a size takes units, and is rounded down to a multiple */
} number;

#define SETTING(member) .offset = offsetof(sw_settings, member)
#define MOST_BYTES ((uint64_t)64 << 40)

struct option {
    sw_param_help help; /* its default_value is JSON, and is read like any other value */
    sw_status (*read)(const entry *given, swi_option_values *values);
    void (*print)(const swi_option_values *values, swi_bytes *json); /* nothing omits the key */
    number number;                                                   /* if it is one */
};

/* Unless `valid`, fails with the values that the option's help lists. */
static sw_status require(const entry *given, bool valid) {
    return valid ? SW_OK : swi_refuse_value(given->item, given->option->help.values, given->diag);
}

static sw_status read_number(const entry *given, swi_option_values *values) {
    const number *form = &given->option->number;
    const cJSON *item = given->item;
    uint64_t value = 0;
    bool is_zero = (form->zero == AUTO_IS_ZERO && swi_value_is(item, "auto")) ||
                   (form->zero == NULL_IS_ZERO && cJSON_IsNull(item));
    if (!is_zero)
        SW_TRY(require(given, form->size_step
                                  ? swi_is_size(item, form->least, form->most, &value)
                                  : swi_is_whole(item, form->least, form->most, &value)));
    value -= form->size_step ? value % form->size_step : 0;
    memcpy((char *)&values->settings + form->offset, &value, sizeof value);
    return SW_OK;
}

static void print_number(const number *form, const swi_option_values *values, swi_bytes *json) {
    uint64_t value = swi_load_u64((const char *)&values->settings + form->offset);
    if (value > 0)
        swi_json_format(json, "%" PRIu64, value);
    else if (form->zero == AUTO_IS_ZERO)
        swi_json_add_string(json, "auto");
}

static sw_status read_retention(const entry *given, swi_option_values *values) {
    values->settings.inherits_retention = !given->object; /* which only a default lacks */
    values->settings.retain_steps = 0;
    return swi_value_is(given->item, "all") ? SW_OK : read_number(given, values);
}

/* An engine's name becomes part of its plug-in's path, so it must hold no slash or dot. */
static sw_status read_engine(const entry *given, swi_option_values *values) {
    sw_string name = swi_value_text(given->item);
    SW_TRY(require(given, cJSON_IsString(given->item) && name.size > 0 &&
                              name.size <= SWI_MAX_ENGINE_NAME));
    for (size_t i = 0; i < name.size; i++) {
        char c = swi_lower(name.data[i]);
        SW_TRY(require(given, (c >= 'a' && c <= 'z') || swi_is_digit(c) || c == '_' || c == '-'));
        values->engine[i] = c;
    }
    values->engine[name.size] = '\0';
    values->engine_line = swi_json_line(given->item);
    values->settings.engine = values->engine;
    return SW_OK;
}

static void print_engine(const swi_option_values *values, swi_bytes *json) {
    swi_json_add_string(json, values->engine);
}

static const char *const sync_policies[] = {
    [SW_SYNC_NONE] = "none", [SW_SYNC_CLOSE] = "close", [SW_SYNC_STEP] = "step"};

static sw_status read_sync(const entry *given, swi_option_values *values) {
    size_t policy = 0;
    SW_TRY(swi_read_choice(given->item, SWI_WORDS(sync_policies), &policy, given->diag));
    values->settings.sync = (sw_sync_policy)policy;
    return SW_OK;
}

static void print_sync(const swi_option_values *values, swi_bytes *json) {
    swi_json_add_string(json, sync_policies[values->settings.sync]);
}

static const char *const io_paths[] = {[SW_IO_AUTO] = "auto",
                                       [SW_IO_CACHED] = "cached",
                                       [SW_IO_WRITE_BEHIND] = "write_behind",
                                       [SW_IO_DIRECT] = "direct"};

static sw_status read_io_path(const entry *given, swi_option_values *values) {
    size_t path = 0;
    SW_TRY(swi_read_choice(given->item, SWI_WORDS(io_paths), &path, given->diag));
    values->settings.io_path = (sw_io_path)path;
    return SW_OK;
}

static void print_io_path(const swi_option_values *values, swi_bytes *json) {
    swi_json_add_string(json, io_paths[values->settings.io_path]);
}

static sw_status read_async(const entry *given, swi_option_values *values) {
    return swi_read_flag(given->item, &values->settings.async, given->diag);
}

static void print_async(const swi_option_values *values, swi_bytes *json) {
    swi_json_format(json, "%s", values->settings.async ? "true" : "false");
}

static sw_status read_compression(const entry *given, swi_option_values *values) {
    return swi_compression_read(given->item, &values->compression, given->diag);
}

static void print_compression(const swi_option_values *values, swi_bytes *json) {
    swi_compression_print(values->compression, json);
}

static sw_status read_variables(const entry *given, swi_option_values *values) {
    SW_TRY(require(given, cJSON_IsObject(given->item)));
    return swi_rules_read(given->item, &values->variables, given->diag);
}

static void print_variables(const swi_option_values *values, swi_bytes *json) {
    swi_rules_print(&values->variables, json);
}

static sw_status read_restart_at(const entry *given, swi_option_values *values) {
    sw_settings *settings = &values->settings;
    const cJSON *keep = swi_member(given->item, "keep");
    settings->restart = !cJSON_IsNull(given->item);
    settings->restart_at = 0;
    values->keep = (swi_keep){.is_set = keep != NULL};
    values->restart_line = swi_json_line(given->item);
    values->restart_in_output = values->in_output;
    if (keep)
        return require(given,
                       !given->item->child->next && swi_is_integer(keep, &values->keep.steps));
    return require(given, !settings->restart ||
                              swi_is_whole(given->item, 0, UINT64_MAX, &settings->restart_at));
}

static void print_restart_at(const swi_option_values *values, swi_bytes *json) {
    if (values->keep.is_set)
        swi_json_format(json, "{\"keep\": %" PRId64 "}", values->keep.steps);
    else if (values->settings.restart)
        swi_json_format(json, "%" PRIu64, values->settings.restart_at);
}

static sw_status read_open_timeout(const entry *given, swi_option_values *values) {
    values->open_timeout = 0;
    return require(given, cJSON_IsNull(given->item) ||
                              swi_is_thousandths(given->item, UINT32_MAX * UINT64_C(1000),
                                                 &values->open_timeout));
}

static void print_open_timeout(const swi_option_values *values, swi_bytes *json) {
    if (values->open_timeout > 0)
        swi_json_format(json, "%" PRIu64, values->open_timeout / 1000);
    if (values->open_timeout % 1000)
        swi_json_format(json, ".%03" PRIu64, values->open_timeout % 1000);
}

static sw_status read_engine_options(const entry *given, swi_option_values *values) {
    SW_TRY(require(given, cJSON_IsObject(given->item)));
    swi_bytes_clear(&values->engine_options);
    swi_json_add_item(&values->engine_options, given->item);
    swi_add_u8(&values->engine_options, '\0');
    values->settings.engine_options = values->engine_options.data;
    return swi_bytes_check(&values->engine_options, given->diag->error);
}

static void print_engine_options(const swi_option_values *values, swi_bytes *json) {
    swi_json_format(json, "%s", values->settings.engine_options);
}

swi_compat_open swi_options_compat(swi_option_values *values) {
    return (swi_compat_open){values->engine, values->default_engine, values->ranks,
                             values->may_append, &values->compat};
}

static sw_status read_compat(const entry *given, swi_option_values *values) {
    if (cJSON_IsNull(given->item))
        return SW_OK;
    SW_TRY(require(given, cJSON_IsObject(given->item)));
    SWI_AUTO_JSON translated = NULL;
    SW_TRY(swi_compat_translate(given->item, given->object, swi_options_compat(values), &translated,
                                given->diag));
    return swi_options_apply(translated, values, given->diag);
}

static void print_compat(const swi_option_values *values, swi_bytes *json) {
    swi_compat_print_ignored(&values->compat, json);
}

/* An entry that does not match is read too, so that a mistake in it shows on the first run. */
static sw_status read_output(const cJSON *rule, const entry *outputs, swi_option_values *values) {
    SW_TRY(swi_check_rule(rule, outputs->diag));
    if (strchr(rule->string, '/'))
        return SWI_REFUSE(outputs->diag, rule, "patterns match the file name, which has no /");
    for (const cJSON *member = rule->child; member; member = member->next)
        if (swi_key_is(member, outputs->option->help.key))
            return SWI_REFUSE(outputs->diag, member, "\"outputs\" cannot be nested");
    SWI_AUTO(swi_options_free) swi_option_values unused = {0};
    bool matches = values->file_name && sw_glob_matches(rule->string, values->file_name);
    values->in_output = true;
    sw_status status = swi_options_apply(rule, matches ? values : &unused, outputs->diag);
    values->in_output = false;
    return status;
}

static sw_status read_outputs(const entry *given, swi_option_values *values) {
    SW_TRY(require(given, cJSON_IsObject(given->item)));
    for (const cJSON *rule = given->item->child; rule; rule = rule->next)
        SW_TRY(swi_add_key_context(rule, read_output(rule, given, values), given->diag));
    return SW_OK;
}

/* Keys are applied in this order, whatever the file's. `outputs` is last, to override the rest. */
static const option options[] = {
    {{"engine", "a name of up to 64 letters, digits, _ and - (never a path)",
      "\"" SWI_DEFAULT_ENGINE "\"", SWI_ENGINE_HELP},
     read_engine,
     .print = print_engine},
    {{"aggregators", "\"auto\" or a whole number from 1 to 2147483647", "\"auto\"",
      "The number of shard files being written: at least one per node, at most one per rank."},
     read_number,
     .number = {SETTING(aggregators), 1, INT32_MAX, AUTO_IS_ZERO}},
    {{"buffer_size", "a size from 1KiB to 64TiB, such as \"20MiB\"", "\"32MiB\"",
      "The memory in which each rank buffers a step."},
     read_number,
     .number = {SETTING(buffer_size), SWI_KIB, MOST_BYTES, .size_step = 1}},
    {{"memory_limit", "a size from 8MiB to 64TiB, or null", "null",
      "The most memory that one writer or reader may hold on a rank."},
     read_number,
     .number = {SETTING(memory_limit), 8 * SWI_MIB, MOST_BYTES, NULL_IS_ZERO, .size_step = 1}},
    {{"sync", "\"none\", \"close\" or \"step\"", "\"close\"",
      "When committed steps are made to survive the loss of power or of a node."},
     read_sync,
     .print = print_sync},
    {{"io_path", "\"auto\", \"cached\", \"write_behind\" or \"direct\"", "\"auto\"",
      "How shards are written: through the page cache, through a bounded part of it, or around "
      "it."},
     read_io_path,
     .print = print_io_path},
    {{"async", "true or false", "false",
      "Write data on a background thread; a step commits with the next collective call."},
     read_async,
     .print = print_async},
    {{"commit_every", "a whole number from 1 to 10000", "1", "Commit steps this many at a time."},
     read_number,
     .number = {SETTING(commit_every), 1, SWI_MAX_COMMIT_EVERY}},
    {{"compression", swi_compression_help, "\"none\"", "How chunks are compressed."},
     read_compression,
     .print = print_compression},
    {{"variables", "an object of \"pattern\": {\"compression\": ...}", "{}",
      "Compression for the variables whose names match."},
     read_variables,
     .print = print_variables},
    {{"restart_at", "a step number from 0, {\"keep\": steps} or null", "null",
      "On append, take back this step and all later ones, and continue from there."},
     read_restart_at,
     .print = print_restart_at},
    {{"max_shard_size", "a size from 4KiB to 64TiB, or null", "null",
      "Go on in a new file whenever a shard, the catalog or the step index reaches this size."},
     read_number,
     .number = {SETTING(max_shard_size), 4 * SWI_KIB, MOST_BYTES, NULL_IS_ZERO,
                .size_step = 4 * SWI_KIB}},
    {{"retain_steps", "a whole number from 1, \"all\" or null", "null",
      "Keep this many of the newest steps, and drop older ones. Unless it is given, an append "
      "keeps "
      "the dataset's."},
     read_retention,
     .number = {SETTING(retain_steps), 1, UINT64_MAX, NULL_IS_ZERO}},
    {{"open_timeout", "a number of seconds, or null", "null",
      "How long a reader waits for the dataset to appear, unless open is given a timeout."},
     read_open_timeout,
     .print = print_open_timeout},
    {{"read_threads", "\"auto\" or a whole number from 1 to 1024", "\"auto\"",
      "The most threads that one read uses."},
     read_number,
     .number = {SETTING(read_threads), 1, SWI_MAX_THREADS, AUTO_IS_ZERO}},
    {{"write_threads", "\"auto\" or a whole number from 1 to 1024", "\"auto\"",
      "The most threads that compress one block."},
     read_number,
     .number = {SETTING(write_threads), 1, SWI_MAX_THREADS, AUTO_IS_ZERO}},
    {{"engine_options", "a JSON object", "{}", "Handed to the engine, which alone interprets it."},
     read_engine_options,
     .print = print_engine_options},
    {{"adios2", "an object of \"engine\", \"parameters\", \"operations\" and \"transports\"",
      "null", "Settings in ADIOS2's terms. The keys beside it override it."},
     read_compat,
     .print = print_compat},
    {{"outputs", "an object of \"pattern\": {settings}", "{}",
      "Settings for the datasets whose file names match."},
     .read = read_outputs},
};

#define OPTION_COUNT (sizeof options / sizeof *options)

const sw_param_help *sw_param_at(size_t index) {
    return index < OPTION_COUNT ? &options[index].help : NULL;
}

sw_status swi_options_reset(swi_option_values *values, const char *key, sw_error *error) {
    const option *row = &options[swi_find_word(SWI_WORDS(options), swi_string(key))];
    swi_diagnostic diag = {.error = error};
    SWI_AUTO_JSON item = NULL;
    SW_TRY(swi_json_parse(swi_string(row->help.default_value), &item, &diag));
    return row->read(&(entry){row, item, &diag, NULL}, values);
}

sw_status swi_options_set_defaults(swi_option_values *values, sw_error *error) {
    for (size_t i = 0; i < OPTION_COUNT; i++)
        SW_TRY(swi_options_reset(values, options[i].help.key, error));
    if (values->default_engine)
        (void)snprintf(values->engine, sizeof values->engine, "%s", values->default_engine);
    return SW_OK;
}

static sw_status refuse_stream_keys(const cJSON *object, swi_diagnostic *diag) {
    static const char *const keys[] = {"readers",   "queue_size",    "queue_steps", "queue_full",
                                       "step_size", "reserve_steps", "keep_first",  "distribution",
                                       "interface", "access",        "timeout",     "latest"};
    for (const cJSON *member = cJSON_IsObject(object) ? object->child : NULL; member;
         member = member->next)
        if (swi_find_word(SWI_WORDS(keys), swi_string(member->string)) < sizeof keys / sizeof *keys)
            return SWI_REFUSE(diag, member,
                              "unknown key %s; a stream takes it inside \"engine_options\"",
                              swi_quote(member->string).text);
    return SW_OK;
}

sw_status swi_options_apply(const cJSON *object, swi_option_values *values, swi_diagnostic *diag) {
    const cJSON *members[OPTION_COUNT] = {0};
    SW_TRY(swi_compression_refuse_strays(object, diag));
    SW_TRY(refuse_stream_keys(object, diag));
    SW_TRY(swi_read_members(object, SWI_WORDS(options), members, diag));
    for (size_t i = 0; i < OPTION_COUNT; i++) {
        entry given = {&options[i], members[i], diag, object};
        if (given.item)
            SW_TRY(swi_add_key_context(given.item, options[i].read(&given, values), diag));
    }
    return SW_OK;
}

void swi_options_print(const swi_option_values *values, swi_bytes *json) {
    for (size_t i = 0; i < OPTION_COUNT; i++) {
        size_t before_key = json->size;
        swi_add(json, i ? ",\n  \"" : "{\n  \"", 5); /* every open pays for this, so no printf */
        swi_add(json, options[i].help.key, strlen(options[i].help.key));
        swi_add(json, "\": ", 3);
        size_t before_value = json->size;
        if (options[i].number.most > 0)
            print_number(&options[i].number, values, json);
        else if (options[i].print)
            options[i].print(values, json);
        if (json->size == before_value)
            json->size = before_key;
    }
    swi_json_format(json, "\n}");
}

void swi_options_free(swi_option_values *values) {
    swi_rules_free(&values->variables);
    swi_bytes_free(&values->engine_options);
}
