/* Spares repeated lookups the scan of the steps that no run covers, as a live or killed writer
 * leaves them. Each name marks two slots with the end of its last streak; other names can only
 * raise them, so the lower of the two bounds where the name can be. */
#include "native/names/lookup.h"
#include "native/names/scan.h"

#define SLOTS 16384
#define SHORT_TAIL 16

static uint64_t *slot_of(const swi_tail_marks *marks, uint64_t hash, int which) {
    return (uint64_t *)marks->slots.data + (hash >> (32 * which)) % SLOTS;
}

static sw_status mark(void *marks, sw_string name, sw_interval steps, sw_error *error) {
    uint64_t hash = swi_hash(name, 0);
    (void)error;
    *slot_of(marks, hash, 0) = *slot_of(marks, hash, 1) = steps.first + steps.count;
    return SW_OK;
}

static sw_status mark_up_to(swi_cache *cache, uint64_t from, uint64_t end, sw_error *error) {
    swi_tail_marks *marks = &cache->tail;
    if (marks->slots.size == 0 || marks->from != from) {
        SW_TRY(swi_bytes_allot(&marks->slots, SLOTS * sizeof(uint64_t), error));
        memset(marks->slots.data, 0, marks->slots.size);
        marks->from = marks->end = from;
    }
    return swi_visit_catalog(cache, (sw_string){"", 0}, &marks->end, end, UINT64_MAX, mark, marks,
                             error);
}

uint64_t swi_tail_end(swi_cache *cache, sw_string name, uint64_t end) {
    swi_tail_marks *marks = &cache->tail;
    uint64_t from = swi_manifest_end(&cache->manifest);
    if (end <= from + SHORT_TAIL || marks->lookups++ == 0 || marks->failed)
        return end;
    /* The scan itself will report the damage, if it gets that far. */
    sw_status status = mark_up_to(cache, from, end, &(sw_error){0});
    marks->failed = status != SW_OK && status != SW_E_DROPPED;
    if (status != SW_OK)
        return end;
    uint64_t hash = swi_hash(name, 0);
    return swi_max(from, swi_min(end, swi_min(*slot_of(marks, hash, 0), *slot_of(marks, hash, 1))));
}
