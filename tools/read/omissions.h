/* What another program has put in an HDF5 file and Stepwell cannot read. */
#ifndef TOOLS_OMISSIONS_H
#define TOOLS_OMISSIONS_H

#include "cli/patterns.h"

/* `variable` is NULL unless `what`, which includes the reason, is one of its attributes. */
typedef sw_status (*omission_visitor)(void *context, const char *variable, const char *what,
                                      sw_error *error);

/* Only such a file has omissions. A copy of it lacks nothing, though it keeps their list. */
bool is_foreign(sw_reader *reader);

/* Visits those of a step of such a file that bear on the picked names, or all if that is NULL. */
sw_status visit_omissions(sw_reader *reader, uint64_t step, patterns *picked,
                          omission_visitor visit, void *context, sw_error *error);

/* For an HDF5 file that Stepwell wrote: SW_E_UNSUPPORTED, naming them, if it has another program's
 * additions or changes, which reads do not show. SW_OK for any other dataset. */
sw_status check_unedited(sw_reader *reader, sw_error *error);

#endif
