/* An omission is something that another program has put in HDF5 or BP, and Stepwell cannot read.
 * A command that goes through a whole file must name each, or it would lose data silently. */
#ifndef TOOLS_OMISSIONS_H
#define TOOLS_OMISSIONS_H

#include "cli/patterns.h"

/* `what` names the omission and its reason. `variable` is an attribute's owner, or NULL. */
typedef sw_status (*omission_visitor)(void *context, const char *variable, const char *what,
                                      sw_error *error);

bool is_bp(sw_reader *reader);

/* Whether it is BP, or another program's HDF5. A copy keeps the list, but has no omissions. */
bool is_foreign(sw_reader *reader);

/* Only the steps before this one can have omissions. Those of all of BP count as its step 0's. */
uint64_t omissions_end(sw_reader *reader);

/* Visits a step's omissions that concern the `picked` names, or all of them if that is NULL. */
sw_status visit_omissions(sw_reader *reader, uint64_t step, patterns *picked,
                          omission_visitor visit, void *context, sw_error *error);

/* Fails with SW_E_UNSUPPORTED, naming them, if an HDF5 file that Stepwell wrote has additions or
 * changes by another program, which reads do not show. Any other dataset passes. */
sw_status check_unedited(sw_reader *reader, sw_error *error);

#endif
