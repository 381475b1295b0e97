/* The engine's own metadata in a file that Stepwell wrote: the table of the root group, and that of
 * each step. Readers and appending writers both load it through these calls. */
#ifndef HDF5_METADATA_H
#define HDF5_METADATA_H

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

/* Whether the writer was killed in a restart. Only then may groups past the last step be its
 * leftovers; otherwise they are another program's data. */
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
