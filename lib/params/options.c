/* To add an option: a member of swi_values, a function to read it and one to print it, a row of
 * `options`, and the same row in docs/parameters.md. */
#include "params/options.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/glob.h"
#include "builtin.h"
#include "json/values.h"

typedef struct option option;

/* One key of a parameter file, on its way into the values. */
typedef struct entry {
    const option *option;
    const cJSON *item;
    swi_fault *fault;
    const cJSON *object; /* that holds the item */
} entry;

struct option {
    sw_param_help help; /* its default_value is JSON, and is read like any other value */
    sw_status (*read)(const entry *given, swi_values *values);
    void (*print)(const swi_values *values, swi_bytes *json); /* printing nothing omits the key */
};

/* Passes if `valid`, and otherwise quotes the option's help. */
static sw_status require(const entry *given, bool valid) {
    return valid ? SW_OK : swi_refuse_value(given->item, given->option->help.values, given->fault);
}

static sw_status read_count(const entry *given, uint64_t most, uint64_t *count) {
    *count = 0;
    return require(given,
                   swi_value_is(given->item, "auto") || swi_is_whole(given->item, 1, most, count));
}

static void print_count(uint64_t count, swi_bytes *json) {
    if (count == 0)
        swi_json_add_string(json, "auto");
    else
        swi_json_format(json, "%" PRIu64, count);
}

/* The name becomes part of a file name, so it must not be able to spell a path. */
static sw_status read_engine(const entry *given, swi_values *values) {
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

static void print_engine(const swi_values *values, swi_bytes *json) {
    swi_json_add_string(json, values->engine);
}

static sw_status read_aggregators(const entry *given, swi_values *values) {
    return read_count(given, INT32_MAX, &values->settings.aggregators);
}

static void print_aggregators(const swi_values *values, swi_bytes *json) {
    print_count(values->settings.aggregators, json);
}

static sw_status read_buffer_size(const entry *given, swi_values *values) {
    uint64_t most = (uint64_t)64 << 40;
    return require(given, swi_is_size(given->item, SWI_KIB, most, &values->settings.buffer_size));
}

static void print_buffer_size(const swi_values *values, swi_bytes *json) {
    swi_json_format(json, "%" PRIu64, values->settings.buffer_size);
}

/* For a limit that null turns off, which is then 0 and left out of the settings. */
static sw_status read_size_limit(const entry *given, uint64_t least, uint64_t *size) {
    *size = 0;
    return require(given, cJSON_IsNull(given->item) ||
                              swi_is_size(given->item, least, (uint64_t)64 << 40, size));
}

static void print_limit(uint64_t limit, swi_bytes *json) {
    if (limit > 0)
        swi_json_format(json, "%" PRIu64, limit);
}

static sw_status read_memory_limit(const entry *given, swi_values *values) {
    return read_size_limit(given, 8 * SWI_MIB, &values->settings.memory_limit);
}

static void print_memory_limit(const swi_values *values, swi_bytes *json) {
    print_limit(values->settings.memory_limit, json);
}

static const char *const sync_policies[] = {
    [SW_SYNC_NONE] = "none", [SW_SYNC_CLOSE] = "close", [SW_SYNC_STEP] = "step"};

static sw_status read_sync(const entry *given, swi_values *values) {
    size_t policy = 0;
    SW_TRY(swi_read_choice(given->item, SWI_WORDS(sync_policies), &policy, given->fault));
    values->settings.sync = (sw_sync_policy)policy;
    return SW_OK;
}

static void print_sync(const swi_values *values, swi_bytes *json) {
    swi_json_add_string(json, sync_policies[values->settings.sync]);
}

static const char *const io_paths[] = {[SW_IO_AUTO] = "auto",
                                       [SW_IO_CACHED] = "cached",
                                       [SW_IO_WRITE_BEHIND] = "write_behind",
                                       [SW_IO_DIRECT] = "direct"};

static sw_status read_io_path(const entry *given, swi_values *values) {
    size_t path = 0;
    SW_TRY(swi_read_choice(given->item, SWI_WORDS(io_paths), &path, given->fault));
    values->settings.io_path = (sw_io_path)path;
    return SW_OK;
}

static void print_io_path(const swi_values *values, swi_bytes *json) {
    swi_json_add_string(json, io_paths[values->settings.io_path]);
}

static sw_status read_async(const entry *given, swi_values *values) {
    return swi_read_flag(given->item, &values->settings.async, given->fault);
}

static void print_async(const swi_values *values, swi_bytes *json) {
    swi_json_format(json, "%s", values->settings.async ? "true" : "false");
}

static sw_status read_commit_every(const entry *given, swi_values *values) {
    return require(
        given, swi_is_whole(given->item, 1, SWI_MAX_COMMIT_EVERY, &values->settings.commit_every));
}

static void print_commit_every(const swi_values *values, swi_bytes *json) {
    print_count(values->settings.commit_every, json);
}

static sw_status read_compression(const entry *given, swi_values *values) {
    return swi_compression_read(given->item, &values->compression, given->fault);
}

static void print_compression(const swi_values *values, swi_bytes *json) {
    swi_compression_print(values->compression, json);
}

static sw_status read_variables(const entry *given, swi_values *values) {
    SW_TRY(require(given, cJSON_IsObject(given->item)));
    return swi_rules_read(given->item, &values->variables, given->fault);
}

static void print_variables(const swi_values *values, swi_bytes *json) {
    swi_rules_print(&values->variables, json);
}

static sw_status read_restart_at(const entry *given, swi_values *values) {
    sw_settings *settings = &values->settings;
    settings->restart = !cJSON_IsNull(given->item);
    settings->restart_at = 0;
    values->restart_line = swi_json_line(given->item);
    values->restart_in_output = values->in_output;
    return require(given, !settings->restart ||
                              swi_is_whole(given->item, 0, UINT64_MAX, &settings->restart_at));
}

static void print_restart_at(const swi_values *values, swi_bytes *json) {
    if (values->settings.restart)
        swi_json_format(json, "%" PRIu64, values->settings.restart_at);
}

static sw_status read_max_shard_size(const entry *given, swi_values *values) {
    uint64_t *size = &values->settings.max_shard_size;
    SW_TRY(read_size_limit(given, 4 * SWI_KIB, size));
    *size -= *size % (4 * SWI_KIB);
    return SW_OK;
}

static void print_max_shard_size(const swi_values *values, swi_bytes *json) {
    print_limit(values->settings.max_shard_size, json);
}

static sw_status read_retain_steps(const entry *given, swi_values *values) {
    uint64_t *steps = &values->settings.retain_steps;
    *steps = 0;
    return require(given,
                   cJSON_IsNull(given->item) || swi_is_whole(given->item, 1, UINT64_MAX, steps));
}

static void print_retain_steps(const swi_values *values, swi_bytes *json) {
    print_limit(values->settings.retain_steps, json);
}

static sw_status read_read_threads(const entry *given, swi_values *values) {
    return read_count(given, SWI_MAX_READ_THREADS, &values->settings.read_threads);
}

static void print_read_threads(const swi_values *values, swi_bytes *json) {
    print_count(values->settings.read_threads, json);
}

static sw_status read_engine_options(const entry *given, swi_values *values) {
    SW_TRY(require(given, cJSON_IsObject(given->item)));
    swi_bytes_clear(&values->engine_options);
    swi_json_add_item(&values->engine_options, given->item);
    swi_add_u8(&values->engine_options, '\0');
    values->settings.engine_options = values->engine_options.data;
    return swi_bytes_check(&values->engine_options, given->fault->error);
}

static void print_engine_options(const swi_values *values, swi_bytes *json) {
    swi_json_format(json, "%s", values->settings.engine_options);
}

swi_compat_open swi_options_compat(swi_values *values) {
    return (swi_compat_open){values->engine, values->usual_engine, values->ranks,
                             values->may_append, &values->compat};
}

static sw_status read_compat(const entry *given, swi_values *values) {
    if (cJSON_IsNull(given->item))
        return SW_OK;
    SW_TRY(require(given, cJSON_IsObject(given->item)));
    cJSON *translated = NULL;
    sw_status status = swi_compat_translate(given->item, given->object, swi_options_compat(values),
                                            &translated, given->fault);
    if (status == SW_OK)
        status = swi_options_apply(translated, values, given->fault);
    cJSON_Delete(translated);
    return status;
}

static void print_compat(const swi_values *values, swi_bytes *json) {
    swi_compat_print_ignored(&values->compat, json);
}

/* A rule that does not match is read too, so that a mistake shows on the first run. */
static sw_status read_output(const cJSON *rule, const entry *outputs, swi_values *values) {
    SW_TRY(swi_check_rule(rule, outputs->fault));
    if (strchr(rule->string, '/'))
        return SWI_FAULT(outputs->fault, rule, "patterns match the file name, which has no /");
    for (const cJSON *member = rule->child; member; member = member->next)
        if (swi_key_is(member, outputs->option->help.key))
            return SWI_FAULT(outputs->fault, member, "\"outputs\" cannot be nested");
    swi_values unused = {0};
    bool matches = values->file_name && sw_glob_matches(rule->string, values->file_name);
    values->in_output = true;
    sw_status status = swi_options_apply(rule, matches ? values : &unused, outputs->fault);
    values->in_output = false;
    swi_values_free(&unused);
    return status;
}

static sw_status read_outputs(const entry *given, swi_values *values) {
    SW_TRY(require(given, cJSON_IsObject(given->item)));
    for (const cJSON *rule = given->item->child; rule; rule = rule->next)
        SW_TRY(swi_within(rule, read_output(rule, given, values), given->fault));
    return SW_OK;
}

static void print_nothing(const swi_values *values, swi_bytes *json) {
    (void)values;
    (void)json;
}

/* Keys are applied in this order, whatever the file's. `outputs` is last, to override the rest. */
static const option options[] = {
    {{"engine", "a name of up to 64 letters, digits, _ and - (never a path)",
      "\"" SWI_DEFAULT_ENGINE "\"", swi_engine_help},
     read_engine,
     print_engine},
    {{"aggregators", "\"auto\" or a whole number from 1 to 2147483647", "\"auto\"",
      "The number of shard files being written: at least one per node, at most one per rank."},
     read_aggregators,
     print_aggregators},
    {{"buffer_size", "a size from 1KiB to 64TiB, such as \"20MiB\"", "\"32MiB\"",
      "The memory in which each rank buffers a step."},
     read_buffer_size,
     print_buffer_size},
    {{"memory_limit", "a size from 8MiB to 64TiB, or null", "null",
      "The most memory that one writer or reader may hold on a rank."},
     read_memory_limit,
     print_memory_limit},
    {{"sync", "\"none\", \"close\" or \"step\"", "\"close\"",
      "When committed steps are made to survive the loss of power or of a node."},
     read_sync,
     print_sync},
    {{"io_path", "\"auto\", \"cached\", \"write_behind\" or \"direct\"", "\"auto\"",
      "How shards are written: through the page cache, through a bounded part of it, or around "
      "it."},
     read_io_path,
     print_io_path},
    {{"async", "true or false", "false",
      "Write data on a background thread; a step commits with the next collective call."},
     read_async,
     print_async},
    {{"commit_every", "a whole number from 1 to 10000", "1", "Commit steps this many at a time."},
     read_commit_every,
     print_commit_every},
    {{"compression", swi_compression_help, "\"none\"", "How chunks are compressed."},
     read_compression,
     print_compression},
    {{"variables", "an object of \"pattern\": {\"compression\": ...}", "{}",
      "Compression for the variables whose names match."},
     read_variables,
     print_variables},
    {{"restart_at", "a step number from 0, or null", "null",
      "On append, take back this step and all later ones, and continue from there."},
     read_restart_at,
     print_restart_at},
    {{"max_shard_size", "a size from 4KiB to 64TiB, or null", "null",
      "Go on in a new file whenever a shard, the catalog or the step index reaches this size."},
     read_max_shard_size,
     print_max_shard_size},
    {{"retain_steps", "a whole number from 1, or null", "null",
      "With max_shard_size: keep this many of the newest steps, and drop older ones."},
     read_retain_steps,
     print_retain_steps},
    {{"read_threads", "\"auto\" or a whole number from 1 to 1024", "\"auto\"",
      "The most threads that one read uses."},
     read_read_threads,
     print_read_threads},
    {{"engine_options", "a JSON object", "{}", "Handed to the engine, which alone interprets it."},
     read_engine_options,
     print_engine_options},
    {{"adios2", "an object of \"engine\", \"parameters\", \"operations\" and \"transports\"",
      "null", "Settings in ADIOS2's terms. The keys beside it override it."},
     read_compat,
     print_compat},
    {{"outputs", "an object of \"pattern\": {settings}", "{}",
      "Settings for the datasets whose file names match."},
     read_outputs,
     print_nothing},
};

#define OPTION_COUNT (sizeof options / sizeof *options)

const sw_param_help *sw_param_at(size_t index) {
    return index < OPTION_COUNT ? &options[index].help : NULL;
}

sw_status swi_options_reset(swi_values *values, const char *key, sw_error *error) {
    const option *row = &options[swi_find_word(SWI_WORDS(options), swi_string(key))];
    swi_fault fault = {.error = error};
    cJSON *item = NULL;
    sw_status status = swi_json_parse(swi_string(row->help.default_value), &item, &fault);
    if (status == SW_OK)
        status = row->read(&(entry){row, item, &fault, NULL}, values);
    cJSON_Delete(item);
    return status;
}

sw_status swi_options_set_defaults(swi_values *values, sw_error *error) {
    for (size_t i = 0; i < OPTION_COUNT; i++)
        SW_TRY(swi_options_reset(values, options[i].help.key, error));
    if (values->usual_engine)
        (void)snprintf(values->engine, sizeof values->engine, "%s", values->usual_engine);
    return SW_OK;
}

sw_status swi_options_apply(const cJSON *object, swi_values *values, swi_fault *fault) {
    const cJSON *members[OPTION_COUNT] = {0};
    SW_TRY(swi_read_members(object, SWI_WORDS(options), members, fault));
    for (size_t i = 0; i < OPTION_COUNT; i++) {
        entry given = {&options[i], members[i], fault, object};
        if (given.item)
            SW_TRY(swi_within(given.item, options[i].read(&given, values), fault));
    }
    return SW_OK;
}

void swi_options_print(const swi_values *values, swi_bytes *json) {
    for (size_t i = 0; i < OPTION_COUNT; i++) {
        size_t before_key = json->size;
        swi_json_format(json, "%c\n  \"%s\": ", i ? ',' : '{', options[i].help.key);
        size_t before_value = json->size;
        options[i].print(values, json);
        if (json->size == before_value)
            json->size = before_key;
    }
    swi_json_format(json, "\n}");
}

void swi_values_free(swi_values *values) {
    swi_rules_free(&values->variables);
    swi_bytes_free(&values->engine_options);
}
