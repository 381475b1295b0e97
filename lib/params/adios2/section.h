/* The one mapping of ADIOS2's engines, keys and operators to the settings here.
 *
 * A section holds what ADIOS2 knows of one IO. It is the value of the key "adios2", and the form
 * to which its XML and YAML files are reduced:
 *   {"engine": "BP5", "parameters": {key: value}, "transports": [{"type": "File", key: value}],
 *    "operations": {variable: [{"type": "blosc", key: value}]}} */
#ifndef SWI_PARAMS_ADIOS2_SECTION_H
#define SWI_PARAMS_ADIOS2_SECTION_H

#include "json/json.h"

#define SWI_ADIOS2_MOST_KEYS 128

struct swi_values;

/* The stream engine's options as JSON values; empty where none was given. */
typedef struct swi_adios2_queue {
    char steps[24], full[24], timeout[24];
} swi_adios2_queue;

/* What a section leaves for later ones, and for the report. All zero is nothing. */
typedef struct swi_adios2 {
    bool ignored[SWI_ADIOS2_MOST_KEYS];
    bool named_bp4;
    swi_adios2_queue queue;
} swi_adios2;

/* The keys of `beside`, an object or NULL, win over what the section would make of them. */
sw_status swi_adios2_apply(const cJSON *section, const cJSON *beside, struct swi_values *values,
                           swi_fault *fault);

/* Appends a section that lists the keys that had no effect, if there were any. */
void swi_adios2_print(const swi_adios2 *state, swi_bytes *json);

#endif
