#include "agree/gather.h"

#include <inttypes.h>

#include "base/system.h"

#define ALL_PIECES SWI_MIB
#define LEAST_PIECE (4 * SWI_KIB)
#define MOST_PIECE (128 * SWI_KIB)

enum {
    MORE,
    LAST,
    FAILED /* its contents are an sw_error */
};

/* ---- Votes ---- */

swi_vote swi_vote_of(sw_call call, int rank, bool broken) {
    swi_vote vote = {{SWI_NOBODY, SWI_NOBODY, SWI_NOBODY}, .broken = broken};
    vote.callers[call] = rank;
    return vote;
}

static void merge_votes(swi_vote *own, const swi_vote *other) {
    own->features |= other->features;
    for (int call = 0; call < SWI_CALLS; call++)
        if (other->callers[call] < own->callers[call])
            own->callers[call] = other->callers[call];
    own->broken |= other->broken;
    own->rolls |= other->rolls;
    swi_spread_merge(&own->times, &other->times);
    if (!own->rejected_attribute)
        own->rejected_attribute = other->rejected_attribute;
}

sw_status swi_check_calls(const swi_vote *vote, sw_error *error) {
    static const char *const names[SWI_CALLS] = {"end_step or cancel_step", "sync", "close"};
    const int64_t *callers = vote->callers;
    for (int a = 0; a < SWI_CALLS; a++)
        for (int b = a + 1; b < SWI_CALLS; b++) {
            if (callers[a] == SWI_NOBODY || callers[b] == SWI_NOBODY)
                continue;
            sw_fail(error, SW_E_MISMATCH, 0,
                    "ranks made different collective calls: rank %" PRId64
                    " called %s, but rank %" PRId64 " called %s",
                    callers[a], names[a], callers[b], names[b]);
            error->rank = (int)callers[b];
            return SW_E_MISMATCH;
        }
    return SW_OK;
}

sw_status sw_round_agree(sw_comm *comm, sw_round *round, sw_error *error) {
    swi_vote vote = swi_vote_of(round->call, comm->rank, false);
    int64_t lowest[SWI_CALLS + 1];
    memcpy(lowest, vote.callers, sizeof vote.callers);
    lowest[SWI_CALLS] = round->failure ? comm->rank : SWI_NOBODY;
    SW_TRY(comm->minimum(comm, lowest, SWI_CALLS + 1, error));
    memcpy(vote.callers, lowest, sizeof vote.callers);
    round->closed = vote.callers[SW_CALL_CLOSE] != SWI_NOBODY;
    SW_TRY(swi_check_calls(&vote, error));
    if (round->failure)
        *error = *round->failure;
    return swi_spread_failure(comm, lowest[SWI_CALLS], error);
}

/* ---- Streams ---- */

static sw_status receive_piece(swi_source *source, sw_error *error) {
    swi_stream *stream = (swi_stream *)source;
    swi_gather *gather = stream->gather;
    size_t size;
    if (stream->ended)
        return SW_OK;
    stream->ended = true;
    double start = swi_now();
    sw_status status = gather->comm->receive(gather->comm, (int)(stream - gather->streams),
                                             stream->buffer, gather->piece_size, &size, error);
    swi_count_since(SW_COUNT_WAIT_NANOSECONDS, start);
    gather->vote->broken |= status != SW_OK;
    SW_TRY(status);
    memcpy(&stream->head, stream->buffer, sizeof stream->head);
    merge_votes(gather->vote, &stream->head.vote);
    stream->ended = stream->head.kind != MORE;
    if (stream->head.kind == FAILED) {
        memcpy(error, stream->buffer + sizeof stream->head, sizeof *error);
        return error->status;
    }
    source->window = (sw_string){stream->buffer + sizeof stream->head, size - sizeof stream->head};
    return SW_OK;
}

sw_status swi_gather_init(swi_gather *gather, sw_comm *comm, int world_rank, swi_vote *vote,
                          sw_error *error) {
    size_t ranks = (size_t)comm->size;
    size_t piece_size = swi_min(swi_max(ALL_PIECES / ranks, LEAST_PIECE), MOST_PIECE);
    *gather = (swi_gather){comm, world_rank, vote, piece_size, sizeof(swi_piece_head), NULL, NULL};
    if (ranks == 1)
        return SW_OK;
    gather->buffers = swi_allocate_zeroed(comm->rank == 0 ? ranks - 1 : 1, piece_size);
    if (comm->rank == 0)
        gather->streams = swi_allocate_zeroed(ranks, sizeof(swi_stream));
    if (!gather->buffers || (comm->rank == 0 && !gather->streams))
        return SW_NO_MEMORY(error);
    for (size_t rank = 1; gather->streams && rank < ranks; rank++)
        gather->streams[rank] = (swi_stream){.source = {.refill = receive_piece, .tag = rank},
                                             .gather = gather,
                                             .buffer = gather->buffers + (rank - 1) * piece_size};
    return SW_OK;
}

void swi_gather_free(swi_gather *gather) {
    for (int rank = 1; gather->streams && rank < gather->comm->size; rank++)
        swi_bytes_free(&gather->streams[rank].source.key_copy);
    swi_free(gather->streams);
    swi_free(gather->buffers);
}

/* A last piece needs no pacing: its sender goes on to wait for the verdict. */
static sw_status send_piece(swi_gather *gather, int kind, uint64_t group_end, sw_error *error) {
    swi_piece_head head = {*gather->vote, group_end, gather->world_rank, kind};
    size_t size = gather->used;
    memcpy(gather->buffers, &head, sizeof head);
    gather->used = sizeof head;
    double start = swi_now();
    sw_status status =
        gather->comm->send(gather->comm, 0, gather->buffers, size, kind == MORE, error);
    swi_count_since(SW_COUNT_WAIT_NANOSECONDS, start);
    gather->vote->broken |= status != SW_OK;
    return status;
}

sw_status swi_send(swi_gather *gather, sw_string bytes, sw_error *error) {
    while (bytes.size > 0) {
        if (gather->used == gather->piece_size)
            SW_TRY(send_piece(gather, MORE, 0, error));
        size_t taken = swi_min(bytes.size, gather->piece_size - gather->used);
        memcpy(gather->buffers + gather->used, bytes.data, taken);
        gather->used += taken;
        bytes = (sw_string){bytes.data + taken, bytes.size - taken};
    }
    return SW_OK;
}

static sw_status send_blob(swi_gather *gather, sw_string blob, sw_error *error) {
    char size[SWI_VARINT_MAX];
    SW_TRY(swi_send(gather, (sw_string){size, (size_t)(swi_put_varint(size, blob.size) - size)},
                    error));
    return swi_send(gather, blob, error);
}

sw_status swi_send_record(swi_gather *gather, sw_string key, sw_string body, sw_error *error) {
    SW_TRY(send_blob(gather, key, error));
    return send_blob(gather, body, error);
}

sw_status swi_send_end(swi_gather *gather, sw_status status, uint64_t group_end, sw_error *error) {
    if (status == SW_OK)
        return send_piece(gather, LAST, group_end, error);
    if (error->rank < 0)
        error->rank = gather->world_rank;
    memcpy(gather->buffers + sizeof(swi_piece_head), error, sizeof *error);
    gather->used = sizeof(swi_piece_head) + sizeof *error;
    SW_TRY(send_piece(gather, FAILED, group_end, error));
    return status;
}

sw_status swi_gather_begin(swi_gather *gather, sw_status status, sw_error *error) {
    for (int rank = 1; rank < gather->comm->size; rank++) {
        swi_stream *stream = &gather->streams[rank];
        sw_error later;
        stream->ended = false;
        stream->source.window.size = 0;
        sw_status received = receive_piece(&stream->source, status == SW_OK ? error : &later);
        status = status == SW_OK ? received : status;
    }
    return status;
}

void swi_gather_end(swi_gather *gather) {
    sw_error later;
    for (int rank = 1; rank < gather->comm->size; rank++)
        while (!gather->streams[rank].ended)
            (void)receive_piece(&gather->streams[rank].source, &later);
}
