/* A late entry is the attribute of the dataset that stores one variable's late attributes (see
 * agree/late.h). Its value is a row of uint8: the variable's name and a set of changes, as two
 * blobs. */
#ifndef SWI_LATE_ENTRY_H
#define SWI_LATE_ENTRY_H

#include "base/bytes.h"

typedef struct swi_late_name {
    char text[SW_MAX_NAME + 1];
} swi_late_name;

void swi_name_late_entry(sw_string variable, swi_late_name *name);

/* Returns false if `entry` is NULL or has another form, as it may if a program used that name. */
bool swi_parse_late_entry(const sw_attribute *entry, sw_string *variable, sw_string *changes);

#endif
