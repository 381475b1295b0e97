/* ADIOS2 has one set of attributes, and calls a variable's "variable/attribute". Either part may
 * hold a /, so the owner is the longest such start that is a variable in any step.
 *
 * One that first comes after its variable's last step shows in that step. A later change to it has
 * no step of the variable to show in, so it is the dataset's, under its full name. */
#include "catalog.h"

#define OMISSIONS "bp_unsupported"

static const known_name *owner_of(const catalog *self, const change *made) {
    char start[SW_MAX_NAME + 1];
    size_t length = strlen(made->name->text);
    memcpy(start, made->name->text, length + 1);
    start[length - 1] = '\0'; /* The attribute's own name is not empty. */
    for (char *slash; (slash = strrchr(start, '/'));) {
        *slash = '\0';
        const known_name *found = catalog_name(self, start);
        if (found && found->steps > 0)
            return made->is_first || made->step <= found->last_step ? found : NULL;
    }
    return NULL;
}

static int compare(const change *made, const char *name, uint64_t step) {
    int order = made->name->text == name ? 0 : strcmp(made->name->text, name);
    return order ? order : (made->step > step) - (made->step < step);
}

static int by_name_and_step(const void *a, const void *b) {
    const change *second = *(const change *const *)b;
    return compare(*(const change *const *)a, second->name->text, second->step);
}

static size_t count_changes(const catalog *self) {
    return self->changes.size / sizeof(change);
}

static change *by_step(const catalog *self) {
    return (change *)(void *)self->changes.data;
}

static const change **by_name(const catalog *self) {
    return (const change **)(void *)self->by_name.data;
}

static sw_status sort_changes(catalog *self, sw_error *error) {
    if (self->is_sorted)
        return SW_OK;
    TRY(buffer_resize(&self->by_name, count_changes(self) * sizeof(change *), error));
    for (size_t i = 0; i < count_changes(self); i++) {
        by_step(self)[i].owner = self->as_adios2 ? NULL : owner_of(self, &by_step(self)[i]);
        by_name(self)[i] = &by_step(self)[i];
    }
    qsort(by_name(self), count_changes(self), sizeof(change *), by_name_and_step);
    self->is_sorted = true;
    return SW_OK;
}

/* The first place in by_name that has a later name, or this name and `step` or a later one. */
static size_t first_from(const catalog *self, const char *name, uint64_t step) {
    size_t low = 0;
    for (size_t high = count_changes(self); low < high;) {
        size_t middle = low + (high - low) / 2;
        if (compare(by_name(self)[middle], name, step) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

typedef struct walk {
    const catalog *in;
    sw_attribute_visitor visit;
    void *context;
    buffer value, strings;
} walk;

static void walk_free(walk *self) {
    buffer_free(&self->value);
    buffer_free(&self->strings);
}

static sw_status visit_change(walk *self, const change *made, sw_error *error) {
    TRY(catalog_load(self->in, made->value, &self->value, error));
    const attribute_record *record = (const void *)self->value.data;
    const uint64_t *sizes = (const void *)(record + 1);
    sw_type type = type_in_record(self->in, record->type);
    sw_attribute shown = {made->name->text + (made->owner ? strlen(made->owner->text) + 1 : 0),
                          type,
                          (int)record->ndim,
                          &record->count,
                          record + 1,
                          record->count * sw_type_size(type)};
    if (shown.type == SW_STRING) {
        TRY(buffer_resize(&self->strings, shown.size, error));
        sw_string *strings = (void *)self->strings.data;
        const char *text = (const char *)(sizes + record->count);
        for (size_t i = 0; i < record->count; text += sizes[i++]) {
            strings[i] = (sw_string){text, sizes[i]};
            shown.type = sw_utf8_valid(text, sizes[i]) ? shown.type : SW_BYTES;
        }
        shown.data = strings;
    }
    return self->visit(self->context, &shown, error);
}

static sw_status visit_omissions(walk *self, sw_error *error) {
    const buffer *texts = &self->in->omissions;
    self->strings.size = 0;
    for (size_t at = 0; at < texts->size;) {
        sw_string text = {texts->data + at, strlen(texts->data + at)};
        TRY(buffer_append(&self->strings, &text, sizeof text, error));
        at += text.size + 1;
    }
    uint64_t count = self->strings.size / sizeof(sw_string);
    sw_attribute list = {OMISSIONS, SW_STRING, 1, &count, self->strings.data, self->strings.size};
    return count ? self->visit(self->context, &list, error) : SW_OK;
}

sw_status visit_attributes(catalog *self, const known_name *owner, uint64_t step,
                           sw_attribute_visitor visit, void *context, sw_error *error) {
    SCOPED(walk_free) walk job = {self, visit, context, .strings.kind = SW_MEMORY_CACHES};
    char start[SW_MAX_NAME + 2] = "";
    if (owner && self->as_adios2)
        return SW_OK;
    TRY(sort_changes(self, error));
    if (owner)
        (void)snprintf(start, sizeof start, "%s/", owner->text);
    size_t length = strlen(start);
    for (size_t at = first_from(self, start, 0); at < count_changes(self);) {
        const change *made = by_name(self)[at++];
        const char *name = made->name->text;
        if (strncmp(name, start, length) != 0)
            break;
        if (at < count_changes(self) && by_name(self)[at]->name == made->name) {
            if (made->step < step)
                made = by_name(self)[first_from(self, name, step + 1) - 1];
            at = first_from(self, name, UINT64_MAX);
        }
        if (made->owner == owner && (made->step <= step || (owner && step == owner->last_step)))
            TRY(visit_change(&job, made, error));
    }
    return owner ? SW_OK : visit_omissions(&job, error);
}

sw_status visit_changes(catalog *self, uint64_t since, uint64_t step, sw_attribute_visitor visit,
                        void *context, sw_error *error) {
    SCOPED(walk_free) walk job = {self, visit, context, .strings.kind = SW_MEMORY_CACHES};
    TRY(sort_changes(self, error));
    size_t at = 0;
    for (size_t high = count_changes(self); at < high;) {
        size_t middle = at + (high - at) / 2;
        if (by_step(self)[middle].step <= since)
            at = middle + 1;
        else
            high = middle;
    }
    for (; at < count_changes(self) && by_step(self)[at].step <= step; at++) {
        const change *made = &by_step(self)[at];
        if (!made->owner && by_name(self)[first_from(self, made->name->text, step + 1) - 1] == made)
            TRY(visit_change(&job, made, error));
    }
    return SW_OK;
}
