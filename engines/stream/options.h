/* The stream engine's engine_options. */
#ifndef STREAM_OPTIONS_H
#define STREAM_OPTIONS_H

#include <stepwell_engine.h>

#define STREAM_ENGINE "stream"

typedef struct stream_options {
    bool chosen; /* the parameters name this engine; a reader may come by the contact file alone */
    uint64_t queue_size;
    uint64_t step_size;        /* the most data in one rank's step */
    const char *step_size_key; /* the parameter that sets it */
    uint64_t queue_steps;      /* 0: no limit */
    bool discards;
    double timeout;
} stream_options;

sw_status swi_stream_read_options(const sw_settings *settings, stream_options *options,
                                  sw_error *error);

#endif
