/* A group that another program wrote, seen as a step: each dataset under it is a variable. */
#ifndef HDF5_FOREIGN_H
#define HDF5_FOREIGN_H

#include "attributes.h"
#include "values.h"

/* All zero is closed. */
typedef struct foreign_step {
    hid_t group;
    uint64_t number;

    /* The rest is known after foreign_list. Names and paths each end in a NUL. */
    bool is_listed;
    buffer names, groups, omissions;
    buffer sorted; /* pointers to the names */
    uint64_t variables, data_bytes;
} foreign_step;

/* NumSteps if the root holds just the groups Step0 and so on, as ADIOS2 writes; or else NONE. */
sw_status foreign_step_count(hid_t file, uint64_t *steps, sw_error *error);

void foreign_close(foreign_step *self);

sw_status foreign_list(foreign_step *self, sw_error *error);

/* SW_E_NO_VARIABLE if there is no such dataset, and SW_E_UNSUPPORTED if it is left out. */
sw_status foreign_open_values(const foreign_step *self, const char *name, values *stored,
                              sw_error *error);

/* Visits the attributes of the groups under the step's, and notes what the step leaves out. */
sw_status foreign_visit_groups(foreign_step *self, attribute_walk *walk, sw_error *error);

/* Visits the attributes of the variables, after foreign_list. */
sw_status foreign_visit_variables(foreign_step *self, attribute_walk *walk, sw_error *error);

#endif
