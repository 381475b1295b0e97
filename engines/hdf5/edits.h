/* Finds where a file that Stepwell wrote has come to differ from its tables: what another program
 * has added or changed, which Stepwell's reads do not show. */
#ifndef HDF5_EDITS_H
#define HDF5_EDITS_H

#include "catalog.h"
#include "heap.h"

#define EDITS_HINT "to read the file as other programs do, delete its root attribute \"stepwell\""

typedef struct edits {
    heap strings;
    char group[32]; /* the path of the group at hand, with a slash at its end */
    buffer paths;   /* hashes of the paths that belong in it */
    uint64_t count;
    char list[600]; /* the first ones */
    uint64_t listed;
} edits;

void edits_free(edits *self);

/* Notes what was done to the object at `path` in the group, or to its attribute if that is given.
 */
void edits_note(edits *self, const char *verb, const char *path, const char *attribute);

/* Says that the object belongs in the step, with these attributes (changes.h). */
sw_status edits_expect(edits *self, hid_t step, const char *path, const buffer *attributes,
                       sw_error *error);

/* Both pass over what HDF5 cannot read. That is damage, which reads report if it affects them. */
sw_status edits_find_in_step(edits *self, hid_t file, uint64_t number, sw_error *error);
sw_status edits_find_in_root(edits *self, hid_t file, const root *state, const buffer *attributes,
                             sw_error *error);

/* SW_E_UNSUPPORTED, naming the first ones, if there are any. */
sw_status edits_refuse(const edits *self, sw_error *error);

#endif
