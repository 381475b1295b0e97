/* Bytes that one step needs: the newest in bounded memory, the rest in a nameless scratch file. */
#ifndef HDF5_SPOOL_H
#define HDF5_SPOOL_H

#include "common.h"

/* Empty if all but the first two members are zero. */
typedef struct spool {
    const char *beside; /* the path of the output, in whose folder the scratch file goes */
    size_t limit;
    buffer tail;
    uint64_t spilled;
    sw_file scratch;
} spool;

void spool_free(spool *self);
void spool_clear(spool *self);

uint64_t spool_size(const spool *self);

sw_status spool_append(spool *self, const void *data, size_t size, sw_error *error);
sw_status spool_read(const spool *self, uint64_t offset, void *data, size_t size, sw_error *error);
sw_status spool_overwrite(spool *self, uint64_t offset, const void *data, size_t size,
                          sw_error *error);

/* Moves what is in memory to the file. */
sw_status spool_spill(spool *self, sw_error *error);

#endif
