#include "native/write/channel.h"

#include "base/system.h"

#define ALL_PIECES SWI_MIB
#define LEAST_PIECE (4 * SWI_KIB)
#define MOST_PIECE (128 * SWI_KIB)

enum {
    MORE,
    LAST,
    FAILED /* its contents are an sw_error */
};

static void take_in(swi_tidings *own, const swi_tidings *other) {
    for (int call = 0; call < SWI_CALLS; call++)
        if (other->callers.rank[call] < own->callers.rank[call])
            own->callers.rank[call] = other->callers.rank[call];
    own->broken |= other->broken;
    if (!own->rejected_attribute)
        own->rejected_attribute = other->rejected_attribute;
}

static sw_status receive_piece(swi_source *source, sw_error *error) {
    swi_stream *stream = (swi_stream *)source;
    swi_channel *channel = stream->channel;
    size_t size;
    if (stream->ended)
        return SW_OK;
    stream->ended = true;
    double start = swi_now();
    sw_status status = channel->comm->receive(channel->comm, (int)(stream - channel->streams),
                                              stream->buffer, channel->piece_size, &size, error);
    swi_count_since(SW_COUNT_WAIT_NANOSECONDS, start);
    channel->tidings->broken |= status != SW_OK;
    SW_TRY(status);
    memcpy(&stream->head, stream->buffer, sizeof stream->head);
    take_in(channel->tidings, &stream->head.tidings);
    stream->ended = stream->head.kind != MORE;
    if (stream->head.kind == FAILED) {
        memcpy(error, stream->buffer + sizeof stream->head, sizeof *error);
        return error->status;
    }
    source->window = (sw_string){stream->buffer + sizeof stream->head, size - sizeof stream->head};
    return SW_OK;
}

sw_status swi_channel_init(swi_channel *channel, sw_comm *comm, int world_rank,
                           swi_tidings *tidings, sw_error *error) {
    size_t ranks = (size_t)comm->size;
    size_t piece_size = swi_min(swi_max(ALL_PIECES / ranks, LEAST_PIECE), MOST_PIECE);
    *channel =
        (swi_channel){comm, world_rank, tidings, piece_size, sizeof(swi_piece_head), NULL, NULL};
    if (ranks == 1)
        return SW_OK;
    channel->buffers = swi_allocate_zeroed(comm->rank == 0 ? ranks - 1 : 1, piece_size);
    if (comm->rank == 0)
        channel->streams = swi_allocate_zeroed(ranks, sizeof(swi_stream));
    if (!channel->buffers || (comm->rank == 0 && !channel->streams))
        return SW_NO_MEMORY(error);
    for (size_t rank = 1; channel->streams && rank < ranks; rank++)
        channel->streams[rank] = (swi_stream){.source = {.refill = receive_piece, .tag = rank},
                                              .channel = channel,
                                              .buffer = channel->buffers + (rank - 1) * piece_size};
    return SW_OK;
}

void swi_channel_free(swi_channel *channel) {
    for (int rank = 1; channel->streams && rank < channel->comm->size; rank++)
        swi_bytes_free(&channel->streams[rank].source.key_copy);
    swi_free(channel->streams);
    swi_free(channel->buffers);
}

/* A last piece needs no pacing: its sender goes on to wait for the verdict. */
static sw_status send_piece(swi_channel *channel, int kind, uint64_t shard_end, sw_error *error) {
    swi_piece_head head = {*channel->tidings, shard_end, channel->world_rank, kind};
    size_t size = channel->used;
    memcpy(channel->buffers, &head, sizeof head);
    channel->used = sizeof head;
    double start = swi_now();
    sw_status status =
        channel->comm->send(channel->comm, 0, channel->buffers, size, kind == MORE, error);
    swi_count_since(SW_COUNT_WAIT_NANOSECONDS, start);
    channel->tidings->broken |= status != SW_OK;
    return status;
}

sw_status swi_send(swi_channel *channel, sw_string bytes, sw_error *error) {
    while (bytes.size > 0) {
        if (channel->used == channel->piece_size)
            SW_TRY(send_piece(channel, MORE, 0, error));
        size_t taken = swi_min(bytes.size, channel->piece_size - channel->used);
        memcpy(channel->buffers + channel->used, bytes.data, taken);
        channel->used += taken;
        bytes = (sw_string){bytes.data + taken, bytes.size - taken};
    }
    return SW_OK;
}

static sw_status send_blob(swi_channel *channel, sw_string blob, sw_error *error) {
    char size[SWI_VARINT_MAX];
    SW_TRY(swi_send(channel, (sw_string){size, (size_t)(swi_put_varint(size, blob.size) - size)},
                    error));
    return swi_send(channel, blob, error);
}

sw_status swi_send_record(swi_channel *channel, sw_string key, sw_string body, sw_error *error) {
    SW_TRY(send_blob(channel, key, error));
    return send_blob(channel, body, error);
}

sw_status swi_send_end(swi_channel *channel, sw_status status, uint64_t shard_end,
                       sw_error *error) {
    if (status == SW_OK)
        return send_piece(channel, LAST, shard_end, error);
    if (error->rank < 0)
        error->rank = channel->world_rank;
    memcpy(channel->buffers + sizeof(swi_piece_head), error, sizeof *error);
    channel->used = sizeof(swi_piece_head) + sizeof *error;
    SW_TRY(send_piece(channel, FAILED, shard_end, error));
    return status;
}

sw_status swi_receive_begin(swi_channel *channel, sw_status status, sw_error *error) {
    for (int rank = 1; rank < channel->comm->size; rank++) {
        swi_stream *stream = &channel->streams[rank];
        sw_error later;
        stream->ended = false;
        stream->source.window.size = 0;
        sw_status received = receive_piece(&stream->source, status == SW_OK ? error : &later);
        status = status == SW_OK ? received : status;
    }
    return status;
}

void swi_receive_end(swi_channel *channel) {
    sw_error later;
    for (int rank = 1; rank < channel->comm->size; rank++)
        while (!channel->streams[rank].ended)
            (void)receive_piece(&channel->streams[rank].source, &later);
}
