/* Creating and opening datasets. transfer.c moves their elements. */
#include "values.h"

#include "lzf.h"

/* Beyond this, an index with a slot for every chunk could be far larger than the data. */
#define MAX_SLOTS ((uint64_t)1 << 18)

/* Room for a chunk that two blocks share, beside the one being written. */
#define CHUNK_CACHE_BYTES (CHUNK_BYTES * 5 / 2)

/* How strongly HDF5's cache prefers to evict finished chunks. At 1 it would evict no other chunk,
 * however large it grew. */
#define CHUNK_CACHE_PREFERENCE 0.99

hid_t make_space(int ndim, const uint64_t *shape) {
    hsize_t extent[SW_MAX_DIMS];
    for (int axis = 0; axis < ndim; axis++)
        extent[axis] = shape[axis];
    return ndim > 0 ? H5Screate_simple(ndim, extent, NULL) : H5Screate(H5S_SCALAR);
}

sw_status read_extent(hid_t space, int *ndim, uint64_t *shape, sw_error *error) {
    hsize_t extent[H5S_MAX_RANK];
    _Static_assert(H5S_MAX_RANK == SW_MAX_DIMS, "both have the same limit");
    CHECK(space, "read a shape");
    if (H5Sget_simple_extent_type(space) == H5S_NULL) {
        *ndim = 1;
        shape[0] = 0;
        return SW_OK;
    }
    CHECK(*ndim = H5Sget_simple_extent_dims(space, extent, NULL), "read a shape");
    for (int axis = 0; axis < *ndim; axis++)
        shape[axis] = extent[axis];
    return SW_OK;
}

static hid_t link_options(void) {
    SCOPED_ID options = H5Pcreate(H5P_LINK_CREATE);
    bool made = H5Pset_create_intermediate_group(options, 1) >= 0 &&
                H5Pset_char_encoding(options, H5T_CSET_UTF8) >= 0;
    return made ? take_id(&options) : -1;
}

sw_status group_create(hid_t parent, const char *path, hid_t *group, sw_error *error) {
    SCOPED_ID link = link_options();
    CHECK(*group = H5Gcreate2(parent, path, link, H5P_DEFAULT, H5P_DEFAULT), "create a group");
    return SW_OK;
}

static sw_status plan_filters(hid_t options, const values_plan *plan, sw_error *error) {
    /* The dataset holds only references to strings, and HDF5 refuses to checksum those. */
    if (holds_text(plan->type))
        return SW_OK;
    if (plan->compression.codec == SW_CODEC_ZLIB) {
        if (plan->compression.shuffle)
            CHECK(H5Pset_shuffle(options), "choose the shuffle filter");
        CHECK(H5Pset_deflate(options, (unsigned)plan->compression.level), "choose the zlib filter");
    }
    CHECK(H5Pset_fletcher32(options), "choose the checksum filter");
    return SW_OK;
}

static sw_status plan_storage(hid_t options, const values_plan *plan, uint64_t *chunk,
                              sw_error *error) {
    size_t width = sw_type_size(plan->type);
    uint64_t elements = count_elements(plan->ndim, plan->shape);
    bool is_small = elements <= COMPACT_BYTES / width;
    bool is_plain = is_small && plan->compression.codec == SW_CODEC_NONE;
    if (!plan->grows && (plan->ndim == 0 || elements == 0 || is_plain)) {
        CHECK(H5Pset_layout(options, elements && is_small ? H5D_COMPACT : H5D_CONTIGUOUS),
              "choose a layout");
        return SW_OK;
    }
    hsize_t extent[SW_MAX_DIMS];
    if (plan->grows)
        choose_row_chunk(plan->ndim, plan->block, width, chunk);
    else
        choose_chunk(plan->ndim, plan->shape, plan->block, width, chunk);
    for (int axis = 0; axis < plan->ndim; axis++)
        extent[axis] = chunk[axis];
    CHECK(H5Pset_chunk(options, plan->ndim, extent), "choose the chunks");
    return plan_filters(options, plan, error);
}

/* A user-defined or external link could lead to code or to another file. */
static herr_t refuse_link(const char *file, const char *group, const char *target_file,
                          const char *target, unsigned *flags, hid_t access, void *context) {
    (void)file, (void)group, (void)target_file, (void)target, (void)access, (void)context;
    *flags = 0;
    return -1;
}

static hid_t access_with_cache(uint64_t chunks, uint64_t bytes) {
    SCOPED_ID options = H5Pcreate(H5P_DATASET_ACCESS);
    /* Chunks that hash to one slot evict each other. */
    size_t slots = chunks < 16 ? 127 : 32749;
    bool made = H5Pset_chunk_cache(options, slots, bytes, CHUNK_CACHE_PREFERENCE) >= 0 &&
                H5Pset_elink_cb(options, refuse_link, NULL) >= 0;
    return made ? take_id(&options) : -1;
}

static hid_t access_options(void) {
    return access_with_cache(0, CHUNK_CACHE_BYTES);
}

static uint64_t count_chunks(const values *self) {
    uint64_t chunks = 1;
    for (int axis = 0; axis < self->ndim && self->chunk[axis]; axis++)
        chunks *= divide_up(self->shape[axis], self->chunk[axis]);
    return chunks;
}

/* A chunk may be no longer than a limited axis, so an empty one is unlimited too. */
static hid_t make_growing_space(int ndim, const uint64_t *shape) {
    hsize_t extent[SW_MAX_DIMS], most[SW_MAX_DIMS];
    for (int axis = 0; axis < ndim; axis++) {
        extent[axis] = shape[axis];
        most[axis] = axis == 0 || shape[axis] == 0 ? H5S_UNLIMITED : shape[axis];
    }
    return H5Screate_simple(ndim, extent, most);
}

sw_status values_grow(values *self, uint64_t rows, sw_error *error) {
    hsize_t extent[SW_MAX_DIMS];
    self->shape[0] = rows;
    for (int axis = 0; axis < self->ndim; axis++)
        extent[axis] = self->shape[axis];
    CHECK(H5Dset_extent(self->id, extent), "add rows");
    release_id(&self->space);
    CHECK(self->space = H5Dget_space(self->id), "add rows");
    return SW_OK;
}

static sw_status create_dataset(hid_t group, const char *path, const values_plan *plan,
                                values *self, sw_error *error) {
    TRY(element_type_make(plan->type, &self->element, error));
    CHECK(self->space = (plan->grows ? make_growing_space : make_space)(plan->ndim, plan->shape),
          "describe the shape");
    SCOPED_ID link = link_options();
    SCOPED_ID access = access_options();
    SCOPED_ID options = H5Pcreate(H5P_DATASET_CREATE);
    CHECK(H5Pset_obj_track_times(options, false), "create a dataset");
    TRY(plan_storage(options, plan, self->chunk, error));
    if (plan->fill)
        CHECK(H5Pset_fill_value(options, self->element.id, plan->fill), "set the fill value");
    /* The only index of 1.8 is a tree, which grows with what is written. */
    SCOPED_ID file = count_chunks(self) > MAX_SLOTS ? H5Iget_file_id(group) : 0;
    if (file)
        CHECK(H5Fset_libver_bounds(file, H5F_LIBVER_V18, H5F_LIBVER_V110), "choose the format");
    CHECK(self->id = H5Dcreate2(group, path, self->element.id, self->space, link, options, access),
          "create a dataset");
    if (file)
        CHECK(H5Fset_libver_bounds(file, H5F_LIBVER_V110, H5F_LIBVER_V110), "choose the format");
    return SW_OK;
}

sw_status values_create(hid_t group, const char *path, const values_plan *plan, values *self,
                        sw_error *error) {
    *self = (values){.ndim = plan->ndim};
    memcpy(self->shape, plan->shape, (size_t)plan->ndim * sizeof *self->shape);
    sw_status status = create_dataset(group, path, plan, self, error);
    if (status != SW_OK)
        values_close(self);
    return status;
}

sw_status object_open(hid_t group, const char *path, hid_t *object, sw_error *error) {
    SCOPED_ID access = access_options();
    CHECK(*object = H5Oopen(group, path, access), "open an object");
    return SW_OK;
}

sw_status check_storage(hid_t options, sw_error *error) {
    CHECK(options, "read a dataset's layout");
    if (H5Pget_external_count(options) != 0)
        return FAIL(error, SW_E_UNSUPPORTED, "values stored in a raw file");
    for (int i = 0, count = H5Pget_nfilters(options); i < count; i++) {
        char name[64] = "";
        H5Z_filter_t filter =
            H5Pget_filter2(options, (unsigned)i, NULL, NULL, NULL, sizeof name, name, NULL);
        CHECK(filter, "read a dataset's filters");
        if (H5Zfilter_avail(filter) > 0)
            continue;
        if (filter != LZF_FILTER)
            return FAIL(
                error, SW_E_UNSUPPORTED,
                "filter %d%s%s, which needs a plug-in; name its folder in HDF5_PLUGIN_PATH, "
                "or for Python install hdf5plugin",
                (int)filter, name[0] ? ", " : "", name[0] ? QUOTED(name) : "");
        TRY(lzf_register(error));
    }
    return SW_OK;
}

static sw_status read_chunk_shape(hid_t options, values *self, sw_error *error) {
    hsize_t extent[SW_MAX_DIMS] = {0};
    if (H5Pget_layout(options) != H5D_CHUNKED)
        return SW_OK;
    CHECK(H5Pget_chunk(options, SW_MAX_DIMS, extent), "read a dataset's layout");
    for (int axis = 0; axis < self->ndim; axis++)
        if ((self->chunk[axis] = extent[axis]) == 0)
            return FAIL(error, SW_E_CORRUPT, "a dataset's chunks lack one of its axes");
    return SW_OK;
}

/* Recognising a named type could give another, such as a complex number for a record of two floats.
 * One that holds text is opened only to be written. */
static sw_status take_own_type(hid_t stored, sw_type type, element_type *element, sw_error *error) {
    if (is_named(type)) {
        TRY(element_type_make(type, element, error));
        if (holds_text(type) || H5Tequal(stored, element->id) > 0)
            return SW_OK;
        element_type_free(element);
    }
    return element_type_of(stored, (dialect){0}, element, error);
}

/* `type` is 0 for another program's. */
static sw_status open_dataset(hid_t group, const char *path, sw_type type, dialect how,
                              values *self, sw_error *error) {
    SCOPED_ID access = access_options();
    CHECK(self->id = H5Dopen2(group, path, access), "open a dataset");
    /* Before all else: merely asking for a virtual dataset's shape can open its sources. */
    SCOPED_ID options = H5Dget_create_plist(self->id);
    TRY(check_storage(options, error));
    self->is_virtual = H5Pget_layout(options) == H5D_VIRTUAL;
    if (self->is_virtual && type)
        return FAIL(error, SW_E_UNSUPPORTED, "a virtual dataset");
    SCOPED_ID stored = H5Dget_type(self->id);
    TRY(type ? take_own_type(stored, type, &self->element, error)
             : element_type_of(stored, how, &self->element, error));
    self->space = H5Dget_space(self->id);
    TRY(read_extent(self->space, &self->ndim, self->shape, error));
    if (self->ndim + sw_parts_of(self->element.type)->ndim > SW_MAX_DIMS)
        return FAIL(error, SW_E_UNSUPPORTED, "over %d dimensions with its type's", SW_MAX_DIMS);
    return read_chunk_shape(options, self, error);
}

static sw_status open_or_close(hid_t group, const char *path, sw_type type, dialect how,
                               values *self, sw_error *error) {
    *self = (values){0};
    sw_status status = open_dataset(group, path, type, how, self, error);
    if (status != SW_OK)
        values_close(self);
    return status;
}

sw_status values_open(hid_t group, const char *path, sw_type type, values *self, sw_error *error) {
    return open_or_close(group, path, type, (dialect){0}, self, error);
}

sw_status values_open_foreign(hid_t group, const char *path, dialect how, values *self,
                              sw_error *error) {
    return open_or_close(group, path, 0, how, self, error);
}

sw_status values_plan_tiles(hid_t group, const char *path, values *self, sw_error *error) {
    memcpy(self->tile, self->shape, sizeof self->tile);
    if (!self->chunk[0] || count_elements(self->ndim, self->shape) == 0)
        return SW_OK;
    size_t width = self->element.size;
    uint64_t chunks = choose_tile(self->ndim, self->shape, self->chunk, width, self->tile);
    /* A piece may end inside a chunk, and the stored form of an element may be wider. */
    SCOPED_ID stored = H5Dget_type(self->id);
    uint64_t bytes = count_elements(self->ndim, self->chunk) * greatest(H5Tget_size(stored), width);
    bytes *= chunks + (bytes < CHUNK_CACHE_BYTES);
    SCOPED_ID access = access_with_cache(chunks, greatest(bytes, CHUNK_CACHE_BYTES));
    release_id(&self->id);
    CHECK(self->id = H5Dopen2(group, path, access), "open a dataset");
    return SW_OK;
}

sw_status values_measure(const values *self, uint64_t *bytes, sw_error *error) {
    /* The size is 0 for as long as all chunks are in the cache, which counting them empties. */
    if (self->chunk[0])
        CHECK(H5Dget_num_chunks(self->id, self->space, &(hsize_t){0}), "write a dataset");
    *bytes = H5Dget_storage_size(self->id);
    return SW_OK;
}

sw_status values_finish(values *self, sw_error *error) {
    /* A B-tree of chunks has no checksums of its own, so it must be written within its step, where
     * the driver adds them (checksums.h). */
    bool closed = self->id <= 0 || ((count_chunks(self) <= MAX_SLOTS || H5Dflush(self->id) >= 0) &&
                                    H5Dclose(take_id(&self->id)) >= 0);
    sw_status status = closed ? SW_OK : library_failure("write a dataset", error);
    values_close(self);
    return status;
}

void values_close(values *self) {
    release_id(&self->id);
    release_id(&self->space);
    element_type_free(&self->element);
}
