/* The open step of one writer rank, while it is being packed for sending.
 *
 * All the memory that a step takes is found before the ranks accept it, since a failure after that
 * would end the stream. */
#ifndef STREAM_PACKING_H
#define STREAM_PACKING_H

#include "options.h"
#include "queue.h"

typedef struct stream_packing {
    stream_queue *queue;
    const stream_options *options;
    buffer index;
    size_t unserved; /* bytes copied since the readers were last served */

    /* On rank 0. The dataset's attributes are kept whole, so that changes made in a discarded step
     * still reach the readers. */
    buffer table;
    buffer attributes, proposed_attributes;
    bool attributes_unsent, has_proposal;
} stream_packing;

/* It observes the agreement, which gives rank 0 the variables and attributes of each step. */
void swi_stream_packing_start(stream_packing *self, stream_queue *queue,
                              const stream_options *options, sw_agreement *agreement);

/* SW_E_FULL if the step has no room for the put. */
sw_status swi_stream_check_fits(const stream_packing *self, const sw_engine_put *put,
                                sw_error *error);

/* Each of its columns is packed as a block of its own. */
sw_status swi_stream_pack_block(stream_packing *self, const sw_engine_put *put, sw_error *error);

/* Allocates the memory for finishing and posting the step. The observer calls it again whenever it
 * adds to the step. */
sw_status swi_stream_packing_reserve(stream_packing *self, sw_error *error);

/* Makes the proposed attributes those of the dataset, after a round that the ranks have
 * accepted. */
void swi_stream_accept_attributes(stream_packing *self);

/* The bytes that the finished step would send, pushed or not. */
uint64_t swi_stream_packed_size(const stream_packing *self, bool pushed);

/* Adds the headers and the records to the open step, in memory that has been reserved for them. */
void swi_stream_packing_finish(stream_packing *self, uint64_t step, stream_step_kind kind);

/* Forgets the step, but not the dataset's attributes. */
void swi_stream_packing_clear(stream_packing *self);

void swi_stream_packing_free(stream_packing *self);

#endif
