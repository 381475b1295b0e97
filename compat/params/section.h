/* A section holds what ADIOS2 knows of one IO. It is the value of the key "adios2", and an IO of an
 * XML or YAML file is first brought into the same form:
 *
 *   {"engine": "BP5", "parameters": {key: value}, "transports": [{"type": "File", key: value}],
 *    "operations": {variable: [{"type": "blosc", key: value}]}}
 *
 * section.c translates the engine, and hands the other parts to keys.c and operators.c. Each key
 * that is given is translated, refused, or listed as ignored. */
#ifndef SWI_COMPAT_SECTION_H
#define SWI_COMPAT_SECTION_H

#include "compat/params/translate.h"
#include "json/values.h"

/* The kinds of engine that a key can be meant for, as bits. */
enum {
    SWI_FOR_BP4 = 1, /* and BP3 */
    SWI_FOR_BP5 = 2,
    SWI_FOR_HDF5 = 4,
    SWI_FOR_STREAM = 8,
    SWI_FOR_NULL = 16,
    SWI_FOR_BP = SWI_FOR_BP4 | SWI_FOR_BP5,
    SWI_FOR_FILES = SWI_FOR_BP | SWI_FOR_HDF5
};

/* The places in swi_compat_state's stream. */
enum {
    SWI_QUEUE_STEPS,
    SWI_QUEUE_FULL,
    SWI_QUEUE_SIZE,
    SWI_STEP_SIZE,
    SWI_STREAM_TIMEOUT,
    SWI_READERS,
    SWI_RESERVE_STEPS,
    SWI_KEEP_FIRST,
    SWI_LATEST,
    SWI_DISTRIBUTION,
    SWI_INTERFACE,
    SWI_STREAM_OPTIONS
};

/* One section while it is translated. */
typedef struct swi_translation {
    swi_compat_open open;
    const cJSON *siblings;
    cJSON *params; /* the result so far */
    swi_diagnostic *diag;
    unsigned engine_kind;
    bool has_aggregators;
    bool took_effect; /* the latest swi_adios2_set was not overridden by a sibling */
} swi_translation;

/* ---- keys.c ---- */

/* Sets one of Stepwell's keys in the result, with the line of `cause`. It takes over `value`, which
 * is NULL if memory ran out. */
sw_status swi_adios2_set(swi_translation *self, const cJSON *cause, const char *key, cJSON *value);

/* Sets engine_options to the state's. */
sw_status swi_adios2_set_stream(swi_translation *self, const cJSON *cause);

sw_status swi_adios2_read_parameters(swi_translation *self, const cJSON *parameters);

/* Checks the keys of an operator or a transport, and lists as ignored those that are not in `used`,
 * which ends with NULL. */
sw_status swi_adios2_ignore_others(swi_translation *self, const cJSON *object,
                                   const char *const *used);

/* Reads what swi_compat_print_ignored lists, so that the settings in effect give themselves. */
sw_status swi_adios2_read_ignored(swi_translation *self, const cJSON *names);

/* ---- operators.c ---- */

sw_status swi_adios2_read_operations(swi_translation *self, const cJSON *operations);

#endif
