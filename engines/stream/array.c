/* Arrays and their blocks. They may outlive their step, so each call checks that it is still held,
 * and an array has its own copy of what describes it. */
#include "base/types.h"
#include "native/format/attribute_set.h"
#include "native/format/variable.h"
#include "reader.h"

typedef struct array {
    stream_reader *reader;
    const stream_variable *variable;
    size_t first_block;
    sw_array_info info;
    uint64_t shape[SW_MAX_DIMS];
    sw_string fill_string;
    _Alignas(max_align_t) char copies[]; /* the fill value and the name, each with a NUL */
} array;

typedef struct cursor {
    const array *of;
    uint64_t next;
    stream_block block;
} cursor;

/* A put of the whole variable hides the blocks before it. */
static void survey_blocks(array *self) {
    const stream_variable *variable = self->variable;
    size_t end = variable->first_block + variable->blocks;
    stream_block block;
    block.whole = false;
    for (self->first_block = end; self->first_block > variable->first_block && !block.whole;) {
        swi_stream_block_at(&self->reader->contents, --self->first_block, &self->info, &block);
        sw_range_join(&self->info.range, &block.info.range);
    }
    self->info.blocks = end - self->first_block;
}

sw_status swi_stream_array_open(void *handle, uint64_t step, const char *name, uint64_t index,
                                void **result, sw_array_info *info, sw_error *error) {
    LOCKED(reader, handle);
    SW_TRY(swi_stream_check_held(reader, step, error));
    const stream_variable *variable = swi_stream_find_variable(&reader->contents, name, index);
    swi_description given;
    if (!variable)
        return SW_FAIL(error, SW_E_NO_VARIABLE, "the step has no such variable");
    if (!swi_parse_description(variable->description, &given))
        return SW_FAIL(error, SW_E_CORRUPT, "the writer's description of it is malformed");
    array *self = swi_allocate(sizeof *self + given.fill.size + variable->name.size + 2);
    if (!self)
        return SW_NO_MEMORY(error);
    char *own_name = swi_put(swi_put(self->copies, given.fill.data, given.fill.size), "", 1);
    memcpy(own_name, variable->name.data, variable->name.size + 1);
    self->reader = reader;
    self->variable = variable;
    self->fill_string = (sw_string){self->copies, given.fill.size};
    self->info = (sw_array_info){.name = own_name,
                                 .step = step,
                                 .type = given.type,
                                 .layout = given.layout,
                                 .ndim = given.ndim};
    if (given.layout == SW_GLOBAL)
        self->info.shape = memcpy(self->shape, given.shape, (size_t)given.ndim * sizeof(uint64_t));
    if (given.has_fill)
        self->info.fill = swi_is_text(given.type) ? (void *)&self->fill_string : self->copies;
    survey_blocks(self);
    *info = self->info;
    *result = self;
    return SW_OK;
}

void swi_stream_array_close(void *self) {
    swi_free(self);
}

sw_status swi_stream_array_attributes(void *handle, sw_attribute_visitor visit, void *context,
                                      sw_error *error) {
    const array *self = handle;
    LOCKED(reader, self->reader);
    SW_TRY(swi_stream_check_held(reader, self->info.step, error));
    return swi_set_visit(self->variable->attributes, visit, context, error);
}

sw_status swi_stream_blocks_open(void *of, const sw_block_filter *filter, void **result,
                                 sw_error *error) {
    cursor *self = *result = swi_allocate(sizeof *self);
    if (!self)
        return SW_NO_MEMORY(error);
    self->of = of;
    self->next = filter->first;
    return SW_OK;
}

sw_status swi_stream_blocks_next(void *handle, const sw_block_info **block, sw_error *error) {
    cursor *self = handle;
    const array *of = self->of;
    LOCKED(reader, of->reader);
    *block = NULL;
    SW_TRY(swi_stream_check_held(reader, of->info.step, error));
    if (self->next < of->info.blocks) {
        swi_stream_block_at(&reader->contents, of->first_block + self->next, &of->info,
                            &self->block);
        self->block.info.index = self->next++;
        *block = &self->block.info;
    }
    return SW_OK;
}

sw_status swi_stream_blocks_read(void *handle, const sw_region *region, sw_error *error) {
    const cursor *self = handle;
    LOCKED(reader, self->of->reader);
    SW_TRY(swi_stream_check_held(reader, self->of->info.step, error));
    if (swi_stream_head_of(reader->inbox.sources).kind == PARCEL_PULLED)
        SW_TRY(swi_stream_check_process(reader, error));
    return swi_stream_read_region(&reader->inbox, &self->of->info, &self->block, region, error);
}

void swi_stream_blocks_close(void *self) {
    swi_free(self);
}
