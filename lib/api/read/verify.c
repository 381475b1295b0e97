/* Reading everything, to find what is damaged. */
#include <errno.h>

#include "api/read/reader.h"
#include "attributes/list.h"
#include "base/types.h"
#include "base/view.h"
#include "plan/columns.h"

#define PIECE_BYTES SW_MAX_ELEMENT
/* Up to this many, listing all attributes is quicker than finding their changes. */
#define FEW_ATTRIBUTES 32

typedef struct verifying {
    sw_reader *reader;
    sw_damage_visitor visit;
    void *context;
    bool stopped;
    sw_error first; /* the first damage; or what ended the search */
    sw_error lost;  /* why the steps from lost_first on are lost whole */
    uint64_t lost_first, lost_count;
    const sw_array *array;
    swi_bytes piece, text;

    /* In a step that follows an intact one, only the changes to attributes are new. */
    bool found_damage, follows_intact;
    bool has_many_attributes, had_many_attributes; /* some variable, in this step and the last */
} verifying;

static void report(verifying *self, sw_damage damage) {
    if (!self->stopped && self->visit && !self->visit(self->context, &damage))
        self->stopped = true;
}

static void report_lost_steps(verifying *self) {
    if (self->lost_count > 0)
        report(self, (sw_damage){self->lost_first, self->lost_count, NULL, &self->lost});
    self->lost_count = 0;
}

/* Records a failure in *described, and returns whether it is damage. Any other failure ends the
 * search. */
static bool record_failure(verifying *self, sw_status status, const sw_error *cause, uint64_t step,
                           const char *name, sw_error *described) {
    if (status == SW_E_DROPPED ||
        swi_reader_report(self->reader, status, cause, step, name, described) == SW_OK)
        return false;
    bool is_damage = status == SW_E_CORRUPT || (status == SW_E_IO && cause->os_errno == EIO);
    if (self->first.status == SW_OK || !is_damage)
        self->first = *described;
    if (is_damage)
        self->first.status = SW_E_CORRUPT;
    self->stopped |= !is_damage;
    self->found_damage = true;
    return is_damage;
}

static sw_status read_piece(verifying *self, void *blocks, sw_region *region, uint64_t elements,
                            sw_error *error) {
    const sw_type_info *type = sw_type_describe(self->array->info.type);
    uint64_t strings = elements * type->parts->string_count;
    region->text = false;
    SW_TRY(swi_read_region(self->array, blocks, region, error));
    if (strings == 0)
        return SW_OK;
    size_t longest = 0;
    for (uint64_t i = 0; i < strings; i++)
        longest = swi_max(longest, sw_string_at(type, region->target, i)->size);
    SW_TRY(swi_bytes_resize(&self->text, longest, error));
    for (uint64_t i = 0; i < strings; i++)
        sw_string_at(type, region->target, i)->data = self->text.data;
    region->text = true;
    return swi_read_region(self->array, blocks, region, error);
}

/* For an engine that cannot check a block by itself. */
static sw_status read_in_pieces(verifying *self, void *blocks, const sw_block_info *block,
                                sw_error *error) {
    int ndim = self->array->info.ndim;
    size_t size = sw_type_size(self->array->info.type);
    swi_pieces pieces;
    if (swi_box_is_empty(ndim, block->count))
        return SW_OK;
    SW_TRY(swi_bytes_resize(&self->piece, PIECE_BYTES, error));
    swi_first_piece(&pieces, ndim, block->count, PIECE_BYTES / size);
    do {
        swi_selected piece;
        uint64_t strides[SW_MAX_DIMS];
        swi_select_box(self->array, pieces.start, pieces.count, &piece);
        swi_dense_strides(ndim, piece.count, size, strides);
        sw_region region = {piece.start, piece.count, piece.stride, self->piece.data,
                            strides,     false,       NULL};
        SW_TRY(read_piece(self, blocks, &region, piece.elements, error));
    } while (swi_next_piece(&pieces));
    return SW_OK;
}

static sw_status verify_block(void *context, void *blocks, const sw_block_info *block, bool *stop,
                              sw_error *error) {
    verifying *self = context;
    const sw_reader_ops *ops = swi_ops(self->reader);
    *stop = false;
    return ops->verify_block ? ops->verify_block(blocks, error)
                             : read_in_pieces(self, blocks, block, error);
}

static bool has_intact_changes(const verifying *self, const char *name, uint64_t step) {
    const sw_reader_ops *ops = swi_ops(self->reader);
    sw_error ignored;
    bool known = false;
    return self->follows_intact && ops->attribute_changes &&
           ops->attribute_changes(self->reader->state, name, step - 1, step, &known,
                                  swi_ignore_attribute, NULL, &ignored) == SW_OK &&
           known;
}

static sw_status count_attribute(void *count, const sw_attribute *attribute, sw_error *error) {
    (void)attribute, (void)error;
    ++*(uint64_t *)count;
    return SW_OK;
}

static sw_status verify_attributes(verifying *self, const sw_array *array, sw_error *error) {
    uint64_t count = 0;
    if (self->had_many_attributes && has_intact_changes(self, array->info.name, array->info.step))
        count = UINT64_MAX;
    else
        SW_TRY(
            swi_ops(self->reader)->array_attributes(array->state, count_attribute, &count, error));
    self->has_many_attributes |= count > FEW_ATTRIBUTES;
    return SW_OK;
}

static void verify_array(verifying *self, const sw_array *array) {
    sw_error cause;
    sw_error described;
    self->array = array;
    sw_status status = verify_attributes(self, array, &cause);
    if (status == SW_OK)
        status = swi_each_block(array, &(sw_block_filter){0}, verify_block, self, &cause);
    if (record_failure(self, status, &cause, array->info.step, array->info.name, &described))
        report(self, (sw_damage){array->info.step, 1, array->info.name, &described});
}

/* Damage that belongs to no single variable is reported once for the step. */
static void verify_contents(verifying *self, uint64_t step, uint64_t variables) {
    const sw_reader_ops *ops = swi_ops(self->reader);
    sw_error cause;
    sw_error later;
    sw_status status =
        has_intact_changes(self, NULL, step)
            ? SW_OK
            : ops->attributes(self->reader->state, step, swi_ignore_attribute, NULL, &cause);
    for (uint64_t index = 0; index < variables && !self->stopped; index++) {
        sw_array array;
        sw_status opened = swi_open_array(self->reader, step, NULL, index, &array,
                                          status == SW_OK ? &cause : &later);
        status = status == SW_OK ? opened : status;
        if (opened == SW_OK) {
            verify_array(self, &array);
            swi_close_array(&array);
        }
    }
    if (record_failure(self, status, &cause, step, NULL, &later))
        report(self, (sw_damage){step, 1, NULL, &later});
    status = ops->verify_step ? ops->verify_step(self->reader->state, step, &cause) : SW_OK;
    if (record_failure(self, status, &cause, step, NULL, &later))
        report(self, (sw_damage){step, 0, NULL, &later});
}

static void verify_step(verifying *self, uint64_t step) {
    uint64_t variables;
    sw_error cause;
    sw_error described;
    sw_status status =
        swi_ops(self->reader)->variable_count(self->reader->state, step, &variables, &cause);
    if (status == SW_OK) {
        report_lost_steps(self);
        verify_contents(self, step, variables);
    } else if (record_failure(self, status, &cause, step, NULL, &described) &&
               self->lost_count++ == 0) {
        self->lost = described;
        self->lost_first = step;
    }
    self->follows_intact = status == SW_OK && !self->found_damage;
    self->had_many_attributes = self->has_many_attributes;
    self->found_damage = self->has_many_attributes = false;
}

static sw_status conclude(verifying *self, sw_error *error) {
    report_lost_steps(self);
    swi_bytes_free(&self->piece);
    swi_bytes_free(&self->text);
    return swi_report(self->first.status, &self->first, NULL, SW_NEWEST, NULL, error);
}

sw_status sw_verify(sw_reader *reader, uint64_t first, uint64_t count, sw_damage_visitor visit,
                    void *context, sw_error *error) {
    verifying self = {.reader = reader, .visit = visit, .context = context};
    sw_error cause;
    if (!reader)
        return SWI_NULL_ARGUMENT(error);
    SWI_READING(reader);
    uint64_t steps = sw_step_count(reader);
    if (first > steps || count > steps - first)
        return swi_reader_report(reader, SW_FAIL(&cause, SW_E_NO_STEP, "there is no such step"),
                                 &cause, swi_max(first, steps), NULL, error);
    for (uint64_t step = first;
         (step = swi_max(step, sw_first_step(reader))) < first + count && !self.stopped; step++)
        verify_step(&self, step);
    return conclude(&self, error);
}

sw_status sw_verify_files(sw_reader *reader, sw_damage_visitor visit, void *context,
                          sw_error *error) {
    verifying self = {.reader = reader, .visit = visit, .context = context};
    sw_error cause;
    sw_error described;
    if (!reader)
        return SWI_NULL_ARGUMENT(error);
    SWI_READING(reader);
    const sw_reader_ops *ops = swi_ops(reader);
    sw_status status = ops->verify_files ? ops->verify_files(reader->state, &cause) : SW_OK;
    if (record_failure(&self, status, &cause, SW_NEWEST, NULL, &described))
        report(&self, (sw_damage){0, 0, NULL, &described});
    return conclude(&self, error);
}
