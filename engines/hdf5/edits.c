#include "edits.h"

#include <xxhash.h>

#include "attributes.h"
#include "changes.h"
#include "rows.h"
#include "values.h"

void edits_free(edits *self) {
    heap_close(&self->strings);
    buffer_free(&self->paths);
}

void edits_note(edits *self, const char *verb, const char *path, const char *attribute) {
    if (self->count++ > self->listed)
        return;
    char full[sizeof(sw_quoted) + sizeof self->group];
    (void)snprintf(full, sizeof full, "%s%s", self->group, path);
    size_t used = strlen(self->list), room = sizeof self->list - used;
    int size = snprintf(self->list + used, room, "%s%s %s%s%s%s", used ? ", " : "", verb,
                        attribute ? "the attribute " : "", attribute ? QUOTED(attribute) : "",
                        attribute ? " of " : "", QUOTED(full));
    if ((size_t)size < room)
        self->listed++;
    else
        self->list[used] = '\0';
}

sw_status edits_refuse(const edits *self, sw_error *error) {
    char more[48] = "";
    if (self->count == 0)
        return SW_OK;
    if (self->count > self->listed)
        (void)snprintf(more, sizeof more, ", and %" PRIu64 " more", self->count - self->listed);
    return FAIL(error, SW_E_UNSUPPORTED, "another program, or damage, has %s%s; " EDITS_HINT,
                self->list, more);
}

/* ---- Sets of names, as hashes ---- */

static sw_status set_add(buffer *set, const char *name, size_t size, sw_error *error) {
    return buffer_append(set, &(uint64_t){XXH3_64bits(name, size)}, sizeof(uint64_t), error);
}

static int compare_hashes(const void *one, const void *other) {
    uint64_t first = *(const uint64_t *)one, second = *(const uint64_t *)other;
    return (first > second) - (first < second);
}

static void set_sort(buffer *set) {
    if (set->size > 0)
        qsort(set->data, set->size / sizeof(uint64_t), sizeof(uint64_t), compare_hashes);
}

static bool set_holds(const buffer *set, const char *name) {
    uint64_t hash = XXH3_64bits(name, strlen(name));
    return set->size > 0 &&
           bsearch(&hash, set->data, set->size / sizeof hash, sizeof hash, compare_hashes);
}

/* The number in a name that `numbered` made from the prefix, or NONE. */
static uint64_t number_in(const char *name, const char *prefix) {
    if (strncmp(name, prefix, strlen(prefix)) != 0)
        return NONE;
    uint64_t number = strtoull(name + strlen(prefix), NULL, 10);
    return strcmp(name, numbered(prefix, number).text) == 0 ? number : NONE;
}

/* ---- Attributes ---- */

typedef struct owner {
    edits *found;
    hid_t id;
    const char *path; /* empty for the root or a step, which have tables */
    buffer *names;
} owner;

static sw_status compare_value(heap *strings, hid_t id, const sw_attribute *wanted, bool *is_same,
                               sw_error *error) {
    SCOPED(element_type_free) element_type element = {0};
    SCOPED(buffer_free) buffer raw = {0};
    SCOPED_ID stored = H5Aget_type(id);
    SCOPED_ID space = H5Aget_space(id);
    uint64_t shape[SW_MAX_DIMS];
    int ndim = 0;
    TRY(is_named(wanted->type) ? element_type_make(wanted->type, &element, error)
                               : element_type_of(stored, (dialect){0}, &element, error));
    TRY(read_extent(space, &ndim, shape, error));
    *is_same = element.type == wanted->type && element.form != FORM_FIXED && ndim == wanted->ndim &&
               memcmp(shape, wanted->shape, (size_t)ndim * sizeof *shape) == 0;
    uint64_t count = count_elements(ndim, shape);
    if (is_named(wanted->type) && holds_text(wanted->type))
        return SW_OK;
    *is_same &= !is_named(wanted->type) || H5Tequal(stored, element.id) > 0;
    if (!*is_same || count == 0)
        return SW_OK;
    bool has_text = is_text(element.type);
    TRY(buffer_resize(&raw, count * (has_text ? sizeof(heap_reference) : element.size), error));
    CHECK(H5Aread(id, has_text ? strings->reference_type : element.id, raw.data),
          "read an attribute");
    *is_same = has_text || memcmp(raw.data, wanted->data, raw.size) == 0;
    for (uint64_t i = 0; has_text && *is_same && i < count; i++) {
        TRY(heap_seek(strings, ((heap_reference *)raw.data)[i], is_same, error));
        TRY(heap_match(strings, element.type, ((const sw_string *)wanted->data)[i], is_same,
                       error));
        *is_same &= strings->left == 0;
    }
    return SW_OK;
}

static sw_status compare_attribute(void *context, const sw_attribute *wanted, sw_error *error) {
    owner *self = context;
    escaped_name escaped;
    root_attribute_name(wanted->name, &escaped);
    const char *name = self->path[0] ? wanted->name : escaped.text;
    TRY(set_add(self->names, name, strlen(name), error));
    if (H5Aexists(self->id, name) == 0) {
        edits_note(self->found, "removed", self->path, name);
        return SW_OK;
    }
    SCOPED_ID id = H5Aopen(self->id, name, H5P_DEFAULT);
    CHECK(id, "open an attribute");
    bool is_same = false;
    sw_status status = compare_value(&self->found->strings, id, wanted, &is_same, error);
    if (status != SW_E_UNSUPPORTED)
        TRY(status);
    if (!is_same)
        edits_note(self->found, "changed", self->path, name);
    return SW_OK;
}

static herr_t check_attribute(hid_t id, const char *name, const H5A_info_t *info, void *context) {
    (void)id, (void)info;
    owner *self = context;
    bool is_page = strcmp(name, TABLE_NAME) == 0 || number_in(name, TABLE_NAME ".") != NONE;
    bool is_count = strcmp(name, STEP_COUNT_NAME) == 0 && !self->found->group[1];
    bool is_hint = strcmp(name, ADIOS_NAME) == 0 || strcmp(name, FIRST_ROW_NAME) == 0;
    if (!(self->path[0] ? is_hint : is_page || is_count) && !set_holds(self->names, name))
        edits_note(self->found, "added", self->path, name);
    return 0;
}

static sw_status compare_attributes(edits *self, hid_t group, const char *path,
                                    const buffer *attributes, sw_error *error) {
    SCOPED_ID id = 0;
    TRY(object_open(group, path[0] ? path : ".", &id, error));
    SCOPED(buffer_free) buffer names = {0};
    owner object = {self, id, path, &names};
    TRY(changes_visit(attributes, compare_attribute, &object, error));
    set_sort(&names);
    CHECK(H5Aiterate2(id, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, check_attribute, &object),
          "list attributes");
    return SW_OK;
}

/* ---- Objects ---- */

sw_status edits_expect(edits *self, hid_t step, const char *path, const buffer *attributes,
                       sw_error *error) {
    TRY(set_add(&self->paths, path, strlen(path), error));
    if (H5Lexists(step, path, H5P_DEFAULT) != 0)
        return pass_damage(compare_attributes(self, step, path, attributes, error));
    edits_note(self, "removed", path, NULL);
    return SW_OK;
}

/* Names come in order, so a group is new unless it is on the way to the last path too. */
sw_status edits_expect_groups(edits *self, hid_t step, escaped_name *path, sw_error *error) {
    escaped_name *last = &self->last_path;
    for (char *slash = path->text; (slash = strchr(slash + 1, '/'));) {
        if (strncmp(path->text, last->text, (size_t)(slash - path->text) + 1) == 0)
            continue;
        *slash = '\0';
        TRY(edits_expect(self, step, path->text, &(buffer){0}, error));
        *slash = '/';
    }
    (void)stpcpy(last->text, path->text);
    return SW_OK;
}

static herr_t check_link(hid_t group, const char *path, const H5L_info_t *link, void *context) {
    (void)group;
    edits *self = context;
    bool is_copy = strcmp(path, COPIES_NAME) == 0 || number_in(path, COPIES_NAME "/") != NONE;
    if (!is_copy && !set_holds(&self->paths, path))
        edits_note(self, "added", path, NULL);
    else if (link->type != H5L_TYPE_HARD)
        edits_note(self, "changed", path, NULL);
    return 0;
}

void edits_begin_step(edits *self, uint64_t number) {
    (void)snprintf(self->group, sizeof self->group, "/Step%" PRIu64 "/", number);
    self->paths.size = 0;
    self->last_path.text[0] = '\0';
}

sw_status edits_end_step(edits *self, hid_t step, sw_error *error) {
    set_sort(&self->paths);
    CHECK(H5Lvisit(step, H5_INDEX_NAME, H5_ITER_NATIVE, check_link, self), "list a step");
    return compare_attributes(self, step, "", &(buffer){0}, error);
}

typedef struct root_walk {
    edits *found;
    uint64_t steps;
} root_walk;

static herr_t check_root_link(hid_t file, const char *name, const H5L_info_t *link, void *context) {
    (void)file, (void)link;
    root_walk *walk = context;
    if (number_in(name, "Step") >= walk->steps)
        edits_note(walk->found, "added", name, NULL);
    return 0;
}

static sw_status find_added_to_root(root_walk *walk, hid_t file, sw_error *error) {
    CHECK(H5Literate(file, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, check_root_link, walk),
          "list the root group");
    return SW_OK;
}

sw_status edits_find_in_root(edits *self, hid_t file, const root *state, const buffer *attributes,
                             sw_error *error) {
    (void)stpcpy(self->group, "/");
    root_walk walk = {self, root_was_restarting(state) ? NONE : state->steps};
    TRY(pass_damage(find_added_to_root(&walk, file, error)));
    return attributes ? pass_damage(compare_attributes(self, file, "", attributes, error)) : SW_OK;
}
