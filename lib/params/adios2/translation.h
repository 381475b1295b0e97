/* One section on its way into the values. It gets there through the ordinary keys, which check
 * their own limits. */
#ifndef SWI_PARAMS_ADIOS2_TRANSLATION_H
#define SWI_PARAMS_ADIOS2_TRANSLATION_H

#include "params/options.h"
#include "json/values.h"

/* Kinds of engine, as bits. */
enum {
    SWI_FOR_BP4 = 1, /* and BP3 */
    SWI_FOR_BP5 = 2,
    SWI_FOR_HDF5 = 4,
    SWI_FOR_STREAM = 8,
    SWI_FOR_NULL = 16,
    SWI_FOR_BP = SWI_FOR_BP4 | SWI_FOR_BP5,
    SWI_FOR_FILES = SWI_FOR_BP | SWI_FOR_HDF5
};

typedef struct swi_translation {
    swi_values *values;
    const cJSON *beside;
    swi_fault *fault;
    unsigned engine_kind;
    bool has_aggregators;
    bool heeded; /* the key at hand has had its effect */
} swi_translation;

/* ---- section.c ---- */

/* Sets one of our keys, on behalf of `cause`. It takes `value`, which is NULL without memory. */
sw_status swi_adios2_set(swi_translation *self, const cJSON *cause, const char *key, cJSON *value);

/* Sets engine_options to the queue. */
sw_status swi_adios2_set_queue(swi_translation *self, const cJSON *cause);

/* ---- keys.c ---- */

sw_status swi_adios2_read_parameters(swi_translation *self, const cJSON *parameters);

/* Checks the keys of an operator or a transport, and notes all but `heeded` as ignored. That list
 * ends with NULL. */
sw_status swi_adios2_ignore_others(swi_translation *self, const cJSON *object,
                                   const char *const *heeded);

/* Reads what swi_adios2_print lists. */
sw_status swi_adios2_read_ignored(swi_translation *self, const cJSON *names);

/* ---- operators.c ---- */

sw_status swi_adios2_read_operations(swi_translation *self, const cJSON *operations);

#endif
