#include "queue.h"

/* What MPI keeps on either side for a message that has not been received. */
#define MESSAGE_COST (2 * KIB)

sw_status swi_stream_queue_start(stream_queue *queue, sw_link *link, sw_error *error) {
    queue->link = link;
    queue->open_peers = link->peers;
    queue->memory.kind = SW_MEMORY_QUEUE;
    TRY(buffer_resize(&queue->memory, (size_t)link->peers * sizeof *queue->peers, error));
    queue->peers = memset(queue->memory.data, 0, queue->memory.size);
    return SW_OK;
}

/* ---- Packed steps ---- */

static uint64_t cost_of(const stream_packed_step *packed) {
    return packed->bytes.capacity + packed->transfers.size / sizeof(sw_transfer) * MESSAGE_COST;
}

uint64_t swi_stream_message_cost(uint64_t size) {
    return size + stream_pieces_in(size) * MESSAGE_COST;
}

static sw_transfer *transfers_to(const stream_packed_step *packed, int reader) {
    return (sw_transfer *)packed->transfers.data + (size_t)reader * packed->slots;
}

static bool any_under_way(const sw_transfer *transfers, size_t count) {
    for (size_t i = count; i > 0; i--)
        if (transfers[i - 1])
            return true;
    return false;
}

static bool is_in_use(const stream_packed_step *packed) {
    return any_under_way(transfers_to(packed, 0), packed->transfers.size / sizeof(sw_transfer));
}

/* Transfers end in order as a rule, so this stops at the first that has not. */
static sw_status test_transfers(sw_link *link, sw_transfer *transfers, size_t count, bool *moved,
                                sw_error *error) {
    for (size_t i = 0; i < count; i++) {
        if (!transfers[i])
            continue;
        TRY(link->test(link, &transfers[i], error));
        if (transfers[i])
            break;
        *moved = true;
    }
    return SW_OK;
}

static void free_step(stream_packed_step *packed) {
    buffer_free(&packed->bytes);
    buffer_free(&packed->transfers);
    charged_free(packed);
}

static stream_packed_step *take_spare(stream_queue *queue) {
    stream_packed_step *packed = queue->spares;
    queue->spares = packed->next;
    queue->spare_cost -= cost_of(packed);
    packed->bytes.size = 0;
    return packed;
}

sw_status swi_stream_queue_shrink(stream_queue *queue, sw_error *error) {
    if (queue->open && queue->open->bytes.size == 0) {
        free_step(queue->open);
        queue->open = NULL;
    }
    TRY(swi_stream_queue_serve(queue, &(bool){false}, error));
    while (queue->spares)
        free_step(take_spare(queue));
    return SW_OK;
}

/* ---- Sending ---- */

static size_t size_of_transfers(const stream_queue *queue, size_t slots) {
    return slots * (size_t)queue->link->peers * sizeof(sw_transfer);
}

static sw_status try_to_reserve(stream_queue *queue, uint64_t size, sw_error *error) {
    if (!queue->open)
        queue->open = queue->spares ? take_spare(queue)
                                    : charged_new(sizeof *queue->open, SW_MEMORY_QUEUE, error);
    stream_packed_step *packed = queue->open;
    if (!packed)
        return SW_E_MEMORY;
    packed->bytes.kind = packed->transfers.kind = SW_MEMORY_QUEUE;
    TRY(stream_reserve(&packed->bytes, size, error));
    TRY(buffer_reserve(&packed->transfers, size_of_transfers(queue, stream_pieces_in(size) + 1),
                       error));
    packed->bytes.size = greatest(packed->bytes.size, sizeof(stream_header));
    return SW_OK;
}

sw_status swi_stream_queue_reserve(stream_queue *queue, uint64_t size, sw_error *error) {
    if (try_to_reserve(queue, size, error) == SW_OK)
        return SW_OK;
    TRY(swi_stream_queue_shrink(queue, error));
    return try_to_reserve(queue, size, error);
}

void swi_stream_queue_prepare(const stream_queue *queue) {
    stream_packed_step *packed = queue->open;
    buffer *bytes = &packed->bytes;
    /* The queue counts a packed step's capacity, so that is kept near its size. */
    if (bytes->capacity - bytes->size > bytes->size / 8 + KIB)
        (void)buffer_set_capacity(bytes, bytes->size, &(sw_error){0});
    packed->slots =
        stream_pieces_in(bytes->size - packed->first_sent) + (packed->kind == STEP_PULLED);
    packed->transfers.size = size_of_transfers(queue, packed->slots);
    memset(packed->transfers.data, 0, packed->transfers.size);
}

bool swi_stream_queue_has_room(const stream_queue *queue) {
    const stream_packed_step *packed = queue->open;
    return queue->steps == 0 || (queue->cost + cost_of(packed) <= queue->size_limit &&
                                 queue->reader_cost + packed->reader_cost <= queue->reader_limit &&
                                 queue->steps != queue->step_limit);
}

/* The first piece of a step is paced, so that its end shows that the reader has come for it. */
static sw_status send_step(sw_link *link, stream_packed_step *packed, int reader, sw_error *error) {
    sw_transfer *transfer = transfers_to(packed, reader);
    for (size_t at = packed->first_sent; at < packed->bytes.size; at += PIECE_SIZE)
        TRY(link->send(link, reader, TAG_STEP, packed->bytes.data + at,
                       least(packed->bytes.size - at, PIECE_SIZE),
                       at == packed->first_sent && packed->kind != STEP_CLOSING, transfer++,
                       error));
    return SW_OK;
}

sw_status swi_stream_queue_post(stream_queue *queue, sw_error *error) {
    stream_packed_step *packed = queue->open;
    queue->open = packed->next = NULL;
    packed->holders = queue->open_peers;
    *(queue->first ? &queue->last->next : &queue->first) = packed;
    queue->last = packed;
    queue->steps++;
    queue->cost += cost_of(packed);
    queue->reader_cost += packed->reader_cost;
    /* One spare is the next step's buffer, and so is not the queue's. */
    while (queue->spares && queue->spares->next &&
           queue->cost + queue->spare_cost - cost_of(queue->spares) > queue->size_limit)
        free_step(take_spare(queue));

    for (stream_peer *peer = queue->peers; peer < queue->peers + queue->link->peers; peer++)
        if (!peer->closed && !peer->packed)
            peer->packed = packed;
    for (int reader = 0; reader < queue->link->peers; reader++)
        if (!queue->peers[reader].closed)
            TRY(send_step(queue->link, packed, reader, error));
    return SW_OK;
}

static sw_status send_end(sw_link *link, int reader, sw_error *error) {
    return link->send(link, reader, TAG_STEP, NULL, 0, false, NULL, error);
}

sw_status swi_stream_queue_end(stream_queue *queue, sw_error *error) {
    queue->ended = true;
    for (int reader = 0; reader < queue->link->peers; reader++)
        if (!queue->peers || !queue->peers[reader].closed)
            TRY(send_end(queue->link, reader, error));
    return SW_OK;
}

/* ---- Serving ---- */

static void release_oldest(stream_peer *peer) {
    peer->packed->holders--;
    peer->packed = peer->packed->next;
}

static sw_status answer_pull(stream_queue *queue, int reader, stream_pull pull, sw_error *error) {
    sw_link *link = queue->link;
    stream_packed_step *packed = queue->peers[reader].packed;
    if (!packed || packed->kind != STEP_PULLED || pull.offset > packed->first_sent ||
        pull.size > packed->first_sent - pull.offset)
        return FAIL(error, SW_E_COMM, "reader rank %d asked for data that is not here", reader);
    /* The reader has the byte range before this one, or it would not ask. */
    sw_transfer *transfer = transfers_to(packed, reader) + packed->slots - 1;
    link->forget(link, transfer, NULL);
    return link->send(link, reader, TAG_PULLED_BYTES, packed->bytes.data + pull.offset, pull.size,
                      false, transfer, error);
}

static sw_status take_request(stream_queue *queue, const sw_envelope *request, sw_error *error) {
    sw_link *link = queue->link;
    stream_peer *peer = &queue->peers[request->from];
    stream_pull pull = {0};
    TRY(stream_receive_found(link, request, &pull, sizeof pull, error));
    peer->silent = false;
    peer->waiting = request->tag == TAG_WAITING || request->tag == TAG_PULL;
    if (request->tag == TAG_PULL)
        return answer_pull(queue, request->from, pull, error);
    if (request->tag != TAG_CLOSING) {
        if (peer->has_begun && peer->packed)
            release_oldest(peer);
        peer->has_begun = true;
        return SW_OK;
    }
    while (peer->packed)
        release_oldest(peer);
    peer->closed = true;
    queue->open_peers--;
    return queue->ended ? SW_OK : send_end(link, request->from, error);
}

/* A probe that finds nothing lets MPI take in messages, which only the next probe sees. */
static sw_status take_requests(stream_queue *queue, bool *moved, sw_error *error) {
    for (int misses = 0; misses < 2 && queue->open_peers > 0;) {
        sw_envelope request;
        TRY(queue->link->probe(queue->link, SW_LINK_ANY, SW_LINK_ANY, &request, error));
        misses = request.found ? 0 : misses + 1;
        *moved |= request.found;
        if (request.found)
            TRY(take_request(queue, &request, error));
    }
    return SW_OK;
}

/* A send may end a moment after its reader's request has come. One to a closed reader may never. */
static sw_status is_done_with(stream_queue *queue, const stream_packed_step *packed, bool *done,
                              bool *moved, sw_error *error) {
    *done = packed->holders == 0;
    for (int reader = 0; *done && reader < queue->link->peers; reader++) {
        sw_transfer *transfers = transfers_to(packed, reader);
        TRY(test_transfers(queue->link, transfers, packed->slots, moved, error));
        *done = queue->peers[reader].closed || !any_under_way(transfers, packed->slots);
    }
    return SW_OK;
}

static sw_status retire_released(stream_queue *queue, bool *moved, sw_error *error) {
    while (queue->first) {
        stream_packed_step *packed = queue->first;
        bool done;
        TRY(is_done_with(queue, packed, &done, moved, error));
        if (!done)
            break;
        queue->first = packed->next;
        queue->steps--;
        queue->cost -= cost_of(packed);
        queue->reader_cost -= packed->reader_cost;
        packed->next = queue->still_sending;
        queue->still_sending = packed;
    }
    for (stream_packed_step **at = &queue->still_sending, *packed; (packed = *at);) {
        TRY(test_transfers(queue->link, transfers_to(packed, 0),
                           packed->transfers.size / sizeof(sw_transfer), moved, error));
        if (is_in_use(packed)) {
            at = &packed->next;
            continue;
        }
        *at = packed->next;
        packed->next = queue->spares;
        queue->spares = packed;
        queue->spare_cost += cost_of(packed);
    }
    return SW_OK;
}

/* The first step that a reader may still need this rank for. */
static stream_packed_step *first_undelivered(const stream_queue *queue, int reader) {
    stream_packed_step *packed = queue->peers[reader].packed;
    while (packed && packed->kind != STEP_PULLED &&
           !any_under_way(transfers_to(packed, reader), packed->slots))
        packed = packed->next;
    return packed;
}

sw_status swi_stream_queue_serve(stream_queue *queue, bool *moved, sw_error *error) {
    TRY(take_requests(queue, moved, error));
    for (int reader = 0; reader < queue->link->peers; reader++) {
        stream_packed_step *packed = first_undelivered(queue, reader);
        bool took = false;
        if (packed)
            TRY(test_transfers(queue->link, transfers_to(packed, reader), packed->slots, &took,
                               error));
        queue->peers[reader].silent &= !took;
        *moved |= took;
    }
    return retire_released(queue, moved, error);
}

bool swi_stream_queue_is_idle(const stream_queue *queue) {
    for (int reader = 0; reader < queue->link->peers; reader++) {
        const stream_peer *peer = &queue->peers[reader];
        if (peer->waiting && !peer->silent && peer->packed &&
            first_undelivered(queue, reader) == peer->packed)
            return false;
    }
    return true;
}

void swi_stream_queue_stop_expecting(stream_queue *queue) {
    for (int reader = 0; reader < queue->link->peers; reader++)
        queue->peers[reader].silent = true;
}

bool swi_stream_queue_is_delivered(const stream_queue *queue) {
    for (int reader = 0; reader < queue->link->peers; reader++)
        if (first_undelivered(queue, reader))
            return false;
    return true;
}

/* ---- Freeing ---- */

static void free_steps(sw_link *link, stream_packed_step *packed, bool alone) {
    for (stream_packed_step *next; packed; packed = next) {
        next = packed->next;
        if (is_in_use(packed)) {
            size_t count = packed->transfers.size / sizeof(sw_transfer);
            char *memory = buffer_detach(&packed->bytes);
            for (size_t i = 0; i < count && !alone; i++)
                link->forget(link, transfers_to(packed, 0) + i, i == 0 ? memory : NULL);
        }
        free_step(packed);
    }
}

bool swi_stream_queue_is_over(const stream_queue *queue) {
    return queue->open_peers == 0 && !queue->first && !queue->still_sending;
}

void swi_stream_queue_free(stream_queue *queue, bool alone) {
    sw_link *link = queue->link;
    if (!link)
        return;
    bool is_over = !alone && swi_stream_queue_is_over(queue);
    if (queue->open)
        free_step(queue->open);
    free_steps(link, queue->first, alone);
    free_steps(link, queue->still_sending, alone);
    free_steps(link, queue->spares, alone);
    link->release(link, !is_over);
    buffer_free(&queue->memory);
}
