#include "step.h"

/* How many earlier blocks are searched for overlaps before all are taken to overlap. */
#define MAX_OVERLAP_SEARCH 4096

void step_init(step *self, const char *path, size_t memory) {
    self->puts.bytes = (sw_spool){.output = path, .limit = memory};
    put_log_clear(&self->puts);
}

sw_status step_begin(step *self, const hdf5_file *file, uint64_t number, sw_error *error) {
    SCOPED_ID options = H5Pcreate(H5P_GROUP_CREATE);
    CHECK(H5Pset_obj_track_times(options, false), "create a step's group");
    hid_t group =
        H5Gcreate2(file->id, numbered("Step", number).text, H5P_DEFAULT, options, H5P_DEFAULT);
    CHECK(group, "create a step's group");
    self->group = self->contents.group = group;
    self->file = file->bytes;
    self->file->checksums = &self->chunks;
    return SW_OK;
}

void step_reset(step *self) {
    for (size_t i = 0; i < OPEN_ARRAYS; i++) {
        values_close(&self->arrays[i].stored);
        self->arrays[i].last_use = 0;
    }
    values_close(&self->local);
    table_free(&self->contents);
    release_id(&self->group);
    checksums_free(&self->chunks);
    put_log_clear(&self->puts);
    self->contents = (table){0};
    self->copies = self->variables = self->data_bytes = 0;
    self->is_incomplete = self->needs_version_2 = self->needs_version_3 = false;
}

static sw_status free_array_slot(step *self, uint64_t variable, open_array **slot,
                                 sw_error *error) {
    *slot = self->arrays;
    for (size_t i = 1; i < OPEN_ARRAYS; i++)
        if (self->arrays[i].last_use < (*slot)->last_use)
            *slot = &self->arrays[i];
    (*slot)->variable = variable;
    (*slot)->last_use = ++self->uses;
    return values_finish(&(*slot)->stored, error);
}

sw_status step_open_array(step *self, const char *name, const logged_variable *variable,
                          values **stored, sw_error *error) {
    open_array *slot = self->arrays;
    while (slot < self->arrays + OPEN_ARRAYS &&
           !(slot->stored.id && slot->variable == variable->at))
        slot++;
    if (slot == self->arrays + OPEN_ARRAYS) {
        escaped_name path;
        variable_path(name, variable->record.flags & VARIABLE_DISPLACED, &path);
        TRY(free_array_slot(self, variable->at, &slot, error));
        TRY(values_open(self->group, path.text, variable->type, &slot->stored, error));
    }
    slot->last_use = ++self->uses;
    *stored = &slot->stored;
    return SW_OK;
}

/* "a/b" needs a group "a", so a variable "a" is moved to another name. */
static sw_status displace(step *self, sw_string name, sw_error *error) {
    logged_variable variable;
    TRY(put_log_find(&self->puts, name, &variable, error));
    if (variable.at == NONE || variable.record.flags & VARIABLE_DISPLACED)
        return SW_OK;
    char text[SW_MAX_NAME + 1];
    escaped_name from, to;
    *(char *)mempcpy(text, name.data, name.size) = '\0';
    variable_path(text, false, &from);
    variable_path(text, true, &to);
    SCOPED_ID options = H5Pcreate(H5P_LINK_CREATE);
    CHECK(H5Pset_char_encoding(options, H5T_CSET_UTF8), "move a variable");
    CHECK(H5Lmove(self->group, from.text, self->group, to.text, options, H5P_DEFAULT),
          "move a variable");
    variable.record.flags |= VARIABLE_DISPLACED;
    return put_log_update(&self->puts, &variable, error);
}

static sw_status find_place(step *self, const char *name, escaped_name *path, bool *displaced,
                            sw_error *error) {
    for (const char *c = is_nested(name) ? name : ""; *c; c++)
        if (*c == '/')
            TRY(displace(self, (sw_string){name, (size_t)(c - name)}, error));
    variable_path(name, false, path);
    /* H5Lexists gives an error, and not false, when a group on the way is missing. */
    *displaced = H5Lexists(self->group, path->text, H5P_DEFAULT) > 0;
    if (*displaced)
        variable_path(name, true, path);
    return SW_OK;
}

static values_plan plan_for(const block_head *head, const uint64_t *shape, const uint64_t *block) {
    return (values_plan){head->type,
                         head->ndim,
                         shape,
                         block,
                         head->fill_size ? head->fill : NULL,
                         head->layout == SW_JOINED,
                         head->compression};
}

static sw_status add_variable(step *self, const block_head *head, sw_error *error) {
    escaped_name path;
    bool displaced;
    TRY(find_place(self, head->name, &path, &displaced, error));
    logged_variable *variable = &self->variable;
    *variable = (logged_variable){
        .first_block = NONE,
        .last_block = NONE,
        .is_compressed = head->compression.codec != SW_CODEC_NONE && !holds_text(head->type),
        .type = head->type,
        .record = {.type = is_named(head->type) ? NAMED_TYPE : (uint8_t)head->type,
                   .layout = head->layout == SW_LOCAL,
                   .ndim = (uint8_t)head->ndim,
                   .flags = (displaced ? VARIABLE_DISPLACED : 0) |
                            (head->layout == SW_JOINED ? VARIABLE_JOINED : 0)}};
    memcpy(variable->shape, head->shape, (size_t)head->ndim * sizeof *head->shape);
    TRY(put_log_add(&self->puts, (sw_string){head->name, head->name_size}, variable, error));
    if (head->layout == SW_LOCAL) {
        SCOPED_ID group = 0;
        return group_create(self->group, path.text, &group, error);
    }
    open_array *slot;
    values_plan plan = plan_for(head, head->shape, head->place.count);
    TRY(free_array_slot(self, variable->at, &slot, error));
    return values_create(self->group, path.text, &plan, &slot->stored, error);
}

static sw_status copy_block(step *self, const block_head *head, logged_block *block,
                            sw_error *error) {
    SCOPED(values_close) values copy = {0};
    values_plan plan = plan_for(head, block->place.count, block->place.count);
    block->record.copy = self->copies++;
    self->variable.has_copies = true;
    TRY(values_create(self->group, numbered(COPIES_NAME "/", block->record.copy).text, &plan, &copy,
                      error));
    TRY(values_copy(self->target, &block->place, &copy, error));
    TRY(values_finish(&copy, error));
    return put_log_update_block(&self->puts, block, error);
}

/* A block can be read by itself, so it needs a copy before another is written over it. Strings
 * have theirs in the table. */
static sw_status copy_overlapped(step *self, const block_head *head, sw_error *error) {
    logged_variable *variable = &self->variable;
    uint64_t candidates = variable->record.blocks - variable->copied_blocks;
    bool copies_all = false;
    logged_block block;
    for (uint64_t seen = 0, at = variable->last_block; seen < candidates;) {
        TRY(put_log_read_block(&self->puts, at, head->ndim, &block, error));
        if (!copies_all && !boxes_meet(head->ndim, &block.bounds, &head->place))
            break;
        if (block.record.copy == NONE &&
            (copies_all || boxes_meet(head->ndim, &block.place, &head->place)))
            TRY(copy_block(self, head, &block, error));
        at = block.previous;
        if (++seen == MAX_OVERLAP_SEARCH && !copies_all) {
            copies_all = true;
            variable->copied_blocks = variable->record.blocks;
            seen = 0;
            at = variable->last_block;
        }
    }
    return SW_OK;
}

static sw_status open_global_target(step *self, const block_head *head, sw_error *error) {
    logged_variable *variable = &self->variable;
    TRY(step_open_array(self, head->name, variable, &self->target, error));
    if (!head->whole)
        return holds_text(head->type) ? SW_OK : copy_overlapped(self, head, error);
    variable->first_block = variable->last_block = NONE;
    variable->copied_blocks = variable->strings_size = 0;
    variable->has_copies = false;
    variable->error = 0;
    variable->record.blocks = variable->record.raw_bytes = 0;
    variable->record.range = (stored_range){0};
    return SW_OK;
}

static sw_status create_local_target(step *self, const block_head *head, sw_error *error) {
    escaped_name path;
    variable_path(head->name, self->variable.record.flags & VARIABLE_DISPLACED, &path);
    (void)stpcpy(strchr(path.text, '\0'), numbered("/", self->variable.record.blocks).text);
    values_plan plan = plan_for(head, head->place.count, head->place.count);
    self->target = &self->local;
    return values_create(self->group, path.text, &plan, &self->local, error);
}

/* Blocks come in the order in which their rows are joined. */
static sw_status open_joined_target(step *self, const block_head *head, sw_error *error) {
    logged_variable *variable = &self->variable;
    self->block.place.start[0] = variable->shape[0];
    variable->shape[0] += head->place.count[0];
    if (count_elements(head->ndim, variable->shape) > INT64_MAX / sw_type_size(head->type) ||
        variable->shape[0] > INT64_MAX)
        return FAIL(error, SW_E_MISMATCH, "variable %s has more rows than an array can hold",
                    QUOTED(head->name));
    TRY(step_open_array(self, head->name, variable, &self->target, error));
    return values_grow(self->target, variable->shape[0], error);
}

static bool fits(const logged_variable *variable, const block_head *head) {
    int joined = head->layout == SW_JOINED;
    return variable->type == head->type && variable->record.layout == (head->layout == SW_LOCAL) &&
           !(variable->record.flags & VARIABLE_JOINED) == !joined &&
           variable->record.ndim == head->ndim &&
           memcmp(variable->shape + joined, head->shape + joined,
                  (size_t)(head->ndim - joined) * sizeof *head->shape) == 0;
}

sw_status step_begin_block(step *self, const block_head *head, sw_error *error) {
    self->target = NULL;
    TRY(put_log_find(&self->puts, (sw_string){head->name, head->name_size}, &self->variable,
                     error));
    if (self->variable.at == NONE)
        TRY(add_variable(self, head, error));
    if (!fits(&self->variable, head)) {
        self->is_incomplete = true;
        return SW_OK;
    }
    self->block.place = head->place;
    TRY((head->layout == SW_LOCAL    ? create_local_target
         : head->layout == SW_JOINED ? open_joined_target
                                     : open_global_target)(self, head, error));
    self->block.record = (block_record){
        .rank = (uint64_t)head->rank, .copy = NONE, .strings_at = self->variable.strings_size};
    if (head->error > self->variable.error)
        self->variable.error = head->error;
    self->received = 0;
    self->range = (sw_range){0};
    return put_log_add_block(&self->puts, &self->variable, &self->block, error);
}

static sw_status log_string(step *self, sw_string string, sw_error *error) {
    self->block.record.raw_bytes += string.size;
    self->variable.strings_size += sizeof(uint64_t) + string.size;
    TRY(sw_spool_add(&self->puts.bytes, &string.size, sizeof(uint64_t), error));
    return sw_spool_add(&self->puts.bytes, string.data, string.size, error);
}

static sw_status log_strings(step *self, const char *elements, uint64_t count, sw_error *error) {
    SCOPED(buffer_free) buffer record = {0};
    const sw_type_info *type = sw_type_describe(self->variable.type);
    for (; count > 0; count--, elements += type->size) {
        if (type->kind == SW_KIND_RECORD) {
            record.size = 0;
            TRY(buffer_append(&record, elements, type->size, error));
            for (size_t i = 0; i < type->parts->string_count; i++)
                *sw_string_at(type, record.data, i) = (sw_string){0};
            TRY(log_string(self, (sw_string){record.data, record.size}, error));
        }
        for (size_t i = 0; i < type->parts->string_count; i++)
            TRY(log_string(self, *sw_string_at(type, elements, i), error));
    }
    return SW_OK;
}

sw_status step_add_elements(step *self, const void *data, uint64_t count, sw_error *error) {
    if (!self->target)
        return SW_OK;
    sw_type type = self->variable.type;
    if (holds_text(type)) {
        TRY(log_strings(self, data, count, error));
    } else {
        sw_range_add(&self->range, type, data, count);
        self->block.record.raw_bytes += count * sw_type_size(type);
    }
    self->received += count;
    return values_write(self->target, &self->block.place, self->received - count, count, data,
                        error);
}

sw_status step_end_block(step *self, sw_error *error) {
    if (!self->target)
        return SW_OK;
    variable_record *variable = &self->variable.record;
    sw_range all = range_load(variable->range, self->variable.type);
    sw_range_merge(&all, &self->range);
    variable->range = range_store(&all);
    variable->raw_bytes += self->block.record.raw_bytes;
    self->block.record.range = range_store(&self->range);
    uint64_t stored_bytes = 0;
    if (self->local.id && self->variable.is_compressed)
        TRY(values_measure(&self->local, &stored_bytes, error));
    variable->stored_bytes += stored_bytes;
    TRY(values_finish(&self->local, error));
    TRY(put_log_update_block(&self->puts, &self->block, error));
    return put_log_update(&self->puts, &self->variable, error);
}
