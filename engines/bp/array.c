#include "array.h"

static const variable_record *head_of(const array *self) {
    return (const void *)self->record.data;
}

/* With `index` past the last, it gives where the values start. */
static const block_record *record_of(const array *self, uint64_t index) {
    uint64_t ndim = head_of(self)->ndim;
    return (const void *)(self->record.data + sizeof(variable_record) + ndim * sizeof(uint64_t) +
                          index * size_of_block_record(ndim));
}

static sw_string value_of(const array *self, uint64_t index) {
    size_t size = head_of(self)->value_size;
    return (sw_string){(const char *)record_of(self, self->info.blocks) + index * size, size};
}

/* Without statistics, ADIOS2 has the greatest number for the least, and the reverse. */
static sw_range range_of(sw_type type, const block_record *record) {
    sw_range both = {0}, low = {0}, high = {0};
    sw_range_add(&low, type, record->min, 1);
    sw_range_add(&high, type, record->max, 1);
    sw_range_merge(&both, &low);
    sw_range_merge(&both, &high);
    bool is_in_order = low.known && high.known && both.min.as.uint64 == low.min.as.uint64;
    return is_in_order ? both : (sw_range){0};
}

static sw_block_info block_at(const array *self, uint64_t index) {
    const sw_array_info *info = &self->info;
    const block_record *record = record_of(self, index);
    const uint64_t *start = (const void *)(record + 1);
    sw_block_info block = {
        .index = index, .rank = (int)record->rank, .start = start, .count = start + info->ndim};
    block.raw_bytes = count_elements(info->ndim, block.count) * sw_type_size(info->type);
    if (head_of(self)->has_values) {
        block.raw_bytes = head_of(self)->value_size;
        sw_range_add(&block.range, info->type, value_of(self, index).data, 1);
    } else if (record->has_range && block.raw_bytes > 0) {
        block.range = range_of(info->type, record);
    }
    block.stored_bytes = block.raw_bytes;
    return block;
}

static sw_status check_block(const sw_array_info *info, const sw_block_info *block,
                             sw_error *error) {
    uint64_t elements = count_elements(info->ndim, block->count);
    bool fits = elements <= INT64_MAX / sw_type_size(info->type);
    for (int axis = 0; info->shape && elements > 0 && axis < info->ndim; axis++)
        fits &= block->start[axis] <= info->shape[axis] &&
                block->count[axis] <= info->shape[axis] - block->start[axis];
    return fits ? SW_OK
                : FAIL(error, SW_E_CORRUPT, "block %" PRIu64 " does not fit its array",
                       block->index);
}

sw_status array_load(array *self, const catalog *from, uint64_t step, const table_entry *entry,
                     sw_error *error) {
    TRY(catalog_load(from, entry->record, &self->record, error));
    const variable_record *head = head_of(self);
    sw_array_info *info = &self->info;
    self->name = name_of(from, entry);
    self->position = entry->position;
    *info = (sw_array_info){.name = self->name->text,
                            .step = step,
                            .type = type_in_record(from, head->type),
                            .layout = (sw_layout)head->layout,
                            .ndim = (int)head->ndim,
                            .shape = head->layout == SW_GLOBAL ? (const void *)(head + 1) : NULL,
                            .blocks = head->blocks,
                            .ranges_stored = true};
    if (from->as_adios2 && head->has_values && head->ndim == 1) {
        info->layout = SW_LOCAL;
        info->ndim = 0;
        info->shape = NULL;
    }
    /* ADIOS2's ranges go wrong around a NaN, and are those from before a lossy operator. */
    info->ranges_rough = !head->has_values && kind_of(info->type) == SW_KIND_FLOAT;
    uint64_t tiling = 0;
    for (uint64_t i = 0; i < info->blocks; i++) {
        sw_block_info block = block_at(self, i);
        TRY(check_block(info, &block, error));
        sw_range_merge(&info->range, &block.range);
        info->ranges_stored &= !info->ranges_rough && (block.range.known || !block.raw_bytes);
        if (info->shape)
            tiling = sw_tiling_add(tiling, info->ndim, info->shape, block.start, block.count);
        if (info->type == SW_STRING && !sw_utf8_valid(value_of(self, i).data, block.raw_bytes))
            info->type = SW_BYTES;
    }
    info->tiled = tiling == SW_TILED;
    return SW_OK;
}

void array_close(void *self) {
    buffer_free(&((array *)self)->record);
    charged_free(self);
}

sw_status blocks_open(void *of, const sw_block_filter *filter, void **blocks, sw_error *error) {
    block_walk *self = *blocks = charged_new(sizeof *self, SW_MEMORY_CACHES, error);
    if (!self)
        return SW_E_MEMORY;
    self->of = of;
    self->next = filter->first;
    return SW_OK;
}

sw_status blocks_next(void *blocks, const sw_block_info **block, sw_error *error) {
    block_walk *self = blocks;
    (void)error;
    *block = self->next < self->of->info.blocks ? &self->block : NULL;
    if (*block)
        self->block = block_at(self->of, self->next++);
    return SW_OK;
}

bool copy_value(const block_walk *self, const sw_region *region) {
    if (!head_of(self->of)->has_values)
        return false;
    sw_string value = value_of(self->of, self->block.index);
    sw_string *string = (void *)region->target;
    if (!is_text(self->of->info.type))
        memcpy(region->target, value.data, value.size);
    else if (!region->text)
        string->size = value.size;
    else if (string->size == value.size)
        memcpy((char *)string->data, value.data, value.size);
    return true;
}

static bool overlaps_another(const array *self, const sw_block_info *block) {
    for (uint64_t i = 0; i < self->info.blocks; i++) {
        const uint64_t *start = (const void *)(record_of(self, i) + 1);
        const uint64_t *count = start + self->info.ndim;
        bool meets = i != block->index;
        for (int axis = 0; meets && axis < self->info.ndim; axis++)
            meets = greatest(start[axis], block->start[axis]) <
                    least(start[axis] + count[axis], block->start[axis] + block->count[axis]);
        if (meets)
            return true;
    }
    return false;
}

static sw_status receive_region(process *worker, const sw_region *region, int ndim, size_t size,
                                sw_error *error) {
    const int last = ndim - 1;
    const uint64_t run = region->target_strides[last] == size ? region->count[last] : 1;
    uint64_t at[SW_MAX_DIMS] = {0};
    do {
        char *row = region->target;
        for (int axis = 0; axis < last; axis++)
            row += at[axis] * region->target_strides[axis];
        for (uint64_t i = 0; i < region->count[last]; i += run)
            TRY(hear_worker(worker, row + i * region->target_strides[last], run * size, error));
    } while (next_row(ndim, region->count, at));
    return SW_OK;
}

sw_status read_from_worker(const block_walk *self, const sw_region *region, process *worker,
                           const bp_files *files, sw_error *error) {
    const sw_array_info *info = &self->of->info;
    const sw_block_info *block = &self->block;
    request asked = {.kind = READ,
                     .step = info->step,
                     .position = self->of->position,
                     .block = block->index,
                     .element_size = sw_type_size(info->type),
                     .ndim = info->ndim};
    asked.is_exposed = block->raw_bytes > SMALL_BLOCK && info->shape &&
                       (info->tiled || !overlaps_another(self->of, block));
    memcpy(asked.name, info->name, strlen(info->name) + 1);
    for (int axis = 0; axis < info->ndim; axis++) {
        asked.block_start[axis] = block->start[axis];
        asked.block_count[axis] = block->count[axis];
        asked.start[axis] = region->start[axis];
        asked.count[axis] = region->count[axis];
        asked.stride[axis] = region->stride[axis];
    }
    TRY(ask_worker(worker, files, &asked, error));
    return receive_region(worker, region, info->ndim, asked.element_size, error);
}
