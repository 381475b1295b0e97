/* The table of options, and what it fills in. */
#ifndef SWI_PARAMS_OPTIONS_H
#define SWI_PARAMS_OPTIONS_H

#include "compat/params/translate.h"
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
    swi_compat_state compat;

    /* The open that the values are for. */
    const char *file_name;    /* the dataset's, or NULL */
    const char *usual_engine; /* for that file; NULL is the default */
    uint64_t ranks;
    bool may_append;
} swi_values;

sw_status swi_options_set_defaults(swi_values *values, sw_error *error);

/* Gives one key its default. */
sw_status swi_options_reset(swi_values *values, const char *key, sw_error *error);

/* Sets the object's keys, and then those of its `outputs` that match the dataset's file name. */
sw_status swi_options_apply(const cJSON *object, swi_values *values, swi_fault *fault);

/* What compat/ needs to know in order to translate the next parameters. */
swi_compat_open swi_options_compat(swi_values *values);

/* Appends a parameter file that gives these values. */
void swi_options_print(const swi_values *values, swi_bytes *json);

void swi_values_free(swi_values *values);

#endif
