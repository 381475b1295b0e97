#include "attributes/late_entry.h"

#include "base/types.h"

bool swi_parse_late_entry(const sw_attribute *entry, sw_string *variable, sw_string *changes) {
    if (!entry || entry->type != SW_UINT8 || entry->ndim != 1)
        return false;
    swi_parser parser = swi_parse((sw_string){entry->data, entry->size});
    *variable = swi_take_blob(&parser);
    *changes = swi_take_blob(&parser);
    if (parser.failed || !swi_is_name(variable->data, variable->size))
        return false;
    swi_prefixed_name name;
    swi_prefix_name(SW_LATE_PREFIX, *variable, &name);
    return strcmp(name.text, entry->name) == 0;
}
