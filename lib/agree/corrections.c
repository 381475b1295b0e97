#include "agree/corrections.h"

#include <inttypes.h>

#include "attributes/prefixed_name.h"
#include "kernels/kernels.h"

void swi_note_name(swi_recent_names *recent, sw_string name, uint64_t step) {
    size_t at = recent->count++ % SWI_RECENT_NAMES;
    if (recent->count > SWI_RECENT_NAMES)
        recent->complete_from = recent->names[at].step + 1;
    recent->names[at].hash = swi_hash(name, 0);
    recent->names[at].step = step;
}

static bool may_be_recent(const swi_recent_names *recent, const char *name, uint64_t committed) {
    uint64_t hash = swi_hash(swi_string(name), 0);
    for (size_t at = 0; at < swi_min(recent->count, SWI_RECENT_NAMES); at++)
        if (recent->names[at].hash == hash && recent->names[at].step >= committed)
            return true;
    return recent->complete_from > committed;
}

sw_status swi_check_marker(const swi_recent_names *recent, const char *marker, uint64_t committed,
                           swi_step_lookup look_up, void *self, sw_error *error) {
    const char *relabelled = swi_after_prefix(SWI_RELABELLED, marker);
    const char *name = relabelled ? relabelled : swi_after_prefix(SWI_REMOVED, marker);
    bool comes_later = name && strcmp(name, marker) > 0;
    if (!name || comes_later || strlen(name) > SWI_LONGEST_WHOLE ||
        may_be_recent(recent, name, committed))
        return SW_OK;
    uint64_t put;
    uint64_t removed = 0;
    sw_status status = look_up(self, name, &put, error);
    if (status == SW_E_NO_VARIABLE)
        return SW_FAIL(error, status, "cannot %s variable %s: no step holds it",
                       relabelled ? "set attributes of" : "remove", swi_quote(name).text);
    if (status == SW_OK && relabelled) {
        swi_prefixed_name removal;
        swi_prefix_name(SWI_REMOVED, swi_string(name), &removal);
        status = look_up(self, removal.text, &removed, error);
        if (status == SW_OK && removed > put)
            return SW_FAIL(error, SW_E_NO_VARIABLE,
                           "cannot set attributes of variable %s: it was removed in step %" PRIu64,
                           swi_quote(name).text, removed);
    }
    return status == SW_E_NO_VARIABLE || status == SW_E_CORRUPT ? SW_OK : status;
}
