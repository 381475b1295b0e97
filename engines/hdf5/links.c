#include "links.h"

#include "values.h"

#define MOST_HOPS 16 /* soft and external links on the way to one object, as in HDF5 */
#define MOST_VIRTUAL_DEPTH 4
#define MOST_SOURCES 250000 /* of one virtual dataset, with those of its sources */

/* The file that the user named is open through the engine's driver, which can open no other. HDF5
 * looks for a virtual dataset's sources with its file's driver, so that file must be `plain`. */
typedef struct trip {
    const home *from;
    int hops;
    bool plain;
} trip;

void location_close(location *self) {
    release_id(&self->object);
    release_id(&self->parent);
    buffer_free(&self->name);
}

sw_status location_start(hid_t group, location *self, sw_error *error) {
    hid_t object = H5Gopen2(group, ".", H5P_DEFAULT);
    CHECK(object, "open a group");
    location_close(self);
    self->object = object;
    return SW_OK;
}

static sw_status start_at_root(hid_t within, location *self, sw_error *error) {
    SCOPED_ID root = H5Gopen2(within, "/", H5P_DEFAULT);
    CHECK(root, "open a group");
    return location_start(root, self, error);
}

sw_status identify(hid_t object, object_key *key, unsigned *links, sw_error *error) {
    memset(key, 0, sizeof *key);
#if H5_VERSION_GE(1, 12, 0)
    H5O_info2_t info;
    CHECK(H5Oget_info3(object, &info, H5O_INFO_BASIC), "look at an object");
    memcpy(key->token, &info.token, sizeof key->token);
#else
    H5O_info_t info;
    CHECK(H5Oget_info2(object, &info, H5O_INFO_BASIC), "look at an object");
    memcpy(key->token, &info.addr, sizeof info.addr);
#endif
    key->file = info.fileno;
    *links = info.rc;
    return SW_OK;
}

/* ---- Other files ---- */

/* Gives the path of the object's file, and whether that is open through the engine's driver. */
static bool path_of(const home *from, hid_t object, char path[SW_PATH_SIZE]) {
    if (H5Fget_name(object, path, SW_PATH_SIZE) > 0 && path[0] == '/')
        return false;
    (void)snprintf(path, SW_PATH_SIZE, "%s", from->path);
    return true;
}

static bool is_regular(const char *path) {
    sw_file_info info;
    return sw_file_describe(NULL, path, &info, &(sw_error){0}) == SW_OK && info.kind == SW_FILE;
}

/* HDF5 looks for what such a file refers to beside the link, and this beside its target. */
static bool is_symbolic_link(char *path, const char *resolved) {
    char folder[SW_PATH_SIZE];
    strrchr(path, '/')[1] = '\0';
    size_t size = (size_t)(strrchr(resolved, '/') - resolved);
    return sw_path_resolve(path, folder, &(sw_error){0}) != SW_OK ||
           strncmp(folder, resolved, size) != 0 || strlen(folder) > size + 1;
}

/* As HDF5 does, this takes an absolute name that leads nowhere for one of a file that has moved. */
static sw_status find_file(const trip *self, hid_t beside, const char *name,
                           char found[SW_PATH_SIZE], sw_error *error) {
    const home *from = self->from;
    char own[SW_PATH_SIZE], path[2 * SW_PATH_SIZE];
    if (!sw_path_is_local(from->path))
        return FAIL(error, SW_E_UNSUPPORTED, "data in %s, beside a file that is not local",
                    QUOTED(name));
    (void)path_of(from, beside, own);
    strrchr(own, '/')[1] = '\0';
    sw_file_info info;
    bool stands = name[0] == '/' && sw_file_describe(NULL, name, &info, &(sw_error){0}) == SW_OK &&
                  info.kind != SW_MISSING;
    const char *rest = name[0] == '/' && !stands ? strrchr(name, '/') + 1 : name;
    if ((size_t)snprintf(path, sizeof path, "%s%s", stands ? "" : own, rest) >= SW_PATH_SIZE ||
        sw_path_resolve(path, found, &(sw_error){0}) != SW_OK || !is_regular(found))
        return FAIL(error, SW_E_UNSUPPORTED, "data in %s, which is missing", QUOTED(name));
    if (strncmp(found, from->path, (size_t)(strrchr(from->path, '/') + 1 - from->path)) != 0)
        return FAIL(error, SW_E_UNSUPPORTED, "data in %s, which is outside this file's folder",
                    QUOTED(name));
    if (self->plain && is_symbolic_link(path, found))
        return FAIL(error, SW_E_UNSUPPORTED,
                    "a source %s, which is a symbolic link to another folder", QUOTED(name));
    return SW_OK;
}

static sw_status enter_file(const trip *self, const char *path, location *at, sw_error *error) {
    if (!self->plain && strcmp(path, self->from->path) == 0)
        return start_at_root(self->from->file, at, error);
    SCOPED_ID access = H5Pcreate(H5P_FILE_ACCESS);
    CHECK(H5Pset_fapl_sec2(access), "choose the file driver");
#if H5_VERSION_GE(1, 12, 0)
    CHECK(H5Pset_vol(access, H5VL_NATIVE, NULL), "choose the native connector");
#endif
    SCOPED_ID file = H5Fopen(path, H5F_ACC_RDONLY, access);
    if (file >= 0)
        return start_at_root(file, at, error);
    sw_error cause;
    library_describe_failure("open it", &cause);
    return FAIL(error, SW_E_UNSUPPORTED, "data in %s: %s", QUOTED(path), cause.message);
}

/* ---- Links ---- */

static sw_status follow(trip *self, location *at, const char *link, sw_error *error);

/* NOLINTBEGIN(misc-no-recursion): hops and depth are counted */

static sw_status walk(trip *self, location *at, const char *path, sw_error *error) {
    SCOPED(buffer_free) buffer parts = {0};
    TRY(buffer_append(&parts, path, strlen(path) + 1, error));
    if (path[0] == '/')
        TRY(start_at_root(at->object, at, error));
    for (char *rest = parts.data; rest;) {
        const char *part = strsep(&rest, "/");
        sw_status status =
            part[0] && strcmp(part, ".") != 0 ? follow(self, at, part, error) : SW_OK;
        if (status == SW_E_NO_VARIABLE)
            return FAIL(error, SW_E_UNSUPPORTED, "a link to %s, which is missing", QUOTED(path));
        TRY(status);
    }
    return SW_OK;
}

static sw_status follow_hard(location *at, const char *link, sw_error *error) {
    SCOPED(location_close) location next = {0};
    TRY(buffer_append(&next.name, link, strlen(link) + 1, error));
    TRY(object_open(at->object, link, &next.object, error));
    next.parent = take_id(&at->object);
    location_close(at);
    *at = next;
    memset(&next, 0, sizeof next);
    return SW_OK;
}

static sw_status follow(trip *self, location *at, const char *link, sw_error *error) {
    SCOPED(buffer_free) buffer value = {0};
    H5L_info_t info;
    htri_t exists =
        H5Iget_type(at->object) == H5I_GROUP ? H5Lexists(at->object, link, H5P_DEFAULT) : 0;
    CHECK(exists, "look for a link");
    if (!exists)
        return FAIL(error, SW_E_NO_VARIABLE, "the step holds no such variable");
    CHECK(H5Lget_info(at->object, link, &info, H5P_DEFAULT), "read a link");
    if (info.type == H5L_TYPE_HARD)
        return follow_hard(at, link, error);
    if (info.type != H5L_TYPE_SOFT && info.type != H5L_TYPE_EXTERNAL)
        return FAIL(error, SW_E_UNSUPPORTED, "a link of a program's own kind");
    if (++self->hops > MOST_HOPS)
        return FAIL(error, SW_E_UNSUPPORTED, "a loop of links, or over %d in a row", MOST_HOPS);
    TRY(buffer_resize(&value, info.u.val_size + 1, error));
    memset(value.data, 0, value.size);
    CHECK(H5Lget_val(at->object, link, value.data, info.u.val_size, H5P_DEFAULT), "read a link");
    const char *name, *path = value.data;
    if (info.type == H5L_TYPE_EXTERNAL) {
        char found[SW_PATH_SIZE];
        CHECK(H5Lunpack_elink_val(value.data, info.u.val_size, NULL, &name, &path), "read a link");
        TRY(find_file(self, at->object, name, found, error));
        TRY(enter_file(self, found, at, error));
    }
    return walk(self, at, path, error);
}

sw_status location_follow(const home *from, location *self, const char *link, sw_error *error) {
    return follow(&(trip){.from = from}, self, link, error);
}

/* ---- Virtual datasets. HDF5 reads a source that it cannot find as the fill value. ---- */

typedef struct tally {
    uint64_t sources, bytes;
} tally;

static sw_status check_sources(const home *from, hid_t dataset, int depth, tally *sum,
                               bool *is_virtual, sw_error *error);

/* In the names of a source, %% is a percent sign, and %b makes them a pattern. */
static sw_status read_source_name(ssize_t (*get)(hid_t, size_t, char *, size_t), hid_t options,
                                  size_t index, buffer *name, sw_error *error) {
    ssize_t size = get(options, index, NULL, 0);
    CHECK(size, "read a virtual dataset");
    size_t start = name->size;
    TRY(buffer_resize(name, start + (size_t)size + 1, error));
    CHECK(get(options, index, name->data + start, (size_t)size + 1), "read a virtual dataset");
    char *out = name->data + start;
    for (const char *in = out; *in; *out++ = *in++)
        if (*in == '%' && *++in != '%')
            return FAIL(error, SW_E_UNSUPPORTED, "a virtual dataset whose sources go by a pattern");
    *out++ = '\0';
    name->size = (size_t)(out - name->data);
    return SW_OK;
}

/* `name` is the file's, and after its NUL comes the dataset's. */
static sw_status check_source(const home *from, hid_t dataset, const char *name, int depth,
                              tally *sum, sw_error *error) {
    SCOPED(location_close) location source = {0};
    trip way = {from, .plain = true};
    char found[SW_PATH_SIZE];
    bool is_virtual;
    if (strcmp(name, ".") == 0) {
        TRY(start_at_root(dataset, &source, error));
    } else {
        TRY(find_file(&way, dataset, name, found, error));
        TRY(enter_file(&way, found, &source, error));
    }
    TRY(walk(&way, &source, strchr(name, '\0') + 1, error));
    if (H5Iget_type(source.object) != H5I_DATASET)
        return FAIL(error, SW_E_UNSUPPORTED, "a source that is no dataset");
    TRY(check_sources(from, source.object, depth + 1, sum, &is_virtual, error));
    SCOPED_ID options = H5Dget_create_plist(source.object);
    return check_storage(options, error);
}

static sw_status check_sources(const home *from, hid_t dataset, int depth, tally *sum,
                               bool *is_virtual, sw_error *error) {
    SCOPED(buffer_free) buffer names = {0};
    SCOPED(buffer_free) buffer before = {0};
    SCOPED_ID options = H5Dget_create_plist(dataset);
    size_t count = 0;
    CHECK(options, "read a dataset's layout");
    *is_virtual = H5Pget_layout(options) == H5D_VIRTUAL;
    if (!*is_virtual) {
        sum->bytes += H5Dget_storage_size(dataset);
        return SW_OK;
    }
    if (depth == MOST_VIRTUAL_DEPTH)
        return FAIL(error, SW_E_UNSUPPORTED, "virtual datasets that nest over %d deep", depth);
    CHECK(H5Pget_virtual_count(options, &count), "read a virtual dataset");
    for (size_t i = 0; i < count; i++) {
        names.size = 0;
        TRY(read_source_name(H5Pget_virtual_filename, options, i, &names, error));
        TRY(read_source_name(H5Pget_virtual_dsetname, options, i, &names, error));
        if (i > 0 && names.size == before.size && memcmp(names.data, before.data, names.size) == 0)
            continue;
        if (++sum->sources > MOST_SOURCES)
            return FAIL(error, SW_E_UNSUPPORTED, "a virtual dataset of over %d sources",
                        MOST_SOURCES);
        TRY(check_source(from, dataset, names.data, depth, sum, error));
        before.size = 0;
        TRY(buffer_append(&before, names.data, names.size, error));
    }
    return SW_OK;
}

/* NOLINTEND(misc-no-recursion) */

sw_status location_check_sources(const home *from, location *self, uint64_t *bytes,
                                 sw_error *error) {
    char path[SW_PATH_SIZE], inner[4 * SW_MAX_NAME];
    bool is_virtual;
    tally sum = {0};
    TRY(check_sources(from, self->object, 0, &sum, &is_virtual, error));
    *bytes = sum.bytes;
    if (!is_virtual || !path_of(from, self->object, path))
        return SW_OK;
    ssize_t size = H5Iget_name(self->object, inner, sizeof inner);
    if (!sw_path_is_local(path) || size <= 0 || (size_t)size >= sizeof inner)
        return FAIL(error, SW_E_UNSUPPORTED, "a virtual dataset in a file that is not local");
    trip way = {from, .plain = true};
    TRY(enter_file(&way, path, self, error));
    return walk(&way, self, inner, error);
}
