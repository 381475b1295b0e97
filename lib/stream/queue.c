#include "stream/queue.h"

/* From this size on, a shard costs more to copy than a new buffer does to make. */
#define LARGE_SHARD (128 * SWI_KIB)

static size_t count_of(const swi_step_queue *queue) {
    return queue->steps.size / sizeof(swi_queued *) - queue->gone;
}

static swi_queued **steps_of(const swi_step_queue *queue) {
    return (swi_queued **)queue->steps.data + queue->gone;
}

sw_status swi_step_queue_init(swi_step_queue *queue, const swi_stream_options *options,
                              sw_error *error) {
    *queue = (swi_step_queue){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, options,
                              .needed = SWI_NO_STEP};
    return swi_extend_log(queue, 0, (sw_string){0}, error);
}

static void drop_log(swi_log *log) {
    if (!log || --log->users > 0)
        return;
    swi_bytes_free(&log->bytes);
    swi_free(log);
}

void swi_step_queue_free(swi_step_queue *queue) {
    swi_trim_queue(queue, SWI_NO_STEP);
    swi_queued_drop(queue, &queue->first);
    swi_queued_drop(queue, &queue->end);
    swi_free_spares(queue);
    swi_bytes_free(&queue->steps);
    drop_log(queue->log);
}

/* A failed allocation must not stand in the way of later steps. */
static sw_status reserve(swi_bytes *bytes, size_t extra, sw_error *error) {
    bytes->failed = false;
    return swi_bytes_reserve(bytes, extra) ? SW_OK : SW_NO_MEMORY(error);
}

sw_status swi_extend_log(swi_step_queue *queue, uint64_t floor, sw_string records,
                         sw_error *error) {
    SWI_SCOPE_KIND(SW_MEMORY_QUEUE);
    bool is_new = !queue->log || queue->log->offset != floor;
    swi_log *log = is_new ? swi_allocate_zeroed(1, sizeof *log) : queue->log;
    if (!log)
        return SW_NO_MEMORY(error);
    if (reserve(&log->bytes, records.size, error) != SW_OK) {
        swi_free(is_new ? log : NULL);
        return SW_E_MEMORY;
    }
    swi_add(&log->bytes, records.data, records.size);
    if (is_new) {
        drop_log(queue->log);
        log->users = 1;
        log->offset = floor;
        queue->log = log;
    }
    return SW_OK;
}

/* ---- Spare buffers, whose pages need not be faulted in again ---- */

void swi_take_spare(swi_step_queue *queue, swi_bytes *buffer) {
    if (queue->spares.size == 0)
        return;
    queue->spares.size -= sizeof *buffer;
    memcpy(buffer, queue->spares.data + queue->spares.size, sizeof *buffer);
    queue->spare_size -= buffer->capacity;
    swi_bytes_clear(buffer);
}

static void free_spares_over(swi_step_queue *queue, uint64_t room) {
    while (queue->spare_size > room) {
        swi_bytes spare = {0};
        swi_take_spare(queue, &spare);
        swi_bytes_free(&spare);
    }
}

void swi_free_spares(swi_step_queue *queue) {
    free_spares_over(queue, 0);
    swi_bytes_free(&queue->spares);
}

static void keep_spare(swi_step_queue *queue, swi_bytes *buffer) {
    if (buffer->data && reserve(&queue->spares, sizeof *buffer, &(sw_error){0}) == SW_OK) {
        swi_add(&queue->spares, buffer, sizeof *buffer);
        queue->spare_size += buffer->capacity;
    } else {
        swi_bytes_free(buffer);
    }
}

/* ---- Steps ---- */

sw_status swi_queued_new(swi_step_queue *queue, swi_frame_head head, sw_string table,
                         swi_bytes *shard, swi_queued **made, sw_error *error) {
    SWI_SCOPE_KIND(SW_MEMORY_QUEUE);
    sw_string bytes = shard ? swi_bytes_view(shard) : (sw_string){0};
    bool is_large = bytes.size >= LARGE_SHARD;
    if (head.kind == SWI_STEP)
        SW_TRY(reserve(&queue->steps, sizeof(swi_queued *), error));
    swi_queued *step = swi_allocate(sizeof *step + table.size + (is_large ? 0 : bytes.size));
    if (!step)
        return SW_NO_MEMORY(error);
    head.log_offset = queue->log->offset;
    head.log_size = queue->log->bytes.size;
    head.table_size = table.size;
    head.shard = (swi_range){queue->shard_end, bytes.size};
    *step = (swi_queued){1, head, queue->log, step->table + table.size, {0}};
    queue->log->users++;
    char *after = swi_put(step->table, table.data, table.size);
    if (is_large) {
        swi_bytes_trim(shard, bytes.size + bytes.size / 8);
        swi_bytes_swap(&step->large, shard);
        step->shard = step->large.data;
    } else {
        swi_put(after, bytes.data, bytes.size);
    }
    *made = step;
    return SW_OK;
}

void swi_queued_drop(swi_step_queue *queue, swi_queued **step) {
    swi_queued *dropped = *step;
    *step = NULL;
    if (!dropped || --dropped->users > 0)
        return;
    keep_spare(queue, &dropped->large);
    drop_log(dropped->log);
    swi_free(dropped);
}

void swi_enqueue(swi_step_queue *queue, swi_queued **step) {
    uint64_t limit = queue->options->queue_size;
    swi_add_pointer(&queue->steps, *step);
    queue->weight += (*step)->head.weight;
    queue->shard_end += (*step)->head.shard.size;
    /* One more is for the next step to take, if this one has taken the buffer. */
    free_spares_over(queue, limit - swi_min(limit, queue->weight) + (*step)->large.capacity);
    *step = NULL;
}

static void drop_oldest(swi_step_queue *queue) {
    swi_queued *step = *steps_of(queue);
    queue->gone++;
    queue->weight -= step->head.weight;
    if (queue->options->keep_first && step->head.step == 0)
        queue->first = step;
    else
        swi_queued_drop(queue, &step);
    if (queue->gone < count_of(queue))
        return;
    size_t size = count_of(queue) * sizeof(swi_queued *);
    memmove(queue->steps.data, steps_of(queue), size);
    queue->steps.size = size;
    queue->gone = 0;
}

uint64_t swi_oldest_step(const swi_step_queue *queue) {
    return count_of(queue) > 0 ? (*steps_of(queue))->head.step : queue->next_step;
}

static bool has_step_before(const swi_step_queue *queue, uint64_t step) {
    return count_of(queue) > 0 && swi_oldest_step(queue) < step;
}

void swi_trim_queue(swi_step_queue *queue, uint64_t step) {
    while (has_step_before(queue, step))
        drop_oldest(queue);
}

void swi_drop_released(swi_step_queue *queue) {
    while (count_of(queue) > queue->options->reserve_steps && has_step_before(queue, queue->needed))
        drop_oldest(queue);
}

static bool fits(const swi_step_queue *queue, uint64_t weight) {
    const swi_stream_options *options = queue->options;
    return count_of(queue) == 0 ||
           (queue->weight + weight <= options->queue_size &&
            (options->queue_steps == 0 || count_of(queue) < options->queue_steps));
}

bool swi_make_room(swi_step_queue *queue, uint64_t weight) {
    while (!fits(queue, weight) && has_step_before(queue, queue->needed))
        drop_oldest(queue);
    return fits(queue, weight);
}

/* Both numbers and offsets rise from step to step. */
static uint64_t end_of(const swi_queued *step, bool by_offset) {
    return by_offset ? step->head.shard.offset + step->head.shard.size : step->head.step + 1;
}

static swi_queued *first_ending_after(const swi_step_queue *queue, uint64_t place, bool by_offset) {
    if (queue->first && end_of(queue->first, by_offset) > place)
        return queue->first;
    size_t low = 0;
    for (size_t high = count_of(queue); low < high;) {
        size_t middle = (low + high) / 2;
        if (end_of(steps_of(queue)[middle], by_offset) > place)
            high = middle;
        else
            low = middle + 1;
    }
    return low < count_of(queue) ? steps_of(queue)[low] : NULL;
}

swi_queued *swi_step_from(const swi_step_queue *queue, uint64_t step) {
    return first_ending_after(queue, step, false);
}

swi_queued *swi_newest_queued(const swi_step_queue *queue) {
    return count_of(queue) > 0 ? steps_of(queue)[count_of(queue) - 1] : queue->first;
}

swi_queued *swi_step_from_offset(const swi_step_queue *queue, uint64_t offset) {
    return first_ending_after(queue, offset, true);
}
