/* Arrays and their blocks. They may outlive their step, so each call checks that it is still held,
 * and an array has its own copy of what describes it. */
#include "reader.h"

typedef struct array {
    sw_charge charge;
    stream_reader *reader;
    const stream_variable *variable;
    sw_array_info info;
    uint64_t shape[SW_MAX_DIMS];
    sw_string fill_string;
    _Alignas(max_align_t) char copies[]; /* the fill value and the name, each with a NUL */
} array;

typedef struct cursor {
    sw_charge charge;
    const array *of;
    uint64_t next;
    stream_block block;
} cursor;

/* Done once, when the variable is first opened. A put of all of it hides the blocks before. */
static void survey_blocks(const stream_contents *contents, stream_variable *variable) {
    const struct stream_form *form = variable->form;
    size_t end = variable->first_block + variable->blocks;
    size_t first = end;
    uint64_t tiling = 0;
    stream_block block;
    for (block.whole = false; first > variable->first_block && !block.whole;) {
        swi_stream_block_at(contents, --first, form->ndim, &block);
        sw_range_merge(&variable->range, &block.info.range);
        if (form->layout == SW_GLOBAL)
            tiling =
                sw_tiling_add(tiling, form->ndim, form->shape, block.info.start, block.info.count);
    }
    variable->first_block = first;
    variable->blocks = end - first;
    variable->tiled = tiling == SW_TILED;
    variable->surveyed = true;
}

sw_status swi_stream_array_open(void *handle, uint64_t step, const char *name, uint64_t index,
                                void **result, sw_array_info *info, sw_error *error) {
    LOCKED(reader, handle);
    TRY(swi_stream_check_held(reader, step, error));
    stream_variable *variable = swi_stream_find_variable(&reader->contents, name, index);
    if (!variable)
        return FAIL(error, SW_E_NO_VARIABLE, "the step has no such variable");
    if (!variable->surveyed)
        survey_blocks(&reader->contents, variable);
    const struct stream_form *form = variable->form;
    sw_string fill = variable->fill;
    size_t name_size = strlen(variable->name) + 1;
    array *self = charged_new(sizeof *self + fill.size + 1 + name_size, SW_MEMORY_CACHES, error);
    if (!self)
        return SW_E_MEMORY;
    self->reader = reader;
    self->variable = variable;
    self->fill_string = (sw_string){memcpy(self->copies, fill.data, fill.size), fill.size};
    self->info =
        (sw_array_info){.name = memcpy(self->copies + fill.size + 1, variable->name, name_size),
                        .step = step,
                        .type = (sw_type)form->type,
                        .layout = (sw_layout)form->layout,
                        .ndim = form->ndim,
                        .blocks = variable->blocks,
                        .range = variable->range,
                        .tiled = variable->tiled,
                        .ranges_stored = true};
    if (form->layout == SW_GLOBAL)
        self->info.shape = memcpy(self->shape, form->shape, (size_t)form->ndim * sizeof(uint64_t));
    if (form->has_fill)
        self->info.fill = is_text(self->info.type) ? (void *)&self->fill_string : self->copies;
    *info = self->info;
    *result = self;
    return SW_OK;
}

void swi_stream_array_close(void *self) {
    charged_free(self);
}

sw_status swi_stream_array_attributes(void *handle, sw_attribute_visitor visit, void *context,
                                      sw_error *error) {
    const array *self = handle;
    LOCKED(reader, self->reader);
    TRY(swi_stream_check_held(reader, self->info.step, error));
    return swi_stream_visit_attributes(self->variable->attributes, visit, context, error);
}

sw_status swi_stream_blocks_open(void *of, const sw_block_filter *filter, void **result,
                                 sw_error *error) {
    cursor *self = *result = charged_new(sizeof *self, SW_MEMORY_CACHES, error);
    if (!self)
        return SW_E_MEMORY;
    self->of = of;
    self->next = filter->first;
    return SW_OK;
}

sw_status swi_stream_blocks_next(void *handle, const sw_block_info **block, sw_error *error) {
    cursor *self = handle;
    const array *of = self->of;
    LOCKED(reader, of->reader);
    *block = NULL;
    TRY(swi_stream_check_held(reader, of->info.step, error));
    if (self->next < of->info.blocks) {
        swi_stream_block_at(&reader->contents, of->variable->first_block + self->next,
                            of->info.ndim, &self->block);
        self->block.info.index = self->next++;
        *block = &self->block.info;
    }
    return SW_OK;
}

sw_status swi_stream_blocks_read(void *handle, const sw_region *region, sw_error *error) {
    const cursor *self = handle;
    LOCKED(reader, self->of->reader);
    TRY(swi_stream_check_held(reader, self->of->info.step, error));
    if (swi_stream_header_of(reader->inbox.sources).kind == STEP_PULLED)
        TRY(swi_stream_check_process(reader, error));
    return swi_stream_read_region(&reader->inbox, &self->of->info, &self->block, region, error);
}

void swi_stream_blocks_close(void *self) {
    charged_free(self);
}
