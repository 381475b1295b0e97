#include "api/write/removals.h"

#include "kernels/kernels.h"

#define STATE ((uint64_t)3)
#define FIRST_SLOTS 64

/* The slot that has the hash, or else the empty one for it. */
static uint64_t *slot_for(const swi_bytes *slots, uint64_t hash) {
    uint64_t *all = (uint64_t *)slots->data;
    size_t mask = slots->size / sizeof *all - 1;
    size_t at = hash >> 2 & mask;
    while (all[at] && (all[at] ^ hash) & ~STATE)
        at = (at + 1) & mask;
    return &all[at];
}

swi_removal swi_removal_of(const swi_removals *removals, sw_string name) {
    return removals->count ? (swi_removal)(*slot_for(&removals->slots, swi_hash(name, 0)) & STATE)
                           : SWI_NOT_REMOVED;
}

static sw_status grow(swi_bytes *slots, sw_error *error) {
    SWI_AUTO(swi_bytes_free) swi_bytes larger = {0};
    SW_TRY(
        swi_bytes_resize(&larger, swi_max(2 * slots->size, FIRST_SLOTS * sizeof(uint64_t)), error));
    memset(larger.data, 0, larger.size);
    for (size_t at = 0; at < slots->size; at += sizeof(uint64_t)) {
        uint64_t entry = swi_load_u64(slots->data + at);
        if (entry)
            *slot_for(&larger, entry) = entry;
    }
    swi_bytes_swap(slots, &larger);
    return SW_OK;
}

sw_status swi_set_removal(swi_removals *removals, sw_string name, swi_removal state,
                          sw_error *error) {
    if (swi_removal_of(removals, name) == SWI_NOT_REMOVED) {
        if (removals->count == SW_MAX_REMOVALS)
            return SW_FAIL(error, SW_E_ARGUMENT, "a rank removes at most %zu names in one step",
                           SW_MAX_REMOVALS);
        if (2 * removals->count == removals->slots.size / sizeof(uint64_t))
            SW_TRY(grow(&removals->slots, error));
        removals->count++;
    }
    uint64_t hash = swi_hash(name, 0);
    *slot_for(&removals->slots, hash) = (hash & ~STATE) | state;
    return SW_OK;
}
