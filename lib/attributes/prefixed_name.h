/* The reserved names under which the library stores something about a variable. */
#ifndef SWI_PREFIXED_NAME_H
#define SWI_PREFIXED_NAME_H

#include "base/bytes.h"

/* A correction is stored in its step as markers: variables that have one of these in front of the
 * corrected name. A marker is a row of uint8, which is empty unless the name is shortened, and then
 * has all of it. It has a fill value if the name need not be in the dataset. */
#define SWI_RELABELLED SW_CORRECTION_PREFIX "attrs:" /* its attributes are the new ones */
#define SWI_REMOVED SW_CORRECTION_PREFIX "removed:"
#define SWI_RENEWED SW_CORRECTION_PREFIX "renewed:" /* a removal beside it spares its step */

/* A longer name is shortened to this and followed by its hash. The result is longer than any name
 * that is kept whole, so it cannot equal one. */
#define SWI_LONGEST_WHOLE 4000

typedef struct swi_prefixed_name {
    char text[SW_MAX_NAME + 1];
} swi_prefixed_name;

void swi_prefix_name(const char *prefix, sw_string variable, swi_prefixed_name *name);

/* What follows the prefix; or NULL if the name lacks that. */
static inline const char *swi_after_prefix(const char *prefix, const char *name) {
    return strncmp(name, prefix, strlen(prefix)) == 0 ? name + strlen(prefix) : NULL;
}

#endif
