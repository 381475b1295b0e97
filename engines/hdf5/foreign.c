#include "foreign.h"

#include "metadata.h"
#include "names.h"

/* Links to groups that link to each other can make paths without end. */
#define MOST_REPEATED_LINKS 250000

#define NOT_THERE(error) FAIL(error, SW_E_NO_VARIABLE, "the step holds no such variable")

sw_status foreign_file_open(hid_t file, const char *path, foreign_file *self, sw_error *error) {
    H5G_info_t info;
    uint64_t steps;
    TRY(read_step_count(file, &steps, error));
    CHECK(H5Gget_info(file, &info), "read the root group");
    bool has_all = steps > 0 && info.nlinks == steps;
    for (uint64_t number = 0; has_all && number < steps; number++)
        TRY(has_step_group(file, number, &has_all, error));
    self->place = (home){path, file};
    self->steps = has_all ? steps : 1;
    self->how = (dialect){.netcdf = !has_all && is_netcdf(file),
                          .pytables = H5Aexists(file, "PYTABLES_FORMAT_VERSION") > 0,
                          .adios2 = has_all};
    return SW_OK;
}

void foreign_file_close(foreign_file *self) {
    for (size_t i = 0; i < SURVEYS; i++)
        buffer_free(&self->surveys[i].runs);
    buffer_free(&self->lent);
}

sw_status foreign_enter(foreign_file *file, uint64_t number, foreign_step *self, sw_error *error) {
    if (self->group > 0 && self->number == number)
        return SW_OK;
    foreign_close(self);
    self->file = file;
    self->number = number;
    return object_open(file->place.file, file->how.adios2 ? numbered("Step", number).text : "/",
                       &self->group, error);
}

void foreign_close(foreign_step *self) {
    release_id(&self->group);
    buffer_free(&self->names);
    buffer_free(&self->groups);
    buffer_free(&self->omissions);
    buffer_free(&self->sorted);
    *self = (foreign_step){0};
}

/* ---- From a path to a variable ---- */

/* Adds a group to those on a path, unless it is among them. */
static sw_status enter_group(buffer *above, hid_t group, unsigned *links, sw_error *error) {
    object_key key;
    TRY(identify(group, &key, links, error));
    for (size_t at = 0; at < above->size; at += sizeof key)
        if (memcmp(above->data + at, &key, sizeof key) == 0)
            return FAIL(error, SW_E_UNSUPPORTED, "a link back to a group that it is in");
    return buffer_append(above, &key, sizeof key, error);
}

/* Passes over empty parts, as ADIOS2 does. */
static sw_status open_path(const foreign_step *self, const char *path, location *at,
                           sw_error *error) {
    SCOPED(buffer_free) buffer parts = {0};
    SCOPED(buffer_free) buffer above = {0};
    TRY(buffer_append(&parts, path, strlen(path) + 1, error));
    TRY(location_start(self->group, at, error));
    for (char *rest = parts.data; rest;) {
        const char *part = strsep(&rest, "/");
        if (strcmp(part, ".") == 0)
            return NOT_THERE(error);
        if (!part[0])
            continue;
        TRY(enter_group(&above, at->object, &(unsigned){0}, error));
        TRY(as_too_new(location_follow(&self->file->place, at, part, error), error));
    }
    return SW_OK;
}

static bool is_same_path(const char *name, const char *path) {
    for (bool starts_part = true; *name; name++) {
        if (*name == '/' && (starts_part || !*path))
            continue;
        if (*name != *path++)
            return false;
        starts_part = *name == '/';
    }
    return !*path;
}

static const char *last_part(const char *path) {
    return strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
}

/* Gives the name, with its NUL, that the program which wrote a dataset knows it by. */
static sw_status name_of_dataset(const foreign_step *self, const char *path, const location *at,
                                 buffer *name, sw_error *error) {
    const char *last = last_part(path);
    if (self->file->how.adios2 && attribute_text(at->object, ADIOS_NAME, name) &&
        is_same_path(name->data, path) && check_name(name->data, NULL) == SW_OK)
        return SW_OK;
    name->size = 0;
    TRY(buffer_append(name, path, (size_t)(last - path), error));
    if (strncmp(last, NOT_A_COORDINATE, strlen(NOT_A_COORDINATE)) == 0) {
        SCOPED_ID namesake = 0;
        const char *rest = last + strlen(NOT_A_COORDINATE);
        if (object_open(at->parent, rest, &namesake, error) == SW_OK && is_bare_dimension(namesake))
            last = rest;
    }
    return buffer_append(name, last, strlen(last) + 1, error);
}

/* The dataset is opened anew, since only the first to open it can choose its cache. */
static sw_status open_dataset(const foreign_step *self, location *at, values *stored,
                              sw_error *error) {
    uint64_t bytes;
    TRY(location_check_sources(&self->file->place, at, &bytes, error));
    release_id(&at->object);
    TRY(as_too_new(values_open_foreign(at->parent, at->name.data, self->file->how, stored, error),
                   error));
    stored->bytes = bytes;
    return SW_OK;
}

static sw_status find_dataset(const foreign_step *self, const char *name, location *at,
                              sw_error *error) {
    SCOPED(buffer_free) buffer path = {0};
    SCOPED(buffer_free) buffer shown = {0};
    TRY(open_path(self, name, at, error));
    for (const char *c = name; *c; c++)
        if (*c != '/' || (path.size > 0 && c[1] && c[1] != '/'))
            TRY(buffer_append(&path, c, 1, error));
    TRY(buffer_append(&path, "", 1, error));
    if (is_bare_dimension(at->object)) {
        path.size = (size_t)(last_part(path.data) - path.data);
        TRY(buffer_append(&path, NOT_A_COORDINATE, strlen(NOT_A_COORDINATE), error));
        TRY(buffer_append(&path, last_part(name), strlen(last_part(name)) + 1, error));
        TRY(open_path(self, path.data, at, error));
    }
    if (H5Iget_type(at->object) != H5I_DATASET)
        return NOT_THERE(error);
    TRY(name_of_dataset(self, path.data, at, &shown, error));
    return strcmp(shown.data, name) == 0 ? SW_OK : NOT_THERE(error);
}

sw_status foreign_open_values(const foreign_step *self, const char *name, location *where,
                              values *stored, sw_error *error) {
    sw_error cause;
    sw_status status = find_dataset(self, name, where, &cause);
    if (status == SW_OK)
        status = open_dataset(self, where, stored, &cause);
    if (status == SW_E_UNSUPPORTED)
        return FAIL(error, status, "Stepwell cannot represent %s, which is or has %s", QUOTED(name),
                    cause.message);
    if (status != SW_OK)
        *error = cause;
    return status;
}

/* ---- Listing ---- */

typedef struct listing {
    foreign_step *step;
    buffer path, above, name;
    bool may_repeat; /* the group at hand may have been reached by another path */
    uint64_t repeated;
    sw_status status;
    sw_error *error;
} listing;

static void listing_free(listing *self) {
    buffer_free(&self->path);
    buffer_free(&self->above);
    buffer_free(&self->name);
}

static sw_status list_dataset(listing *self, location *at, bool is_soft, sw_error *error) {
    SCOPED(values_close) values stored = {0};
    foreign_step *step = self->step;
    if (is_bare_dimension(at->object))
        return SW_OK;
    TRY(name_of_dataset(step, self->path.data, at, &self->name, error));
    TRY(open_dataset(step, at, &stored, error));
    step->variables++;
    step->data_bytes += is_soft ? 0 : stored.bytes;
    return buffer_append(&step->names, self->name.data, strlen(self->name.data) + 1, error);
}

static herr_t visit_link(hid_t group, const char *name, const H5L_info_t *link, void *context);

static sw_status list_group(listing *self, hid_t group, bool is_hard, sw_error *error) {
    unsigned links;
    bool might_repeat = self->may_repeat;
    TRY(enter_group(&self->above, group, &links, error));
    self->may_repeat |= links > 1 || !is_hard;
    herr_t result = H5Literate(group, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, visit_link, self);
    self->may_repeat = might_repeat;
    self->above.size -= sizeof(object_key);
    CHECK(result, "list a group");
    return self->status;
}

static sw_status list_link(listing *self, hid_t group, const char *name, H5L_type_t type,
                           sw_error *error) {
    SCOPED(location_close) location at = {0};
    TRY(check_name(self->path.data, error));
    TRY(location_start(group, &at, error));
    TRY(as_too_new(location_follow(&self->step->file->place, &at, name, error), error));
    H5I_type_t kind = H5Iget_type(at.object);
    if (kind == H5I_DATASET)
        return list_dataset(self, &at, type == H5L_TYPE_SOFT, error);
    if (kind == H5I_GROUP)
        TRY(list_group(self, at.object, type == H5L_TYPE_HARD, error));
    /* Like a group, a named type holds attributes. */
    return buffer_append(&self->step->groups, self->path.data, self->path.size + 1, error);
}

static sw_status extend_path(buffer *path, const char *name, sw_error *error) {
    TRY(buffer_append(path, "/", path->size > 0, error));
    TRY(buffer_append(path, name, strlen(name) + 1, error));
    path->size--;
    return SW_OK;
}

static herr_t visit_link(hid_t group, const char *name, const H5L_info_t *link, void *context) {
    listing *self = context;
    sw_error *error = self->error;
    size_t size = self->path.size;
    if (self->may_repeat && self->repeated++ > MOST_REPEATED_LINKS)
        return 1;
    if ((self->status = extend_path(&self->path, name, error)) != SW_OK)
        return 1;
    sw_status status = self->may_repeat && self->repeated > MOST_REPEATED_LINKS
                           ? FAIL(error, SW_E_UNSUPPORTED,
                                  "it and all further paths through linked groups, past %d of them",
                                  MOST_REPEATED_LINKS)
                           : list_link(self, group, name, link->type, error);
    if (status == SW_E_UNSUPPORTED)
        status =
            note_omission(&self->step->omissions, "object", self->path.data, error->message, error);
    if (status == SW_E_CORRUPT && self->status == SW_OK) {
        char cause[sizeof error->message];
        (void)stpcpy(cause, error->message);
        sw_fail(error, SW_E_CORRUPT, 0, "object %s: %s", QUOTED(self->path.data), cause);
    }
    self->path.data[self->path.size = size] = '\0';
    return (self->status = status) != SW_OK;
}

static int compare_names(const void *one, const void *other) {
    return strcmp(*(const char *const *)one, *(const char *const *)other);
}

sw_status foreign_list(foreign_step *self, sw_error *error) {
    if (self->is_listed)
        return SW_OK;
    SCOPED(listing_free) listing state = {self, .error = error};
    self->names.size = self->groups.size = self->omissions.size = 0;
    self->variables = self->data_bytes = 0;
    TRY(list_group(&state, self->group, true, error));
    TRY(buffer_resize(&self->sorted, self->variables * sizeof(char *), error));
    const char **sorted = (const char **)self->sorted.data;
    for (size_t i = 0, at = 0; i < self->variables; at += strlen(sorted[i++]) + 1)
        sorted[i] = self->names.data + at;
    qsort(sorted, self->variables, sizeof *sorted, compare_names);
    self->is_listed = true;
    return SW_OK;
}

/* ---- Attributes ---- */

static sw_status holds_anywhere(foreign_file *file, const char *name, bool *holds,
                                sw_error *error) {
    SCOPED(foreign_close) foreign_step step = {0};
    *holds = false;
    for (uint64_t number = 0; number < file->steps && !*holds; number++) {
        SCOPED(location_close) location at = {0};
        TRY(foreign_enter(file, number, &step, error));
        sw_status status = find_dataset(&step, name, &at, error);
        if (status == SW_E_MEMORY || status == SW_E_IO)
            return status;
        *holds = status == SW_OK;
    }
    return SW_OK;
}

static sw_status find_lent(foreign_file *file, sw_error *error) {
    SCOPED(buffer_free) buffer names = {0};
    if (!file->how.adios2 || file->knows_lent)
        return SW_OK;
    file->lent.size = 0;
    TRY(attribute_names(file->place.file, &names, error));
    for (size_t at = 0; at < names.size; at += strlen(names.data + at) + 1) {
        char *name = names.data + at, *slash = strrchr(name, '/');
        bool holds = false;
        if (!slash || !slash[1])
            continue;
        *slash = '\0';
        TRY(holds_anywhere(file, name, &holds, error));
        *slash = '/';
        TRY(buffer_append(&file->lent, name, holds ? strlen(name) + 1 : 0, error));
    }
    file->knows_lent = true;
    return SW_OK;
}

sw_status foreign_visit_step(foreign_step *self, bool with_root, attribute_walk *walk,
                             sw_error *error) {
    foreign_file *file = self->file;
    walk->how = file->how;
    TRY(find_lent(file, error));
    if (with_root)
        TRY(attributes_visit(walk, file->place.file, NULL, file->how.adios2 ? ROOT_OF_STEPS : 0,
                             &file->lent, error));
    if (file->how.adios2)
        TRY(attributes_visit(walk, self->group, numbered("Step", self->number).text, 0, NULL,
                             error));
    TRY(foreign_list(self, error));
    if (walk->omissions.size < MAX_OMISSIONS_BYTES)
        TRY(buffer_append(&walk->omissions, self->omissions.data, self->omissions.size, error));
    for (size_t at = 0; at < self->groups.size; at += strlen(self->groups.data + at) + 1) {
        SCOPED(location_close) location group = {0};
        TRY(open_path(self, self->groups.data + at, &group, error));
        TRY(attributes_visit(walk, group.object, self->groups.data + at, 0, NULL, error));
    }
    return SW_OK;
}

static sw_status visit_axes(const axis_names *found, const values *stored,
                            const attribute_walk *walk, sw_error *error) {
    sw_string names[SW_MAX_DIMS];
    for (int axis = 0; axis < stored->ndim; axis++)
        names[axis] = (sw_string){found->names[axis], strlen(found->names[axis])};
    uint64_t count = (uint64_t)stored->ndim;
    sw_attribute dims = {DIMS_NAME, SW_STRING, 1, &count, names, count * sizeof *names};
    return walk->visit ? walk->visit(walk->context, &dims, error) : SW_OK;
}

sw_status foreign_visit_variable(foreign_file *file, const char *name, const values *stored,
                                 attribute_walk *walk, sw_error *error) {
    axis_names found;
    const char *prefix = walk->visit ? NULL : name;
    walk->how = file->how;
    TRY(scales_find(&file->dimensions, file->how, stored->id, stored->ndim, stored->shape, &found,
                    error));
    found.are_named &= !stored->element.is_array && H5Aexists(stored->id, DIMS_NAME) == 0;
    if (found.are_named)
        TRY(visit_axes(&found, stored, walk, error));
    unsigned roles = (found.are_named ? HAS_NAMED_AXES : 0) | (is_scale(stored->id) ? IS_SCALE : 0);
    TRY(attributes_visit(walk, stored->id, prefix, roles, NULL, error));
    TRY(find_lent(file, error));
    for (size_t at = 0, size = strlen(name); at < file->lent.size;
         at += strlen(file->lent.data + at) + 1) {
        const char *full = file->lent.data + at, *own = last_part(full);
        if ((size_t)(own - full) == size + 1 && strncmp(full, name, size) == 0 &&
            H5Aexists(stored->id, own) == 0)
            TRY(attribute_visit(walk, file->place.file, full, prefix ? full : own, error));
    }
    return SW_OK;
}

sw_status foreign_visit_variables(foreign_step *self, attribute_walk *walk, sw_error *error) {
    for (size_t at = 0; at < self->names.size; at += strlen(self->names.data + at) + 1) {
        SCOPED(location_close) location where = {0};
        SCOPED(values_close) values stored = {0};
        TRY(foreign_open_values(self, self->names.data + at, &where, &stored, error));
        TRY(foreign_visit_variable(self->file, self->names.data + at, &stored, walk, error));
    }
    return SW_OK;
}
