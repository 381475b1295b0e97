#include "catalog.h"

#include <search.h>

/* What malloc and tsearch add to each name. */
#define NAME_OVERHEAD 48

static int by_text(const void *a, const void *b) {
    return strcmp(((const known_name *)a)->text, ((const known_name *)b)->text);
}

static known_name *find_name(const catalog *self, const char *text) {
    known_name *const *node = tfind(&(known_name){.text = text}, &self->tree, by_text);
    return node ? *node : NULL;
}

const known_name *catalog_name(const catalog *self, const char *text) {
    return find_name(self, text);
}

static sw_status note_name(catalog *self, const char *text, known_name **name, sw_error *error) {
    size_t size = strlen(text) + 1;
    if ((*name = find_name(self, text)))
        return SW_OK;
    TRY(sw_set_charge(&self->charge, SW_MEMORY_CACHES,
                      self->charge.bytes + sizeof **name + size + NAME_OVERHEAD, error));
    TRY(buffer_reserve(&self->names, self->names.size + sizeof(known_name *), error));
    known_name *made = malloc(sizeof *made + size);
    if (made)
        *made = (known_name){.text = memcpy(made + 1, text, size),
                             .number = self->names.size / sizeof(known_name *)};
    if (!made || !tsearch(made, &self->tree, by_text)) {
        free(made);
        return NO_MEMORY(error);
    }
    *name = made;
    return buffer_append(&self->names, name, sizeof(known_name *), error);
}

sw_status catalog_load(const catalog *self, extent where, buffer *bytes, sw_error *error) {
    bytes->kind = SW_MEMORY_CACHES;
    TRY(buffer_resize(bytes, where.size, error));
    return sw_spool_read(&self->records, where.at, bytes->data, where.size, error);
}

static sw_status store(catalog *self, const buffer *bytes, extent *where, sw_error *error) {
    *where = (extent){self->records.size, bytes->size};
    return bytes->size ? sw_spool_add(&self->records, bytes->data, bytes->size, error) : SW_OK;
}

/* ---- Taking in a survey ---- */

typedef struct intake {
    catalog *into;
    buffer name, content; /* of one message */
    buffer table;         /* of the step so far */
    buffer earlier;
} intake;

static void intake_free(intake *self) {
    buffer_free(&self->name);
    buffer_free(&self->content);
    buffer_free(&self->table);
    buffer_free(&self->earlier);
}

static sw_status add_variable(intake *self, known_name *name, sw_error *error) {
    table_entry entry = {.name = name->number, .position = name->steps++};
    name->last_step = self->into->steps;
    if (name->steps == 1)
        name->first_step = name->last_step;
    TRY(store(self->into, &self->content, &entry.record, error));
    return buffer_append(&self->table, &entry, sizeof entry, error);
}

/* A writer may repeat an attribute as it was. */
static sw_status add_attribute(intake *self, known_name *name, sw_error *error) {
    change added = {.name = name, .step = self->into->steps, .is_first = name->value.size == 0};
    if (name->value.size == self->content.size) {
        TRY(catalog_load(self->into, name->value, &self->earlier, error));
        if (memcmp(self->earlier.data, self->content.data, self->content.size) == 0)
            return SW_OK;
    }
    TRY(store(self->into, &self->content, &added.value, error));
    name->value = added.value;
    return buffer_append(&self->into->changes, &added, sizeof added, error);
}

/* In the form that the command knows from the hdf5 engine. */
static sw_status add_omission(catalog *self, known_name *name, bool is_variable, const char *reason,
                              sw_error *error) {
    char text[2 * sizeof(sw_quoted)];
    if (name->is_omitted)
        return SW_OK;
    name->is_omitted = true;
    (void)snprintf(text, sizeof text, "%s %s: %s", is_variable ? "object" : "attribute",
                   QUOTED(name->text), reason);
    return buffer_append(&self->omissions, text, strlen(text) + 1, error);
}

static sw_status end_step(intake *self, sw_error *error) {
    extent table;
    TRY(store(self->into, &self->table, &table, error));
    TRY(sw_spool_add(&self->into->tables, &table, sizeof table, error));
    self->table.size = 0;
    self->into->steps++;
    return SW_OK;
}

static sw_status take_message(intake *self, uint64_t kind, sw_error *error) {
    known_name *name = NULL;
    size_t length = self->name.size - 1;
    bool is_variable = kind == VARIABLE || kind == OMITTED_VARIABLE;
    self->into->is_sorted = false;
    if (kind == END_OF_STEP)
        return end_step(self, error);
    TRY(note_name(self->into, self->name.data, &name, error));
    if (length == 0 || length > SW_MAX_NAME || !sw_utf8_valid(name->text, length))
        return add_omission(self->into, name, is_variable,
                            "its name is not UTF-8 of 1 to 4,096 bytes", error);
    if (kind == OMITTED_VARIABLE || kind == OMITTED_ATTRIBUTE)
        return add_omission(self->into, name, is_variable, self->content.data, error);
    return (is_variable ? add_variable : add_attribute)(self, name, error);
}

static sw_status receive_into(process *worker, buffer *bytes, uint64_t size, sw_error *error) {
    bytes->kind = SW_MEMORY_CACHES;
    TRY(buffer_resize(bytes, size, error));
    return hear_worker(worker, bytes->data, size, error);
}

sw_status catalog_extend(catalog *self, process *worker, const bp_files *files, sw_error *error) {
    SCOPED(intake_free) intake job = {self, .table.kind = SW_MEMORY_CACHES};
    request asked = {SURVEY, self->steps, files_most_steps(files), .is_closed = files->is_closed};
    self->names.kind = self->changes.kind = self->by_name.kind = self->omissions.kind =
        SW_MEMORY_CACHES;
    TRY(ask_worker(worker, files, &asked, error));
    for (message header;;) {
        TRY(hear_worker(worker, &header, sizeof header, error));
        TRY(receive_into(worker, &job.name, header.name_size, error));
        TRY(receive_into(worker, &job.content, header.size, error));
        if (header.kind == END_OF_SURVEY)
            break;
        TRY(take_message(&job, header.kind, error));
    }
    if (files->version == 4 && files->is_closed && self->steps < asked.end)
        return FAIL(error, SW_E_CORRUPT, "ADIOS2 finds only %" PRIu64 " of its %" PRIu64 " steps",
                    self->steps, asked.end);
    return SW_OK;
}

void catalog_free(catalog *self) {
    tdestroy(self->tree, free);
    (void)sw_set_charge(&self->charge, SW_MEMORY_CACHES, 0, NULL);
    sw_spool_free(&self->records);
    sw_spool_free(&self->tables);
    buffer_free(&self->names);
    buffer_free(&self->changes);
    buffer_free(&self->by_name);
    buffer_free(&self->omissions);
}

/* ---- Looking up ---- */

static sw_status find_table(const catalog *self, uint64_t step, extent *table, sw_error *error) {
    return sw_spool_read(&self->tables, step * sizeof *table, table, sizeof *table, error);
}

sw_status catalog_count(const catalog *self, uint64_t step, uint64_t *count, sw_error *error) {
    extent table;
    TRY(find_table(self, step, &table, error));
    *count = table.size / sizeof(table_entry);
    return SW_OK;
}

sw_status catalog_find(const catalog *self, uint64_t step, const char *name, uint64_t index,
                       table_entry *entry, sw_error *error) {
    extent table;
    TRY(find_table(self, step, &table, error));
    for (uint64_t low = name ? 0 : index, high = table.size / sizeof *entry; low < high;) {
        uint64_t at = name ? low + (high - low) / 2 : index;
        TRY(sw_spool_read(&self->records, table.at + at * sizeof *entry, entry, sizeof *entry,
                          error));
        int order = name ? strcmp(name, name_of(self, entry)->text) : 0;
        if (order == 0)
            return SW_OK;
        if (order < 0)
            high = at;
        else
            low = at + 1;
    }
    return FAIL(error, SW_E_NO_VARIABLE, "the step has no such variable");
}

static bool has_no_gaps(const known_name *name) {
    return name->steps == name->last_step - name->first_step + 1;
}

sw_status catalog_newest(const catalog *self, const char *name, uint64_t end, uint64_t *step,
                         sw_error *error) {
    const known_name *known = find_name(self, name);
    if (known && known->steps > 0)
        for (end = least(end, known->last_step + 1); end > known->first_step; end--) {
            sw_status status = catalog_find(self, end - 1, name, 0, &(table_entry){0}, error);
            if (status == SW_OK)
                *step = end - 1;
            if (status != SW_E_NO_VARIABLE)
                return status;
        }
    return FAIL(error, SW_E_NO_VARIABLE, "no step holds such a variable");
}

sw_status catalog_visit_steps(const catalog *self, const char *name, uint64_t from, uint64_t end,
                              sw_interval_visitor visit, void *context, sw_error *error) {
    const known_name *known = find_name(self, name);
    if (!known || known->steps == 0)
        return SW_OK;
    from = greatest(from, known->first_step);
    end = least(end, known->last_step + 1);
    if (from < end && has_no_gaps(known)) {
        (void)visit(context, (sw_interval){from, end - from, 1});
        return SW_OK;
    }
    for (; from < end; from++) {
        sw_status status = catalog_find(self, from, name, 0, &(table_entry){0}, error);
        if (status != SW_OK && status != SW_E_NO_VARIABLE)
            return status;
        if (status == SW_OK && !visit(context, (sw_interval){from, 1, 1}))
            break;
    }
    return SW_OK;
}
