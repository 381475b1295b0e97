/* A gather of streams from the ranks of a communicator to its rank 0, in pieces of bounded size.
 * Each piece carries its sender's vote.
 *
 * Every rank sends one stream in each round, however badly things have gone, so nobody is left
 * waiting. All buffers are made at the open, so that a lack of memory cannot stop that. */
#ifndef SWI_GATHER_H
#define SWI_GATHER_H

#include "base/times.h"
#include "net/comm.h"
#include "sort/merge.h"

#define SWI_CALLS 3

/* What a rank says of a round apart from its records. Votes are merged on the way to rank 0. */
typedef struct swi_vote {
    int64_t callers[SWI_CALLS];  /* for each sw_call, the lowest rank that made it, or SWI_NOBODY */
    uint64_t rejected_attribute; /* as in sw_round */
    uint64_t broken;             /* likewise */
    uint64_t features;           /* the bits that any rank's participant has set in `prepare` */
    uint32_t rolls;              /* some group's next data will start a new segment */
    swi_time_spread times;       /* at a close: of the ranks that have voted, but for rank 0 */
} swi_vote;

swi_vote swi_vote_of(sw_call call, int rank, bool broken);

/* SW_E_MISMATCH if the ranks made different calls. */
sw_status swi_check_calls(const swi_vote *vote, sw_error *error);

typedef struct swi_piece_head {
    swi_vote vote;
    uint64_t group_end; /* final in an aggregator's last piece */
    int32_t rank;       /* in the writer's communicator */
    int32_t kind;
} swi_piece_head;

typedef struct swi_stream {
    swi_source source;
    struct swi_gather *gather;
    char *buffer;
    swi_piece_head head; /* of the latest piece */
    bool ended;
} swi_stream;

typedef struct swi_gather {
    sw_comm *comm;
    int world_rank;
    swi_vote *vote;
    size_t piece_size, used;
    char *buffers;
    swi_stream *streams; /* on rank 0: one for each rank, its own unused */
} swi_gather;

sw_status swi_gather_init(swi_gather *gather, sw_comm *comm, int world_rank, swi_vote *vote,
                          sw_error *error);
void swi_gather_free(swi_gather *gather);

sw_status swi_send(swi_gather *gather, sw_string bytes, sw_error *error);
sw_status swi_send_record(swi_gather *gather, sw_string key, sw_string body, sw_error *error);

/* Ends the stream; unless `status` is SW_OK, with the failure in *error. Returns the result. */
sw_status swi_send_end(swi_gather *gather, sw_status status, uint64_t group_end, sw_error *error);

/* Rank 0 brackets its reading with these. The first waits for all ranks and gives the failure of
 * the lowest that has one already; the second drops what is left. */
sw_status swi_gather_begin(swi_gather *gather, sw_status status, sw_error *error);
void swi_gather_end(swi_gather *gather);

#endif
