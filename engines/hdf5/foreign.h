/* A file that another program wrote, and a group in it seen as a step: each dataset under that is a
 * variable. */
#ifndef HDF5_FOREIGN_H
#define HDF5_FOREIGN_H

#include "attributes.h"
#include "scales.h"
#include "values.h"

/* What takes a pass over a dataset to find out. */
typedef struct survey {
    uint64_t of; /* a hash of the step's number and the name; 0 if the slot is free */
    bool has_bytes, is_sparse;
    buffer runs; /* see foreign_array.c */
} survey;

#define SURVEYS 64

typedef struct foreign_file {
    home place;
    dialect how; /* With `adios2`, the steps are the groups Step0 and so on. */
    uint64_t steps;
    scales dimensions;
    survey surveys[SURVEYS];
    /* ADIOS2 keeps "T/units" on the root. These are the names, each with its NUL, that so belong to
     * a variable of some step. */
    buffer lent;
    bool knows_lent;
} foreign_file;

/* Both last as long as *self, which starts as all zero. */
sw_status foreign_file_open(hid_t file, const char *path, foreign_file *self, sw_error *error);
void foreign_file_close(foreign_file *self);

/* All zero is closed. */
typedef struct foreign_step {
    foreign_file *file;
    hid_t group;
    uint64_t number;

    /* The rest is known after foreign_list. Names and paths each end in a NUL. */
    bool is_listed;
    buffer names, groups, omissions;
    buffer sorted; /* pointers to the names */
    uint64_t variables, data_bytes;
} foreign_step;

/* Closes the step that *self was, unless it is that one. */
sw_status foreign_enter(foreign_file *file, uint64_t number, foreign_step *self, sw_error *error);
void foreign_close(foreign_step *self);

sw_status foreign_list(foreign_step *self, sw_error *error);

/* SW_E_NO_VARIABLE if there is no such dataset, and SW_E_UNSUPPORTED if it is left out. *where is
 * left with the dataset's link, but not the dataset. */
sw_status foreign_open_values(const foreign_step *self, const char *name, location *where,
                              values *stored, sw_error *error);

/* Visits the dataset's attributes in the step, and notes what the step leaves out. */
sw_status foreign_visit_step(foreign_step *self, bool with_root, attribute_walk *walk,
                             sw_error *error);

/* Visits a variable's attributes, with the names of its axes. */
sw_status foreign_visit_variable(foreign_file *file, const char *name, const values *stored,
                                 attribute_walk *walk, sw_error *error);

/* The same for all, after foreign_list. */
sw_status foreign_visit_variables(foreign_step *self, attribute_walk *walk, sw_error *error);

#endif
