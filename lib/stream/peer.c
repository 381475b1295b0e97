#include "stream/peer.h"

/* Frames and small shards are gathered into sends of up to this size. */
#define BATCH (128 * SWI_KIB)
_Static_assert(BATCH > SWI_MOST_AHEAD + sizeof(swi_answer),
               "shards that are sent ahead are copied before their steps can leave");
/* A peer's turn ends after so many sends. */
#define SENDS_IN_A_TURN 16

/* ---- What comes in ---- */

/* A wrong knock gets zeros, by which a reader with a wrong secret knows not to try again. */
static bool take_knock(const swi_host *host, swi_peer *peer, const char *bytes) {
    swi_challenge knock, answer = {0};
    size_t sent;
    memcpy(&knock, bytes, sizeof knock);
    bool is_good = swi_answer_knock(&host->secret, host->rank, &knock, &answer, &peer->expected);
    peer->standing = SWI_HAS_KNOCKED;
    return swi_link_send(&peer->link, SWI_BYTES_OF(answer), (sw_string){0}, &sent,
                         &(sw_error){0}) == SW_OK &&
           sent == sizeof answer && is_good;
}

static bool take_proof(swi_peer *peer, const char *bytes) {
    swi_token proof;
    memcpy(&proof, bytes, sizeof proof);
    if (!swi_tokens_match(&proof, &peer->expected))
        return false;
    peer->standing = SWI_PROVED;
    return true;
}

static bool take_message(swi_host *host, swi_peer *peer, const char *bytes) {
    swi_message message;
    memcpy(&message, bytes, sizeof message);
    if (peer->request.kind || peer->answer.size > 0)
        return false;
    if (message.kind == SWI_READ || message.kind == SWI_READ_NEXT) {
        peer->request = message;
        return !peer->member && message.at < SWI_TABLE_OFFSET && message.size < SWI_WIRE_LIMIT &&
               message.more <= SWI_MOST_AHEAD;
    }
    SWI_LOCKED(&host->queue->lock);
    return host->rank == 0 && swi_audience_hear(&host->audience, &peer->member, message);
}

bool swi_peer_receive(swi_host *host, swi_peer *peer) {
    static const size_t sizes[] = {[SWI_STRANGER] = sizeof(swi_challenge),
                                   [SWI_HAS_KNOCKED] = sizeof(swi_token),
                                   [SWI_PROVED] = sizeof(swi_message)};
    size_t got, used = 0;
    sw_error ignored;
    if (swi_link_receive(&peer->link, peer->in + peer->received, sizeof peer->in - peer->received,
                         &got, &ignored) != SW_OK)
        return false;
    peer->received += got;
    while (peer->received - used >= sizes[peer->standing]) {
        const char *bytes = peer->in + used;
        used += sizes[peer->standing];
        if (!(peer->standing == SWI_STRANGER      ? take_knock(host, peer, bytes)
              : peer->standing == SWI_HAS_KNOCKED ? take_proof(peer, bytes)
                                                  : take_message(host, peer, bytes)))
            return false;
    }
    peer->received -= used;
    memmove(peer->in, peer->in + used, peer->received);
    return true;
}

/* ---- What goes out ---- */

static uint64_t end_of(const swi_queued *step) {
    return step->head.shard.offset + step->head.shard.size;
}

static swi_answer small_shards_from(const swi_step_queue *queue, const swi_queued *step) {
    swi_range all = {step->head.shard.offset, 0};
    for (; step && step->head.shard.offset == all.offset + all.size &&
           step->head.shard.size <= swi_min(SWI_SMALL_SHARD, SWI_MOST_AHEAD - all.size);
         step = swi_step_from_offset(queue, end_of(step)))
        all.size += step->head.shard.size;
    return (swi_answer){all, true};
}

static swi_answer answer_to(const swi_step_queue *queue, swi_message request) {
    const swi_queued *step = swi_step_from_offset(queue, request.at);
    if (step && request.kind == SWI_READ_NEXT)
        return small_shards_from(queue, step);
    if (!step || request.at < step->head.shard.offset || request.at + request.size > end_of(step))
        return (swi_answer){0};
    if (step->head.shard.size <= SWI_SMALL_SHARD)
        return small_shards_from(queue, step);
    return (swi_answer){
        {request.at, swi_min(request.size + request.more, end_of(step) - request.at)}, false};
}

/* Small pieces of the answer go to peer->out. A large one is sent from where it is: *bulk, in a
 * *step that the caller must drop. */
static bool continue_answer(swi_step_queue *queue, swi_peer *peer, swi_queued **step,
                            sw_string *bulk) {
    swi_range *left = &peer->answer;
    /* Rank 0 may tell a reader of a step before this rank has heard the verdict on it. */
    if (peer->request.kind && peer->request.at < queue->shard_end) {
        swi_answer answer = answer_to(queue, peer->request);
        *left = answer.range;
        peer->request.kind = 0;
        swi_add(&peer->out, &answer, sizeof answer);
    }
    while (left->size > 0 && peer->out.size < BATCH) {
        swi_queued *from = swi_step_from_offset(queue, left->offset);
        if (!from || from->head.shard.offset > left->offset)
            return false;
        uint64_t done = left->offset - from->head.shard.offset;
        sw_string piece = {from->shard + done, swi_min(left->size, from->head.shard.size - done)};
        if (piece.size > SWI_SMALL_SHARD) {
            from->users++;
            *step = from;
            *bulk = piece;
            break;
        }
        swi_add(&peer->out, piece.data, piece.size);
        *left = (swi_range){left->offset + piece.size, left->size - piece.size};
    }
    return !peer->out.failed;
}

static bool gather(swi_host *host, swi_peer *peer, swi_queued **step, sw_string *bulk) {
    if (peer->sent < peer->out.size)
        return true;
    peer->sent = peer->out.size = 0;
    if (!peer->member && !peer->request.kind && peer->answer.size == 0)
        return true;
    SWI_LOCKED(&host->queue->lock);
    return peer->member ? swi_audience_tell(&host->audience, peer->member, &peer->out, BATCH)
                        : continue_answer(host->queue, peer, step, bulk);
}

bool swi_peer_send(swi_host *host, swi_peer *peer) {
    peer->has_more = true;
    for (int i = 0; i < SENDS_IN_A_TURN && peer->has_more; i++) {
        swi_queued *step = NULL;
        sw_string bulk = {0};
        sw_error ignored;
        size_t sent = 0;
        bool was_cut = peer->sent < peer->out.size;
        bool is_well = gather(host, peer, &step, &bulk);
        sw_string own = {peer->out.size ? peer->out.data + peer->sent : NULL,
                         peer->out.size - peer->sent};
        if (is_well && own.size + bulk.size > 0)
            is_well = swi_link_send(&peer->link, own, bulk, &sent, &ignored) == SW_OK;
        if (step) {
            SWI_LOCKED(&host->queue->lock);
            swi_queued_drop(host->queue, &step);
        }
        if (!is_well)
            return false;
        size_t of_bulk = sent - swi_min(sent, own.size);
        peer->sent += sent - of_bulk;
        peer->answer = (swi_range){peer->answer.offset + of_bulk, peer->answer.size - of_bulk};
        peer->is_full = sent < own.size + bulk.size;
        peer->has_more = !peer->is_full && (was_cut || own.size >= BATCH || peer->answer.size > 0);
    }
    return true;
}

void swi_peer_close(swi_host *host, swi_peer *peer) {
    swi_link_close(&peer->link);
    swi_bytes_free(&peer->out);
    SWI_LOCKED(&host->queue->lock);
    if (peer->member)
        swi_audience_leave(&host->audience, peer->member);
    peer->member = NULL;
}
