/* Streams from the ranks of a communicator to its rank 0, in pieces of a bounded size. Every rank
 * sends one stream in each round, however badly things have gone, so nobody is left waiting; and
 * all buffers are made at open, so that a lack of memory cannot stop it. */
#ifndef SWI_CHANNEL_H
#define SWI_CHANNEL_H

#include "comm/comm.h"
#include "sort/merge.h"

/* What a rank knows of the round: its own part, and that of all who have sent to it. */
typedef struct swi_tidings {
    swi_callers callers;
    uint64_t rejected_attribute;
    uint64_t broken;
} swi_tidings;

typedef struct swi_piece_head {
    swi_tidings tidings;
    uint64_t shard_end; /* final in an aggregator's last piece */
    int32_t rank;       /* in the writer's communicator */
    int32_t kind;
} swi_piece_head;

typedef struct swi_stream {
    swi_source source;
    struct swi_channel *channel;
    char *buffer;
    swi_piece_head head; /* of the latest piece */
    bool ended;
} swi_stream;

typedef struct swi_channel {
    sw_comm *comm;
    int world_rank;
    swi_tidings *tidings;
    size_t piece_size, used;
    char *buffers;
    swi_stream *streams; /* on rank 0: one for each rank, its own unused */
} swi_channel;

sw_status swi_channel_init(swi_channel *channel, sw_comm *comm, int world_rank,
                           swi_tidings *tidings, sw_error *error);
void swi_channel_free(swi_channel *channel);

sw_status swi_send(swi_channel *channel, sw_string bytes, sw_error *error);
sw_status swi_send_record(swi_channel *channel, sw_string key, sw_string body, sw_error *error);

/* Ends the stream; unless `status` is SW_OK, with the failure in *error. Returns the result. */
sw_status swi_send_end(swi_channel *channel, sw_status status, uint64_t shard_end, sw_error *error);

/* Rank 0 brackets its reading with these. The first waits for all ranks and gives the failure of
 * the lowest that has one already; the second drops what is left. */
sw_status swi_receive_begin(swi_channel *channel, sw_status status, sw_error *error);
void swi_receive_end(swi_channel *channel);

#endif
