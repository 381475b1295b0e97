/* sw_copy_dataset, with progress, and so that an interrupt stops it. */
#ifndef TOOLS_TRANSFER_H
#define TOOLS_TRANSFER_H

#include "base/basics.h"

sw_status transfer_dataset(const char *source, const char *destination, bool force,
                           unsigned transfers, sw_copy_info *info, sw_error *error);

#endif
