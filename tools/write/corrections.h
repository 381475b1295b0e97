/* Repeats the input's corrections in the output, so that no copy brings back a removed name or an
 * old label. */
#ifndef TOOLS_CORRECTIONS_H
#define TOOLS_CORRECTIONS_H

#include "cli/patterns.h"

typedef struct correction_copy {
    sw_reader *reader;
    sw_writer *writer;
    const patterns *picked;  /* NULL for all names */
    const slice_list *steps; /* those that are copied, or NULL for all */
    bool warned_of_damage, warned_of_label;
} correction_copy;

/* Comes after the puts of the copy of `step`. That copy also gets the corrections of the steps that
 * are left out after it. */
sw_status copy_corrections(correction_copy *copy, uint64_t step, sw_error *error);

/* Gives the first step with a correction of a picked name, or SW_NEWEST. */
sw_status find_correction(sw_reader *reader, const patterns *picked, uint64_t *step,
                          sw_error *error);

#endif
