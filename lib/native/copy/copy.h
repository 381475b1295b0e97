/* sw_copy_dataset, after its arguments have been checked. */
#ifndef SWI_COPY_H
#define SWI_COPY_H

#include <stepwell.h>

sw_status swi_copy_dataset(const char *source, const char *destination,
                           const sw_copy_options *options, sw_copy_info *info, sw_error *error);

#endif
