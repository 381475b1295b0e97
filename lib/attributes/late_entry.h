/* The attribute of the dataset that holds one variable's late attributes. */
#ifndef SWI_LATE_ENTRY_H
#define SWI_LATE_ENTRY_H

#include "base/bytes.h"

typedef struct swi_late_name {
    char text[SW_MAX_NAME + 1];
} swi_late_name;

void swi_name_late_entry(sw_string variable, swi_late_name *name);

/* Replaces *elements by those of the entry, which is a row of uint8. */
sw_status swi_encode_late_entry(sw_string variable, sw_string changes, swi_bytes *elements,
                                sw_error *error);

/* False if `entry` is NULL or has another form, as a program's own attribute of that name may. */
bool swi_parse_late_entry(const sw_attribute *entry, sw_string *variable, sw_string *changes);

#endif
