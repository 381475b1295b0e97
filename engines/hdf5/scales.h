/* Dimension scales, which are how netCDF-4 names axes and makes them grow. */
#ifndef HDF5_SCALES_H
#define HDF5_SCALES_H

#include "links.h"
#include "types.h"

/* Starts the link of a netCDF variable that is named like a dimension, and is not its coordinate.
 */
#define NOT_A_COORDINATE "_nc4_non_coord_"

typedef struct scale {
    object_key key;
    char name[257];  /* netCDF's limit; empty if the slot is free */
    uint64_t length; /* of an unlimited dimension of netCDF; otherwise 0 */
} scale;

/* HDF5 searches the whole file for the name of an object that a reference led to. All zero is an
 * empty cache of those. */
typedef struct scales {
    scale slots[64];
    size_t next;
} scales;

bool is_scale(hid_t dataset);

/* Whether the dataset only stands for a dimension that has no variable. */
bool is_bare_dimension(hid_t dataset);

/* Whether the netCDF library, or one like it, wrote the file. */
bool is_netcdf(hid_t file);

typedef struct axis_names {
    bool are_named;
    char names[SW_MAX_DIMS][sizeof((scale *)0)->name];
    uint64_t lengths[SW_MAX_DIMS]; /* as in a scale */
} axis_names;

/* They stay unnamed unless the dataset has scales, and at most one on each axis. */
sw_status scales_find(scales *cache, dialect how, hid_t dataset, int ndim, const uint64_t *shape,
                      axis_names *found, sw_error *error);

#endif
