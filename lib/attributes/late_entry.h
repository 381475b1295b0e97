/* A late entry is the attribute of the dataset that stores one variable's late attributes (see
 * agree/late.h). Its value is a row of uint8: the variable's name and a set of changes, as two
 * blobs. */
#ifndef SWI_LATE_ENTRY_H
#define SWI_LATE_ENTRY_H

#include "attributes/prefixed_name.h"

/* Returns false if `entry` is NULL or has another form, as it may if a program used that name. */
bool swi_parse_late_entry(const sw_attribute *entry, sw_string *variable, sw_string *changes);

#endif
