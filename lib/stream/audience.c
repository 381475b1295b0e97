#include "stream/audience.h"

/* Releases may lag by this share of the queue, up to a limit. */
#define SLACK_SHARE 16
#define MOST_SLACK SWI_MIB

typedef struct swi_reader_group {
    LIST_ENTRY(swi_reader_group) link;
    LIST_HEAD(, swi_member) members;
    uint64_t id, size, present;
    bool asks, is_complete;
    uint64_t start, discarded, last_deal;
    uint64_t reached; /* the most that a member had released when it left */
    swi_bytes picks;  /* the numbers of steps, rising */
} group;

struct swi_member {
    LIST_ENTRY(swi_member) link;
    group *group;
    uint64_t released; /* it is done with the steps before this */
    uint64_t next;     /* it gets no step before this */
    uint64_t turn;
    enum {
        IDLE,
        FOLLOWING,
        ASKING,
        TURNED_AWAY, /* it has been told SWI_NOT_YET */
        ENDED
    } state;
    bool is_greeted;
    swi_range log; /* what it has of that */

    /* The frame that is being sent, unless its kind is 0. */
    swi_frame_head head;
    swi_queued *step;
    uint64_t sent;
};

/* ---- Picks ---- */

static bool deals(const swi_audience *self) {
    return self->queue->options->distribution != SWI_TO_ALL;
}

static size_t pick_count(const group *of) {
    return of->picks.size / sizeof(uint64_t);
}

static uint64_t pick_at(const group *of, size_t index) {
    return index < pick_count(of) ? ((const uint64_t *)of->picks.data)[index] : SWI_NO_STEP;
}

static size_t picks_before(const group *of, uint64_t step) {
    size_t low = 0;
    for (size_t high = pick_count(of); low < high;) {
        size_t middle = (low + high) / 2;
        if (pick_at(of, middle) < step)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static uint64_t pick_from(const group *of, uint64_t step) {
    return pick_at(of, picks_before(of, step));
}

static void forget_picks_before(group *of, uint64_t step) {
    size_t size = picks_before(of, step) * sizeof(uint64_t);
    if (size == 0 || size < of->picks.size / 2)
        return;
    of->picks.size -= size;
    memmove(of->picks.data, of->picks.data + size, of->picks.size);
}

static swi_queued *first_undealt(const swi_audience *self) {
    return swi_step_from(self->queue, swi_max(self->dealt, self->queue->options->keep_first));
}

static void deal(swi_audience *self, group *to, const swi_queued *step) {
    swi_add_u64(&to->picks, step->head.step);
    self->dealt = step->head.step + 1;
    to->last_deal = ++self->deals;
}

static void deal_in_turn(swi_audience *self) {
    for (const swi_queued *step; (step = first_undealt(self));) {
        group *next = NULL;
        for (group *at = LIST_FIRST(&self->groups); at; at = LIST_NEXT(at, link))
            if (at->is_complete && (!next || at->last_deal <= next->last_deal))
                next = at;
        if (!next)
            return;
        deal(self, next, step);
    }
}

/* ---- Joining and leaving ---- */

static void admit(swi_audience *self, group *whole) {
    swi_step_queue *queue = self->queue;
    const swi_queued *first = swi_step_from(queue, 0);
    whole->is_complete = true;
    whole->start = first ? first->head.step : queue->next_step;
    whole->discarded = first ? first->head.discarded : queue->discarded;
    if (queue->options->keep_first)
        swi_add_u64(&whole->picks, 0);
    bool asks = whole->asks || queue->options->distribution == SWI_ON_DEMAND;
    for (swi_member *at = LIST_FIRST(&whole->members); at; at = LIST_NEXT(at, link)) {
        at->released = at->next = whole->start;
        at->state = asks ? IDLE : FOLLOWING;
    }
    queue->needed = swi_min(queue->needed, whole->start);
    queue->members += whole->present;
    queue->joined++;
}

static bool join(swi_audience *self, swi_member **member, swi_message message) {
    group *own = LIST_FIRST(&self->groups);
    while (own && own->id != message.at)
        own = LIST_NEXT(own, link);
    if (self->queue->end || message.size == 0 || message.more > 1 ||
        (own && (own->is_complete || own->size != message.size || own->asks != message.more)))
        return false;
    swi_member *made = swi_allocate_zeroed(1, sizeof *made);
    if (made && !own && (own = swi_allocate(sizeof *own))) {
        *own = (group){.id = message.at, .size = message.size, .asks = message.more};
        LIST_INSERT_HEAD(&self->groups, own, link);
    }
    if (!made || !own) {
        swi_free(made);
        return false;
    }
    made->group = own;
    LIST_INSERT_HEAD(&own->members, made, link);
    *member = made;
    if (++own->present == own->size)
        admit(self, own);
    return true;
}

/* No other group can take over a group's steps: they have been sent later ones, and only go
 * forward. */
static void discard_picks(swi_step_queue *queue, const group *of) {
    size_t count =
        pick_count(of) - picks_before(of, swi_max(of->reached, queue->options->keep_first));
    queue->discarded += count;
    queue->uncounted += count;
}

void swi_audience_leave(swi_audience *audience, swi_member *member) {
    group *own = member->group;
    own->reached = swi_max(own->reached, member->released);
    swi_queued_drop(audience->queue, &member->step);
    LIST_REMOVE(member, link);
    swi_free(member);
    if (--own->present > 0)
        return;
    if (deals(audience))
        discard_picks(audience->queue, own);
    LIST_REMOVE(own, link);
    swi_bytes_free(&own->picks);
    swi_free(own);
}

bool swi_audience_hear(swi_audience *audience, swi_member **member, swi_message message) {
    swi_member *from = *member;
    if (!from)
        return message.kind == SWI_JOIN && join(audience, member, message);
    if (!from->is_greeted || message.kind < SWI_RELEASE || message.kind > SWI_ASK ||
        message.at < from->released || message.at >= SWI_WIRE_LIMIT)
        return false;
    from->released = message.at;
    from->next = message.kind == SWI_RELEASE ? swi_max(from->next, message.at) : message.at;
    if (message.kind != SWI_RELEASE) {
        from->state = message.kind == SWI_ASK ? ASKING : FOLLOWING;
        from->turn++;
    }
    return true;
}

static uint64_t needed_from(const swi_audience *self, const group *of, uint64_t released) {
    return deals(self) ? swi_min(pick_from(of, released), self->dealt) : released;
}

static bool is_finished(const swi_audience *self, const swi_member *member) {
    return member->state == ENDED && !member->head.kind &&
           !swi_step_from(self->queue, needed_from(self, member->group, member->released));
}

void swi_audience_settle(swi_audience *audience) {
    swi_step_queue *queue = audience->queue;
    if (queue->options->distribution == SWI_IN_TURN)
        deal_in_turn(audience);
    queue->needed = SWI_NO_STEP;
    queue->members = 0;
    for (group *at = LIST_FIRST(&audience->groups); at; at = LIST_NEXT(at, link)) {
        uint64_t released = SWI_NO_STEP;
        if (!at->is_complete)
            continue;
        for (swi_member *member = LIST_FIRST(&at->members); member;
             member = LIST_NEXT(member, link)) {
            released = swi_min(released, member->released);
            queue->members += !is_finished(audience, member);
        }
        forget_picks_before(at, released);
        queue->needed = swi_min(queue->needed, needed_from(audience, at, released));
    }
    swi_drop_released(queue);
}

/* ---- Choosing frames ---- */

/* The step that a member would get if it asked now. With `takes`, that is then settled. */
static swi_queued *step_for(swi_audience *self, const swi_member *member, bool takes) {
    swi_step_queue *queue = self->queue;
    group *own = member->group;
    if (member->state == FOLLOWING && !deals(self))
        return swi_step_from(queue, member->next);
    uint64_t pick = pick_from(own, member->next);
    if (pick != SWI_NO_STEP)
        return swi_step_from(queue, pick);
    if (!deals(self)) {
        swi_queued *newest = swi_newest_queued(queue);
        if (!newest || newest->head.step < member->next)
            return NULL;
        if (takes)
            swi_add_u64(&own->picks, newest->head.step);
        return newest;
    }
    /* Steps that are yet to be dealt in turn may be for this group, so they put off its end. */
    swi_queued *step = first_undealt(self);
    if (queue->options->distribution == SWI_IN_TURN) {
        deal_in_turn(self);
        return swi_step_from(queue, pick_from(own, member->next));
    }
    if (step && takes)
        deal(self, own, step);
    return step;
}

static void start_frame(swi_member *member, swi_queued *step) {
    swi_frame_head *head = &member->head;
    member->step = step;
    step->users++;
    *head = step->head;
    if (member->log.offset != head->log_offset)
        member->log = (swi_range){head->log_offset, 0};
    head->log_size -= swi_min(head->log_size, member->log.size);
    member->log.size += head->log_size;
    if (head->shard.size > SWI_SMALL_SHARD)
        head->shard = (swi_range){0};
}

static void greet(const swi_audience *self, swi_member *member, swi_bytes *out) {
    const swi_stream_options *options = self->queue->options;
    bool counts_steps = options->queue_steps || deals(self);
    swi_welcome welcome = {self->seed, options->distribution,
                           counts_steps ? 0
                                        : swi_min(options->queue_size / SLACK_SHARE, MOST_SLACK),
                           member->group->start, member->group->discarded};
    swi_add(out, &welcome, sizeof welcome);
    member->is_greeted = true;
}

static void choose_frame(swi_audience *self, swi_member *member) {
    swi_queued *end = self->queue->end;
    bool takes = member->state == FOLLOWING || member->state == ASKING;
    if (member->state == ENDED)
        return;
    swi_queued *step = step_for(self, member, takes);
    if (step && takes) {
        start_frame(member, step);
        member->next = swi_max(member->next, step->head.step + 1);
        member->state = member->state == ASKING ? IDLE : FOLLOWING;
    } else if (!step && end) {
        start_frame(member, end);
        member->head.discarded = self->queue->discarded;
        member->state = ENDED;
    } else if (member->state == ASKING || (step && member->state == TURNED_AWAY)) {
        member->head = (swi_frame_head){.kind = step ? SWI_ASK_NOW : SWI_NOT_YET};
        member->state = step ? IDLE : TURNED_AWAY;
    }
    member->head.turn = member->turn;
}

/* A frame goes a piece at a time, so that a large table is not copied whole for each member. */
static void continue_frame(swi_step_queue *queue, swi_member *member, swi_bytes *out, size_t most) {
    const swi_frame_head *head = &member->head;
    const swi_queued *step = member->step;
    sw_string parts[4] = {{(const char *)head, sizeof *head}};
    if (step) {
        parts[1] = (sw_string){step->log->bytes.data + (member->log.size - head->log_size),
                               head->log_size};
        parts[2] = (sw_string){step->table, head->table_size};
        parts[3] = (sw_string){step->shard, head->shard.size};
    }
    uint64_t start = 0;
    for (size_t i = 0; i < 4 && out->size < most && !out->failed; start += parts[i++].size) {
        if (member->sent >= start + parts[i].size)
            continue;
        size_t done = member->sent - start, size = swi_min(parts[i].size - done, most - out->size);
        swi_add(out, parts[i].data + done, size);
        member->sent += size;
    }
    if (member->sent < swi_frame_size(head))
        return;
    swi_queued_drop(queue, &member->step);
    member->head.kind = member->sent = 0;
}

bool swi_audience_tell(swi_audience *audience, swi_member *member, swi_bytes *out, size_t most) {
    if (!member->group->is_complete)
        return !audience->queue->end;
    if (!member->is_greeted)
        greet(audience, member, out);
    while (out->size < most && !out->failed) {
        if (!member->head.kind)
            choose_frame(audience, member);
        if (!member->head.kind)
            break;
        continue_frame(audience->queue, member, out, most);
    }
    return !out->failed && !member->group->picks.failed;
}
