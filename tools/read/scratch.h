/* Reusable memory. What cannot be cut into pieces, such as a local block, may be larger than
 * memory; it then lives in a temporary file, of which little is resident at a time. */
#ifndef TOOLS_SCRATCH_H
#define TOOLS_SCRATCH_H

#include <pthread.h>
#include <stdatomic.h>

#include "base/basics.h"

/* All zeros is empty. */
typedef struct scratch {
    char *data;
    size_t size;
    bool large, mapped;
    pthread_t trimmer;
    atomic_bool ending;
} scratch;

/* Makes room for `size` bytes; the old contents are lost. The file goes in `folder`, or in
 * TMPDIR if it cannot be mapped there. Failing both, or with `folder` NULL, memory is used. */
sw_status scratch_reserve(scratch *space, size_t size, const char *folder, sw_error *error);
void scratch_release(scratch *space);

const char *temporary_folder(void);

#endif
