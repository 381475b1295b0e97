/* The description of every type: static for those of stepwell.h, and in a table of the whole
 * process for those that are made. The table takes no lock, so it survives a fork, and only grows.
 */
#ifndef SWI_TYPE_TABLE_H
#define SWI_TYPE_TABLE_H

#include "base/bytes.h"

/* The type of exactly that name, or 0 if none has been made. */
sw_type swi_find_type(sw_string name);

/* Enters a copy of the description, unless its name is there already. */
sw_status swi_add_type(const sw_type_info *draft, sw_type *type, sw_error *error);

#endif
