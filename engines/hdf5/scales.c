#include "scales.h"

#include "attributes.h"
#include "values.h"

#define BARE_DIMENSION "This is a netCDF dimension but not a netCDF variable"
#define DIMENSION_ID "_Netcdf4Dimid"
#define LINKS_TO_TRY 64 /* in a file of netCDF before 4.4.1, which does not say what it is */

static bool has_text(hid_t object, const char *name, const char *start) {
    SCOPED(buffer_free) buffer text = {0};
    return attribute_text(object, name, &text) && strncmp(text.data, start, strlen(start)) == 0;
}

bool is_scale(hid_t dataset) {
    return has_text(dataset, "CLASS", "DIMENSION_SCALE");
}

bool is_bare_dimension(hid_t dataset) {
    return has_text(dataset, "NAME", BARE_DIMENSION) && is_scale(dataset);
}

/* A search of a group's datasets: for the scale with that id, or with -1 for any sign of netCDF. */
typedef struct search {
    int id;
    uint64_t left;
    hid_t found;
} search;

static bool read_numbers(hid_t object, const char *name, int count, int *numbers) {
    SCOPED_ID id = H5Aexists(object, name) > 0 ? H5Aopen(object, name, H5P_DEFAULT) : 0;
    SCOPED_ID space = id > 0 ? H5Aget_space(id) : 0;
    return space > 0 && H5Sget_simple_extent_npoints(space) == count &&
           H5Aread(id, H5T_NATIVE_INT, numbers) >= 0;
}

static herr_t try_link(hid_t group, const char *name, const H5L_info_t *link, void *context) {
    search *self = context;
    SCOPED_ID object = 0;
    int id = -1;
    if (link->type != H5L_TYPE_HARD || object_open(group, name, &object, &(sw_error){0}) != SW_OK)
        return 0;
    bool has_id = read_numbers(object, DIMENSION_ID, 1, &id);
    if (self->id < 0 ? has_id || is_bare_dimension(object) : id == self->id && is_scale(object))
        self->found = take_id(&object);
    return self->found || --self->left == 0;
}

static hid_t search_group(hid_t group, int id, uint64_t most) {
    search state = {id, most, 0};
    (void)H5Literate(group, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, try_link, &state);
    return state.found;
}

bool is_netcdf(hid_t file) {
    if (H5Aexists(file, "_NCProperties") > 0 || H5Aexists(file, "_nc3_strict") > 0)
        return true;
    SCOPED_ID sign = search_group(file, -1, LINKS_TO_TRY);
    return sign > 0;
}

/* ---- One scale ---- */

static uint64_t length_on(hid_t dataset, int axis, bool *is_unlimited) {
    hsize_t extent[H5S_MAX_RANK], most[H5S_MAX_RANK];
    SCOPED_ID options = H5Dget_create_plist(dataset);
    SCOPED_ID space = H5Pget_layout(options) == H5D_VIRTUAL ? -1 : H5Dget_space(dataset);
    if (axis < 0 || H5Sget_simple_extent_dims(space, extent, most) <= axis)
        return 0;
    *is_unlimited = most[axis] == H5S_UNLIMITED;
    return extent[axis];
}

/* An unlimited dimension is as long as the longest variable along it. */
static sw_status measure(hid_t dataset, uint64_t *length, sw_error *error) {
    typedef struct user {
        hobj_ref_t dataset;
        int axis;
    } user;
    SCOPED(buffer_free) buffer users = {0};
    bool is_unlimited = false;
    uint64_t own = length_on(dataset, 0, &is_unlimited);
    *length = is_unlimited ? own : 0;
    if (!is_unlimited || H5Aexists(dataset, SCALE_USERS) <= 0)
        return SW_OK;
    SCOPED_ID id = H5Aopen(dataset, SCALE_USERS, H5P_DEFAULT);
    SCOPED_ID space = H5Aget_space(id);
    SCOPED_ID type = H5Tcreate(H5T_COMPOUND, sizeof(user));
    hssize_t count = H5Sget_simple_extent_npoints(space);
    CHECK(count, "read a dimension");
    CHECK(H5Tinsert(type, "dataset", offsetof(user, dataset), H5T_STD_REF_OBJ), "make a type");
    CHECK(H5Tinsert(type, "dimension", offsetof(user, axis), H5T_NATIVE_INT), "make a type");
    if ((uint64_t)count > SW_MAX_ATTRIBUTE_BYTES / sizeof(user))
        return FAIL(error, SW_E_CORRUPT, "a dimension has impossibly many variables");
    TRY(buffer_resize(&users, (size_t)count * sizeof(user), error));
    CHECK(H5Aread(id, type, memset(users.data, 0, users.size)), "read a dimension");
    for (const user *each = (const user *)users.data; count-- > 0; each++) {
        SCOPED_ID variable = H5Rdereference2(dataset, H5P_DEFAULT, H5R_OBJECT, &each->dataset);
        *length = greatest(*length, length_on(variable, each->axis, &is_unlimited));
    }
    return SW_OK;
}

/* *found is NULL if the scale has no name that can be used. */
static sw_status describe(scales *cache, dialect how, hid_t dataset, const scale **found,
                          sw_error *error) {
    const size_t count = sizeof cache->slots / sizeof *cache->slots;
    char path[SW_MAX_NAME + 2];
    scale own = {0};
    *found = NULL;
    if (dataset <= 0)
        return SW_OK;
    TRY(identify(dataset, &own.key, &(unsigned){0}, error));
    for (*found = cache->slots; *found < cache->slots + count; ++*found)
        if ((*found)->name[0] && memcmp(&(*found)->key, &own.key, sizeof own.key) == 0)
            return SW_OK;
    *found = NULL;
    ssize_t size = H5Iget_name(dataset, path, sizeof path);
    const char *name = size > 0 && (size_t)size < sizeof path ? strrchr(path, '/') : NULL;
    if (!name || strlen(++name) >= sizeof own.name || check_name(name, NULL) != SW_OK)
        return SW_OK;
    (void)stpcpy(own.name, name);
    if (how.netcdf)
        TRY(measure(dataset, &own.length, error));
    *found = memcpy(&cache->slots[cache->next++ % count], &own, sizeof own);
    return SW_OK;
}

/* ---- The scales of a dataset ---- */

/* Each is 0 for an axis that has none, and negative if it cannot be told. */
typedef struct scale_ids {
    hid_t ids[SW_MAX_DIMS];
} scale_ids;

static void release_ids(scale_ids *self) {
    for (int axis = 0; axis < SW_MAX_DIMS; axis++)
        release_id(&self->ids[axis]);
}

static bool open_attached(hid_t dataset, int ndim, scale_ids *all) {
    hvl_t lists[SW_MAX_DIMS] = {{0}};
    SCOPED_ID id = H5Aopen(dataset, SCALE_LIST, H5P_DEFAULT);
    SCOPED_ID space = H5Aget_space(id);
    SCOPED_ID stored = H5Aget_type(id);
    SCOPED_ID type = H5Tvlen_create(H5T_STD_REF_OBJ);
    bool is_read = H5Sget_simple_extent_npoints(space) == ndim && H5Tequal(stored, type) > 0 &&
                   H5Aread(id, type, lists) >= 0;
    for (int axis = 0; axis < ndim; axis++) {
        if (is_read && lists[axis].len > 0)
            all->ids[axis] = lists[axis].len == 1
                                 ? H5Rdereference2(dataset, H5P_DEFAULT, H5R_OBJECT, lists[axis].p)
                                 : -1;
        free(lists[axis].p);
    }
    return is_read;
}

/* A scale cannot have scales, so a coordinate variable of several axes lists the ids of the others.
 * They are in its group, or in one above. */
static void open_by_id(hid_t dataset, int ndim, scale_ids *all) {
    char path[SW_MAX_NAME + 2];
    int ids[SW_MAX_DIMS];
    ssize_t size = H5Iget_name(dataset, path, sizeof path);
    if (size <= 0 || !read_numbers(dataset, "_Netcdf4Coordinates", ndim, ids))
        return;
    for (char *slash; (slash = strrchr(path, '/')); *slash = '\0') {
        SCOPED_ID group = 0;
        slash[1] = '\0';
        if (object_open(dataset, path, &group, &(sw_error){0}) != SW_OK)
            return;
        for (int axis = 1; axis < ndim; axis++)
            if (!all->ids[axis] && ids[axis] >= 0)
                all->ids[axis] = search_group(group, ids[axis], UINT64_MAX);
    }
}

sw_status scales_find(scales *cache, dialect how, hid_t dataset, int ndim, const uint64_t *shape,
                      axis_names *found, sw_error *error) {
    SCOPED(release_ids) scale_ids all = {{0}};
    found->are_named = false;
    memset(found->lengths, 0, sizeof found->lengths);
    if (ndim == 0 || (H5Aexists(dataset, SCALE_LIST) > 0 ? !open_attached(dataset, ndim, &all)
                                                         : !is_scale(dataset)))
        return SW_OK;
    if (is_scale(dataset) && (ndim == 1 || how.netcdf)) {
        release_id(&all.ids[0]);
        CHECK(H5Iinc_ref(dataset), "keep a dataset open");
        all.ids[0] = dataset;
        if (ndim > 1)
            open_by_id(dataset, ndim, &all);
    }
    for (int axis = 0; axis < ndim; axis++) {
        const scale *own;
        TRY(describe(cache, how, all.ids[axis], &own, error));
        if (all.ids[axis] && !own)
            return SW_OK;
        found->lengths[axis] = own ? own->length : 0;
        if (own)
            (void)stpcpy(found->names[axis], own->name);
        else
            (void)snprintf(found->names[axis], sizeof *found->names, "dim%d_%" PRIu64, axis,
                           shape[axis]);
    }
    found->are_named = true;
    return SW_OK;
}
