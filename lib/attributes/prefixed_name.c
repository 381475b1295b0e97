#include "attributes/prefixed_name.h"

#include <inttypes.h>
#include <stdio.h>

#include "kernels/kernels.h"

void swi_prefix_name(const char *prefix, sw_string variable, swi_prefixed_name *name) {
    size_t kept = swi_min(variable.size, SWI_LONGEST_WHOLE);
    while (kept < variable.size && (variable.data[kept] & 0xc0) == 0x80)
        kept--;
    char *at = swi_put(swi_put(name->text, prefix, strlen(prefix)), variable.data, kept);
    *at = '\0';
    if (kept < variable.size)
        (void)snprintf(at, sizeof name->text - (size_t)(at - name->text), "%016" PRIx64,
                       swi_hash(variable, 0));
}
