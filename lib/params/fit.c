#include "params/fit.h"

/* The rest is for the open step's records, definitions and caches. */
#define DATA_SHARE_OF_MEMORY 4

static bool uses(const swi_values *values, const char *engine) {
    return strcmp(values->engine, engine) == 0;
}

static void fit_memory(swi_values *values) {
    sw_settings *settings = &values->settings;
    settings->data_limit =
        settings->memory_limit ? settings->memory_limit / DATA_SHARE_OF_MEMORY : UINT64_MAX;
    /* Writing out sooner beats running into the limit; but hold would refuse the put instead. */
    if (!uses(values, "hold") && !uses(values, "stream"))
        settings->buffer_size = swi_min(settings->buffer_size, settings->data_limit);
}

static void reset_native_tuning(sw_settings *settings) {
    settings->io_path = SW_IO_AUTO;
    settings->async = false;
    settings->commit_every = 1;
}

/* Few readers have HDF5's plug-ins for zstd and lz4, so those become zlib of a like effort. */
static void turn_into_zlib(sw_compression *compression) {
    if (compression->codec == SW_CODEC_NONE || compression->codec == SW_CODEC_ZLIB)
        return;
    compression->codec = SW_CODEC_ZLIB;
    compression->level = (int)swi_min(swi_max((uint64_t)compression->level / 2, 1), 9);
}

void swi_fit_to_engine(swi_values *values) {
    fit_memory(values);
    if (uses(values, "hdf5")) {
        reset_native_tuning(&values->settings);
        values->settings.aggregators = 1;
        turn_into_zlib(&values->compression);
        swi_rules_change(&values->variables, turn_into_zlib);
    } else if (uses(values, "stream")) {
        reset_native_tuning(&values->settings);
        values->settings.sync = SW_SYNC_NONE;
        values->compression = (sw_compression){SW_CODEC_NONE, 0, false};
        swi_rules_free(&values->variables);
    }
}
