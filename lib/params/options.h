/* The table of options. Each key of a parameter file has one row, which holds its help, its
 * default, and how it is read and printed.
 *
 * Applying an object replaces the keys that it has, each one whole. What swi_options_print writes
 * is a parameter file that gives the same values again. */
#ifndef SWI_PARAMS_OPTIONS_H
#define SWI_PARAMS_OPTIONS_H

#include "compat/params/translate.h"
#include "params/compression.h"
#include "params/params.h"

#define SWI_MAX_COMMIT_EVERY 10000
#define SWI_MAX_THREADS 1024

/* The value of every option. It starts as all zero but for the last group of members, and
 * swi_options_set_defaults comes next. */
typedef struct swi_option_values {
    sw_settings settings;
    sw_compression compression;
    swi_rules variables;
    swi_keep keep;
    uint64_t open_timeout; /* in milliseconds */
    char engine[SWI_MAX_ENGINE_NAME + 1];
    int engine_line, restart_line; /* where the current source set these keys, or 0 */
    bool in_output;                /* an entry of `outputs` is being applied */
    bool restart_in_output;        /* such an entry set restart_at */
    swi_bytes engine_options;
    swi_compat_state compat;

    /* The open that the values are for. */
    const char *file_name;      /* the dataset's, or NULL */
    const char *default_engine; /* what the dataset's path suggests, or NULL */
    uint64_t ranks;
    bool may_append;
} swi_option_values;

sw_status swi_options_set_defaults(swi_option_values *values, sw_error *error);

/* Gives one key its default. */
sw_status swi_options_reset(swi_option_values *values, const char *key, sw_error *error);

/* Sets the object's keys, and then those of its `outputs` that match the dataset's file name. */
sw_status swi_options_apply(const cJSON *object, swi_option_values *values, swi_diagnostic *diag);

/* What compat/ needs to know in order to translate the next parameters. */
swi_compat_open swi_options_compat(swi_option_values *values);

/* Appends a parameter file that gives these values. */
void swi_options_print(const swi_option_values *values, swi_bytes *json);

void swi_options_free(swi_option_values *values);

#endif
