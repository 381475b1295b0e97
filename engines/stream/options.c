#include "options.h"

#include "../common/basics.h"

#define BUFFERS_IN_QUEUE 4
#define LEAST_QUEUE_SIZE 1024
#define MOST_QUEUE_SIZE ((uint64_t)1 << 48)
#define DEFAULT_TIMEOUT 300.0

sw_status swi_stream_read_options(const sw_settings *settings, stream_options *options,
                                  sw_error *error) {
    static const char *const policies[] = {"block", "discard", NULL};
    uint64_t policy = 0;
    const sw_engine_option table[] = {
        {"queue_size", SW_OPTION_SIZE, &options->queue_size,
         "a size from 1KiB to 256TiB, such as \"64MiB\"", LEAST_QUEUE_SIZE, MOST_QUEUE_SIZE, NULL},
        {"queue_steps", SW_OPTION_WHOLE, &options->queue_steps, "a whole number, or 0 for no limit",
         0, UINT64_MAX, NULL},
        {"queue_full", SW_OPTION_CHOICE, &policy, .choices = policies},
        {"timeout", SW_OPTION_SECONDS, &options->timeout, .expected = "a number of seconds from 0"},
    };
    *options = (stream_options){.chosen = strcmp(settings->engine, STREAM_ENGINE) == 0,
                                .queue_size = BUFFERS_IN_QUEUE * settings->buffer_size,
                                .timeout = DEFAULT_TIMEOUT};
    if (options->chosen)
        TRY(sw_read_engine_options(settings, table, sizeof table / sizeof *table, error));
    options->discards = policy == 1;
    options->step_size_key = "queue_size";
    if (options->queue_size > settings->data_limit) {
        options->queue_size = settings->data_limit;
        options->step_size_key = "memory_limit";
    }
    options->step_size = least(settings->buffer_size, options->queue_size);
    if (options->step_size == settings->buffer_size)
        options->step_size_key = "buffer_size";
    return SW_OK;
}
