/* A copier copies steps and variables from a reader to a team of writers, as they are stored where
 * it can, and otherwise a piece at a time. */
#ifndef TOOLS_COPY_H
#define TOOLS_COPY_H

#include "cli/patterns.h"
#include "read/dataset.h"
#include "read/pieces.h"
#include "write/attributes.h"
#include "write/definitions.h"
#include "write/settings.h"

/* A step's number plus this attribute of the dataset is the number that it was written under. */
#define STEP_OFFSET "stepwell.step_offset"

typedef struct copier {
    sw_reader *reader;
    const output_settings *settings;
    team *writers;
    definitions *defined;
    piece_reader buffers;
    uint64_t arrays_copied; /* by which small arrays take the shards in turn */
    double array_share;     /* the fraction of its step that an array is, for the progress line */
    uint64_t attributes_of; /* the input's step whose dataset attributes are set, or NO_STEP */
    size_t attribute_bytes;

    bool only_newest; /* Nothing that the input hides may be copied. */

    /* The subcommand says here how much of the input the output has. */
    patterns *picked;    /* NULL for all names */
    uint64_t whole_from; /* Every step from this one on is copied, and undamaged. */

    /* These serve where the output cannot keep the numbers of steps. */
    uint64_t first_step; /* of the input, when the copy began */
    uint64_t skipped;    /* how many of the input's steps have been left out so far */
    bool had_offset;     /* whether the input has STEP_OFFSET in the step `attributes_of` */
    uint64_t old_offset; /* and its value there */
} copier;

typedef sw_status (*step_copier)(void *context, copier *copy, sw_error *error);

/* Makes OUT from `input`. It opens the output, has `fill` write the
 * steps with the calls below, and puts the output in its place if all went well. */
sw_status copy_dataset(const arguments *given, sw_reader *input, step_copier fill, void *context,
                       sw_error *error);

/* Copies block by block, which keeps gaps and local blocks. The context is a copier. */
sw_status copy_array(void *context, const sw_array *array, sw_error *error);

/* The same with the attributes of `labelled`, an array of that name. */
sw_status copy_array_as(copier *copy, const sw_array *array, const sw_array *labelled,
                        sw_error *error);

/* Reads all that copy_array would, and writes nothing. */
sw_status check_array(copier *copy, const sw_array *array, sw_error *error);

/* Sets the dataset's attributes to the input's as of `step`, which may be SW_NEWEST. */
sw_status copy_attributes(copier *copy, uint64_t step, sw_error *error);

/* Begins the step of the output that stands for the input's `step`. */
sw_status copy_begin_step(copier *copy, uint64_t step, sw_error *error);

/* Begins that step, copies the dataset's attributes, and gives each of its arrays to `visit`.
 * The output's first step also gets the values that have outlived their dropped steps. */
sw_status copy_step(copier *copy, uint64_t step, array_visitor visit, void *context,
                    sw_error *error);

sw_status copy_cancel_step(copier *copy, sw_error *error);

#endif
