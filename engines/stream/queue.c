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

/* ---- Parcels ---- */

static uint64_t cost_of(const stream_parcel *parcel) {
    return parcel->bytes.capacity + parcel->transfers.size / sizeof(sw_transfer) * MESSAGE_COST;
}

uint64_t swi_stream_message_cost(uint64_t size) {
    return size + stream_pieces_in(size) * MESSAGE_COST;
}

static sw_transfer *transfers_to(const stream_parcel *parcel, int reader) {
    return (sw_transfer *)parcel->transfers.data + (size_t)reader * parcel->slots;
}

static bool any_under_way(const sw_transfer *transfers, size_t count) {
    for (size_t i = count; i > 0; i--)
        if (transfers[i - 1])
            return true;
    return false;
}

static bool is_in_use(const stream_parcel *parcel) {
    return any_under_way(transfers_to(parcel, 0), parcel->transfers.size / sizeof(sw_transfer));
}

/* They end in order as a rule, so it stops at the first that has not. */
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

void swi_stream_parcel_free(stream_parcel *parcel) {
    if (!parcel)
        return;
    buffer_free(&parcel->bytes);
    buffer_free(&parcel->transfers);
    charged_free(parcel);
}

static stream_parcel *take_spare(stream_queue *queue) {
    stream_parcel *parcel = queue->spares;
    queue->spares = parcel->next;
    queue->spare_cost -= cost_of(parcel);
    return parcel;
}

stream_parcel *swi_stream_queue_new_parcel(stream_queue *queue, sw_error *error) {
    stream_parcel *parcel =
        queue->spares ? take_spare(queue) : charged_new(sizeof *parcel, SW_MEMORY_QUEUE, error);
    if (parcel) {
        parcel->bytes.kind = parcel->transfers.kind = SW_MEMORY_QUEUE;
        parcel->bytes.size = 0;
    }
    return parcel;
}

sw_status swi_stream_queue_shrink(stream_queue *queue, sw_error *error) {
    TRY(swi_stream_queue_serve(queue, &(bool){false}, error));
    while (queue->spares)
        swi_stream_parcel_free(take_spare(queue));
    return SW_OK;
}

/* ---- Sending ---- */

static size_t size_of_transfers(const stream_queue *queue, size_t slots) {
    return slots * (size_t)queue->link->peers * sizeof(sw_transfer);
}

sw_status swi_stream_queue_reserve(const stream_queue *queue, stream_parcel *parcel, uint64_t size,
                                   sw_error *error) {
    TRY(stream_reserve(&parcel->bytes, size, error));
    return buffer_reserve(&parcel->transfers, size_of_transfers(queue, stream_pieces_in(size) + 1),
                          error);
}

void swi_stream_queue_prepare(const stream_queue *queue, stream_parcel *parcel) {
    buffer *bytes = &parcel->bytes;
    /* The queue counts a parcel's capacity, so that is kept near its size. */
    if (bytes->capacity - bytes->size > bytes->size / 8 + KIB)
        (void)buffer_set_capacity(bytes, bytes->size, &(sw_error){0});
    parcel->slots =
        stream_pieces_in(bytes->size - parcel->first_sent) + (parcel->kind == PARCEL_PULLED);
    parcel->transfers.size = size_of_transfers(queue, parcel->slots);
    memset(parcel->transfers.data, 0, parcel->transfers.size);
}

bool swi_stream_queue_has_room(const stream_queue *queue, const stream_parcel *parcel) {
    return queue->steps == 0 || (queue->cost + cost_of(parcel) <= queue->size_limit &&
                                 queue->reader_cost + parcel->reader_cost <= queue->reader_limit &&
                                 queue->steps != queue->step_limit);
}

/* The first piece of a step is paced, so that its end shows that the reader has come for it. */
static sw_status send_parcel(sw_link *link, stream_parcel *parcel, int reader, sw_error *error) {
    sw_transfer *transfer = transfers_to(parcel, reader);
    for (size_t at = parcel->first_sent; at < parcel->bytes.size; at += PIECE_SIZE)
        TRY(link->send(link, reader, TAG_PARCEL, parcel->bytes.data + at,
                       least(parcel->bytes.size - at, PIECE_SIZE),
                       at == parcel->first_sent && parcel->kind != PARCEL_CLOSING, transfer++,
                       error));
    return SW_OK;
}

sw_status swi_stream_queue_post(stream_queue *queue, stream_parcel *parcel, sw_error *error) {
    parcel->next = NULL;
    parcel->holders = queue->open_peers;
    *(queue->first ? &queue->last->next : &queue->first) = parcel;
    queue->last = parcel;
    queue->steps++;
    queue->cost += cost_of(parcel);
    queue->reader_cost += parcel->reader_cost;
    /* One spare is the next step's buffer, and so is not the queue's. */
    while (queue->spares && queue->spares->next &&
           queue->cost + queue->spare_cost - cost_of(queue->spares) > queue->size_limit)
        swi_stream_parcel_free(take_spare(queue));

    for (stream_peer *peer = queue->peers; peer < queue->peers + queue->link->peers; peer++)
        if (!peer->closed && !peer->parcel)
            peer->parcel = parcel;
    for (int reader = 0; reader < queue->link->peers; reader++)
        if (!queue->peers[reader].closed)
            TRY(send_parcel(queue->link, parcel, reader, error));
    return SW_OK;
}

static sw_status send_end(sw_link *link, int reader, sw_error *error) {
    return link->send(link, reader, TAG_PARCEL, NULL, 0, false, NULL, error);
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
    peer->parcel->holders--;
    peer->parcel = peer->parcel->next;
}

static sw_status answer_pull(stream_queue *queue, int reader, stream_pull pull, sw_error *error) {
    sw_link *link = queue->link;
    stream_parcel *parcel = queue->peers[reader].parcel;
    if (!parcel || parcel->kind != PARCEL_PULLED || pull.offset > parcel->first_sent ||
        pull.size > parcel->first_sent - pull.offset)
        return FAIL(error, SW_E_COMM, "reader rank %d asked for data that is not here", reader);
    /* The reader has the stretch before this one, or it would not ask. */
    sw_transfer *transfer = transfers_to(parcel, reader) + parcel->slots - 1;
    link->forget(link, transfer, NULL);
    return link->send(link, reader, TAG_STRETCH, parcel->bytes.data + pull.offset, pull.size, false,
                      transfer, error);
}

static sw_status take_note(stream_queue *queue, const sw_envelope *note, sw_error *error) {
    sw_link *link = queue->link;
    stream_peer *peer = &queue->peers[note->from];
    stream_pull pull = {0};
    TRY(stream_receive_found(link, note, &pull, sizeof pull, error));
    peer->silent = false;
    peer->waiting = note->tag == NOTE_WAITING || note->tag == NOTE_PULL;
    if (note->tag == NOTE_PULL)
        return answer_pull(queue, note->from, pull, error);
    if (note->tag != NOTE_BYE) {
        if (peer->has_begun && peer->parcel)
            release_oldest(peer);
        peer->has_begun = true;
        return SW_OK;
    }
    while (peer->parcel)
        release_oldest(peer);
    peer->closed = true;
    queue->open_peers--;
    return queue->ended ? SW_OK : send_end(link, note->from, error);
}

/* A probe that finds nothing lets MPI take in messages, which only the next probe sees. */
static sw_status take_notes(stream_queue *queue, bool *moved, sw_error *error) {
    for (int misses = 0; misses < 2 && queue->open_peers > 0;) {
        sw_envelope note;
        TRY(queue->link->probe(queue->link, SW_LINK_ANY, SW_LINK_ANY, &note, error));
        misses = note.found ? 0 : misses + 1;
        *moved |= note.found;
        if (note.found)
            TRY(take_note(queue, &note, error));
    }
    return SW_OK;
}

/* A send may end a moment after its reader's note has come. One to a closed reader may never. */
static sw_status is_done_with(stream_queue *queue, const stream_parcel *parcel, bool *done,
                              bool *moved, sw_error *error) {
    *done = parcel->holders == 0;
    for (int reader = 0; *done && reader < queue->link->peers; reader++) {
        sw_transfer *transfers = transfers_to(parcel, reader);
        TRY(test_transfers(queue->link, transfers, parcel->slots, moved, error));
        *done = queue->peers[reader].closed || !any_under_way(transfers, parcel->slots);
    }
    return SW_OK;
}

static sw_status retire_released(stream_queue *queue, bool *moved, sw_error *error) {
    while (queue->first) {
        stream_parcel *parcel = queue->first;
        bool done;
        TRY(is_done_with(queue, parcel, &done, moved, error));
        if (!done)
            break;
        queue->first = parcel->next;
        queue->steps--;
        queue->cost -= cost_of(parcel);
        queue->reader_cost -= parcel->reader_cost;
        parcel->next = queue->stranded;
        queue->stranded = parcel;
    }
    for (stream_parcel **at = &queue->stranded, *parcel; (parcel = *at);) {
        TRY(test_transfers(queue->link, transfers_to(parcel, 0),
                           parcel->transfers.size / sizeof(sw_transfer), moved, error));
        if (is_in_use(parcel)) {
            at = &parcel->next;
            continue;
        }
        *at = parcel->next;
        parcel->next = queue->spares;
        queue->spares = parcel;
        queue->spare_cost += cost_of(parcel);
    }
    return SW_OK;
}

/* The first parcel that a reader may still need this rank for. */
static stream_parcel *first_undelivered(const stream_queue *queue, int reader) {
    stream_parcel *parcel = queue->peers[reader].parcel;
    while (parcel && parcel->kind != PARCEL_PULLED &&
           !any_under_way(transfers_to(parcel, reader), parcel->slots))
        parcel = parcel->next;
    return parcel;
}

sw_status swi_stream_queue_serve(stream_queue *queue, bool *moved, sw_error *error) {
    TRY(take_notes(queue, moved, error));
    for (int reader = 0; reader < queue->link->peers; reader++) {
        stream_parcel *parcel = first_undelivered(queue, reader);
        bool took = false;
        if (parcel)
            TRY(test_transfers(queue->link, transfers_to(parcel, reader), parcel->slots, &took,
                               error));
        queue->peers[reader].silent &= !took;
        *moved |= took;
    }
    return retire_released(queue, moved, error);
}

bool swi_stream_queue_is_needed(const stream_queue *queue) {
    for (int reader = 0; reader < queue->link->peers; reader++) {
        const stream_peer *peer = &queue->peers[reader];
        if (peer->waiting && !peer->silent && peer->parcel &&
            first_undelivered(queue, reader) == peer->parcel)
            return true;
    }
    return false;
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

static void free_parcels(sw_link *link, stream_parcel *parcel, bool alone) {
    for (stream_parcel *next; parcel; parcel = next) {
        next = parcel->next;
        if (is_in_use(parcel)) {
            size_t count = parcel->transfers.size / sizeof(sw_transfer);
            char *memory = buffer_detach(&parcel->bytes);
            for (size_t i = 0; i < count && !alone; i++)
                link->forget(link, transfers_to(parcel, 0) + i, i == 0 ? memory : NULL);
        }
        swi_stream_parcel_free(parcel);
    }
}

bool swi_stream_queue_is_over(const stream_queue *queue) {
    return queue->open_peers == 0 && !queue->first && !queue->stranded;
}

void swi_stream_queue_free(stream_queue *queue, bool alone) {
    sw_link *link = queue->link;
    if (!link)
        return;
    bool is_over = !alone && swi_stream_queue_is_over(queue);
    free_parcels(link, queue->first, alone);
    free_parcels(link, queue->stranded, alone);
    free_parcels(link, queue->spares, alone);
    link->release(link, !is_over);
    buffer_free(&queue->memory);
}
