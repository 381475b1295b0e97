#include "contents.h"

#include <stdlib.h>

#include "base/types.h"

typedef struct entry {
    sw_string record;
    stream_variable *variable;
    int rank;
} entry;

static stream_variable *variables_of(const stream_contents *self) {
    return (stream_variable *)self->variables.data;
}

size_t swi_stream_variable_count(const stream_contents *self) {
    return self->variables.size / sizeof(stream_variable);
}

static int compare_names(const void *name, const void *variable) {
    return swi_compare(*(const sw_string *)name, ((const stream_variable *)variable)->name);
}

static stream_variable *find_name(const stream_contents *self, sw_string name) {
    size_t count = swi_stream_variable_count(self);
    return count ? bsearch(&name, variables_of(self), count, sizeof(stream_variable), compare_names)
                 : NULL;
}

const stream_variable *swi_stream_find_variable(const stream_contents *self, const char *name,
                                                uint64_t index) {
    if (name)
        return find_name(self, swi_string(name));
    return index < swi_stream_variable_count(self) ? variables_of(self) + index : NULL;
}

/* A parser of a parcel's index, table and attributes. */
static swi_parser parse_tail(const stream_source *source) {
    stream_head head = swi_stream_head_of(source);
    swi_parser parser = swi_parse(swi_bytes_view(&source->bytes));
    swi_take(&parser, head.size - head.index_size - head.table_size - head.attributes_size);
    return parser;
}

static bool list_variables(stream_contents *self, const stream_source *root) {
    swi_parser tail = parse_tail(root);
    swi_take(&tail, swi_stream_head_of(root).index_size);
    swi_parser table = swi_parse(swi_take(&tail, swi_stream_head_of(root).table_size));
    while (table.left > 0) {
        stream_variable variable = {.name = swi_take_blob(&table)};
        variable.name.size -= variable.name.size > 0;
        variable.description = swi_take_blob(&table);
        variable.attributes = swi_take_blob(&table);
        swi_add(&self->variables, &variable, sizeof variable);
    }
    return !table.failed && !tail.failed;
}

static bool list_blocks(stream_contents *self, const stream_source *source, int rank) {
    swi_parser tail = parse_tail(source);
    swi_parser index = swi_parse(swi_take(&tail, swi_stream_head_of(source).index_size));
    while (index.left > 0) {
        entry block = {.variable = find_name(self, swi_take_blob(&index)), .rank = rank};
        block.record = swi_take_blob(&index);
        if (!block.variable)
            return false;
        block.variable->blocks++;
        swi_add(&self->unsorted, &block, sizeof block);
    }
    return !index.failed && !tail.failed;
}

static sw_status group_blocks(stream_contents *self, sw_error *error) {
    SW_TRY(swi_bytes_allot(&self->blocks, self->unsorted.size, error));
    size_t count = 0;
    for (size_t i = 0; i < swi_stream_variable_count(self); i++) {
        stream_variable *variable = variables_of(self) + i;
        variable->first_block = count;
        count += variable->blocks;
        variable->blocks = 0;
    }
    for (size_t i = 0; i < count; i++) {
        entry block = ((const entry *)self->unsorted.data)[i];
        ((entry *)self->blocks.data)[block.variable->first_block + block.variable->blocks++] =
            block;
    }
    return SW_OK;
}

sw_status swi_stream_contents_load(stream_contents *self, const stream_inbox *inbox,
                                   sw_error *error) {
    swi_bytes_reset(&self->variables);
    swi_bytes_reset(&self->blocks);
    swi_bytes_reset(&self->unsorted);
    bool sound = list_variables(self, inbox->sources);
    SW_TRY(swi_bytes_check(&self->variables, error));
    for (int rank = 0; sound && rank < inbox->link->peers; rank++) {
        const stream_source *source = &inbox->sources[rank];
        sound = swi_stream_head_of(source).step == swi_stream_head_of(inbox->sources).step &&
                list_blocks(self, source, rank);
    }
    SW_TRY(swi_bytes_check(&self->unsorted, error));
    return sound ? group_blocks(self, error)
                 : SW_FAIL(error, SW_E_CORRUPT, "what the writer ranks sent does not fit together");
}

void swi_stream_block_at(const stream_contents *self, size_t number, const sw_array_info *array,
                         stream_block *block) {
    const entry *at = (const entry *)self->blocks.data + number;
    swi_parser record = swi_parse(at->record);
    sw_block_info *info = &block->info;
    *info = (sw_block_info){.rank = at->rank, .start = block->start, .count = block->count};
    block->whole = swi_take_varint(&record);
    block->offset = swi_take_varint(&record);
    info->raw_bytes = info->stored_bytes = swi_take_varint(&record);
    info->range.known = swi_take_varint(&record);
    info->range.min.type = info->range.max.type = swi_number_type(array->type);
    info->range.min.as.uint64 = swi_take_u64(&record);
    info->range.max.as.uint64 = swi_take_u64(&record);
    swi_take_varints(&record, array->ndim, block->start);
    swi_take_varints(&record, array->ndim, block->count);
}

void swi_stream_contents_free(stream_contents *self) {
    swi_bytes_free(&self->variables);
    swi_bytes_free(&self->blocks);
    swi_bytes_free(&self->unsorted);
}
