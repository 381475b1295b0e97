/* One HDF5 dataset: the values of a global array, or of one block. */
#ifndef HDF5_VALUES_H
#define HDF5_VALUES_H

#include "boxes.h"
#include "types.h"

/* Up to this size an array lies in its object header, under the header's checksum. */
#define COMPACT_BYTES (4 * KIB)

/* All zero is closed. */
typedef struct values {
    hid_t id, space;
    element_type element;
    int ndim;
    uint64_t shape[SW_MAX_DIMS];
    uint64_t chunk[SW_MAX_DIMS]; /* zeros if it is not in chunks */
    uint64_t tile[SW_MAX_DIMS];  /* as in choose_tile, after values_plan_tiles */
    bool is_virtual;
    uint64_t bytes; /* that another program's dataset, or its sources, take */
} values;

typedef struct values_plan {
    sw_type type;
    int ndim;
    const uint64_t *shape;
    const uint64_t *block;      /* the count of a typical block */
    const void *fill;           /* a number, or NULL */
    bool grows;                 /* on axis 0 */
    sw_compression compression; /* none or zlib: the library gives this engine no other */
} values_plan;

/* Creates the groups on the way too. */
sw_status values_create(hid_t group, const char *path, const values_plan *plan, values *self,
                        sw_error *error);

/* Creates a group and those on the way. */
sw_status group_create(hid_t parent, const char *path, hid_t *group, sw_error *error);

/* Opens an object of any kind, never through a link to another file. */
sw_status object_open(hid_t group, const char *path, hid_t *object, sw_error *error);

/* Opens one that the engine made for that type. SW_E_UNSUPPORTED says what about it cannot, or must
 * not, be read. If another program has changed its type, so has `element`. */
sw_status values_open(hid_t group, const char *path, sw_type type, values *self, sw_error *error);

/* The same for any dataset. The sources of a virtual one must have been checked (links.h). */
sw_status values_open_foreign(hid_t group, const char *path, dialect how, values *self,
                              sw_error *error);

/* Refuses a dataset, by its creation properties, that needs a raw file or a missing filter. */
sw_status check_storage(hid_t options, sw_error *error);

/* Lengthens one that grows. */
sw_status values_grow(values *self, uint64_t rows, sw_error *error);

/* Sets `tile` of a dataset that was just opened, and opens it again with a cache to suit. */
sw_status values_plan_tiles(hid_t group, const char *path, values *self, sw_error *error);

/* The size of its chunks in the file, for which it writes those that are cached. */
sw_status values_measure(const values *self, uint64_t *bytes, sw_error *error);

/* Writes what is cached, and closes also on failure. */
sw_status values_finish(values *self, sw_error *error);
void values_close(values *self);

/* Writes `count` elements of the block `place`, from its element `first` on in row-major order. */
sw_status values_write(const values *self, const box *place, uint64_t first, uint64_t count,
                       const void *data, sw_error *error);

/* Reads a region of the block that begins at `origin`. */
sw_status values_read(const values *self, const uint64_t *origin, const sw_region *region,
                      sw_error *error);

/* Reads a box, which is not empty, of such a block into dense memory, as `element` has it. */
sw_status values_read_box(const values *self, const uint64_t *origin, const box *piece, void *data,
                          sw_error *error);

/* Reads a box to tell whether its strings are UTF-8. */
sw_status values_check_utf8(const values *self, const box *place, bool *is_utf8, sw_error *error);

bool has_dense_target(const values *self, const sw_region *region);

/* Where element `index` of a region goes. */
char *target_of(int ndim, const sw_region *region, uint64_t index);

/* Copies the block `place` to a dataset of the block's shape. */
sw_status values_copy(const values *self, const box *place, const values *target, sw_error *error);

/* The extent of a dataset's or an attribute's space. A null space has one axis of length 0. */
sw_status read_extent(hid_t space, int *ndim, uint64_t *shape, sw_error *error);

/* A space of that shape, or a negative identifier. */
hid_t make_space(int ndim, const uint64_t *shape);

#endif
