#include "foreign.h"

#include "metadata.h"
#include "names.h"

sw_status foreign_step_count(hid_t file, uint64_t *steps, sw_error *error) {
    H5G_info_t info;
    TRY(read_step_count(file, steps, error));
    CHECK(H5Gget_info(file, &info), "read the root group");
    bool has_all = *steps > 0 && info.nlinks == *steps;
    for (uint64_t number = 0; has_all && number < *steps; number++)
        TRY(has_step_group(file, number, &has_all, error));
    if (!has_all)
        *steps = NONE;
    return SW_OK;
}

void foreign_close(foreign_step *self) {
    release_id(&self->group);
    buffer_free(&self->names);
    buffer_free(&self->groups);
    buffer_free(&self->omissions);
    buffer_free(&self->sorted);
    *self = (foreign_step){0};
}

static sw_status follow_link(hid_t group, const char *path, H5L_type_t type, hid_t *object,
                             sw_error *error) {
    if (type != H5L_TYPE_HARD && type != H5L_TYPE_SOFT)
        return FAIL(error, SW_E_UNSUPPORTED, "a link to another file");
    sw_status status = object_open(group, path, object, error);
    if (status == SW_E_CORRUPT && type == H5L_TYPE_SOFT)
        return FAIL(error, SW_E_UNSUPPORTED, "a soft link to nothing in this file");
    TRY(status);
    if (type == H5L_TYPE_SOFT && H5Iget_type(*object) == H5I_GROUP)
        return FAIL(error, SW_E_UNSUPPORTED, "a soft link to a group");
    return SW_OK;
}

static sw_status list_link(foreign_step *self, const char *path, H5L_type_t type, sw_error *error) {
    SCOPED_ID object = 0;
    SCOPED(values_close) values stored = {0};
    TRY(check_name(path, error));
    TRY(follow_link(self->group, path, type, &object, error));
    /* Like a group, a named type holds only attributes. */
    if (H5Iget_type(object) != H5I_DATASET)
        return buffer_append(&self->groups, path, strlen(path) + 1, error);
    TRY(values_open(self->group, path, &stored, error));
    self->variables++;
    self->data_bytes += type == H5L_TYPE_HARD ? H5Dget_storage_size(stored.id) : 0;
    return buffer_append(&self->names, path, strlen(path) + 1, error);
}

typedef struct listing {
    foreign_step *step;
    sw_status status;
    sw_error *error;
} listing;

static herr_t visit_link(hid_t group, const char *path, const H5L_info_t *link, void *context) {
    (void)group;
    listing *self = context;
    self->status = list_link(self->step, path, link->type, self->error);
    if (self->status == SW_E_UNSUPPORTED)
        self->status = note_omission(&self->step->omissions, "object", path, self->error->message,
                                     self->error);
    if (self->status == SW_E_CORRUPT) {
        sw_error cause = *self->error;
        sw_fail(self->error, SW_E_CORRUPT, 0, "object %s: %s", QUOTED(path), cause.message);
    }
    return self->status != SW_OK;
}

static int compare_names(const void *one, const void *other) {
    return strcmp(*(const char *const *)one, *(const char *const *)other);
}

sw_status foreign_list(foreign_step *self, sw_error *error) {
    if (self->is_listed)
        return SW_OK;
    listing state = {self, SW_OK, error};
    self->names.size = self->groups.size = self->omissions.size = 0;
    self->variables = self->data_bytes = 0;
    CHECK(H5Lvisit(self->group, H5_INDEX_NAME, H5_ITER_INC, visit_link, &state), "list the file");
    TRY(state.status);
    TRY(buffer_resize(&self->sorted, self->variables * sizeof(char *), error));
    const char **sorted = (const char **)self->sorted.data;
    for (size_t i = 0, at = 0; i < self->variables; at += strlen(sorted[i++]) + 1)
        sorted[i] = self->names.data + at;
    qsort(sorted, self->variables, sizeof *sorted, compare_names);
    self->is_listed = true;
    return SW_OK;
}

#define NOT_THERE(error) FAIL(error, SW_E_NO_VARIABLE, "the step holds no such variable")

/* Link by link, since HDF5 would follow any on the way, and fails alike for damage and absence. */
static sw_status open_values(const foreign_step *self, const char *name, values *stored,
                             sw_error *error) {
    char parts[SW_MAX_NAME + 1];
    if (!is_plain_path(name) || strlen(name) > SW_MAX_NAME)
        return NOT_THERE(error);
    (void)stpcpy(parts, name);
    SCOPED_ID object = 0;
    for (char *rest = parts; rest;) {
        const char *part = strsep(&rest, "/");
        SCOPED_ID parent = take_id(&object);
        hid_t group = parent ? parent : self->group;
        H5L_info_t link;
        htri_t exists = H5Iget_type(group) == H5I_GROUP ? H5Lexists(group, part, H5P_DEFAULT) : 0;
        CHECK(exists, "look for a link");
        if (!exists)
            return NOT_THERE(error);
        CHECK(H5Lget_info(group, part, &link, H5P_DEFAULT), "read a link");
        TRY(follow_link(group, part, link.type, &object, error));
    }
    return H5Iget_type(object) == H5I_DATASET ? values_open(self->group, name, stored, error)
                                              : NOT_THERE(error);
}

sw_status foreign_open_values(const foreign_step *self, const char *name, values *stored,
                              sw_error *error) {
    sw_error cause;
    sw_status status = open_values(self, name, stored, &cause);
    if (status == SW_E_UNSUPPORTED)
        return FAIL(error, status, "Stepwell cannot represent %s, which is or has %s", QUOTED(name),
                    cause.message);
    if (status != SW_OK)
        *error = cause;
    return status;
}

static sw_status visit_objects(const foreign_step *self, const buffer *paths, attribute_walk *walk,
                               sw_error *error) {
    for (size_t at = 0; at < paths->size; at += strlen(paths->data + at) + 1) {
        SCOPED_ID object = 0;
        TRY(object_open(self->group, paths->data + at, &object, error));
        TRY(attributes_visit(walk, object, paths->data + at, error));
    }
    return SW_OK;
}

sw_status foreign_visit_groups(foreign_step *self, attribute_walk *walk, sw_error *error) {
    TRY(foreign_list(self, error));
    if (walk->omissions.size < MAX_OMISSIONS_BYTES)
        TRY(buffer_append(&walk->omissions, self->omissions.data, self->omissions.size, error));
    return visit_objects(self, &self->groups, walk, error);
}

sw_status foreign_visit_variables(foreign_step *self, attribute_walk *walk, sw_error *error) {
    return visit_objects(self, &self->names, walk, error);
}
