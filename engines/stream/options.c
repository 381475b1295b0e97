#include "options.h"

#include "../builtin.h"
#include "params/values.h"

#define BUFFERS_IN_QUEUE 4
#define MOST_QUEUE_SIZE ((uint64_t)1 << 48)
#define DEFAULT_TIMEOUT 300.0

enum {
    QUEUE_SIZE,
    QUEUE_STEPS,
    QUEUE_FULL,
    TIMEOUT,
    KEY_COUNT
};
static const char *const keys[KEY_COUNT] = {"queue_size", "queue_steps", "queue_full", "timeout"};

/* cJSON reads the digits, because strtod would go by the program's locale. */
static bool is_seconds(const cJSON *item, double *seconds) {
    cJSON *number = item->valuestring ? cJSON_ParseWithOpts(item->valuestring, NULL, true) : NULL;
    bool valid = cJSON_IsNumber(number) && number->valuedouble >= 0;
    if (valid)
        *seconds = number->valuedouble;
    cJSON_Delete(number);
    return valid;
}

static sw_status read_value(int key, const cJSON *item, stream_options *options, swi_fault *fault) {
    static const char *const policies[] = {"block", "discard"};
    size_t policy;
    switch (key) {
    case QUEUE_SIZE:
        return swi_is_size(item, SWI_KIB, MOST_QUEUE_SIZE, &options->queue_size)
                   ? SW_OK
                   : swi_refuse_value(item, "a size from 1KiB to 256TiB, such as \"64MiB\"", fault);
    case QUEUE_STEPS:
        return swi_is_whole(item, 0, UINT64_MAX, &options->queue_steps)
                   ? SW_OK
                   : swi_refuse_value(item, "a whole number, or 0 for no limit", fault);
    case QUEUE_FULL:
        SW_TRY(swi_read_choice(item, SWI_WORDS(policies), &policy, fault));
        options->discards = policy == 1;
        return SW_OK;
    default:
        return is_seconds(item, &options->timeout)
                   ? SW_OK
                   : swi_refuse_value(item, "a number of seconds from 0", fault);
    }
}

static sw_status read_object(const cJSON *object, stream_options *options, swi_fault *fault) {
    const cJSON *members[KEY_COUNT] = {0};
    SW_TRY(swi_read_members(object, SWI_WORDS(keys), members, fault));
    for (int key = 0; key < KEY_COUNT; key++)
        if (members[key])
            SW_TRY(swi_within(members[key], read_value(key, members[key], options, fault), fault));
    return SW_OK;
}

static sw_status read_text(const char *json, stream_options *options, sw_error *error) {
    swi_fault fault = {error, 0};
    cJSON *object;
    sw_status status = swi_json_parse(swi_string(json), &object, &fault);
    if (status == SW_OK)
        status = read_object(object, options, &fault);
    cJSON_Delete(object);
    return status == SW_OK ? SW_OK : swi_add_context(error, "\"engine_options\"");
}

sw_status swi_stream_read_options(const sw_settings *settings, stream_options *options,
                                  sw_error *error) {
    *options = (stream_options){.chosen = strcmp(settings->engine, swi_stream_engine.name) == 0,
                                .queue_size = BUFFERS_IN_QUEUE * settings->buffer_size,
                                .timeout = DEFAULT_TIMEOUT};
    if (options->chosen)
        SW_TRY(read_text(settings->engine_options, options, error));
    /* Room is also needed for the open step, and for all that is not data. */
    if (settings->memory_limit > 0)
        options->queue_size = swi_min(options->queue_size, settings->memory_limit / 4);
    return SW_OK;
}
