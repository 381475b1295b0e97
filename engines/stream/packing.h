/* The open step of one writer rank, as it is put into a parcel. */
#ifndef STREAM_PACKING_H
#define STREAM_PACKING_H

#include "queue.h"

typedef struct stream_packing {
    stream_queue *queue;
    uint64_t limit; /* on the data of a step */
    const char *limit_name;
    stream_parcel *parcel; /* NULL until something is put */
    swi_bytes index, record;
    size_t unserved; /* bytes copied since the readers were last served */

    /* On rank 0. */
    swi_bytes table;
    swi_bytes attributes; /* the dataset's */
    bool attributes_changed;
} stream_packing;

/* Measures a put, and gives SW_E_FULL if the step has no room for it. */
sw_status swi_stream_check_fits(const stream_packing *self, const sw_engine_put *put,
                                uint64_t *size, sw_error *error);

sw_status swi_stream_pack_block(stream_packing *self, const sw_engine_put *put, uint64_t size,
                                sw_error *error);

/* Gives rank 0 the variables and attributes that the ranks have agreed on. */
sw_store_observer swi_stream_packing_observer(stream_packing *self);

/* The bytes that the finished parcel would send, pushed or not. */
uint64_t swi_stream_packed_size(const stream_packing *self, bool pushed);

/* Completes self->parcel. */
sw_status swi_stream_seal(stream_packing *self, uint64_t step, stream_parcel_kind kind,
                          sw_error *error);

/* Forgets the step, but not the dataset's attributes. */
void swi_stream_packing_clear(stream_packing *self);
void swi_stream_packing_free(stream_packing *self);

#endif
