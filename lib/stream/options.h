/* The stream engine's keys in engine_options. docs/stream.md says what each means. */
#ifndef SWI_STREAM_OPTIONS_H
#define SWI_STREAM_OPTIONS_H

#include "stream/wire.h"

#define SWI_STREAM_ENGINE "stream"

typedef struct swi_stream_options {
    bool chosen; /* the parameters name this engine, so a reader waits for its writer */
    uint64_t queue_size, queue_steps, discards, step_size;
    double timeout;

    uint64_t readers, reserve_steps, distribution, admits_group;
    bool keep_first;
    char interface[64];

    bool latest;
} swi_stream_options;

sw_status swi_stream_read_options(const sw_settings *settings, swi_stream_options *options,
                                  sw_error *error);

#endif
