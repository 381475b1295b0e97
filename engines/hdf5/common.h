/* What every file of the engine uses. */
#ifndef HDF5_COMMON_H
#define HDF5_COMMON_H

#include "../common/buffer.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "records are stored as in memory");

#define NONE UINT64_MAX

#endif
