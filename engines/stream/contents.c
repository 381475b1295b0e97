#include "contents.h"

typedef struct entry {
    const void *place;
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
    return strcmp(name, ((const stream_variable *)variable)->name);
}

static stream_variable *find_name(const stream_contents *self, const char *name) {
    size_t count = swi_stream_variable_count(self);
    return count ? bsearch(name, variables_of(self), count, sizeof(stream_variable), compare_names)
                 : NULL;
}

stream_variable *swi_stream_find_variable(const stream_contents *self, const char *name,
                                          uint64_t index) {
    if (name)
        return find_name(self, name);
    return index < swi_stream_variable_count(self) ? variables_of(self) + index : NULL;
}

static sw_status report_misfit(sw_error *error) {
    return FAIL(error, SW_E_CORRUPT, "what the writer ranks sent does not fit together");
}

static sw_status list_variables(stream_contents *self, sw_string table, sw_error *error) {
    while (table.size > 0) {
        stream_variable variable = swi_stream_take_variable(&table);
        TRY(stored_type(variable.type_name, &variable.type, error));
        TRY(buffer_append(&self->variables, &variable, sizeof variable, error));
    }
    return SW_OK;
}

static sw_status list_blocks(stream_contents *self, sw_string index, int rank, sw_error *error) {
    while (index.size > 0) {
        entry block = {.rank = rank};
        block.variable = find_name(self, swi_stream_take_block(&index, &block.place));
        if (!block.variable)
            return report_misfit(error);
        block.variable->blocks++;
        TRY(buffer_append(&self->unsorted, &block, sizeof block, error));
    }
    return SW_OK;
}

static sw_status group_blocks(stream_contents *self, sw_error *error) {
    TRY(buffer_resize(&self->blocks, self->unsorted.size, error));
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
    self->variables.kind = self->blocks.kind = self->unsorted.kind = SW_MEMORY_CACHES;
    buffer_reset(&self->variables);
    buffer_reset(&self->blocks);
    buffer_reset(&self->unsorted);
    TRY(list_variables(self, swi_stream_trailer_of(inbox->sources).table, error));
    for (int rank = 0; rank < inbox->link->peers; rank++) {
        const stream_source *source = &inbox->sources[rank];
        if (swi_stream_header_of(source).step != swi_stream_header_of(inbox->sources).step)
            return report_misfit(error);
        TRY(list_blocks(self, swi_stream_trailer_of(source).index, rank, error));
    }
    return group_blocks(self, error);
}

void swi_stream_block_at(const stream_contents *self, size_t number, int ndim,
                         stream_block *block) {
    const entry *at = (const entry *)self->blocks.data + number;
    swi_stream_decode_block(at->place, ndim, block);
    block->info.rank = at->rank;
}

void swi_stream_contents_free(stream_contents *self) {
    buffer_free(&self->variables);
    buffer_free(&self->blocks);
    buffer_free(&self->unsorted);
}
