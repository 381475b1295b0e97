/* Copying variables from a reader into the open step of a team of writers. */
#ifndef TOOLS_COPY_H
#define TOOLS_COPY_H

#include "dataset.h"
#include "definitions.h"
#include "pieces.h"
#include "team.h"

typedef struct copier {
    sw_reader *reader;
    team *writers;
    definitions *kept;
    piece_reader buffers;
    uint64_t turn;      /* moves small variables from shard to shard */
    double array_share; /* of a step, for the progress line */
} copier;

/* Copies block by block, which keeps gaps and local blocks. The context is a copier. */
sw_status copy_array(void *context, const sw_array *array, sw_error *error);

/* Reads all that copy_array would, and writes nothing. */
sw_status check_array(copier *copy, const sw_array *array, sw_error *error);

/* Sets the dataset's attributes to the input's as of `step`, which may be SW_NEWEST. */
sw_status copy_attributes(copier *copy, uint64_t step, sw_error *error);

/* Begins a step of the output, with the input's attributes as of `step`, and gives each of that
 * step's variables to `visit`. */
sw_status copy_step(copier *copy, uint64_t step, array_visitor visit, void *context,
                    sw_error *error);

#endif
