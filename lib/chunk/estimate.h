/* Tells, for a fraction of the cost of compressing, how small some bytes could get at best. */
#ifndef SWI_CHUNK_ESTIMATE_H
#define SWI_CHUNK_ESTIMATE_H

#include "base/bytes.h"

/* The bytes are up to 16 `planes` of equal size, and at least 512 in all. It errs on the small
 * side. */
size_t swi_estimate_compressed(sw_string bytes, size_t planes);

#endif
