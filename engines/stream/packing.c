#include "packing.h"

#include "records.h"

/* A slice is still in the cache when its range is found. */
#define SLICE_SIZE (16 * KIB)
#define BYTES_BETWEEN_SERVING (256 * KIB)
/* As with `hold`, so much of what describes the blocks does not count against the buffer. */
#define FREE_INDEX_SIZE MIB

static sw_string string_at(const sw_view *view, uint64_t index) {
    sw_string string;
    memcpy(&string, sw_view_element(view, index), sizeof string);
    return string;
}

static uint64_t data_size(const stream_packing *self) {
    size_t size = self->queue->open ? self->queue->open->bytes.size : 0;
    return size - least(size, sizeof(stream_header));
}

static uint64_t measure(const sw_engine_put *put) {
    if (!is_text(put->type))
        return put->view->elements * put->view->element_size;
    uint64_t size = (put->view->elements + 1) * sizeof(uint64_t);
    for (uint64_t i = 0; i < put->view->elements; i++)
        if (__builtin_add_overflow(size, string_at(put->view, i).size, &size))
            return UINT64_MAX;
    return size;
}

sw_status swi_stream_check_fits(const stream_packing *self, const sw_engine_put *put,
                                sw_error *error) {
    uint64_t used = data_size(self) + greatest(self->index.size, FREE_INDEX_SIZE) - FREE_INDEX_SIZE;
    uint64_t limit = self->options->step_size;
    uint64_t size = 0;
    sw_column_put room;
    for (size_t i = 0; i < sw_parts_of(put->type)->column_count; i++)
        if (__builtin_add_overflow(size, measure(sw_put_of_column(put, i, &room)), &size))
            size = UINT64_MAX;
    if (used <= limit && size <= limit - used)
        return SW_OK;
    return FAIL(error, SW_E_FULL,
                "a put of %" PRIu64 " bytes does not fit: the step already takes %" PRIu64
                " of the %" PRIu64 " bytes that %s allows. Raise %s, or use the flush "
                "engine, which writes a step out as it goes",
                size, used, limit, self->options->step_size_key, self->options->step_size_key);
}

/* A long copy must not keep the readers of earlier steps waiting. */
static sw_status serve_now_and_then(stream_packing *self, size_t copied, sw_error *error) {
    self->unserved += copied;
    if (self->unserved < BYTES_BETWEEN_SERVING || !self->queue->first)
        return SW_OK;
    self->unserved = 0;
    return swi_stream_queue_serve(self->queue, &(bool){false}, error);
}

static sw_status copy_numbers(stream_packing *self, const sw_engine_put *put, char *target,
                              sw_range *range, sw_error *error) {
    const sw_view *view = put->view;
    for (uint64_t done = 0, count; done < view->elements; done += count) {
        char *slice = target + done * view->element_size;
        count = least(view->elements - done, SLICE_SIZE / view->element_size);
        sw_view_copy(view, done, count, slice);
        sw_range_add(range, put->type, slice, count);
        TRY(serve_now_and_then(self, count * view->element_size, error));
    }
    return SW_OK;
}

static void copy_strings(const sw_view *view, char *target) {
    char *text = target + (view->elements + 1) * sizeof(uint64_t);
    uint64_t end = 0;
    memcpy(target, &end, sizeof end);
    for (uint64_t i = 0; i < view->elements; i++) {
        sw_string string = string_at(view, i);
        if (string.size > 0)
            memcpy(text + end, string.data, string.size);
        end += string.size;
        memcpy(target + (i + 1) * sizeof end, &end, sizeof end);
    }
}

static sw_status pack_column(stream_packing *self, const sw_engine_put *put, sw_error *error) {
    sw_range range = {0};
    uint64_t size = measure(put);
    uint64_t offset = sizeof(stream_header) + data_size(self);
    TRY(swi_stream_queue_reserve(self->queue, offset + size, error));
    buffer *bytes = &self->queue->open->bytes;
    bytes->size += size;
    if (is_text(put->type))
        copy_strings(put->view, bytes->data + offset);
    else
        TRY(copy_numbers(self, put, bytes->data + offset, &range, error));
    return swi_stream_add_block(&self->index, put, offset, size, &range, error);
}

sw_status swi_stream_pack_block(stream_packing *self, const sw_engine_put *put, sw_error *error) {
    sw_column_put room;
    for (size_t i = 0; i < sw_parts_of(put->type)->column_count; i++)
        TRY(pack_column(self, sw_put_of_column(put, i, &room), error));
    return SW_OK;
}

/* ---- Rank 0's share ---- */

static sw_status observe_variable(void *context, const sw_array_info *info,
                                  const sw_attributes *attributes, sw_error *error) {
    stream_packing *self = context;
    TRY(swi_stream_add_variable(&self->table, info, attributes, error));
    return swi_stream_packing_reserve(self, error);
}

static sw_status observe_dataset(void *context, const sw_attributes *attributes, sw_error *error) {
    stream_packing *self = context;
    buffer *proposed = &self->proposed_attributes;
    proposed->size = 0;
    TRY(changes_add(proposed, attributes, error));
    self->has_proposal =
        proposed->size != self->attributes.size ||
        (proposed->size > 0 && memcmp(proposed->data, self->attributes.data, proposed->size) != 0);
    return swi_stream_packing_reserve(self, error);
}

/* A close that follows a failed round stands, although the round's result is that failure. */
static sw_status observe_commit(void *context, sw_call call, const sw_attributes *changes,
                                sw_error *error) {
    (void)changes, (void)error;
    if (call == SW_CALL_CLOSE)
        swi_stream_accept_attributes(context);
    return SW_OK;
}

void swi_stream_packing_start(stream_packing *self, stream_queue *queue,
                              const stream_options *options, sw_agreement *agreement) {
    *self = (stream_packing){.queue = queue, .options = options};
    self->index.kind = self->table.kind = SW_MEMORY_STEP_METADATA;
    self->attributes.kind = self->proposed_attributes.kind = SW_MEMORY_DEFINITIONS;
    sw_observer observer = {SW_SIZED(sw_observer), .context = self, .variable = observe_variable,
                            .commit = observe_commit, .dataset = observe_dataset};
    sw_agreement_observe(agreement, &observer);
}

void swi_stream_accept_attributes(stream_packing *self) {
    if (!self->has_proposal)
        return;
    buffer old = self->attributes;
    self->attributes = self->proposed_attributes;
    self->proposed_attributes = old;
    self->has_proposal = false;
    self->attributes_unsent = true;
}

/* ---- The end of a step ---- */

static size_t attributes_size(const stream_packing *self) {
    if (self->has_proposal)
        return self->proposed_attributes.size;
    return self->attributes_unsent ? self->attributes.size : 0;
}

uint64_t swi_stream_packed_size(const stream_packing *self, bool pushed) {
    return (pushed ? sizeof(stream_header) + stream_aligned(data_size(self)) : 0) +
           sizeof(stream_header) + self->index.size + self->table.size + attributes_size(self);
}

sw_status swi_stream_packing_reserve(stream_packing *self, sw_error *error) {
    return swi_stream_queue_reserve(self->queue, swi_stream_packed_size(self, true), error);
}

static void add_reserved(buffer *bytes, const void *data, size_t size) {
    if (size > 0)
        memcpy(bytes->data + bytes->size, data, size);
    bytes->size += size;
}

void swi_stream_packing_finish(stream_packing *self, uint64_t step, stream_step_kind kind) {
    stream_header header = {.step = step,
                            .size = swi_stream_packed_size(self, kind == STEP_PUSHED),
                            .index_size = self->index.size,
                            .table_size = self->table.size,
                            .attributes_size = attributes_size(self),
                            .kind = kind,
                            .has_attributes = self->attributes_unsent};
    stream_packed_step *packed = self->queue->open;
    buffer *bytes = &packed->bytes;
    add_reserved(bytes, &(uint64_t){0}, stream_aligned(bytes->size) - bytes->size);
    packed->kind = kind;
    packed->first_sent = kind == STEP_PUSHED ? 0 : bytes->size;
    memcpy(bytes->data, &header, sizeof header);
    add_reserved(bytes, &header, sizeof header);
    add_reserved(bytes, self->index.data, header.index_size);
    add_reserved(bytes, self->table.data, header.table_size);
    add_reserved(bytes, self->attributes.data, header.attributes_size);
    swi_stream_queue_prepare(self->queue);
}

void swi_stream_packing_clear(stream_packing *self) {
    if (self->queue->open)
        self->queue->open->bytes.size = 0;
    buffer_reset(&self->index);
    buffer_reset(&self->table);
    buffer_reset(&self->proposed_attributes);
    self->has_proposal = false;
}

void swi_stream_packing_free(stream_packing *self) {
    buffer_free(&self->index);
    buffer_free(&self->table);
    buffer_free(&self->attributes);
    buffer_free(&self->proposed_attributes);
}
