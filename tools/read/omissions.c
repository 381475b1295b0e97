#include "read/omissions.h"

#include "read/dataset.h"

/* The engines list the omissions in these attributes. Each reads `object "name": reason` or
 * `attribute "name": reason`. */
#define HDF5_OMISSIONS "hdf5_unsupported"
#define BP_OMISSIONS "bp_unsupported"
#define OBJECT "object \""

typedef struct omission_walk {
    const char *attribute;
    patterns *picked;
    omission_visitor visit;
    void *context;
} omission_walk;

bool is_bp(sw_reader *reader) {
    return strcmp(describe_dataset(reader).engine, "bp") == 0;
}

bool is_foreign(sw_reader *reader) {
    sw_dataset_info info = describe_dataset(reader);
    return is_bp(reader) || (strcmp(info.engine, "hdf5") == 0 && info.format == 0);
}

uint64_t omissions_end(sw_reader *reader) {
    return is_bp(reader) ? 1 : is_foreign(reader) ? UINT64_MAX : 0;
}

/* When in doubt, an omission counts: a name that was escaped or shortened could be any name, and an
 * object could be a link to a group that holds a picked variable. */
static bool may_be_picked(const patterns *picked, const char *what) {
    if (!picked || picked->count == 0 || !starts_with(what, OBJECT))
        return true;
    char name[sizeof(sw_quoted)] = {0};
    const char *start = what + strlen(OBJECT);
    size_t size = strcspn(start, "\"\\");
    if (start[size] != '"' || size >= sizeof name || strstr(memcpy(name, start, size), "..."))
        return true;
    for (int i = 0; i < picked->count; i++)
        if (glob_matches(picked->globs[i], name) ||
            (strncmp(picked->globs[i], name, size) == 0 && picked->globs[i][size] == '/'))
            return true;
    return false;
}

/* Visits the omissions that `attributes` list. */
static sw_status visit_list(const omission_walk *walk, const char *variable,
                            const sw_attributes *attributes, sw_error *error) {
    const sw_attribute *list = sw_attributes_find(attributes, walk->attribute);
    size_t count = list && list->type == SW_STRING ? list->size / sizeof(sw_string) : 0;
    for (size_t i = 0; i < count; i++) {
        const char *what = ((const sw_string *)list->data)[i].data;
        if (may_be_picked(walk->picked, what))
            TRY(walk->visit(walk->context, variable, what, error));
    }
    return SW_OK;
}

static sw_status visit_variable(void *context, const sw_array *array, sw_error *error) {
    const omission_walk *walk = context;
    const char *name = sw_array_describe(array)->name;
    OWNED(sw_attributes) attributes = NULL;
    if (walk->picked && !patterns_match(walk->picked, name))
        return SW_OK;
    TRY(sw_array_attributes(array, &attributes, error));
    return visit_list(walk, name, attributes, error);
}

sw_status visit_omissions(sw_reader *reader, uint64_t step, patterns *picked,
                          omission_visitor visit, void *context, sw_error *error) {
    const char *attribute = step == 0 && is_bp(reader) ? BP_OMISSIONS : HDF5_OMISSIONS;
    omission_walk walk = {attribute, picked, visit, context};
    OWNED(sw_attributes) attributes = NULL;
    TRY(sw_reader_attributes(reader, step, &attributes, error));
    TRY(visit_list(&walk, NULL, attributes, error));
    return visit_arrays(reader, step, visit_variable, &walk, error);
}

sw_status check_unedited(sw_reader *reader, sw_error *error) {
    sw_dataset_info info = describe_dataset(reader);
    if (strcmp(info.engine, "hdf5") != 0 || info.format == 0)
        return SW_OK;
    sw_status status = sw_verify_files(reader, NULL, NULL, error);
    return is_damage(status, error) ? SW_OK : status;
}
