/* The root group and the steps of a file that Stepwell wrote, for readers and for appending. */
#ifndef HDF5_CATALOG_H
#define HDF5_CATALOG_H

#include "records.h"
#include "table.h"

typedef struct root {
    uint64_t steps;
    root_record record;
    buffer params;
    buffer changes;          /* to the dataset's attributes, since the last step */
    sw_fingerprint identity; /* zero if it has none */
} root;

sw_status root_read(hid_t file, root *self, sw_error *error);
sw_status root_write(hid_t file, root *self, sw_error *error);
void root_free(root *self);

/* Only a restart that was killed leaves groups past the last step. Any other is somebody's data. */
static inline bool root_was_restarting(const root *self) {
    return !self->record.closed && self->record.rewinds > 0 &&
           self->record.rewound_to == self->steps;
}

sw_status has_step_group(hid_t file, uint64_t number, bool *exists, sw_error *error);

/* The attribute NumSteps. *steps is NONE if there is no such number. */
sw_status read_step_count(hid_t file, uint64_t *steps, sw_error *error);
sw_status write_step_count(hid_t file, uint64_t steps, sw_error *error);

/* A committed step, which never changes. All zero is closed. */
typedef struct stored_step {
    hid_t group;
    table contents;
    step_record record;
    writer_record writer; /* all zero if it has none */
    uint64_t runs_at;
} stored_step;

sw_status stored_step_open(hid_t file, uint64_t number, stored_step *self, sw_error *error);
void stored_step_close(stored_step *self);

#endif
