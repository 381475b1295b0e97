/* The stream engine's reader. It holds one step, from the wait that brings it to the next wait. */
#ifndef STREAM_READER_H
#define STREAM_READER_H

#include <pthread.h>
#include <stdatomic.h>
#include <sys/types.h>

#include "contents.h"

typedef struct stream_reader {
    sw_charge charge;
    /* Threads may share a reader, so every call takes this. */
    pthread_mutex_t lock;
    pid_t process; /* a forked child must not use its parent's MPI */
    stream_inbox inbox;
    stream_contents contents;
    buffer attributes; /* the dataset's */

    _Atomic uint64_t steps; /* one more than the number of the last step that came */
    uint64_t first_missed;  /* the steps from here to the last that came were discarded */
    bool holds;             /* the last step that came can still be read */
    bool has_arrival;       /* the next is in the inbox, but not yet taken in */
    bool closed;
    uint64_t writers_steps; /* once it has closed */
    sw_error failure;       /* after one, no step can be trusted to be the next */
} stream_reader;

extern const sw_reader_ops swi_stream_reader_ops;

static inline stream_reader *stream_lock(stream_reader *reader) {
    (void)pthread_mutex_lock(&reader->lock);
    return reader;
}

static inline void stream_unlock(stream_reader *const *reader) {
    (void)pthread_mutex_unlock(&(*reader)->lock);
}

/* Declares `name` as the reader, locked until the end of the block. */
#define LOCKED(name, reader)                                                                       \
    __attribute__((cleanup(stream_unlock))) stream_reader *const name = stream_lock(reader)

/* Says why a step cannot be read, unless it is the one held. */
sw_status swi_stream_check_held(const stream_reader *reader, uint64_t step, sw_error *error);

/* Fails in a forked child. */
sw_status swi_stream_check_process(const stream_reader *reader, sw_error *error);

/* In array.c: as in sw_reader_ops. */
sw_status swi_stream_array_open(void *reader, uint64_t step, const char *name, uint64_t index,
                                void **array, sw_array_info *info, sw_error *error);
void swi_stream_array_close(void *array);
sw_status swi_stream_array_attributes(void *array, sw_attribute_visitor visit, void *context,
                                      sw_error *error);
sw_status swi_stream_blocks_open(void *array, const sw_block_filter *filter, void **blocks,
                                 sw_error *error);
sw_status swi_stream_blocks_next(void *blocks, const sw_block_info **block, sw_error *error);
sw_status swi_stream_blocks_read(void *blocks, const sw_region *region, sw_error *error);
void swi_stream_blocks_close(void *blocks);

#endif
