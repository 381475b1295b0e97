/* From an sw_block and the caller's buffer to a put that an engine can trust. */
#ifndef SWI_BLOCK_H
#define SWI_BLOCK_H

#include "base/bytes.h"

typedef struct swi_checked_put {
    sw_engine_put put;
    sw_view view;
    uint64_t count[SW_MAX_DIMS];
    int64_t strides[SW_MAX_DIMS];
} swi_checked_put;

/* The caller has set the put's type, layout and shape, and view.ndim, as defined. This sets the
 * rest of its place and its view, and the new shape if the block brings one. */
sw_status swi_check_block(const sw_block *block, const void *data, size_t size,
                          swi_checked_put *checked, sw_error *error);

#endif
