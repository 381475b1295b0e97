/* Copying variables from a reader into the open step of a team of writers. */
#ifndef TOOLS_COPY_H
#define TOOLS_COPY_H

#include "cli/patterns.h"
#include "read/dataset.h"
#include "read/pieces.h"
#include "write/attributes.h"
#include "write/definitions.h"
#include "write/team.h"

/* The dataset's attribute that, added to a step's number, gives the number it was written under. */
#define STEP_OFFSET "stepwell.step_offset"

typedef struct copier {
    sw_reader *reader;
    team *writers;
    definitions *kept;
    piece_reader buffers;
    uint64_t turn;          /* moves small variables from shard to shard */
    double array_share;     /* of a step, for the progress line */
    uint64_t attributes_of; /* the input's step whose dataset attributes are set, or NO_STEP */
    size_t attributes_weight;

    /* What the output has of the input; set by the command. */
    patterns *picked;    /* NULL for all names */
    uint64_t whole_from; /* no step from this one on lacks anything */

    /* Where the output cannot keep numbers. */
    uint64_t first_step; /* of the input, when the copy began */
    uint64_t skipped;    /* steps of the input before the newest one copied that were not */
    bool had_offset;     /* the input has STEP_OFFSET, as of `attributes_of` */
    uint64_t old_offset; /* then, its value */
    bool unjoined_rows;
} copier;

/* Copies block by block, which keeps gaps and local blocks. The context is a copier. */
sw_status copy_array(void *context, const sw_array *array, sw_error *error);

/* Reads all that copy_array would, and writes nothing. */
sw_status check_array(copier *copy, const sw_array *array, sw_error *error);

/* Sets the dataset's attributes to the input's as of `step`, which may be SW_NEWEST. */
sw_status copy_attributes(copier *copy, uint64_t step, sw_error *error);

/* Begins the step of the output that stands for the input's `step`. */
sw_status copy_begin_step(copier *copy, uint64_t step, sw_error *error);

/* The same, then sets the input's attributes as of `step`, and gives each of that step's variables
 * to `visit`. */
sw_status copy_step(copier *copy, uint64_t step, array_visitor visit, void *context,
                    sw_error *error);

sw_status copy_end_step(copier *copy, sw_error *error);
sw_status copy_cancel_step(copier *copy, sw_error *error);

/* Frees all but the reader and the writers. */
void copier_release(copier *copy);

#endif
