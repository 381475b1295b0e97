#include "packing.h"

#include <inttypes.h>

#include "base/types.h"
#include "base/view.h"
#include "kernels/kernels.h"
#include "native/format/attribute_set.h"
#include "native/format/variable.h"

/* A slice is still in the cache when its range is found. */
#define SLICE_SIZE (16 * SWI_KIB)
#define BYTES_BETWEEN_SERVING (256 * SWI_KIB)
/* As with `hold`, so much of what describes the blocks does not count against the buffer. */
#define FREE_INDEX_SIZE SWI_MIB

static uint64_t data_size(const stream_packing *self) {
    size_t size = self->parcel ? self->parcel->bytes.size : 0;
    return size - swi_min(size, sizeof(stream_head));
}

static uint64_t measure(const sw_engine_put *put) {
    if (!swi_is_text(put->type))
        return put->view.elements * put->view.element_size;
    uint64_t size = (put->view.elements + 1) * sizeof(uint64_t);
    for (uint64_t i = 0; i < put->view.elements; i++)
        if (__builtin_add_overflow(size, swi_view_string(&put->view, i).size, &size))
            return UINT64_MAX;
    return size;
}

sw_status swi_stream_check_fits(const stream_packing *self, const sw_engine_put *put,
                                uint64_t *size, sw_error *error) {
    uint64_t used = data_size(self) + swi_max(self->index.size, FREE_INDEX_SIZE) - FREE_INDEX_SIZE;
    *size = measure(put);
    if (used <= self->limit && *size <= self->limit - used)
        return SW_OK;
    return SW_FAIL(error, SW_E_FULL,
                   "a put of %" PRIu64 " bytes does not fit: the step already takes %" PRIu64
                   " of the %" PRIu64 " bytes of %s. Raise %s, or use the flush engine, which "
                   "writes a step out as it goes",
                   *size, used, self->limit, self->limit_name, self->limit_name);
}

/* Makes room for `size` more bytes in the parcel, after its head. */
static sw_status try_to_reserve(stream_packing *self, uint64_t size, sw_error *error) {
    SWI_SCOPE_KIND(SW_MEMORY_QUEUE);
    if (!self->parcel && !(self->parcel = swi_stream_queue_new_parcel(self->queue)))
        return SW_NO_MEMORY(error);
    swi_bytes *bytes = &self->parcel->bytes;
    bytes->failed = false;
    size_t head = bytes->size == 0 ? sizeof(stream_head) : 0;
    if (!swi_bytes_reserve(bytes, head + size))
        return SW_NO_MEMORY(error);
    bytes->size += head;
    return SW_OK;
}

/* A step that fails serves no reader, so released steps would otherwise keep their memory for good.
 */
static sw_status reserve(stream_packing *self, uint64_t size, sw_error *error) {
    if (try_to_reserve(self, size, error) == SW_OK)
        return SW_OK;
    SW_TRY(swi_stream_queue_shrink(self->queue, error));
    return try_to_reserve(self, size, error);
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
    const sw_view *view = &put->view;
    for (uint64_t done = 0, count; done < view->elements; done += count) {
        char *slice = target + done * view->element_size;
        count = swi_min(view->elements - done, SLICE_SIZE / view->element_size);
        sw_view_copy(view, done, count, slice);
        if (swi_number_type(put->type)) {
            sw_range found = swi_best_kernels()->range(put->type, slice, count);
            sw_range_join(range, &found);
        }
        SW_TRY(serve_now_and_then(self, count * view->element_size, error));
    }
    return SW_OK;
}

static void copy_strings(const sw_view *view, char *target) {
    char *text = target + (view->elements + 1) * sizeof(uint64_t);
    uint64_t end = 0;
    target = swi_put(target, &end, sizeof end);
    for (uint64_t i = 0; i < view->elements; i++) {
        sw_string string = swi_view_string(view, i);
        swi_put(text + end, string.data, string.size);
        end += string.size;
        target = swi_put(target, &end, sizeof end);
    }
}

/* contents.c reads this. */
static sw_status add_to_index(stream_packing *self, const sw_engine_put *put, uint64_t offset,
                              uint64_t size, const sw_range *range, sw_error *error) {
    swi_bytes *record = &self->record;
    swi_bytes_clear(record);
    swi_add_varints(record, 4, (uint64_t[]){put->whole, offset, size, range->known});
    swi_add_u64(record, range->min.as.uint64);
    swi_add_u64(record, range->max.as.uint64);
    swi_add_varints(record, put->view.ndim, put->start);
    swi_add_varints(record, put->view.ndim, put->view.count);
    SW_TRY(swi_bytes_check(record, error));
    swi_add_blob(&self->index, put->name);
    swi_add_blob(&self->index, swi_bytes_view(record));
    return swi_bytes_check(&self->index, error);
}

sw_status swi_stream_pack_block(stream_packing *self, const sw_engine_put *put, uint64_t size,
                                sw_error *error) {
    sw_range range = {0};
    SW_TRY(reserve(self, size, error));
    swi_bytes *bytes = &self->parcel->bytes;
    uint64_t offset = bytes->size;
    bytes->size += size;
    if (swi_is_text(put->type))
        copy_strings(&put->view, bytes->data + offset);
    else
        SW_TRY(copy_numbers(self, put, bytes->data + offset, &range, error));
    return add_to_index(self, put, offset, size, &range, error);
}

/* ---- Rank 0's share ---- */

static sw_status encode_set(const sw_attributes *attributes, swi_bytes *set, sw_error *error) {
    swi_bytes_reset(set);
    for (size_t i = 0; i < sw_attributes_count(attributes); i++)
        swi_add_attribute(set, sw_attributes_at(attributes, i));
    return swi_bytes_check(set, error);
}

static sw_status note_variable(void *context, const sw_array_info *info,
                               const sw_attributes *attributes, sw_error *error) {
    stream_packing *self = context;
    sw_engine_put like = {.type = info->type,
                          .layout = info->layout,
                          .shape = info->shape,
                          .fill = info->fill,
                          .view = {.element_size = sw_type_size(info->type), .ndim = info->ndim}};
    swi_add_blob(&self->table, (sw_string){info->name, strlen(info->name) + 1});
    swi_bytes_clear(&self->record);
    swi_add_description(&self->record, &like);
    SW_TRY(swi_bytes_check(&self->record, error));
    swi_add_blob(&self->table, swi_bytes_view(&self->record));
    SW_TRY(encode_set(attributes, &self->record, error));
    swi_add_blob(&self->table, swi_bytes_view(&self->record));
    return swi_bytes_check(&self->table, error);
}

/* The whole set is kept, so that changes made in a discarded step still reach the readers. */
static sw_status note_commit(void *context, sw_call call, const sw_attributes *changes,
                             sw_error *error) {
    stream_packing *self = context;
    swi_bytes changed = {0};
    swi_bytes effective = {0};
    (void)call;
    if (sw_attributes_count(changes) == 0)
        return SW_OK;
    SW_TRY(encode_set(changes, &self->record, error));
    sw_status status = swi_set_apply(swi_bytes_view(&self->attributes),
                                     swi_bytes_view(&self->record), &changed, &effective, error);
    if (status == SW_OK && effective.size > 0) {
        swi_bytes_swap(&self->attributes, &changed);
        self->attributes_changed = true;
    }
    swi_bytes_free(&changed);
    swi_bytes_free(&effective);
    return status;
}

sw_store_observer swi_stream_packing_observer(stream_packing *self) {
    return (sw_store_observer){SW_SIZED(sw_store_observer), .context = self,
                               .variable = note_variable, .commit = note_commit};
}

/* ---- The end of a step ---- */

static sw_string attributes_to_send(const stream_packing *self) {
    return self->attributes_changed ? swi_bytes_view(&self->attributes) : (sw_string){0};
}

uint64_t swi_stream_packed_size(const stream_packing *self, bool pushed) {
    return (pushed ? sizeof(stream_head) + data_size(self) : 0) + sizeof(stream_head) +
           self->index.size + self->table.size + attributes_to_send(self).size;
}

/* The queue counts a parcel's capacity, so that is kept near its final size. */
static sw_status fit(swi_bytes *bytes, size_t size, sw_error *error) {
    if (size <= bytes->capacity && bytes->capacity - size <= size / 8 + SWI_KIB)
        return SW_OK;
    SWI_SCOPE_KIND(SW_MEMORY_QUEUE);
    char *data = swi_reallocate(bytes->data, size);
    if (!data)
        return SW_NO_MEMORY(error);
    *bytes = (swi_bytes){.data = data, .size = bytes->size, .capacity = size};
    return SW_OK;
}

sw_status swi_stream_seal(stream_packing *self, uint64_t step, stream_parcel_kind kind,
                          sw_error *error) {
    sw_string attributes = attributes_to_send(self);
    stream_head head = {.step = step,
                        .size = swi_stream_packed_size(self, kind == PARCEL_PUSHED),
                        .index_size = self->index.size,
                        .table_size = self->table.size,
                        .attributes_size = attributes.size,
                        .kind = kind,
                        .has_attributes = self->attributes_changed};
    SW_TRY(reserve(self, 0, error));
    stream_parcel *parcel = self->parcel;
    SW_TRY(fit(&parcel->bytes, swi_stream_packed_size(self, true), error));
    parcel->kind = kind;
    parcel->first_sent = kind == PARCEL_PUSHED ? 0 : parcel->bytes.size;
    memcpy(parcel->bytes.data, &head, sizeof head);
    swi_add(&parcel->bytes, &head, sizeof head);
    swi_add(&parcel->bytes, self->index.data, self->index.size);
    swi_add(&parcel->bytes, self->table.data, self->table.size);
    swi_add(&parcel->bytes, attributes.data, attributes.size);
    return swi_stream_queue_prepare(self->queue, parcel, error);
}

void swi_stream_packing_clear(stream_packing *self) {
    if (self->parcel)
        swi_bytes_clear(&self->parcel->bytes);
    swi_bytes_reset(&self->index);
    swi_bytes_reset(&self->table);
    swi_bytes_reset(&self->record);
}

void swi_stream_packing_free(stream_packing *self) {
    swi_stream_parcel_free(self->parcel);
    swi_bytes_free(&self->index);
    swi_bytes_free(&self->record);
    swi_bytes_free(&self->table);
    swi_bytes_free(&self->attributes);
}
