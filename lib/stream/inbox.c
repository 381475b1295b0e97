#include "stream/inbox.h"

#include <math.h>

#include "base/system.h"

#define RECEIVE_SIZE (128 * SWI_KIB)
/* Even a wait of 0 s has to hear the answer to its question. */
#define SECONDS_TO_ANSWER 1.0

/* The failure of a link shows when it is next read, after the frames that have come. */
static void tell(swi_inbox *self, uint64_t kind, uint64_t step) {
    swi_message message = {.kind = kind, .at = step};
    sw_error ignored;
    (void)swi_link_send_all(&self->link, SWI_BYTES_OF(message), self->timeout, &ignored);
    self->released = step;
    self->to_give = 0;
    self->turn += kind != SWI_RELEASE;
}

static void release_before(swi_inbox *self, uint64_t step) {
    if (self->released < step)
        tell(self, SWI_RELEASE, step);
}

sw_status swi_inbox_join(swi_inbox *inbox, uint64_t group, uint64_t ranks, bool asks,
                         sw_error *error) {
    swi_message message = {SWI_JOIN, group, ranks, asks};
    swi_welcome *welcome = &inbox->welcome;
    SW_TRY(swi_link_send_all(&inbox->link, SWI_BYTES_OF(message), inbox->timeout, error));
    SW_TRY(swi_link_receive_all(&inbox->link, welcome, sizeof *welcome,
                                fmax(inbox->timeout, SECONDS_TO_ANSWER), error));
    if (welcome->distribution > SWI_ON_DEMAND || welcome->first_step >= SWI_WIRE_LIMIT ||
        welcome->discarded > welcome->first_step)
        return SWI_MALFORMED(error, "the writer's welcome");
    inbox->next_step = inbox->released = welcome->first_step;
    inbox->head.discarded = welcome->discarded;
    inbox->state = asks || welcome->distribution == SWI_ON_DEMAND ? SWI_IDLE : SWI_FOLLOWING;
    return SW_OK;
}

/* ---- Receiving frames ---- */

static bool peek(const swi_inbox *self, swi_frame_head *head) {
    if (self->received.size - self->used < sizeof *head)
        return false;
    memcpy(head, self->received.data + self->used, sizeof *head);
    return true;
}

/* The buffer grows only with the bytes that do come, whatever a frame's head says. */
static sw_status receive_more(swi_inbox *self, double deadline, sw_error *error) {
    SWI_SCOPE_KIND(SW_MEMORY_QUEUE);
    swi_bytes *buffer = &self->received;
    if (self->used > 0) {
        buffer->size -= self->used;
        memmove(buffer->data, buffer->data + self->used, buffer->size);
        self->used = 0;
    }
    if (buffer->size == 0)
        swi_bytes_reset(buffer);
    buffer->failed = false;
    if (!swi_bytes_reserve(buffer, buffer->data ? 1 : RECEIVE_SIZE))
        return SW_NO_MEMORY(error);
    for (;;) {
        size_t got;
        sw_status status = swi_link_receive(&self->link, buffer->data + buffer->size,
                                            buffer->capacity - buffer->size, &got, error);
        buffer->size += got;
        if (status != SW_OK || got > 0)
            return status;
        release_before(self, self->next_step);
        SW_TRY(swi_link_await(&self->link, deadline, error));
    }
}

static bool is_well_formed(const swi_inbox *self, const swi_frame_head *head) {
    bool has_body = head->kind == SWI_STEP || head->kind == SWI_END;
    if (head->kind < SWI_STEP || head->kind > SWI_ASK_NOW || head->turn > self->turn)
        return false;
    if (!has_body)
        return (head->log_size | head->table_size | head->shard.size) == 0;
    return (head->step | head->weight | head->log_offset | head->log_size | head->table_size |
            head->attributes.offset | head->attributes.size) < SWI_WIRE_LIMIT &&
           head->shard.offset < SWI_TABLE_OFFSET && head->shard.size <= SWI_SMALL_SHARD &&
           head->step >= self->next_step && head->discarded >= self->head.discarded &&
           head->discarded <= head->step &&
           (head->kind == SWI_END ||
            (head->record.size <= head->table_size &&
             head->record.offset == SWI_TABLE_OFFSET + head->table_size - head->record.size));
}

static sw_status extend_log(swi_inbox *self, const swi_frame_head *head, const char *records,
                            sw_error *error) {
    SWI_SCOPE_KIND(SW_MEMORY_QUEUE);
    self->log.failed = false;
    if (head->log_size > 0 && !swi_bytes_reserve(&self->log, head->log_size))
        return SW_NO_MEMORY(error);
    if (head->log_offset != self->log_offset)
        self->log.size = 0;
    if (head->log_size > 0)
        swi_add(&self->log, records, head->log_size);
    self->log_offset = head->log_offset;
    self->attributes = head->attributes;
    return SW_OK;
}

static sw_status take_frame(swi_inbox *self, double deadline, swi_frame_head *head,
                            sw_error *error) {
    while (!peek(self, head))
        SW_TRY(receive_more(self, deadline, error));
    if (!is_well_formed(self, head))
        return SWI_MALFORMED(error, "a frame from the writer");
    while (self->received.size - self->used < swi_frame_size(head))
        SW_TRY(receive_more(self, deadline, error));
    const char *records = self->received.data + self->used + sizeof *head;
    if (head->kind == SWI_STEP || head->kind == SWI_END)
        SW_TRY(extend_log(self, head, records, error));
    self->table = records + head->log_size;
    self->shard = self->table + head->table_size;
    self->used += swi_frame_size(head);
    return SW_OK;
}

/* ---- Choosing among them ---- */

static void state_wish(swi_inbox *self, bool latest) {
    swi_distribution distribution = (swi_distribution)self->welcome.distribution;
    bool asks = distribution == SWI_ON_DEMAND || (latest && distribution == SWI_TO_ALL);
    if (asks ? self->state == SWI_ASKING || self->state == SWI_TURNED_AWAY
             : self->state == SWI_FOLLOWING)
        return;
    tell(self, asks ? SWI_ASK : SWI_FOLLOW, self->next_step);
    self->state = asks ? SWI_ASKING : SWI_FOLLOWING;
}

/* Whether a frame is the step or the end to give. An end that was sent before the writer heard the
 * last wish holds too, unless steps before it were passed over and have yet to come again. */
static bool accept_frame(swi_inbox *self, const swi_frame_head *head) {
    if (head->turn != self->turn) {
        self->has_skipped |= head->kind == SWI_STEP;
        return head->kind == SWI_END && !self->has_skipped;
    }
    self->has_skipped = false;
    if (self->state != SWI_FOLLOWING)
        self->state = head->kind == SWI_NOT_YET ? SWI_TURNED_AWAY : SWI_IDLE;
    return head->kind == SWI_STEP || head->kind == SWI_END;
}

/* While steps come faster than they are read, one message releases many. */
static void release_soon(swi_inbox *self, uint64_t step) {
    swi_frame_head next;
    if (self->to_give > self->welcome.slack || !peek(self, &next) || next.kind != SWI_STEP)
        release_before(self, step);
}

void swi_inbox_release(swi_inbox *inbox) {
    release_soon(inbox, inbox->next_step);
}

void swi_inbox_sign_off(swi_inbox *inbox) {
    if (inbox->welcome.distribution != SWI_TO_ALL && swi_link_is_open(&inbox->link))
        release_before(inbox, inbox->next_step);
}

sw_status swi_inbox_next(swi_inbox *inbox, bool latest, double deadline, sw_error *error) {
    swi_frame_head head;
    do {
        state_wish(inbox, latest);
        bool awaits_answer = inbox->state == SWI_ASKING;
        SW_TRY(take_frame(inbox,
                          awaits_answer ? fmax(deadline, swi_now() + SECONDS_TO_ANSWER) : deadline,
                          &head, error));
    } while (!accept_frame(inbox, &head));
    sw_add_to_counter(SW_COUNT_DISCARDED_STEPS, (int64_t)(head.discarded - inbox->head.discarded));
    inbox->head = head;
    if (head.kind == SWI_STEP) {
        inbox->next_step = head.step + 1;
        release_soon(inbox, head.step);
        inbox->to_give += head.weight;
    }
    return SW_OK;
}

/* ---- Reading ---- */

bool swi_inbox_read_catalog(const swi_inbox *inbox, bool with_table, uint64_t offset, size_t size,
                            char *target) {
    return swi_copy_from((swi_range){inbox->log_offset, inbox->log.size}, inbox->log.data, offset,
                         size, target) ||
           (with_table && swi_copy_from((swi_range){SWI_TABLE_OFFSET, inbox->head.table_size},
                                        inbox->table, offset, size, target));
}

bool swi_inbox_read_shard(const swi_inbox *inbox, uint64_t offset, size_t size, char *target) {
    return swi_copy_from(inbox->head.shard, inbox->shard, offset, size, target);
}

void swi_inbox_leave(swi_inbox *inbox) {
    swi_link_close(&inbox->link);
    swi_bytes_free(&inbox->received);
    inbox->used = 0;
}

void swi_inbox_free(swi_inbox *inbox) {
    swi_inbox_leave(inbox);
    swi_bytes_free(&inbox->log);
}
