/* Reading the story back. A wrong value always ends the test; an error goes to `excuse`. */
#ifndef FAULTS_AUDIT_H
#define FAULTS_AUDIT_H

#include "story.h"

struct auditor {
    sw_reader *reader;
    const struct take *takes;
    /* Gives up unless the error may happen. `step` is NO_STEP for a search by name, and `name` is
     * NULL unless it was about one variable. With no excuse, no error may. */
    void (*excuse)(const sw_error *error, uint64_t step, const char *name);
};

/* Whether all of it could be read. */
bool audit_step(const struct auditor *self, uint64_t step);

/* Searches by name and lists the names, in a reader that has `steps` steps. */
bool audit_names(const struct auditor *self, uint64_t steps);

/* Steps and names. Returns a STEP_BIT for each step that could not be read. */
uint64_t audit_all(const struct auditor *self);

/* Opens DATASET, settles the history, and requires that all is right and verifies. */
void audit_dataset(struct history *history);

/* After audit_dataset, when a retaining writer has added RETAINED plain steps (and one
 * more, with which any that were set aside go) and closed: requires
 * that the older ones are gone from the disk, whatever a crash had left of them. */
void audit_tidiness(const struct history *history, int segment_kib);

#endif
