#include "params/fit.h"

/* Data may fill a quarter of memory_limit. The rest is for records, definitions and caches. */
#define DATA_SHARE_OF_MEMORY 4

/* The keys that an engine may leave unused. The library itself acts on the others, or checks them
 * against the engine's capabilities. */
static const char *const optional_keys[] = {"aggregators", "buffer_size", "sync",
                                            "io_path",     "async",       "commit_every",
                                            "compression", "variables",   NULL};

static bool is_listed(const char *key, const char *const *list) {
    while (*list && strcmp(*list, key) != 0)
        list++;
    return *list != NULL;
}

sw_status swi_fit_to_engine(swi_option_values *values, const sw_engine *engine, sw_error *error) {
    sw_settings *settings = &values->settings;
    for (const char *const *key = optional_keys; engine->keys && *key; key++)
        if (!is_listed(*key, engine->keys))
            SW_TRY(swi_options_reset(values, *key, error));
    settings->data_limit =
        settings->memory_limit ? settings->memory_limit / DATA_SHARE_OF_MEMORY : UINT64_MAX;
    const sw_settings asked = *settings;
    /* With a smaller buffer an engine writes out sooner, instead of running into the limit. */
    settings->buffer_size = swi_min(settings->buffer_size, settings->data_limit);
    if (engine->fit_settings)
        engine->fit_settings(&asked, settings);
    if (engine->fit_compression) {
        engine->fit_compression(&values->compression);
        swi_rules_change(&values->variables, engine->fit_compression);
    }
    return SW_OK;
}
