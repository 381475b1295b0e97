#include "native/write/outlet.h"

sw_status swi_outlet_open(swi_outlet *outlet, sw_access access, sw_error *error) {
    SW_TRY(swi_segmented_open(&outlet->shard, *outlet->shard_end, access, error));
    return outlet->shard.bulk->async ? swi_pump_start(&outlet->shard, &outlet->pump, error) : SW_OK;
}

static uint64_t reserve(swi_outlet *outlet, sw_string first, size_t more) {
    for (uint64_t end = *outlet->shard_end;;) {
        uint64_t offset = swi_best_offset(&outlet->shard.file, end, first);
        if (atomic_compare_exchange_weak(outlet->shard_end, &end, offset + first.size + more))
            return offset;
    }
}

sw_status swi_outlet_write(swi_outlet *outlet, sw_string first, sw_string second, uint64_t *offset,
                           sw_error *error) {
    *offset = reserve(outlet, first, second.size);
    return outlet->shard.open ? swi_segmented_write(&outlet->shard, *offset, first, second, error)
                              : SW_OK;
}

sw_status swi_outlet_flush(swi_outlet *outlet, uint64_t *offset, sw_error *error) {
    sw_string pending = swi_outlet_pending(outlet);
    *offset = 0;
    if (pending.size == 0)
        return SW_OK;
    if (!outlet->pump) {
        swi_outlet_drop_pending(outlet);
        return swi_outlet_write(outlet, pending, (sw_string){0}, offset, error);
    }
    *offset = reserve(outlet, pending, 0);
    outlet->lent = outlet->buffer.size;
    return swi_pump_add(outlet->pump, *offset, pending, error);
}

static sw_status take_back_loan(swi_outlet *outlet, sw_error *error) {
    SW_TRY(swi_pump_wait(outlet->pump, swi_pump_count(outlet->pump), error));
    sw_string pending = swi_outlet_pending(outlet);
    memmove(outlet->buffer.data, pending.data, pending.size);
    outlet->buffer.size = pending.size;
    outlet->lent = 0;
    return SW_OK;
}

sw_status swi_outlet_make_room(swi_outlet *outlet, size_t size, sw_error *error) {
    swi_bytes *buffer = &outlet->buffer;
    if (outlet->lent == 0)
        return SW_OK;
    size_t wanted = buffer->size + size;
    bool fits = wanted <= swi_min(buffer->capacity, outlet->buffer_size + SWI_MIB);
    if (fits && !swi_pump_is_idle(outlet->pump))
        return SW_OK;
    SW_TRY(take_back_loan(outlet, error));
    /* It grows only as far as the disk falls behind. */
    size_t capacity = swi_min(2 * wanted, outlet->buffer_size + SWI_MIB);
    if (!fits && capacity > buffer->size && !swi_bytes_reserve(buffer, capacity - buffer->size))
        return SW_NO_MEMORY(error);
    return SW_OK;
}

sw_status swi_outlet_shrink(swi_outlet *outlet, sw_error *error) {
    if (outlet->lent > 0)
        SW_TRY(take_back_loan(outlet, error));
    swi_bytes_trim(&outlet->buffer, 0);
    return SW_OK;
}

void swi_outlet_drop_pending(swi_outlet *outlet) {
    swi_bytes_clear(&outlet->buffer);
    outlet->buffer.size = outlet->lent;
}

void swi_outlet_free(swi_outlet *outlet) {
    swi_pump_stop(outlet->pump);
    swi_segmented_close(&outlet->shard);
    swi_bytes_free(&outlet->buffer);
}
