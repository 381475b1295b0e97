#include "array.h"

#include "changes.h"
#include "driver.h"

typedef struct array {
    variable_record record;
    sw_type type;
    uint64_t first_row;
    buffer name, fill;
    sw_string text_fill;
    uint64_t shape[SW_MAX_DIMS];
    double error;
    values stored; /* of a global array, once it is read */

    foreign_array foreign;

    /* Not for a foreign array. */
    hid_t group;
    table contents;
    uint64_t attributes_at, runs_at;
    checksums chunks; /* its runs are read when they are first needed */
} array;

typedef struct blocks {
    array *owner;
    uint64_t next;
    block_record record;
    box place;
    sw_block_info info;
    values own; /* the block's own dataset, if it has one */
} blocks;

static void clear_array(array *self) {
    values_close(&self->stored);
    foreign_array_close(&self->foreign);
    table_free(&self->contents);
    checksums_free(&self->chunks);
    release_id(&self->group);
    buffer_free(&self->name);
    buffer_free(&self->fill);
}

/* Reads the record and the name of the step's variable `index`, and tells where they end. */
static sw_status read_head(stored_step *step, uint64_t index, array *self, uint64_t *at,
                           sw_error *error) {
    uint64_t offset_at = step->record.offsets_at + index * sizeof *at;
    TRY(table_read(&step->contents, &offset_at, at, sizeof *at, error));
    TRY(table_read(&step->contents, at, &self->record, sizeof self->record, error));
    TRY(table_read_buffer(&step->contents, at, self->record.name_size, &self->name, error));
    return buffer_append(&self->name, "", 1, error);
}

static sw_status find_head(stored_step *step, const char *name, uint64_t index, array *self,
                           uint64_t *at, sw_error *error) {
    if (!name && index < step->record.variables)
        return read_head(step, index, self, at, error);
    for (uint64_t low = 0, high = name ? step->record.variables : 0; low < high;) {
        uint64_t middle = low + (high - low) / 2;
        TRY(read_head(step, middle, self, at, error));
        int order = strcmp(self->name.data, name);
        if (order == 0)
            return SW_OK;
        if (order < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return FAIL(error, SW_E_NO_VARIABLE, "the step holds no such variable");
}

sw_status array_find_stored(stored_step *step, const char *name, sw_error *error) {
    SCOPED(clear_array) array found = {0};
    return find_head(step, name, 0, &found, &(uint64_t){0}, error);
}

static bool is_sound(const array *self, const table *contents) {
    const variable_record *record = &self->record;
    return record->layout <= SW_LOCAL && record->ndim <= SW_MAX_DIMS &&
           record->blocks < contents->size && check_name(self->name.data, NULL) == SW_OK &&
           (!(record->flags & VARIABLE_JOINED) ||
            (record->layout == SW_GLOBAL && record->ndim > 0));
}

static sw_status read_type(stored_step *step, uint64_t *at, array *self, sw_error *error) {
    SCOPED(buffer_free) buffer name = {0};
    const variable_record *record = &self->record;
    uint64_t size;
    self->type = record->type;
    if (record->type == NAMED_TYPE) {
        TRY(table_read(&step->contents, at, &size, sizeof size, error));
        TRY(table_read_buffer(&step->contents, at, size, &name, error));
        TRY(buffer_append(&name, "", 1, error));
        TRY(stored_type(name.data, &self->type, error));
    } else if (record->type == 0 || is_named(record->type)) {
        return BAD_TABLE(error);
    }
    bool fill_fits = !(record->flags & VARIABLE_HAS_FILL) || is_text(self->type) ||
                     (record->fill_size == sw_type_size(self->type) && !holds_text(self->type));
    return fill_fits && record->ndim + sw_parts_of(self->type)->ndim <= SW_MAX_DIMS
               ? SW_OK
               : BAD_TABLE(error);
}

/* With the number of blocks, this is where the strings begin. */
static uint64_t block_offset(const array *self, uint64_t index) {
    return self->attributes_at + self->record.attributes_size +
           index * (sizeof(block_record) + 2 * sizeof(uint64_t) * self->record.ndim);
}

static sw_status load_stored(stored_step *step, const char *name, uint64_t index, array *self,
                             sw_error *error) {
    uint64_t at = 0;
    TRY(find_head(step, name, index, self, &at, error));
    if (!is_sound(self, &step->contents))
        return BAD_TABLE(error);
    TRY(table_read_buffer(&step->contents, &at, self->record.fill_size, &self->fill, error));
    TRY(buffer_append(&self->fill, "", 1, error));
    TRY(table_read(&step->contents, &at, self->shape, self->record.ndim * sizeof(uint64_t), error));
    if (self->record.flags & VARIABLE_JOINED)
        TRY(table_read(&step->contents, &at, &self->first_row, sizeof self->first_row, error));
    TRY(read_type(step, &at, self, error));
    self->attributes_at = at;
    at = block_offset(self, self->record.blocks);
    if (self->record.flags & VARIABLE_HAS_ERROR)
        TRY(table_read(&step->contents, &at, &self->error, sizeof self->error, error));
    self->runs_at = step->runs_at;
    self->chunks.writer = step->writer;
    CHECK(H5Iinc_ref(step->group), "keep a step open");
    self->group = step->group;
    self->contents = table_share(&step->contents);
    return SW_OK;
}

sw_status array_row_end(stored_step *step, const char *name, uint64_t index, buffer *found,
                        uint64_t *end, sw_error *error) {
    SCOPED(clear_array) array variable = {0};
    TRY(load_stored(step, name, index, &variable, error));
    *end = variable.record.flags & VARIABLE_JOINED ? variable.first_row + variable.shape[0] : NONE;
    found->size = 0;
    return buffer_append(found, variable.name.data, variable.name.size, error);
}

static sw_status load_foreign(foreign_step *step, const char *name, uint64_t index, array *self,
                              sw_error *error) {
    if (!name) {
        TRY(foreign_list(step, error));
        name = index < step->variables ? ((const char **)step->sorted.data)[index] : "";
    }
    values *stored = &self->stored;
    foreign_array *foreign = &self->foreign;
    TRY(foreign_array_open(step, name, stored, foreign, error));
    TRY(buffer_append(&self->name, name, strlen(name) + 1, error));
    TRY(buffer_append(&self->fill, foreign->fill.data, foreign->fill.size, error));
    TRY(buffer_append(&self->fill, "", 1, error));
    memcpy(self->shape, foreign->shape, sizeof self->shape);
    self->type = stored->element.type;
    self->record =
        (variable_record){.fill_size = (uint16_t)foreign->fill.size,
                          .ndim = (uint8_t)stored->ndim,
                          .flags = foreign->has_gaps ? VARIABLE_HAS_FILL : VARIABLE_TILED,
                          .blocks = foreign->blocks,
                          .stored_bytes = stored->bytes};
    uint64_t elements = foreign->is_sparse ? 0 : count_elements(stored->ndim, stored->shape);
    for (uint64_t i = 0; foreign->is_sparse && i < foreign->blocks; i++) {
        box block;
        foreign_array_block(foreign, stored, i, &block);
        elements += count_elements(stored->ndim, block.count);
    }
    self->record.raw_bytes = elements * stored->element.size;
    return SW_OK;
}

sw_status array_open(stored_step *stored, foreign_step *foreign, const char *name, uint64_t index,
                     void **handle, sw_array_info *info, sw_error *error) {
    SCOPED(clear_array) array found = {0};
    TRY(stored ? load_stored(stored, name, index, &found, error)
               : load_foreign(foreign, name, index, &found, error));
    array *self = malloc(sizeof *self);
    if (!self)
        return NO_MEMORY(error);
    *self = found;
    found = (array){0};
    const variable_record *record = &self->record;
    const void *fill = is_text(self->type) ? (void *)&self->text_fill : self->fill.data;
    self->text_fill = (sw_string){self->fill.data, record->fill_size};
    *info = (sw_array_info){.name = self->name.data,
                            .step = stored ? stored->record.step : foreign->number,
                            .type = self->type,
                            .layout = record->layout,
                            .ndim = record->ndim,
                            .shape = record->layout == SW_LOCAL ? NULL : self->shape,
                            .fill = record->flags & VARIABLE_HAS_FILL ? fill : NULL,
                            .blocks = record->blocks,
                            .range = range_load(record->range, self->type),
                            .joined = record->flags & VARIABLE_JOINED,
                            .first_row = self->first_row,
                            .ranges_stored = self->group != 0,
                            .tiled = record->flags & VARIABLE_TILED,
                            .error = self->error,
                            .shown_field = self->stored.element.is_array ? ARRAY_FIELD : NULL};
    *handle = self;
    return SW_OK;
}

void array_close(void *handle) {
    INSIDE_HDF5(SW_E_CORRUPT);
    clear_array(handle);
    free(handle);
}

sw_status array_attributes(void *handle, sw_attribute_visitor visit, void *context,
                           sw_error *error) {
    INSIDE_HDF5(SW_E_CORRUPT);
    array *self = handle;
    if (!self->group) {
        SCOPED(attribute_walk_free) attribute_walk walk = {.visit = visit, .context = context};
        TRY(foreign_visit_variable(self->foreign.file, self->name.data, &self->stored, &walk,
                                   error));
        return attributes_visit_omissions(&walk, error);
    }
    SCOPED(buffer_free) buffer encoded = {0};
    uint64_t at = self->attributes_at;
    TRY(table_read_buffer(&self->contents, &at, self->record.attributes_size, &encoded, error));
    return changes_visit(&encoded, visit, context, error);
}

sw_status blocks_open(void *handle, const sw_block_filter *filter, void **result, sw_error *error) {
    blocks *self = *result = calloc(1, sizeof *self);
    if (!self)
        return NO_MEMORY(error);
    self->owner = handle;
    self->next = filter->first;
    return SW_OK;
}

static void place_foreign(blocks *self) {
    const values *stored = &self->owner->stored;
    foreign_array_block(&self->owner->foreign, stored, self->next, &self->place);
    uint64_t bytes = count_elements(stored->ndim, self->place.count) * stored->element.size;
    self->record = (block_record){.copy = NONE, .raw_bytes = bytes};
}

static sw_status read_block(blocks *self, sw_error *error) {
    array *owner = self->owner;
    size_t axes = owner->record.ndim * sizeof(uint64_t);
    uint64_t at = block_offset(owner, self->next);
    TRY(table_read(&owner->contents, &at, &self->record, sizeof self->record, error));
    TRY(table_read(&owner->contents, &at, self->place.start, axes, error));
    TRY(table_read(&owner->contents, &at, self->place.count, axes, error));
    for (int axis = 0; axis < owner->record.ndim; axis++) {
        uint64_t start = self->place.start[axis], count = self->place.count[axis];
        uint64_t length = owner->record.layout == SW_LOCAL ? count : owner->shape[axis];
        if (start > length || count > length - start)
            return BAD_TABLE(error);
    }
    return SW_OK;
}

sw_status blocks_next(void *handle, const sw_block_info **block, sw_error *error) {
    blocks *self = handle;
    const variable_record *variable = &self->owner->record;
    *block = NULL;
    if (self->next >= variable->blocks)
        return SW_OK;
    INSIDE_HDF5(SW_E_CORRUPT);
    values_close(&self->own);
    if (self->owner->group)
        TRY(read_block(self, error));
    else
        place_foreign(self);
    /* Blocks share chunks, so each is given its share of the stored bytes. */
    double ratio = (double)variable->stored_bytes / (double)greatest(variable->raw_bytes, 1);
    self->info = (sw_block_info){.index = self->next++,
                                 .rank = (int)self->record.rank,
                                 .start = self->place.start,
                                 .count = self->place.count,
                                 .range = range_load(self->record.range, self->owner->type),
                                 .raw_bytes = self->record.raw_bytes,
                                 .stored_bytes = (uint64_t)(ratio * (double)self->record.raw_bytes),
                                 .error = self->owner->error};
    if (!self->owner->group && self->owner->stored.chunk[0] && self->record.raw_bytes > 0)
        self->info.chunk = self->owner->stored.chunk;
    *block = &self->info;
    return SW_OK;
}

static sw_status open_values(const blocks *self, values *stored, const uint64_t *shape,
                             sw_error *error) {
    const array *owner = self->owner;
    escaped_name path;
    variable_path(owner->name.data, owner->record.flags & VARIABLE_DISPLACED, &path);
    if (owner->record.layout == SW_LOCAL)
        (void)stpcpy(strchr(path.text, '\0'), numbered("/", self->info.index).text);
    else if (self->record.copy != NONE)
        (void)stpcpy(path.text, numbered(COPIES_NAME "/", self->record.copy).text);
    TRY(values_open(owner->group, path.text, owner->type, stored, error));
    if (stored->element.type == owner->type && stored->ndim == owner->record.ndim &&
        memcmp(stored->shape, shape, (size_t)stored->ndim * sizeof *shape) == 0)
        return SW_OK;
    values_close(stored);
    return FAIL(error, SW_E_CORRUPT, "the HDF5 dataset %s has changed its type or shape",
                QUOTED(path.text));
}

/* The place in the block's row-major order of element `index` of the region. */
static uint64_t place_in_block(const blocks *self, const sw_region *region, uint64_t index) {
    uint64_t place = 0;
    uint64_t span = 1;
    for (int axis = self->owner->record.ndim - 1; axis >= 0; axis--) {
        place += span * (region->start[axis] + index % region->count[axis] * region->stride[axis]);
        index /= region->count[axis];
        span *= self->place.count[axis];
    }
    return place;
}

/* Where the table holds the block's string at `place`. */
static sw_status locate_string(blocks *self, uint64_t place, uint64_t *at, uint64_t *size,
                               sw_error *error) {
    array *owner = self->owner;
    uint64_t ends_at = block_offset(owner, owner->record.blocks) + self->record.strings_at;
    uint64_t start = 0, end;
    *at = ends_at + (place - (place > 0)) * sizeof end;
    if (place > 0)
        TRY(table_read(&owner->contents, at, &start, sizeof start, error));
    TRY(table_read(&owner->contents, at, &end, sizeof end, error));
    if (start > end || end > owner->contents.size)
        return BAD_TABLE(error);
    uint64_t elements = count_elements(owner->record.ndim, self->place.count);
    *at = ends_at + elements * strings_per_element(owner->type) * sizeof end + start;
    *size = end - start;
    return SW_OK;
}

static sw_status read_element(blocks *self, uint64_t place, char *element, bool text,
                              sw_error *error) {
    array *owner = self->owner;
    const sw_type_info *type = sw_type_describe(owner->type);
    uint64_t at, size;
    place *= strings_per_element(owner->type);
    if (type->kind == SW_KIND_RECORD && !text) {
        TRY(locate_string(self, place, &at, &size, error));
        TRY(size == type->size ? table_read(&owner->contents, &at, element, size, error)
                               : BAD_TABLE(error));
    }
    place += type->kind == SW_KIND_RECORD;
    for (size_t i = 0; i < type->parts->string_count; i++) {
        sw_string *target = sw_string_at(type, element, i);
        TRY(locate_string(self, place + i, &at, &size, error));
        if (!text)
            target->size = size;
        else if (target->size == size)
            TRY(table_read(&owner->contents, &at, (char *)target->data, size, error));
    }
    return SW_OK;
}

static sw_status read_strings(blocks *self, const sw_region *region, sw_error *error) {
    int ndim = self->owner->record.ndim;
    for (uint64_t i = 0, count = count_elements(ndim, region->count); i < count; i++)
        TRY(read_element(self, place_in_block(self, region, i), target_of(ndim, region, i),
                         region->text, error));
    return SW_OK;
}

static sw_status read_checked(array *self, const values *stored, const uint64_t *origin,
                              const sw_region *region, sw_error *error) {
    checksums *chunks = &self->chunks;
    if (!chunks->writer.mark_at)
        return values_read(stored, origin, region, error);
    uint64_t at = self->runs_at, size = chunks->writer.runs * sizeof(run_record);
    bool is_compact = !stored->chunk[0] && stored->element.size <= COMPACT_BYTES;
    if (!is_compact && chunks->runs.size != size) {
        sw_status status = table_read_buffer(&self->contents, &at, size, &chunks->runs, error);
        chunks->runs.size = status == SW_OK ? size : 0;
        TRY(status);
    }
    chunks->has_failed = false;
    file_check_reads(chunks);
    sw_status status = values_read(stored, origin, region, error);
    file_check_reads(NULL);
    return !chunks->has_failed ? status
                               : FAIL(error, SW_E_CORRUPT,
                                      "a chunk fails its checksum; if another program has changed "
                                      "it, then " EDITS_HINT);
}

static bool is_same_number(sw_number one, sw_number other) {
    return one.as.uint64 == other.as.uint64 ||
           (one.type == SW_FLOAT64 && one.as.float64 == other.as.float64);
}

/* Another program's edit of compact values leaves no checksum wrong, but mostly the range. `region`
 * has been read, and serves if it is the whole block. */
static sw_status check_range(const blocks *self, const values *stored, const uint64_t *origin,
                             const sw_region *region, sw_error *error) {
    _Alignas(16) char all[COMPACT_BYTES];
    uint64_t count = count_elements(stored->ndim, self->place.count);
    if (stored->chunk[0] || count == 0 || count > sizeof all / stored->element.size)
        return SW_OK;
    const char *data = region->target;
    if (count_elements(stored->ndim, region->count) != count || !has_dense_target(stored, region)) {
        box whole = self->place;
        memset(whole.start, 0, sizeof whole.start);
        TRY(values_read_box(stored, origin, &whole, all, error));
        data = all;
    }
    sw_range found = {0}, wanted = self->info.range;
    sw_range_add(&found, stored->element.type, data, count);
    if (found.known == wanted.known && (!found.known || (is_same_number(found.min, wanted.min) &&
                                                         is_same_number(found.max, wanted.max))))
        return SW_OK;
    return FAIL(error, SW_E_CORRUPT, "another program has changed the values; " EDITS_HINT);
}

sw_status blocks_read(void *handle, const sw_region *region, sw_error *error) {
    static const uint64_t origin[SW_MAX_DIMS];
    INSIDE_HDF5(SW_E_CORRUPT);
    blocks *self = handle;
    array *owner = self->owner;
    if (owner->group && holds_text(owner->type))
        return read_strings(self, region, error);
    bool has_own = owner->record.layout == SW_LOCAL || self->record.copy != NONE;
    values *stored = has_own ? &self->own : &owner->stored;
    if (!stored->id)
        TRY(open_values(self, stored, has_own ? self->place.count : owner->shape, error));
    const uint64_t *first = has_own ? origin : self->place.start;
    TRY(read_checked(owner, stored, first, region, error));
    return owner->group ? check_range(self, stored, first, region, error) : SW_OK;
}

void blocks_close(void *handle) {
    INSIDE_HDF5(SW_E_CORRUPT);
    blocks *self = handle;
    values_close(&self->own);
    free(self);
}

/* ---- Other programs' edits ---- */

#define STRINGS_PER_READ 256

/* Compares the block's string at `place` with the one in the heap. */
static sw_status compare_string(blocks *self, uint64_t place, heap_reference stored, heap *strings,
                                bool *is_same, sw_error *error) {
    array *owner = self->owner;
    char piece[4 * KIB];
    uint64_t at, size;
    TRY(locate_string(self, place, &at, &size, error));
    TRY(heap_seek(strings, stored, is_same, error));
    for (uint64_t part; *is_same && size > 0; size -= part) {
        part = least(size, sizeof piece);
        TRY(table_read(&owner->contents, &at, piece, part, error));
        TRY(heap_match(strings, owner->type, (sw_string){piece, part}, is_same, error));
    }
    *is_same &= strings->left == 0;
    return SW_OK;
}

static bool is_within(const blocks *self, uint64_t place, const box *bounds) {
    for (int axis = self->owner->record.ndim - 1; axis >= 0; place /= self->place.count[axis--])
        if (self->place.start[axis] + place % self->place.count[axis] - bounds->start[axis] >=
            bounds->count[axis])
            return false;
    return true;
}

/* Strings within the bounds of `later` blocks, if there are any, may have been written over. */
static sw_status compare_strings(blocks *self, const box *later, heap *strings, bool *is_same,
                                 sw_error *error) {
    array *owner = self->owner;
    bool is_local = owner->record.layout == SW_LOCAL;
    values *stored = is_local ? &self->own : &owner->stored;
    const uint64_t *shape = is_local ? self->place.count : owner->shape;
    sw_status status = stored->id ? SW_OK : open_values(self, stored, shape, error);
    *is_same = status == SW_OK && stored->element.form != FORM_FIXED;
    if (status != SW_E_UNSUPPORTED)
        TRY(status);
    values raw = *stored;
    raw.element = (element_type){.id = strings->reference_type, .size = sizeof(heap_reference)};
    uint64_t total = count_elements(raw.ndim, self->place.count);
    for (uint64_t done = 0, count; *is_same && done < total; done += count) {
        heap_reference references[STRINGS_PER_READ];
        box piece;
        count = next_piece(raw.ndim, self->place.count, done, STRINGS_PER_READ, &piece);
        TRY(values_read_box(&raw, is_local ? (box){0}.start : self->place.start, &piece, references,
                            error));
        for (uint64_t i = 0; *is_same && i < count; i++)
            if (!later || !is_within(self, done + i, later))
                TRY(compare_string(self, done + i, references[i], strings, is_same, error));
    }
    return SW_OK;
}

/* Compares one variable, and gives its path. */
static sw_status find_edits(array *self, edits *found, escaped_name *path, sw_error *error) {
    SCOPED(buffer_free) buffer attributes = {0};
    const variable_record *record = &self->record;
    uint64_t at = self->attributes_at;
    variable_path(self->name.data, record->flags & VARIABLE_DISPLACED, path);
    TRY(table_read_buffer(&self->contents, &at, record->attributes_size, &attributes, error));
    TRY(edits_expect(found, self->group, path->text, &attributes, error));
    char *end = strchr(path->text, '\0');
    for (uint64_t index = 0; record->layout == SW_LOCAL && index < record->blocks; index++) {
        (void)stpcpy(end, numbered("/", index).text);
        TRY(edits_expect(found, self->group, path->text, &(buffer){0}, error));
        *end = '\0';
    }
    box later = {0};
    bool is_same = true;
    bool has_strings = !is_named(self->type) && is_text(self->type) &&
                       H5Lexists(self->group, path->text, H5P_DEFAULT) != 0;
    for (uint64_t left = has_strings ? record->blocks : 0; is_same && left > 0; left--) {
        blocks block = {.owner = self, .next = left - 1, .info.index = left - 1};
        bool has_later = record->layout == SW_GLOBAL && left < record->blocks;
        TRY(read_block(&block, error));
        sw_status status =
            compare_strings(&block, has_later ? &later : NULL, &found->strings, &is_same, error);
        values_close(&block.own);
        if (status != SW_E_CORRUPT)
            TRY(status);
        enclose(record->ndim, &later, &block.place);
    }
    if (!is_same)
        edits_note(found, "changed", path->text, NULL);
    return SW_OK;
}

sw_status arrays_find_edits(hid_t file, uint64_t number, edits *found, sw_error *error) {
    SCOPED(stored_step_close) stored_step step = {0};
    escaped_name path;
    edits_begin_step(found, number);
    TRY(stored_step_open(file, number, &step, error));
    for (uint64_t index = 0; index < step.record.variables; index++) {
        SCOPED(clear_array) array variable = {0};
        TRY(load_stored(&step, NULL, index, &variable, error));
        TRY(find_edits(&variable, found, &path, error));
        TRY(edits_expect_groups(found, step.group, &path, error));
    }
    return edits_end_step(found, step.group, error);
}
