/* Attributes on HDF5 objects. */
#ifndef HDF5_ATTRIBUTES_H
#define HDF5_ATTRIBUTES_H

#include "types.h"

/* The string attribute that names, with the reason, what a reader had to leave out. */
#define OMISSIONS_NAME "hdf5_unsupported"
#define MAX_OMISSIONS_BYTES (8 * MIB)

#define DIMS_NAME "stepwell.dims"
#define ADIOS_NAME "ADIOSName"       /* ADIOS2's name for a dataset, if its link has another */
#define SCALE_LIST "DIMENSION_LIST"  /* the dimension scales of a dataset */
#define SCALE_USERS "REFERENCE_LIST" /* the datasets of a scale */

/* Stores the value under `name`, which the object must not have yet. */
sw_status attribute_write(hid_t object, const char *name, const sw_attribute *attribute,
                          sw_error *error);

/* An attribute that is not there needs no removing. */
sw_status attribute_remove(hid_t object, const char *name, sw_error *error);

typedef struct attribute_walk {
    sw_attribute_visitor visit; /* NULL to note only the omissions */
    void *context;
    dialect how;
    buffer omissions; /* a line for each, ending in a NUL */
} attribute_walk;

static inline void attribute_walk_free(attribute_walk *walk) {
    buffer_free(&walk->omissions);
}

/* What makes some attributes of an object part of a convention, and no data. */
enum {
    ROOT_OF_STEPS = 1,
    IS_SCALE = 2,
    HAS_NAMED_AXES = 4
};

/* Visits the object's attributes, as "prefix/name" unless `prefix` is NULL. It passes over those of
 * its roles, and any names in `skipped`, which each end in a NUL. */
sw_status attributes_visit(attribute_walk *walk, hid_t object, const char *prefix, unsigned roles,
                           const buffer *skipped, sw_error *error);

/* Visits one, as `shown`. */
sw_status attribute_visit(attribute_walk *walk, hid_t object, const char *name, const char *shown,
                          sw_error *error);

/* Adds the names of all, each with its NUL. */
sw_status attribute_names(hid_t object, buffer *names, sw_error *error);

/* Whether the attribute is there, and one string of fixed length. *text gets it, with a NUL. */
bool attribute_text(hid_t object, const char *name, buffer *text);

/* Visits the omissions as one attribute, if there are any. */
sw_status attributes_visit_omissions(const attribute_walk *walk, sw_error *error);

/* SW_E_UNSUPPORTED, naming the first omission, if there are any. */
sw_status attributes_refuse_omissions(const attribute_walk *walk, sw_error *error);

sw_status note_omission(buffer *omissions, const char *kind, const char *name, const char *reason,
                        sw_error *error);

/* Whether the library takes it as the name of a variable or an attribute. */
sw_status check_name(const char *name, sw_error *error);

#endif
