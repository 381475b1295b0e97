/* Attributes as bytes. A set is a (name, value) record for each, sorted by name; in a set of
 * changes, an empty value removes its name. */
#ifndef SWI_ATTRIBUTE_SET_H
#define SWI_ATTRIBUTE_SET_H

#include "base/bytes.h"

void swi_add_attribute(swi_bytes *set, const sw_attribute *attribute);

/* Replaces *result by `set` with the changes made, and *effective by those that changed anything.
 */
sw_status swi_set_apply(sw_string set, sw_string changes, swi_bytes *result, swi_bytes *effective,
                        sw_error *error);

/* Replaces *result by the union of two sets of changes. If they differ on a name, *conflict is set
 * to it, and otherwise is empty. */
sw_status swi_set_unite(sw_string a, sw_string b, swi_bytes *result, sw_string *conflict,
                        sw_error *error);

/* Decodes each attribute in turn; a removal has type 0. */
sw_status swi_set_visit(sw_string set, sw_attribute_visitor visit, void *context, sw_error *error);

#endif
