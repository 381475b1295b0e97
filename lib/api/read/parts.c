#include "api/read/parts.h"

#include <stdlib.h>

#include "attributes/late_entry.h"
#include "attributes/list.h"
#include "attributes/map.h"
#include "base/interval.h"
#include "kernels/kernels.h"
#include "storage/storage.h"

/* Calls the part's engine, and names the part in a failure. It needs a variable `error`. */
#define ASK(part, call, ...)                                                                       \
    swi_from_part(part, swi_ops(&(part)->reader)->call(__VA_ARGS__, error), error)

static void close_parts(void *state) {
    swi_parts *self = state;
    for (size_t i = self->count; i-- > 0;) {
        sw_reader *reader = &self->at[i].reader;
        if (reader->state)
            swi_ops(reader)->close(reader->state);
        swi_memos_free(&reader->reading.memos);
        free(reader->opened.absolute_path);
    }
    if (self->table)
        swi_name_table_clear(self->table);
    swi_free(self->table);
    swi_free(self);
}

/* ---- The whole ---- */

static uint64_t step_count(const void *state) {
    const swi_parts *self = state;
    return self->at[self->count - 1].end;
}

static bool has_corrections(const void *self) {
    return ((const swi_parts *)self)->has_corrections;
}

static sw_status describe(void *state, sw_dataset_info *info, char **params, sw_error *error) {
    swi_parts *self = state;
    info->closed = true;
    for (swi_part_reader *part = self->at; part < self->at + self->count; part++) {
        sw_dataset_info own = {SW_SIZED(sw_dataset_info)};
        bool is_last = part + 1 == self->at + self->count;
        SW_TRY(ASK(part, describe, part->reader.state, &own, is_last ? params : NULL));
        info->format = (uint32_t)swi_max(info->format, own.format);
        info->closed &= own.closed;
        if (info->durable_steps == part->first)
            info->durable_steps =
                swi_max(own.durable_steps, part->first - part->offset) + part->offset;
        info->shards += own.shards;
        info->data_bytes += own.data_bytes;
        info->metadata_bytes += own.metadata_bytes;
    }
    return SW_OK;
}

/* A step that a part gains would change the numbers of all after it. */
static sw_status wait_for(void *self, uint64_t step, double timeout, sw_error *error) {
    (void)timeout;
    sw_dataset_info info = {0};
    if (step < step_count(self))
        return SW_OK;
    SW_TRY(describe(self, &info, NULL, error));
    return info.closed
               ? SW_FAIL(error, SW_E_CLOSED, "the writers closed all parts before this step")
               : SW_FAIL(error, SW_E_UNSUPPORTED,
                         "a part is not closed, and several datasets cannot be followed as "
                         "one; open them again");
}

static uint64_t chain(uint64_t before, uint64_t next) {
    return swi_hash(SWI_BYTES_OF(next), before);
}

static sw_status fingerprint(void *state, uint64_t step, sw_fingerprint *result, sw_error *error) {
    swi_parts *self = state;
    swi_part_reader *part = swi_part_of(self, step);
    sw_fingerprint own = {0};
    if (step != SW_NEWEST)
        SW_TRY(ASK(part, fingerprint, part->reader.state, step - part->offset, &own));
    *result = (sw_fingerprint){{self->identity, chain(part->before.words[1], own.words[1])}};
    return SW_OK;
}

typedef struct uniting {
    swi_parts *parts;
    const swi_part_reader *part;
    swi_attr_map map;
} uniting;

/* A late entry counts only if no later part has put its variable again. */
static sw_status unite(void *context, const sw_attribute *attribute, sw_error *error) {
    uniting *self = context;
    sw_string variable;
    sw_string changes;
    if (swi_is_late(attribute->name) && swi_parse_late_entry(attribute, &variable, &changes)) {
        char name[SW_MAX_NAME + 1];
        uint64_t step;
        *swi_put(name, variable.data, variable.size) = '\0';
        sw_status status =
            swi_parts_newest(self->parts, name, step_count(self->parts), &step, error);
        if (status != SW_OK || swi_part_of(self->parts, step) != self->part)
            return status == SW_E_NO_VARIABLE ? SW_OK : status;
    }
    return swi_attr_map_set(&self->map, attribute, SWI_COMMITTED, 0, error);
}

static sw_status visit_united(uniting *all, sw_attribute_visitor visit, void *context,
                              sw_error *error) {
    for (size_t i = 0; i < all->parts->count; i++) {
        const swi_part_reader *part = all->part = &all->parts->at[i];
        SW_TRY(ASK(part, attributes, part->reader.state, SW_NEWEST, unite, all));
    }
    const swi_map_node *cursor = NULL;
    for (const sw_attribute *at; (at = swi_attr_map_next(&all->map, &cursor));)
        SW_TRY(visit(context, at, error));
    return SW_OK;
}

/* A step has the attributes of its own part. The newest are those of all parts together. */
static sw_status attributes(void *self, uint64_t step, sw_attribute_visitor visit, void *context,
                            sw_error *error) {
    const swi_part_reader *part = swi_part_of(self, step);
    if (step != SW_NEWEST)
        return ASK(part, attributes, part->reader.state, step - part->offset, visit, context);
    uniting all = {.parts = self};
    sw_status status = visit_united(&all, visit, context, error);
    swi_attr_map_free(&all.map);
    return status;
}

static sw_status attribute_changes(void *self, const char *name, uint64_t since, uint64_t step,
                                   bool *known, sw_attribute_visitor visit, void *context,
                                   sw_error *error) {
    const swi_part_reader *part = swi_part_of(self, step);
    if (since < part->first)
        return SW_OK;
    return ASK(part, attribute_changes, part->reader.state, name, since - part->offset,
               step - part->offset, known, visit, context);
}

static sw_status variable_count(void *self, uint64_t step, uint64_t *count, sw_error *error) {
    const swi_part_reader *part = swi_part_of(self, step);
    return ASK(part, variable_count, part->reader.state, step - part->offset, count);
}

static sw_status verify_step(void *self, uint64_t step, sw_error *error) {
    const swi_part_reader *part = swi_part_of(self, step);
    return ASK(part, verify_step, part->reader.state, step - part->offset);
}

static sw_status verify_files(void *state, sw_error *error) {
    const swi_parts *self = state;
    for (const swi_part_reader *part = self->at; part < self->at + self->count; part++)
        SW_TRY(ASK(part, verify_files, part->reader.state));
    return SW_OK;
}

/* ---- Arrays and their blocks ---- */

/* An object of a part's engine. It may be closed after the reader. */
typedef struct handle {
    const swi_part_reader *part;
    void *state;
    void (*close)(void *state);
} handle;

static void close_handle(void *state) {
    handle *self = state;
    if (self->state)
        self->close(self->state);
    swi_free(self);
}

static sw_status new_handle(const swi_part_reader *part, void (*close)(void *), handle **made,
                            sw_error *error) {
    if (!(*made = swi_allocate(sizeof **made)))
        return SW_NO_MEMORY(error);
    **made = (handle){part, NULL, close};
    return SW_OK;
}

static sw_status give_handle(handle *made, sw_status status, void **result) {
    if (status == SW_OK)
        *result = made;
    else
        close_handle(made);
    return status;
}

static sw_status number_rows(swi_parts *self, const swi_part_reader *part, sw_array_info *info,
                             sw_error *error) {
    uint64_t before;
    SW_TRY(swi_rows_before(self, part, info->name, &before, error));
    if (info->first_row + info->shape[0] >= INT64_MAX - before)
        return SW_FAIL(error, SW_E_ARGUMENT, "the parts together have used 2^63 row numbers");
    info->first_row += before;
    return SW_OK;
}

static sw_status array_open(void *self, uint64_t step, const char *name, uint64_t index,
                            void **array, sw_array_info *info, sw_error *error) {
    const swi_part_reader *part = swi_part_of(self, step);
    handle *made;
    void *state = NULL;
    SW_TRY(new_handle(part, swi_ops(&part->reader)->array_close, &made, error));
    sw_status status =
        ASK(part, array_open, part->reader.state, step - part->offset, name, index, &state, info);
    made->state = status == SW_OK ? state : NULL;
    info->step = step;
    if (status == SW_OK && info->joined)
        status = number_rows(self, part, info, error);
    return give_handle(made, status, array);
}

static sw_status array_attributes(void *array, sw_attribute_visitor visit, void *context,
                                  sw_error *error) {
    const handle *self = array;
    return ASK(self->part, array_attributes, self->state, visit, context);
}

static sw_status blocks_open(void *array, const sw_block_filter *filter, void **blocks,
                             sw_error *error) {
    const handle *self = array;
    handle *made;
    void *state = NULL;
    SW_TRY(new_handle(self->part, swi_ops(&self->part->reader)->blocks_close, &made, error));
    sw_status status = ASK(self->part, blocks_open, self->state, filter, &state);
    made->state = status == SW_OK ? state : NULL;
    return give_handle(made, status, blocks);
}

static sw_status blocks_next(void *blocks, const sw_block_info **block, sw_error *error) {
    const handle *self = blocks;
    return ASK(self->part, blocks_next, self->state, block);
}

static sw_status blocks_read(void *blocks, const sw_region *region, sw_error *error) {
    const handle *self = blocks;
    return ASK(self->part, blocks_read, self->state, region);
}

static sw_status blocks_column(void *blocks, size_t index, const sw_block_info **column,
                               sw_error *error) {
    const handle *self = blocks;
    return ASK(self->part, blocks_column, self->state, index, column);
}

static sw_status blocks_jpeg(void *blocks, uint64_t chunk, sw_string *file, sw_error *error) {
    const handle *self = blocks;
    return ASK(self->part, blocks_jpeg, self->state, chunk, file);
}

static sw_status verify_block(void *blocks, sw_error *error) {
    const handle *self = blocks;
    return ASK(self->part, verify_block, self->state);
}

static void *blocks_stored(void *blocks) {
    const handle *self = blocks;
    return swi_ops(&self->part->reader)->blocks_stored(self->state);
}

/* ---- Opening ---- */

/* It lacks the optional calls that the parts' engine lacks. */
static sw_reader_ops ops_over(const sw_reader_ops *own) {
#define IF_OWN(call) .call = own->call ? (call) : NULL
    return (sw_reader_ops){SW_SIZED(sw_reader_ops),
                           .close = close_parts,
                           .step_count = step_count,
                           .describe = describe,
                           .attributes = attributes,
                           .variable_count = variable_count,
                           .array_open = array_open,
                           .array_close = close_handle,
                           .array_attributes = array_attributes,
                           .blocks_open = blocks_open,
                           .blocks_next = blocks_next,
                           .blocks_read = blocks_read,
                           .blocks_close = close_handle,
                           .newest_step = swi_parts_newest,
                           .visit_steps = swi_parts_visit,
                           .names_open = swi_parts_names_open,
                           .names_next = swi_parts_names_next,
                           .names_step = swi_parts_names_step,
                           .names_close = swi_parts_names_close,
                           .wait = wait_for,
                           .has_corrections = has_corrections,
                           IF_OWN(verify_step),
                           IF_OWN(verify_files),
                           IF_OWN(verify_block),
                           IF_OWN(fingerprint),
                           IF_OWN(attribute_changes),
                           IF_OWN(blocks_jpeg),
                           IF_OWN(blocks_column),
                           IF_OWN(blocks_stored)};
#undef IF_OWN
}

static sw_status check_format(const swi_opened *opened, sw_error *error) {
    const char *own = sw_recognise(opened->absolute_path);
    if (!own || strcmp(own, opened->engine.name) == 0)
        return SW_OK;
    return SW_FAIL(error, SW_E_UNSUPPORTED,
                   "it is in another format than the first part; convert one of them");
}

/* The whole has no number for a dropped step. */
static sw_status refuse_kept(const sw_reader *reader, sw_error *error) {
    uint64_t step = SW_NEWEST;
    if (swi_ops(reader)->visit_kept)
        SW_TRY(swi_ops(reader)->visit_kept(reader->state, NULL, swi_note_first_step, &step, error));
    if (step == SW_NEWEST)
        return SW_OK;
    return SW_FAIL(error, SW_E_UNSUPPORTED,
                   "it has values that outlived their dropped steps, so it cannot be a part; "
                   "`stepwell convert` makes a copy that can");
}

/* Identifies the parts so far, for the next one. */
static sw_status note_fingerprint(swi_parts *self, const swi_part_reader *part,
                                  sw_fingerprint *so_far, sw_error *error) {
    const sw_reader *reader = &part->reader;
    sw_fingerprint own;
    if (!swi_ops(reader)->fingerprint)
        return SW_OK;
    uint64_t last = part->end > part->first ? part->end - 1 - part->offset : SW_NEWEST;
    SW_TRY(swi_ops(reader)->fingerprint(reader->state, last, &own, error));
    self->identity = chain(self->identity, own.words[0]);
    so_far->words[1] = chain(chain(so_far->words[1], own.words[1]), part->end);
    return SW_OK;
}

static sw_status open_part(swi_parts *self, const char *path, sw_fingerprint *so_far,
                           sw_error *error) {
    swi_part_reader *part = &self->at[self->count];
    sw_reader *reader = &part->reader;
    swi_opened *opened = &reader->opened;
    part->first = self->count++ > 0 ? part[-1].end : 0;
    part->before = *so_far;
    *opened = self->whole->opened;
    opened->absolute_path = NULL;
    opened->options.step_limit = 0;
    sw_comm *comm = opened->setup.comm;
    sw_status status = *path ? swi_absolute_path(path, &opened->absolute_path, error)
                             : SW_FAIL(error, SW_E_ARGUMENT, "the path is empty");
    SW_TRY(sw_agree(comm, status, error));
    opened->setup.path = opened->absolute_path;
    opened->setup.shared = &self->shared;
    opened->setup.steps_before = part->first;
    void *state = NULL;
    status = swi_ops(reader)->open(&opened->setup, &state, error);
    if (status != SW_OK)
        return check_format(opened, error) == SW_OK ? status : error->status;
    reader->state = state;
    reader->reading.ops = swi_ops(reader);
    SW_TRY(sw_agree(comm, refuse_kept(reader, error), error));
    part->offset = part->first - sw_first_step(reader);
    part->end = sw_step_count(reader) + part->offset;
    self->has_corrections |= swi_has_corrections(reader);
    return sw_agree(comm, note_fingerprint(self, part, so_far, error), error);
}

static sw_status open_all(swi_parts *self, sw_error *error) {
    const swi_opened *opened = &self->whole->opened;
    sw_fingerprint so_far = {0};
    for (size_t i = 0; i <= opened->options.part_count; i++) {
        const char *path = i == 0 ? opened->path : opened->options.parts[i - 1];
        sw_status status = open_part(self, path ? path : "", &so_far, error);
        if (status != SW_OK) {
            swi_blame_part(path ? path : "", error);
            return status;
        }
    }
    return SW_OK;
}

sw_status swi_open_parts(sw_reader *reader, sw_error *error) {
    swi_opened *opened = &reader->opened;
    if (opened->options.part_count >= SWI_MOST_PARTS)
        return SW_FAIL(error, SW_E_ARGUMENT, "there are more than %d parts", SWI_MOST_PARTS);
    if (!(opened->engine.capabilities & SW_CAN_SEEK) || opened->options.salvage)
        return SW_FAIL(error, SW_E_UNSUPPORTED, "a stream or a salvaged dataset cannot be a part");
    swi_parts *self =
        swi_allocate_zeroed(1, sizeof *self + (opened->options.part_count + 1) * sizeof *self->at);
    sw_status status = sw_agree(opened->setup.comm, self ? SW_OK : SW_NO_MEMORY(error), error);
    if (!self)
        return status;
    self->whole = reader;
    if (status != SW_OK || (status = open_all(self, error)) != SW_OK) {
        close_parts(self);
        return status;
    }
    reader->state = reader->parts = self;
    opened->engine.reader = ops_over(swi_ops(&self->at[0].reader));
    opened->engine.capabilities &= ~(uint32_t)SW_CAN_FOLLOW;
    return SW_OK;
}
