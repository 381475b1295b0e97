/* A spool holds blocks, each as its head and then its elements in row-major order. A string is its
 * size and its bytes, and those of a record follow it. It travels in full messages, and one that is
 * not full ends it. */
#include "funnel.h"

#define MESSAGE_BYTES MIB
#define PIECE_BYTES SW_MAX_ELEMENT
#define STRINGS_PER_PIECE 4096

#define HEAD_PARTS 5

sw_status funnel_init(funnel *self, const sw_engine_setup *setup, sw_error *error) {
    self->comm = setup->comm;
    self->held = (sw_spool){.output = setup->path, .limit = setup->settings->buffer_size};
    TRY(buffer_resize(&self->elements, PIECE_BYTES, error));
    return self->comm->size > 1 ? buffer_resize(&self->message, MESSAGE_BYTES, error) : SW_OK;
}

void funnel_free(funnel *self) {
    sw_spool_free(&self->held);
    buffer_free(&self->message);
    buffer_free(&self->elements);
    buffer_free(&self->text);
}

static void describe_put(const sw_engine_put *put, int rank, block_head *head) {
    memset(head, 0, offsetof(block_head, name));
    head->rank = rank;
    head->ndim = put->view->ndim;
    head->type = put->type;
    head->layout = put->layout;
    head->compression = *put->compression;
    head->error = put->error + put->earlier_error;
    head->whole = put->whole;
    head->fill_size = put->fill && !is_text(put->type) ? put->view->element_size : 0;
    sw_copy_elements(put->type, head->fill, put->fill, head->fill_size > 0);
    head->name_size = put->name.size;
    memcpy(head->name, put->name.data, put->name.size + 1);
    for (int axis = 0; axis < head->ndim; axis++) {
        head->shape[axis] = axis == 0 && put->layout == SW_JOINED ? 0 : put->shape[axis];
        head->place.start[axis] = put->start[axis];
        head->place.count[axis] = put->view->count[axis];
    }
}

/* The parts of a block_head that follow its fixed members, cut to the sizes that are in use. */
static void parts_of(block_head *head, buffer parts[HEAD_PARTS]) {
    size_t axes = (size_t)head->ndim * sizeof(uint64_t);
    parts[0] = (buffer){.data = (char *)head->shape, .size = axes};
    parts[1] = (buffer){.data = (char *)head->place.start, .size = axes};
    parts[2] = (buffer){.data = (char *)head->place.count, .size = axes};
    parts[3] = (buffer){.data = head->name, .size = head->name_size + 1};
    parts[4] = (buffer){.data = head->fill, .size = head->fill_size};
}

static sw_status hold_string(funnel *self, sw_string string, sw_error *error) {
    TRY(sw_spool_add(&self->held, &string.size, sizeof string.size, error));
    return sw_spool_add(&self->held, string.data, string.size, error);
}

static sw_status hold_head(funnel *self, block_head *head, sw_error *error) {
    buffer parts[HEAD_PARTS];
    parts_of(head, parts);
    TRY(sw_spool_add(&self->held, head, offsetof(block_head, shape), error));
    for (size_t i = 0; i < HEAD_PARTS; i++)
        TRY(sw_spool_add(&self->held, parts[i].data, parts[i].size, error));
    const char *type = sw_type_name(head->type);
    return is_named(head->type) ? hold_string(self, (sw_string){type, strlen(type) + 1}, error)
                                : SW_OK;
}

static sw_status hold_elements(funnel *self, sw_type type, const void *data, uint64_t count,
                               sw_error *error) {
    size_t size = sw_type_size(type), strings = count_strings(type, size);
    if (strings == 0)
        return sw_spool_add(&self->held, data, count * size, error);
    for (const char *element = data; count > 0; count--, element += size) {
        TRY(sw_spool_add(&self->held, element, is_text(type) ? 0 : size, error));
        for (size_t i = 0; i < strings; i++)
            TRY(hold_string(self, *nth_string(type, element, i), error));
    }
    return SW_OK;
}

/* How many elements to hand to HDF5 at once: whole rows of chunks if they fit, so that HDF5 need
 * not keep half-written ones. */
static uint64_t elements_per_piece(const block_head *head) {
    size_t width = sw_type_size(head->type);
    if (head->ndim == 0 || count_elements(head->ndim, head->place.count) == 0)
        return 1;
    if (holds_text(head->type))
        return least(STRINGS_PER_PIECE, PIECE_BYTES / width);
    uint64_t chunk[SW_MAX_DIMS];
    choose_chunk(head->ndim, head->place.count, head->place.count, width, chunk);
    uint64_t elements = count_elements(head->ndim, chunk);
    return PIECE_BYTES / width / elements * elements;
}

/* The view's next elements, of which there are at most `most`, in a row. */
static uint64_t gather(funnel *self, const sw_engine_put *put, uint64_t first, uint64_t most,
                       const void **data) {
    const sw_view *view = put->view;
    uint64_t count = least(view->elements - first, most);
    const sw_parts *parts = sw_parts_of(put->type);
    if (view->contiguous && parts->span_bytes == view->element_size && put->error == 0) {
        *data = view->data + first * view->element_size;
        return count;
    }
    *data = self->elements.data;
    if (parts->plain)
        sw_view_copy(view, first, count, self->elements.data);
    for (uint64_t i = 0; !parts->plain && i < count; i++)
        sw_copy_elements(put->type, self->elements.data + i * view->element_size,
                         sw_view_element(view, first + i), 1);
    if (put->error > 0)
        sw_round_values(put, self->elements.data, count);
    if (parts->string_count == 0)
        return count;
    uint64_t taken = 0;
    for (size_t bytes = 0; taken < count && bytes < PIECE_BYTES; taken++)
        for (size_t i = 0; i < parts->string_count; i++)
            bytes += nth_string(put->type, *data, taken * parts->string_count + i)->size;
    return taken;
}

sw_status funnel_put(funnel *self, const sw_engine_put *put, sw_error *error) {
    block_head head;
    describe_put(put, self->comm->rank, &head);
    TRY(self->file ? output_begin_block(self->file, &head, error) : hold_head(self, &head, error));
    uint64_t total = put->view->elements;
    uint64_t most = elements_per_piece(&head);
    for (uint64_t done = 0, count; done < total; done += count) {
        const void *data;
        count = gather(self, put, done, most, &data);
        TRY(self->file ? output_add_elements(self->file, data, count, error)
                       : hold_elements(self, put->type, data, count, error));
    }
    return self->file ? output_end_block(self->file, error) : SW_OK;
}

static sw_status send_spool(funnel *self, sw_error *error) {
    sw_status status = SW_OK;
    for (uint64_t sent = 0, size = MESSAGE_BYTES; size == MESSAGE_BYTES; sent += size) {
        size = least(self->held.size - sent, MESSAGE_BYTES);
        const char *data = self->message.data;
        if (size > 0 && sent >= self->held.spilled)
            data = self->held.memory + (sent - self->held.spilled);
        else
            status = sw_spool_read(&self->held, sent, self->message.data, size, error);
        if (status != SW_OK)
            size = 0;
        TRY(self->comm->send(self->comm, 0, data, size, true, error));
    }
    return status;
}

/* One rank's spool as rank 0 receives it. */
typedef struct incoming {
    funnel *owner;
    int rank;
    size_t at, size; /* in the message */
} incoming;

/* Stands for a spool that ends in the middle of a block. Its rank has failed and will say why. */
#define CUT_SHORT SW_E_CANCELLED

static sw_status receive(incoming *self, sw_error *error) {
    sw_comm *comm = self->owner->comm;
    self->at = self->size = 0;
    return comm->receive(comm, self->rank, self->owner->message.data, MESSAGE_BYTES, &self->size,
                         error);
}

static sw_status take(incoming *self, void *data, size_t size, sw_error *error) {
    for (size_t done = 0, part; done < size; done += part, self->at += part) {
        if (self->at == MESSAGE_BYTES)
            TRY(receive(self, error));
        if (self->at == self->size)
            return CUT_SHORT;
        part = least(size - done, self->size - self->at);
        memcpy((char *)data + done, self->owner->message.data + self->at, part);
    }
    return SW_OK;
}

/* Adds it to the funnel's text. */
static sw_status take_string(incoming *self, size_t *size, sw_error *error) {
    buffer *text = &self->owner->text;
    TRY(take(self, size, sizeof *size, error));
    TRY(buffer_resize(text, text->size + *size, error));
    return take(self, text->data + text->size - *size, *size, error);
}

static sw_status take_strings(incoming *self, sw_type type, uint64_t *count, sw_error *error) {
    char *elements = self->owner->elements.data;
    size_t size = sw_type_size(type), each = count_strings(type, size);
    buffer *text = &self->owner->text;
    uint64_t taken = 0;
    for (text->size = 0; taken < *count && text->size < PIECE_BYTES; taken++) {
        TRY(take(self, elements + taken * size, is_text(type) ? 0 : size, error));
        for (size_t i = 0; i < each; i++)
            TRY(take_string(self, &nth_string(type, elements, taken * each + i)->size, error));
    }
    for (size_t i = 0, at = 0; i < taken * each; at += nth_string(type, elements, i++)->size)
        nth_string(type, elements, i)->data = text->data + at;
    *count = taken;
    return SW_OK;
}

static sw_status take_block(incoming *self, sw_error *error) {
    funnel *owner = self->owner;
    block_head head;
    buffer parts[HEAD_PARTS];
    TRY(take(self, &head, offsetof(block_head, shape), error));
    parts_of(&head, parts);
    for (size_t i = 0; i < HEAD_PARTS; i++)
        TRY(take(self, parts[i].data, parts[i].size, error));
    if (is_named(head.type)) {
        owner->text.size = 0;
        TRY(take_string(self, &(size_t){0}, error));
        TRY(sw_type_named(owner->text.data, &head.type, error));
    }
    TRY(output_begin_block(owner->file, &head, error));
    uint64_t left = count_elements(head.ndim, head.place.count);
    uint64_t most = elements_per_piece(&head);
    for (uint64_t count; left > 0; left -= count) {
        count = least(left, most);
        TRY(holds_text(head.type)
                ? take_strings(self, head.type, &count, error)
                : take(self, owner->elements.data, count * sw_type_size(head.type), error));
        TRY(output_add_elements(owner->file, owner->elements.data, count, error));
    }
    return output_end_block(owner->file, error);
}

static sw_status receive_spools(funnel *self, sw_error *error) {
    sw_status status = SW_OK;
    for (int rank = 1; rank < self->comm->size; rank++) {
        incoming from = {self, rank, MESSAGE_BYTES, MESSAGE_BYTES};
        /* After a failure the rest is still received, so that no rank is left waiting. */
        while (from.size == MESSAGE_BYTES || (status == SW_OK && from.at < from.size)) {
            if (status != SW_OK || from.at == MESSAGE_BYTES)
                TRY(receive(&from, error));
            else
                status = take_block(&from, error);
        }
    }
    buffer_free(&self->text);
    return status == CUT_SHORT ? SW_OK : status;
}

sw_status funnel_drain(funnel *self, sw_error *error) {
    return self->file ? receive_spools(self, error) : send_spool(self, error);
}
