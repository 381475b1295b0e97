/* The open step of one writer rank, as it is put into a parcel.
 *
 * All the memory that a step takes is found before the store accepts it, since a failure after that
 * would end the stream. */
#ifndef STREAM_PACKING_H
#define STREAM_PACKING_H

#include "queue.h"

typedef struct stream_packing {
    stream_queue *queue;
    uint64_t limit; /* on the data of a step */
    const char *limit_name;
    stream_parcel *parcel; /* NULL until something is put */
    buffer index;
    size_t unserved; /* bytes copied since the readers were last served */

    /* On rank 0. The dataset's attributes are kept whole, so that changes made in a discarded step
     * still reach the readers. */
    buffer table;
    buffer attributes, proposed_attributes;
    bool attributes_unsent, has_proposal;
} stream_packing;

void swi_stream_packing_start(stream_packing *self, stream_queue *queue, uint64_t limit,
                              const char *limit_name);

/* Measures a put, and gives SW_E_FULL if the step has no room for it. */
sw_status swi_stream_check_fits(const stream_packing *self, const sw_engine_put *put,
                                uint64_t *size, sw_error *error);

sw_status swi_stream_pack_block(stream_packing *self, const sw_engine_put *put, uint64_t size,
                                sw_error *error);

/* Allocates what sealing and posting take. The observer keeps it so. */
sw_status swi_stream_prepare_to_seal(stream_packing *self, sw_error *error);

/* Gives rank 0 the variables and attributes that the ranks agree on. */
sw_observer swi_stream_packing_observer(stream_packing *self);

/* After a round that the store has accepted. */
void swi_stream_accept_attributes(stream_packing *self);

/* The bytes that the finished parcel would send, pushed or not. */
uint64_t swi_stream_packed_size(const stream_packing *self, bool pushed);

/* Completes self->parcel, which is prepared for it. */
void swi_stream_seal(stream_packing *self, uint64_t step, stream_parcel_kind kind);

/* Forgets the step, but not the dataset's attributes. */
void swi_stream_packing_clear(stream_packing *self);

/* Between steps: frees the steps that readers have released, and all spare memory. */
sw_status swi_stream_packing_shrink(stream_packing *self, sw_error *error);

void swi_stream_packing_free(stream_packing *self);

#endif
