/* Finds where a file that Stepwell wrote has come to differ from its tables: what another program
 * has added or changed, which Stepwell's reads do not show. */
#ifndef HDF5_EDITS_H
#define HDF5_EDITS_H

#include "heap.h"
#include "metadata.h"
#include "names.h"

#define EDITS_HINT "to read the file as other programs do, delete its root attribute \"stepwell\""

typedef struct edits {
    heap strings;
    char group[32];         /* the path of the group at hand, with a slash at its end */
    buffer paths;           /* hashes of the paths that belong in it */
    escaped_name last_path; /* of a variable in it */
    uint64_t count;
    char list[600]; /* the first ones */
    uint64_t listed;
} edits;

void edits_free(edits *self);

/* Notes what was done to the object at `path` in the group, or to its attribute if that is given.
 */
void edits_note(edits *self, const char *verb, const char *path, const char *attribute);

/* What HDF5 cannot read is damage and no edit. Reads report it, if it affects them. */
static inline sw_status pass_damage(sw_status status) {
    return status == SW_E_CORRUPT ? SW_OK : status;
}

/* Between these two, the caller names all that belongs in the step. The rest counts as added. */
void edits_begin_step(edits *self, uint64_t number);
sw_status edits_end_step(edits *self, hid_t step, sw_error *error);

/* Says that the groups above a variable belong in the step. Variables come in name order. */
sw_status edits_expect_groups(edits *self, hid_t step, escaped_name *path, sw_error *error);

/* Says that the object belongs in the step, with these attributes (changes.h). */
sw_status edits_expect(edits *self, hid_t step, const char *path, const buffer *attributes,
                       sw_error *error);

/* Compares the root group with its steps, and with `attributes` unless that is NULL. */
sw_status edits_find_in_root(edits *self, hid_t file, const root *state, const buffer *attributes,
                             sw_error *error);

/* SW_E_UNSUPPORTED, naming the first ones, if there are any. */
sw_status edits_refuse(const edits *self, sw_error *error);

#endif
