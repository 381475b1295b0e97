/* What this process uses, and limits on it. */
#ifndef SUPPORT_USAGE_H
#define SUPPORT_USAGE_H

#include <stddef.h>
#include <stdint.h>

size_t open_descriptors(void);

/* Bytes allocated and not yet freed. Unlike the resident size, this is exact and repeatable. */
size_t heap_in_use(void);

/* Bytes that read calls have returned so far. */
uint64_t bytes_read(void);

/* Sets the soft limit on an RLIMIT_* resource, and returns the one before. Passing RLIMIT_FSIZE
 * then gives EFBIG, not a signal. */
uint64_t set_limit(int resource, uint64_t limit);

#endif
