#include "attributes/late_entry.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/types.h"
#include "kernels/kernels.h"

/* A longer name is shortened to this and followed by its hash. The result is longer than any name
 * that is kept whole, so it cannot equal one. */
#define LONGEST_WHOLE 4000

void swi_name_late_entry(sw_string variable, swi_late_name *name) {
    size_t kept = swi_min(variable.size, LONGEST_WHOLE);
    while (kept < variable.size && (variable.data[kept] & 0xc0) == 0x80)
        kept--;
    char *at = swi_put(name->text, SW_LATE_PREFIX, sizeof SW_LATE_PREFIX - 1);
    at = swi_put(at, variable.data, kept);
    *at = '\0';
    if (kept < variable.size)
        (void)snprintf(at, sizeof name->text - (size_t)(at - name->text), "%016" PRIx64,
                       swi_hash(variable, 0));
}

bool swi_parse_late_entry(const sw_attribute *entry, sw_string *variable, sw_string *changes) {
    if (!entry || entry->type != SW_UINT8 || entry->ndim != 1)
        return false;
    swi_parser parser = swi_parse((sw_string){entry->data, entry->size});
    *variable = swi_take_blob(&parser);
    *changes = swi_take_blob(&parser);
    if (parser.failed || !swi_is_name(variable->data, variable->size))
        return false;
    swi_late_name name;
    swi_name_late_entry(*variable, &name);
    return strcmp(name.text, entry->name) == 0;
}
