/* The stream's writer: the native writer's shard, lists of blocks and step table, none of which has
 * a file. Each rank is a group of its own, so its data stays with it. Where a dataset would commit
 * a step, rank 0 finds it a place in the queue, and the verdict tells the others to do likewise. */
#include <inttypes.h>

#include "base/description.h"
#include "native/format/dropped_rows.h"
#include "native/format/step.h"
#include "native/write/aggregator.h"
#include "native/write/step_table.h"
#include "stream/engine.h"
#include "stream/outlet.h"

/* The log of attributes starts afresh once it has grown by this much, and a multiple of its start.
 */
#define LOG_SEGMENT (64 * SWI_KIB)
/* What the queue reckons for a step beyond its bytes. */
#define STEP_OVERHEAD 256

/* What only rank 0 has. */
typedef struct root {
    swi_step_table table;
    swi_appender log, pages; /* the two parts of the catalog */
    swi_bytes record;
    swi_dropped_rows rows; /* for the names that the agreement forgets */
    bool discards, has_timed_out;
} root;

typedef struct writer {
    sw_agreement agreement;
    swi_outlet *outlet;
    swi_segmented no_file;
    swi_shard shard;
    swi_aggregator aggregator; /* during a round, its tail has the shard's buffer */
    size_t last_size;          /* of a shard */
    root *root;

    sw_call call;     /* of the round that is under way */
    swi_queued *made; /* in that round, until the verdict */
    bool has_ended;   /* readers have been told of the close */
} writer;

static swi_step_queue *queue_of(const writer *self) {
    return &self->outlet->queue;
}

/* ---- A round, on every rank ---- */

static void swap_buffers(writer *self) {
    if (self->call == SW_CALL_END_STEP)
        swi_bytes_swap(&self->shard.buffer, &self->aggregator.tail.buffer);
}

static sw_status prepare(void *context, sw_call call, sw_status status, sw_string *inline_data,
                         sw_error *error) {
    writer *self = context;
    (void)inline_data, (void)error;
    self->call = call;
    self->aggregator.tail.offset = queue_of(self)->shard_end;
    swap_buffers(self);
    return status;
}

static sw_status add_inline(void *context, sw_string data, uint64_t *offset, sw_error *error) {
    (void)data, (void)error;
    *offset = ((writer *)context)->aggregator.tail.offset;
    return SW_OK;
}

static sw_status add_block(void *context, sw_string description, uint64_t rank, bool first,
                           const swi_block_record *block, sw_error *error) {
    return swi_aggregator_add_block(&((writer *)context)->aggregator, description, rank, first,
                                    block, error);
}

static sw_status end_blocks(void *context, sw_string description, sw_string *items,
                            sw_error *error) {
    return swi_aggregator_end_blocks(&((writer *)context)->aggregator, description, items, error);
}

/* Tells rank 0 the shard's size. All that can fail on the other ranks is done before the verdict.
 */
static sw_status write_group(void *context, uint64_t *size, sw_error *error) {
    writer *self = context;
    swi_step_queue *queue = queue_of(self);
    swi_bytes *shard = &self->aggregator.tail.buffer;
    *size = shard->size;
    self->last_size = shard->size > 0 ? shard->size : self->last_size;
    if (self->root || self->call != SW_CALL_END_STEP)
        return SW_OK;
    SWI_LOCKED(&queue->lock);
    swi_frame_head head = {.kind = SWI_STEP, .step = queue->next_step, .weight = *size};
    return swi_queued_new(queue, head, (sw_string){0}, shard, &self->made, error);
}

static void follow_verdict(writer *self, const swi_verdict *verdict) {
    swi_step_queue *queue = queue_of(self);
    SWI_LOCKED(&queue->lock);
    if (!self->root)
        swi_trim_queue(queue, verdict->oldest_step);
    if (!verdict->failed && self->call == SW_CALL_END_STEP) {
        queue->next_step++;
        queue->discarded += verdict->discarded;
        queue->uncounted += verdict->discarded;
        if (!verdict->discarded)
            swi_enqueue(queue, &self->made);
        if (self->root)
            swi_drop_released(queue);
        swi_server_announce(&self->outlet->server);
    } else if (!verdict->failed && self->call == SW_CALL_CLOSE) {
        queue->end = self->made;
        self->made = NULL;
        self->has_ended = true;
    }
    sw_add_to_counter(SW_COUNT_DISCARDED_STEPS, (int64_t)queue->uncounted);
    queue->uncounted = 0;
    swi_queued_drop(queue, &self->made);
    /* The step may have failed for memory_limit. */
    if (verdict->failed)
        swi_free_spares(queue);
}

static sw_status finish(void *context, const swi_verdict *verdict, sw_error *error) {
    writer *self = context;
    (void)error;
    follow_verdict(self, verdict);
    swap_buffers(self);
    if (verdict->failed || self->call != SW_CALL_SYNC)
        swi_shard_end_step(&self->shard, !verdict->failed);
    return SW_OK;
}

static sw_status limit_records(void *context, sw_error *error) {
    return swi_shard_limit_records(&((writer *)context)->shard, error);
}

/* ---- On rank 0 ---- */

static sw_status begin_table(void *context, sw_error *error) {
    writer *self = context;
    (void)error;
    swi_step_table_begin(&self->root->table, self->call);
    return SW_OK;
}

static sw_status look_up_rows(void *context, sw_string name, uint64_t *rows, sw_error *error) {
    (void)error;
    *rows = swi_dropped_rows_end(&((writer *)context)->root->rows, name);
    return SW_OK;
}

static sw_status add_variable(void *context, const swi_agreed_variable *variable, sw_error *error) {
    root *self = ((writer *)context)->root;
    if (swi_is_joined(variable->description)) {
        swi_description joined;
        SW_TRY(swi_parse_description(variable->description, &joined, error));
        SW_TRY(swi_dropped_rows_note(&self->rows, variable->name, joined.first_row + variable->rows,
                                     error));
    }
    return swi_step_table_add(&self->table, variable, error);
}

/* Completes the table with the step's record, and weighs the step. */
static sw_status add_record(writer *self, swi_frame_head *head, sw_error *error) {
    root *own = self->root;
    const swi_step_contents *contents = &own->table.contents;
    swi_step step = {.number = head->step,
                     .same_since = head->step,
                     .attributes = contents->attributes,
                     .variables = contents->variables,
                     .root = contents->root,
                     .floor = contents->floor};
    swi_bytes_clear(&own->record);
    swi_add_step(&own->record, &step);
    SW_TRY(swi_bytes_check(&own->record, error));
    SW_TRY(swi_append(&own->pages, swi_bytes_view(&own->record), &head->record, error));
    head->weight =
        swi_group_end(&self->agreement, 0) + own->pages.buffer.size + own->log.buffer.size;
    for (uint64_t rank = 1; rank < self->agreement.topology.groups; rank++)
        head->weight = swi_max(head->weight, swi_group_end(&self->agreement, rank));
    head->weight += STEP_OVERHEAD;
    return SW_OK;
}

static sw_status commit(void *context, sw_call call, sw_error *error) {
    writer *self = context;
    root *own = self->root;
    swi_step_queue *queue = queue_of(self);
    bool ends_step = call == SW_CALL_END_STEP;
    SW_TRY(swi_step_table_finish(&own->table, &self->agreement.root->attributes, error));
    swi_frame_head head = {.kind = ends_step ? SWI_STEP : SWI_END,
                           .step = queue->next_step,
                           .attributes = own->table.contents.attributes};
    if (ends_step)
        SW_TRY(add_record(self, &head, error));
    SWI_LOCKED(&queue->lock);
    if (ends_step &&
        swi_outlet_make_room(self->outlet, head.weight, &own->discards, error) != SW_OK) {
        own->has_timed_out = true;
        return error->status;
    }
    head.discarded = queue->discarded;
    SW_TRY(swi_extend_log(queue, own->table.floor, swi_bytes_view(&own->log.buffer), error));
    own->log.offset = swi_appender_end(&own->log);
    if (call == SW_CALL_SYNC || own->discards)
        return SW_OK;
    return swi_queued_new(queue, head, swi_bytes_view(&own->pages.buffer),
                          ends_step ? &self->aggregator.tail.buffer : NULL, &self->made, error);
}

static void decide(void *context, swi_verdict *verdict) {
    writer *self = context;
    root *own = self->root;
    swi_step_table_conclude(&own->table, !verdict->failed);
    swi_bytes_reset(&own->log.buffer);
    swi_bytes_reset(&own->pages.buffer);
    verdict->broken |= own->has_timed_out;
    verdict->discarded = own->discards;
    own->discards = false;
    /* A reader that hears of the close, and opens the path again, must not find this stream. */
    if (verdict->closed)
        swi_contact_withdraw(self->outlet->path, &self->outlet->contact);
    SWI_LOCKED(&queue_of(self)->lock);
    verdict->oldest_step = swi_oldest_step(queue_of(self));
}

static const swi_participant participant = {
    .prepare = prepare,
    .add_inline = add_inline,
    .add_block = add_block,
    .end_blocks = end_blocks,
    .write_group = write_group,
    .begin_table = begin_table,
    .look_up_rows = look_up_rows,
    .add_variable = add_variable,
    .commit = commit,
    .decide = decide,
    .finish = finish,
    .limit_records = limit_records,
};

/* ---- The engine's calls ---- */

/* The last step has taken the buffer into the queue, if it was large. The next is probably alike,
 * but may do without so much. */
static sw_status find_buffer(writer *self, sw_error *error) {
    SWI_SCOPE_KIND(SW_MEMORY_QUEUE);
    SWI_LOCKED(&queue_of(self)->lock);
    swi_bytes *buffer = &self->shard.buffer;
    swi_take_spare(queue_of(self), buffer);
    if (!buffer->data &&
        swi_bytes_reserve(buffer, self->last_size + sizeof self->shard.encoder.table))
        swi_will_fill(buffer->data, buffer->capacity);
    return swi_bytes_resize(buffer, 0, error);
}

static sw_status put(void *context, const sw_engine_put *put, sw_error *error) {
    writer *self = context;
    if (!self->shard.buffer.data)
        SW_TRY(find_buffer(self, error));
    sw_status status = swi_shard_put(&self->shard, put, error);
    if (status != SW_E_FULL)
        return status;
    return SW_FAIL(error, status,
                   "the put does not fit: a rank's step may take %" PRIu64
                   " bytes. Raise step_size in engine_options",
                   self->shard.buffer_size);
}

static sw_status attributes(void *context, const sw_engine_attributes *update, sw_error *error) {
    return sw_agreement_attributes(&((writer *)context)->agreement, update, error);
}

static sw_status first_row(void *context, const char *name, uint64_t *row, sw_error *error) {
    return sw_agreement_first_row(&((writer *)context)->agreement, name, row, error);
}

static sw_status run_round(void *context, sw_round *round, sw_error *error) {
    writer *self = context;
    if (self->outlet->generation != swi_fork_generation())
        return SW_FAIL(error, SW_E_UNSUPPORTED, "a forked child cannot send to a stream");
    sw_status status = sw_agreement_round(&self->agreement, round, error);
    if (!self->has_ended)
        return status;
    sw_status closed = swi_outlet_close(self->outlet, self->agreement.world,
                                        status == SW_OK ? error : &(sw_error){0});
    return status == SW_OK ? closed : status;
}

static void free_writer(void *context, bool alone) {
    writer *self = context;
    if (self->made) {
        SWI_LOCKED(&queue_of(self)->lock);
        swi_queued_drop(queue_of(self), &self->made);
    }
    swi_outlet_free(self->outlet);
    if (self->root) {
        swi_step_table_free(&self->root->table);
        swi_bytes_free(&self->root->log.buffer);
        swi_bytes_free(&self->root->pages.buffer);
        swi_bytes_free(&self->root->record);
        swi_dropped_rows_free(&self->root->rows);
    }
    swi_shard_free(&self->shard);
    swi_aggregator_free(&self->aggregator);
    swi_agreement_free(&self->agreement, alone);
    swi_free(self->root);
    swi_free(self);
}

static sw_status make_parts(writer *self, const sw_engine_setup *setup, sw_error *error) {
    if (setup->comm->size > (int)SWI_MAX_SHARDS)
        return SW_FAIL(error, SW_E_UNSUPPORTED, "a stream has at most 2^20 writer ranks");
    if (setup->comm->rank == 0 && !(self->root = swi_allocate_zeroed(1, sizeof *self->root)))
        return SW_NO_MEMORY(error);
    return swi_outlet_new(setup, &self->outlet, error);
}

/* The readers come last, so that none is left with a writer that then fails to open. */
static sw_status start(writer *self, const sw_engine_setup *setup, sw_error *error) {
    SW_TRY(swi_agreement_init(&self->agreement, setup, (uint64_t)setup->comm->size, &participant,
                              self, error));
    SW_TRY(swi_outlet_open(self->outlet, setup, error));
    swi_appender empty = {.file = &self->no_file, .seed = self->outlet->server.host.audience.seed};
    self->no_file.segment_size = LOG_SEGMENT;
    self->shard.agreement = &self->agreement;
    self->shard.policy = SW_STORE_HOLD;
    self->shard.buffer_size = self->outlet->options.step_size;
    self->shard.encoder.seed = empty.seed;
    self->shard.encoder.compressor.threads =
        swi_write_threads(setup->settings, self->agreement.topology.node_ranks);
    self->aggregator.tail = empty;
    if (self->root) {
        self->root->log = self->root->pages = empty;
        self->root->pages.offset = SWI_TABLE_OFFSET;
        swi_step_table_init(&self->root->table, &self->root->log, (swi_ref){0}, 0);
        self->root->table.table.out = &self->root->pages;
    }
    return SW_OK;
}

static sw_status open_writer(sw_engine_setup *setup, void **result, sw_error *error) {
    writer *self = swi_allocate_zeroed(1, sizeof *self);
    sw_status status =
        sw_agree(setup->comm, self ? make_parts(self, setup, error) : SW_NO_MEMORY(error), error);
    if (status == SW_OK && self)
        status = start(self, setup, error);
    if (status == SW_OK)
        *result = self;
    else if (self)
        free_writer(self, false);
    return status;
}

const sw_writer_ops swi_stream_writer = {
    SW_SIZED(sw_writer_ops),  .open = open_writer, .put = put,
    .attributes = attributes, .round = run_round,  .free = free_writer,
    .first_row = first_row,   .put_stored = put,
};
