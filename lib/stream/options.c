#include "stream/options.h"

#include <stdio.h>
#include <stdlib.h>

#define BUFFERS_IN_QUEUE 4
#define DEFAULT_TIMEOUT 300.0

#define WHOLE(key, value, expected)                                                                \
    { key, SW_OPTION_WHOLE, value, expected, 0, UINT32_MAX, NULL }
#define SIZE(key, value)                                                                           \
    {                                                                                              \
        key, SW_OPTION_SIZE, value, "a size from 1KiB to 256TiB, such as \"64MiB\"", SWI_KIB,      \
            (uint64_t)1 << 48, NULL                                                                \
    }
#define CHOICE(key, value, ...)                                                                    \
    {                                                                                              \
        key, SW_OPTION_CHOICE, value, .choices = (const char *const[]) {                           \
            __VA_ARGS__, NULL                                                                      \
        }                                                                                          \
    }

sw_status swi_stream_read_options(const sw_settings *settings, swi_stream_options *options,
                                  sw_error *error) {
    const sw_engine_option table[] = {
        SIZE("queue_size", &options->queue_size),
        {"queue_steps", SW_OPTION_WHOLE, &options->queue_steps, "a whole number, or 0 for no limit",
         0, UINT64_MAX, NULL},
        CHOICE("queue_full", &options->discards, "block", "discard"),
        SIZE("step_size", &options->step_size),
        {"timeout", SW_OPTION_SECONDS, &options->timeout, .expected = "a number of seconds from 0"},
        WHOLE("readers", &options->readers, "the number of readers to wait for"),
        WHOLE("reserve_steps", &options->reserve_steps, "the number of steps to keep"),
        {"keep_first", SW_OPTION_FLAG, .value = &options->keep_first},
        CHOICE("distribution", &options->distribution, "all", "round_robin", "on_demand"),
        CHOICE("access", &options->admits_group, "owner", "group"),
        {"interface", SW_OPTION_TEXT, options->interface, "the name of a network interface",
         .most = sizeof options->interface},
        {"latest", SW_OPTION_FLAG, .value = &options->latest},
    };
    const char *interface = secure_getenv("STEPWELL_INTERFACE");
    *options = (swi_stream_options){.chosen = strcmp(settings->engine, SWI_STREAM_ENGINE) == 0,
                                    .queue_size = BUFFERS_IN_QUEUE * settings->buffer_size,
                                    .timeout = DEFAULT_TIMEOUT,
                                    .step_size = settings->buffer_size,
                                    .readers = 1};
    (void)snprintf(options->interface, sizeof options->interface, "%s", interface ? interface : "");
    SW_TRY(sw_read_engine_options(settings, table, sizeof table / sizeof *table, error));
    options->queue_size = swi_min(options->queue_size, settings->data_limit);
    return SW_OK;
}
