/* Translates ADIOS2's settings into Stepwell's own parameters. This is all that lib sees of it.
 *
 * The result is a JSON object that a user could have written, with the documented keys and values
 * only, and the caller applies it like any other. Each of its members has the line of what it came
 * from. Nothing here changes a setting, and a mistake is reported in ADIOS2's terms. */
#ifndef SWI_COMPAT_TRANSLATE_H
#define SWI_COMPAT_TRANSLATE_H

#include "json/json.h"

/* What the translations for one open pass on to later ones. It starts as all zero, and only
 * compat/ looks inside. */
typedef struct swi_compat_state {
    bool ignored[192]; /* for each of ADIOS2's keys, whether it was given and had no effect */
    bool is_bp4;       /* the latest engine named was BP3 or BP4 */
    bool is_staging;   /* it was one of ADIOS2's own that become a stream */
    char stream[11]
               [24]; /* the stream engine's options as JSON values; empty where none was given */
    enum {
        SWI_TIMEOUT_NONE,
        SWI_TIMEOUT_OF_ENGINE,
        SWI_TIMEOUT_GIVEN
    } open_timeout; /* what has set that key */
} swi_compat_state;

/* The open that a translation is for, on which the meaning of some keys depends. */
typedef struct swi_compat_open {
    const char *engine;         /* as the parameters so far have it */
    const char *default_engine; /* for this dataset's path, or NULL for the native format's */
    uint64_t ranks;
    bool may_append;
    swi_compat_state *state;
} swi_compat_open;

/* Translates the value of the key "adios2". The keys of `siblings`, the object that holds it, win
 * and so are left out. Release *params with cJSON_Delete, also on failure. */
sw_status swi_compat_translate(const cJSON *section, const cJSON *siblings, swi_compat_open open,
                               cJSON **params, swi_diagnostic *diag);

/* Whether a parameter file is ADIOS2's XML or YAML, by how it starts or else by its extension. */
bool swi_compat_is_file(const char *path, sw_string text);

/* Translates the IO named `io` in such a file, or its only one if `io` is NULL. A file that lacks
 * the IO is an error, unless `in_code`, the program's own parameters, has the key "adios2". Release
 * *params with cJSON_Delete, also on failure; it is NULL if the file sets nothing. */
sw_status swi_compat_translate_file(const char *path, sw_string text, const char *io,
                                    sw_string in_code, swi_compat_open open, cJSON **params,
                                    swi_diagnostic *diag);

/* Appends all IOs of such a file, as sw_read_adios2_file gives them. */
sw_status swi_compat_print_file(const char *path, sw_string text, swi_bytes *json,
                                swi_diagnostic *diag);

/* Appends a value for the key "adios2" that lists the keys that had no effect, if any had none. */
void swi_compat_print_ignored(const swi_compat_state *state, swi_bytes *json);

#endif
