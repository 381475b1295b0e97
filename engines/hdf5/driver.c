#include "driver.h"

#if H5_VERSION_GE(1, 13, 0)
#include <H5FDdevelop.h>
#endif

/* HDF5's metadata cache is kept small: an entry takes many times its size in memory, and every
 * flush looks at every entry. */
#define METADATA_CACHE_BYTES (128 * KIB)

typedef struct driver_file {
    H5FD_t base;
    journaled_file *bytes;
} driver_file;

static hid_t driver_id;
static checksums *expected_checksums;

static journaled_file *bytes_of(const H5FD_t *file) {
    return ((const driver_file *)file)->bytes;
}

static herr_t report(int failure) {
    /* A file that ends too soon is damaged, which is not the system's fault. */
    if (failure && failure != ENODATA)
        library_set_errno(failure);
    return failure ? -1 : 0;
}

static herr_t driver_terminate(void) {
    driver_id = 0;
    return 0;
}

static H5FD_t *driver_open(const char *name, unsigned flags, hid_t access, haddr_t limit) {
    (void)name, (void)flags, (void)limit;
    journaled_file *const *bytes = H5Pget_driver_info(access);
    driver_file *file = bytes ? calloc(1, sizeof *file) : NULL;
    if (!file)
        return NULL;
    file->bytes = *bytes;
    file->bytes->users++;
    return &file->base;
}

static herr_t driver_close(H5FD_t *file) {
    journaled_release(bytes_of(file));
    free(file);
    return 0;
}

static herr_t driver_query(const H5FD_t *file, unsigned long *features) {
    (void)file;
    *features = H5FD_FEAT_DATA_SIEVE;
    return 0;
}

static haddr_t driver_get_allocated(const H5FD_t *file, H5FD_mem_t kind) {
    (void)kind;
    return bytes_of(file)->allocated;
}

static herr_t driver_set_allocated(H5FD_t *file, H5FD_mem_t kind, haddr_t end) {
    (void)kind;
    bytes_of(file)->allocated = end;
    bytes_of(file)->has_moved_end = true;
    return 0;
}

static haddr_t driver_get_size(const H5FD_t *file, H5FD_mem_t kind) {
    (void)kind;
    return bytes_of(file)->size;
}

static bool has_checksum(H5FD_mem_t kind) {
    return kind == H5FD_MEM_DRAW || kind == H5FD_MEM_BTREE;
}

void file_check_reads(checksums *expected) {
    expected_checksums = expected;
}

static herr_t driver_read(H5FD_t *file, H5FD_mem_t kind, hid_t transfer, haddr_t offset,
                          size_t size, void *data) {
    (void)transfer;
    int failure = journaled_read(bytes_of(file), offset, data, size);
    if (!failure && expected_checksums && has_checksum(kind))
        failure = checksums_check(expected_checksums, bytes_of(file), offset, data, size);
    return report(failure);
}

static herr_t driver_write(H5FD_t *file, H5FD_mem_t kind, hid_t transfer, haddr_t offset,
                           size_t size, const void *data) {
    (void)transfer;
    journaled_file *bytes = bytes_of(file);
    int failure = journaled_write(bytes, offset, data, size);
    if (!failure && bytes->checksums && has_checksum(kind))
        failure = checksums_add(bytes->checksums, bytes, offset, data, size);
    return report(failure);
}

static const H5FD_class_t driver = {
#if H5_VERSION_GE(1, 13, 0)
    .version = H5FD_CLASS_VERSION,
    .value = 511, /* of the range that is free for private use */
#endif
    .name = "stepwell",
    .maxaddr = INT64_MAX,
    .fc_degree = H5F_CLOSE_WEAK,
    .terminate = driver_terminate,
    .fapl_size = sizeof(journaled_file *),
    .open = driver_open,
    .close = driver_close,
    .query = driver_query,
    .get_eoa = driver_get_allocated,
    .set_eoa = driver_set_allocated,
    .get_eof = driver_get_size,
    .read = driver_read,
    .write = driver_write,
    .fl_map = H5FD_FLMAP_DICHOTOMY,
};

static sw_status limit_cache(hid_t access, sw_error *error) {
    H5AC_cache_config_t cache = {.version = H5AC__CURR_CACHE_CONFIG_VERSION};
    CHECK(H5Pget_mdc_config(access, &cache), "size the metadata cache");
    cache.set_initial_size = true;
    cache.initial_size = cache.min_size = cache.max_size = METADATA_CACHE_BYTES;
    cache.incr_mode = H5C_incr__off;
    cache.flash_incr_mode = H5C_flash_incr__off;
    cache.decr_mode = H5C_decr__off;
    CHECK(H5Pset_mdc_config(access, &cache), "size the metadata cache");
    return SW_OK;
}

/* A program's own HDF5 takes the place of the engine's, and another series has another ABI. HDF5
 * would notice only later, and abort. */
static sw_status check_series(sw_error *error) {
    unsigned major, minor, release;
    CHECK(H5get_libversion(&major, &minor, &release), "learn HDF5's version");
    if (major == H5_VERS_MAJOR && (major > 1 || minor == H5_VERS_MINOR))
        return SW_OK;
    return FAIL(error, SW_E_UNSUPPORTED,
                "this program has loaded HDF5 %u.%u.%u, but the hdf5 engine was built for %d.%d; "
                "build Stepwell with the program's HDF5",
                major, minor, release, H5_VERS_MAJOR, H5_VERS_MINOR);
}

static sw_status choose_driver(hid_t access, hdf5_file *file, sw_error *error) {
#if H5_VERSION_GE(1, 12, 0)
    /* HDF5_VOL_CONNECTOR may name one that bypasses the driver, or flushes only later. */
    CHECK(H5Pset_vol(access, H5VL_NATIVE, NULL), "choose the native connector");
#endif
    if (driver_id <= 0)
        CHECK(driver_id = H5FDregister(&driver), "register the file driver");
    CHECK(H5Pset_driver(access, driver_id, &file->bytes), "choose the file driver");
    return SW_OK;
}

/* h5repack and h5jam can add these. A user block moves the superblock from where readers watch it,
 * and HDF5 settles stored free space and pages only on closing, which is never written here. */
sw_status file_check_appendable(const hdf5_file *file, sw_error *error) {
    hsize_t user_block;
    H5F_fspace_strategy_t strategy;
    hbool_t persists;
    SCOPED_ID options = H5Fget_create_plist(file->id);
    CHECK(options, "read the superblock");
    CHECK(H5Pget_userblock(options, &user_block), "read the superblock");
    CHECK(H5Pget_file_space_strategy(options, &strategy, &persists, NULL), "read the superblock");
    if (user_block == 0 && strategy != H5F_FSPACE_STRATEGY_PAGE && !persists)
        return SW_OK;
    return FAIL(error, SW_E_UNSUPPORTED, "cannot append to an HDF5 file with %s; convert it first",
                user_block ? "a user block" : "paged or stored free space");
}

/* The 1.8 superblock has no "open for writing" flag, which would keep readers out of a live or
 * killed file. The objects are those of 1.10, whose chunk indexes are small and checksummed. */
static sw_status open_with_driver(hdf5_file *file, bool writable, sw_error *error) {
    SCOPED_ID access = H5Pcreate(H5P_FILE_ACCESS);
    CHECK(access, "choose the file driver");
    TRY(choose_driver(access, file, error));
    TRY(limit_cache(access, error));
    if (writable)
        CHECK(H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_V110), "choose the format");
    if (writable && file->bytes->size == 0)
        file->id = H5Fcreate(driver.name, H5F_ACC_TRUNC, H5P_DEFAULT, access);
    else
        file->id = H5Fopen(driver.name, writable ? H5F_ACC_RDWR : H5F_ACC_RDONLY, access);
    CHECK(file->id, "open the file");
    if (!writable)
        return SW_OK;
    CHECK(H5Fset_libver_bounds(file->id, H5F_LIBVER_V110, H5F_LIBVER_V110), "choose the format");
    journaled_start_writing(file->bytes);
    return SW_OK;
}

sw_status file_open(journaled_access *access, hdf5_file *file, sw_error *error) {
    *file = (hdf5_file){0};
    TRY(check_series(error));
    TRY(journaled_open(access, &file->bytes, error));
    sw_status status = open_with_driver(file, access->claim != NULL, error);
    if (status != SW_OK)
        file_close(file);
    return status;
}

/* Readers need the superblock, which holds the file's size, to differ after every commit. HDF5
 * rewrites it only if it has allocated at the end, so it is made to: a nameless dataset that fits
 * no hole is allocated, never written, and freed. */
static sw_status force_growth(hdf5_file *file, sw_error *error) {
    journaled_file *bytes = file->bytes;
    SCOPED_ID space = H5Screate_simple(1, &(hsize_t){bytes->committed}, NULL);
    SCOPED_ID options = H5Pcreate(H5P_DATASET_CREATE);
    CHECK(H5Pset_alloc_time(options, H5D_ALLOC_TIME_EARLY), "grow the file");
    CHECK(H5Pset_fill_time(options, H5D_FILL_TIME_NEVER), "grow the file");
    hid_t dataset = H5Dcreate_anon(file->id, H5T_NATIVE_UINT8, space, options, H5P_DEFAULT);
    CHECK(dataset, "grow the file");
    CHECK(H5Dclose(dataset), "grow the file");
    bytes->allocated = greatest(bytes->allocated, bytes->committed + 1);
    CHECK(H5Fflush(file->id, H5F_SCOPE_LOCAL), "flush the file");
    return SW_OK;
}

sw_status file_commit(hdf5_file *file, bool durable, sw_error *error) {
    CHECK(H5Fflush(file->id, H5F_SCOPE_LOCAL), "flush the file");
    if (!file->bytes->has_moved_end || file->bytes->allocated <= file->bytes->committed)
        TRY(force_growth(file, error));
    return journaled_commit(file->bytes, durable, error);
}

void file_close(hdf5_file *file) {
    journaled_detach(file->bytes);
    release_id(&file->id);
    journaled_release(file->bytes);
    file->bytes = NULL;
}
