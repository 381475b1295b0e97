/* The attributes of the definitions that this rank has put and undefined in the open
 * step, so that a later put of the name which contradicts them is refused at once.
 *
 * It holds only digests, and only the most recent. What it has forgotten, the store still finds at
 * the end of the step, which then fails. All zero is empty. */
#ifndef SWI_PUT_VALUES_H
#define SWI_PUT_VALUES_H

#include "base/bytes.h"

typedef struct swi_put_values {
    struct swi_put_value *slots;
    uint64_t generation;
    size_t count;
} swi_put_values;

static inline void swi_put_values_clear(swi_put_values *values) {
    values->generation += values->count > 0;
    values->count = 0;
}

/* Those of one variable. */
typedef struct swi_values_of {
    swi_put_values *values;
    sw_string variable;
} swi_values_of;

/* Two sw_attribute_visitor, whose context is an swi_values_of. The first cannot fail, and the
 * second gives SW_E_MISMATCH. */
sw_status swi_note_put_value(void *context, const sw_attribute *value, sw_error *error);
sw_status swi_check_put_value(void *context, const sw_attribute *value, sw_error *error);

void swi_put_values_free(swi_put_values *values);

#endif
