/* The table of options, and what it fills in. */
#ifndef SWI_PARAMS_OPTIONS_H
#define SWI_PARAMS_OPTIONS_H

#include "params/adios2/section.h"
#include "params/compression.h"
#include "params/params.h"

#define SWI_MAX_COMMIT_EVERY 10000
#define SWI_MAX_READ_THREADS 1024

/* All zero, then swi_options_set_defaults. */
typedef struct swi_values {
    sw_settings settings;
    sw_compression compression;
    swi_rules variables;
    char engine[SWI_MAX_ENGINE_NAME + 1];
    int engine_line;                   /* where it was last set */
    int restart_line;                  /* likewise */
    bool in_output, restart_in_output; /* an entry of `outputs` is being read; one set restart_at */
    swi_bytes engine_options;
    swi_adios2 adios2;

    /* What some of ADIOS2's keys depend on. */
    const char *file_name;    /* the dataset's, or NULL */
    const char *usual_engine; /* for that file; NULL is the default */
    uint64_t ranks;
    bool may_append, engine_is_default;
} swi_values;

sw_status swi_options_set_defaults(swi_values *values, sw_error *error);

/* Gives one key its default. */
sw_status swi_options_reset(swi_values *values, const char *key, sw_error *error);

/* Sets the object's keys, and then those of its `outputs` that match `file_name` (NULL: none). */
sw_status swi_options_apply(const cJSON *object, const char *file_name, swi_values *values,
                            swi_fault *fault);

/* Appends a parameter file that gives these values. */
void swi_options_print(const swi_values *values, swi_bytes *json);

void swi_values_free(swi_values *values);

#endif
