#include "sort/sorter.h"

#include <stdlib.h>

/* This many runs of one tier merge into one of the next, so the last merge stays narrow. */
#define FAN_IN 32
#define RUN_BUFFER (16 * SWI_KIB)
#define SPILL_BUFFER (64 * SWI_KIB)

typedef struct run {
    swi_source source;
    const sw_file *file;
    uint64_t at, end;
    int tier;
    swi_bytes buffer;
} run;

static size_t *offsets_of(const swi_sorter *sorter) {
    return (size_t *)sorter->offsets.data;
}

static uint32_t *order_of(const swi_sorter *sorter) {
    return (uint32_t *)sorter->order.data;
}

static swi_parser record_at(const swi_bytes *records, size_t offset) {
    return swi_parse((sw_string){records->data + offset, records->size - offset});
}

static sw_string key_at(const swi_bytes *records, size_t offset) {
    swi_parser parser = record_at(records, offset);
    return swi_take_blob(&parser);
}

sw_status swi_sorter_append(swi_sorter *sorter, sw_string key, sw_string head, sw_string tail,
                            sw_error *error) {
    size_t count = swi_sorter_count(sorter);
    size_t offset = sorter->records.size;
    if (count > 0 && !sorter->out_of_order)
        sorter->out_of_order =
            swi_compare(key, key_at(&sorter->records, offsets_of(sorter)[count - 1])) < 0;
    if (sorter->order.size == count * sizeof(uint32_t))
        swi_add(&sorter->order, &(uint32_t){(uint32_t)count}, sizeof(uint32_t));
    char *at = swi_begin_record(&sorter->records, 2, key.size + head.size + tail.size);
    if (!at || sorter->order.failed || count == UINT32_MAX)
        return SW_NO_MEMORY(error);
    at = swi_put_varint(swi_put_blob(at, key), head.size + tail.size);
    swi_end_record(&sorter->records,
                   swi_put(swi_put(at, head.data, head.size), tail.data, tail.size));
    swi_add(&sorter->offsets, &offset, sizeof offset);
    return swi_bytes_check(&sorter->offsets, error);
}

char *swi_sorter_body(swi_sorter *sorter, size_t index) {
    swi_parser parser = record_at(&sorter->records, offsets_of(sorter)[index]);
    swi_take_blob(&parser);
    return sorter->records.data + (swi_take_blob(&parser).data - sorter->records.data);
}

static int compare_records(const void *a, const void *b, void *context) {
    const swi_sorter *sorter = context;
    size_t left = offsets_of(sorter)[*(const uint32_t *)a];
    size_t right = offsets_of(sorter)[*(const uint32_t *)b];
    int order = swi_compare(key_at(&sorter->records, left), key_at(&sorter->records, right));
    return order ? order : (left > right) - (left < right);
}

static void sort_memory(swi_sorter *sorter) {
    uint32_t *order = order_of(sorter);
    size_t count = swi_sorter_count(sorter);
    if (sorter->order.size > count * sizeof *order) {
        sorter->order.size = count * sizeof *order;
        for (uint32_t i = 0; i < count; i++)
            order[i] = i;
    }
    size_t sorted = 1;
    while (sorted < count && compare_records(&order[sorted - 1], &order[sorted], sorter) < 0)
        sorted++;
    if (sorted < count)
        qsort_r(order, count, sizeof *order, compare_records, sorter);
}

/* Shows one record at a time, or all at once if they were added in order. */
static sw_status refill_memory(swi_source *source, sw_error *error) {
    swi_sorter *sorter = (swi_sorter *)source;
    (void)error;
    if (sorter->next == swi_sorter_count(sorter))
        return SW_OK;
    if (!sorter->out_of_order) {
        source->window = swi_bytes_view(&sorter->records);
        sorter->next = swi_sorter_count(sorter);
        return SW_OK;
    }
    size_t number = order_of(sorter)[sorter->next++];
    size_t start = offsets_of(sorter)[number];
    bool is_last = number + 1 == swi_sorter_count(sorter);
    size_t end = is_last ? sorter->records.size : offsets_of(sorter)[number + 1];
    source->window = (sw_string){sorter->records.data + start, end - start};
    return SW_OK;
}

static sw_status drain_memory(swi_sorter *sorter, swi_merge *merge, sw_error *error) {
    if (sorter->out_of_order)
        sort_memory(sorter);
    sorter->memory_source = (swi_source){.refill = refill_memory};
    sorter->next = 0;
    return swi_merge_add(merge, &sorter->memory_source, error);
}

static run *runs_of(const swi_sorter *sorter) {
    return (run *)sorter->runs.data;
}

static size_t run_count(const swi_sorter *sorter) {
    return sorter->runs.size / sizeof(run);
}

static sw_status refill_run(swi_source *source, sw_error *error) {
    run *self = (run *)source;
    SW_TRY(swi_bytes_resize(&self->buffer, swi_min(RUN_BUFFER, self->end - self->at), error));
    SW_TRY(sw_file_read(self->file, self->at, self->buffer.data, self->buffer.size, error));
    self->at += self->buffer.size;
    source->window = swi_bytes_view(&self->buffer);
    return SW_OK;
}

static sw_status drain_runs(swi_sorter *sorter, size_t first, swi_merge *merge, sw_error *error) {
    for (size_t i = first; i < run_count(sorter); i++)
        SW_TRY(swi_merge_add(merge, &runs_of(sorter)[i].source, error));
    return SW_OK;
}

static void drop_runs(swi_sorter *sorter, size_t first) {
    for (size_t i = first; i < run_count(sorter); i++) {
        swi_bytes_free(&runs_of(sorter)[i].buffer);
        swi_bytes_free(&runs_of(sorter)[i].source.key_copy);
    }
    sorter->runs.size = first * sizeof(run);
}

/* Tier 0 is made from the records in memory; any other replaces the last FAN_IN runs. */
static sw_status write_run(swi_sorter *sorter, int tier, sw_error *error) {
    size_t first = run_count(sorter) - (tier > 0 ? FAN_IN : 0);
    run made = {.source = {.refill = refill_run},
                .file = &sorter->scratch,
                .at = sorter->scratch_end,
                .tier = tier};
    SWI_AUTO(swi_merge_free) swi_merge merge = {0};
    SWI_AUTO(swi_bytes_free) swi_bytes buffer = {0};
    SW_TRY(tier == 0 ? drain_memory(sorter, &merge, error)
                     : drain_runs(sorter, first, &merge, error));
    do {
        SW_TRY(swi_merge_next(&merge, error));
        if (merge.source)
            swi_add_record(&buffer, merge.key, merge.body);
        SW_TRY(swi_bytes_check(&buffer, error));
        if (merge.source && buffer.size < SPILL_BUFFER)
            continue;
        SW_TRY(sw_file_write(&sorter->scratch, sorter->scratch_end, swi_bytes_view(&buffer),
                             (sw_string){0}, error));
        sorter->scratch_end += buffer.size;
        swi_bytes_clear(&buffer);
    } while (merge.source);
    made.end = sorter->scratch_end;
    drop_runs(sorter, first);
    swi_add(&sorter->runs, &made, sizeof made);
    return swi_bytes_check(&sorter->runs, error);
}

static void clear_memory(swi_sorter *sorter) {
    swi_bytes_clear(&sorter->records);
    swi_bytes_clear(&sorter->offsets);
    sorter->out_of_order = false;
}

sw_status swi_sorter_spill(swi_sorter *sorter, sw_error *error) {
    if (!sorter->scratch.storage) {
        SW_TRY(sw_scratch_open(sorter->folder, &sorter->scratch, error));
        swi_will_grow(NULL, &sorter->scratch, &(sw_growth){0});
    }
    SW_TRY(write_run(sorter, 0, error));
    clear_memory(sorter);
    for (int tier = 0;
         run_count(sorter) >= FAN_IN && runs_of(sorter)[run_count(sorter) - FAN_IN].tier == tier;)
        SW_TRY(write_run(sorter, ++tier, error));
    return SW_OK;
}

sw_status swi_sorter_add(swi_sorter *sorter, sw_string key, sw_string body, sw_error *error) {
    SW_TRY(swi_sorter_append(sorter, key, body, (sw_string){0}, error));
    return swi_sorter_size(sorter) > SWI_SORTER_BUDGET ? swi_sorter_spill(sorter, error) : SW_OK;
}

sw_status swi_sorter_drain(swi_sorter *sorter, swi_merge *merge, sw_error *error) {
    SW_TRY(drain_runs(sorter, 0, merge, error));
    return drain_memory(sorter, merge, error);
}

sw_status swi_sorter_next(swi_sorter *sorter, sw_error *error) {
    if (!sorter->merging)
        SW_TRY(swi_sorter_drain(sorter, &sorter->merge, error));
    sorter->merging = true;
    return swi_merge_next(&sorter->merge, error);
}

void swi_sorter_clear(swi_sorter *sorter) {
    clear_memory(sorter);
    swi_bytes_trim(&sorter->records, SWI_SORTER_BUDGET + SWI_SORTER_BUDGET / 4);
    swi_bytes_trim(&sorter->offsets, SWI_SORTER_BUDGET / 2);
    if (sorter->order.failed || sorter->order.capacity > SWI_SORTER_BUDGET / 4)
        swi_bytes_free(&sorter->order);
    drop_runs(sorter, 0);
    swi_bytes_clear(&sorter->runs);
    sw_file_close(&sorter->scratch);
    sorter->scratch_end = 0;
}

void swi_sorter_free(swi_sorter *sorter) {
    drop_runs(sorter, 0);
    sw_file_close(&sorter->scratch);
    swi_bytes_free(&sorter->records);
    swi_bytes_free(&sorter->offsets);
    swi_bytes_free(&sorter->order);
    swi_bytes_free(&sorter->runs);
    swi_merge_free(&sorter->merge);
    *sorter = (swi_sorter){0};
}
