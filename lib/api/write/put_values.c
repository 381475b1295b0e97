#include "api/write/put_values.h"

#include "attributes/list.h"

#define SLOTS 1024
#define MOST_VALUES (SLOTS / 2)

typedef struct swi_put_value {
    uint64_t generation; /* the slot is free unless this is the table's */
    uint64_t id, digest;
} slot;

/* The slot that has the id, or else a free one. */
static slot *slot_for(const swi_put_values *values, uint64_t id) {
    size_t at = (id >> 1) % SLOTS;
    while (values->slots[at].generation == values->generation && values->slots[at].id != id)
        at = (at + 1) % SLOTS;
    return &values->slots[at];
}

sw_status swi_note_put_value(void *context, const sw_attribute *value, sw_error *error) {
    const swi_values_of *of = context;
    swi_put_values *values = of->values;
    (void)error;
    if (!values->slots) {
        values->slots = swi_allocate_zeroed(SLOTS, sizeof(slot));
        values->generation = 1;
        if (!values->slots)
            return SW_OK;
    }
    if (values->count == MOST_VALUES)
        swi_put_values_clear(values);
    uint64_t id = swi_attribute_id(of->variable, swi_string(value->name));
    slot *found = slot_for(values, id);
    values->count += found->generation != values->generation;
    *found = (slot){values->generation, id, swi_attribute_digest(value)};
    return SW_OK;
}

sw_status swi_check_put_value(void *context, const sw_attribute *value, sw_error *error) {
    const swi_values_of *of = context;
    const swi_put_values *values = of->values;
    if (values->count == 0)
        return SW_OK;
    sw_string name = swi_string(value->name);
    const slot *found = slot_for(values, swi_attribute_id(of->variable, name));
    if (found->generation != values->generation || found->digest == swi_attribute_digest(value))
        return SW_OK;
    return swi_refuse_differing(name, error);
}

void swi_put_values_free(swi_put_values *values) {
    swi_free(values->slots);
}
