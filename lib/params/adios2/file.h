/* ADIOS2's run-time files, reduced to the section (see section.h) of one IO. The syntax is checked
 * throughout, and the meaning only in that section. */
#ifndef SWI_PARAMS_ADIOS2_FILE_H
#define SWI_PARAMS_ADIOS2_FILE_H

#include "json/values.h"

struct swi_values;

typedef struct swi_adios2_format {
    /* Release *root with cJSON_Delete, also on failure. */
    sw_status (*parse)(swi_bytes *text, cJSON **root, swi_fault *fault);

    /* Sets *name for a child of the root that is an IO, and leaves it alone for any other. */
    sw_status (*name_of)(const cJSON *child, const char **name, swi_fault *fault);

    /* Fills `section`, an empty object. */
    sw_status (*reduce)(const cJSON *root, const cJSON *io, cJSON *section, swi_fault *fault);
} swi_adios2_format;

extern const swi_adios2_format swi_adios2_xml, swi_adios2_yaml;

/* Goes by the start of the UTF-8 text, or else by the path's extension. NULL means JSON. */
const swi_adios2_format *swi_adios2_format_of(sw_string text, const char *path);

/* Sets the values from the IO named `io`, or if that is NULL from the only one. It may change
 * `text`. The absence of a named IO is an error only if it is `required`. */
sw_status swi_adios2_apply_file(const swi_adios2_format *format, swi_bytes *text, const char *io,
                                bool required, struct swi_values *values, swi_fault *fault);

#endif
