/* The steps of convert and merge: a copy of some or all steps, each as it is. */
#ifndef TOOLS_STEPS_H
#define TOOLS_STEPS_H

#include "write/copy.h"

typedef struct picks {
    const slice_list *steps;
    patterns names;
} picks;

/* Gives the earliest step that is picked together with all after it. */
uint64_t find_whole_from(const sw_reader *reader, const slice_list *steps);

/* A step_copier, whose context is the picks. */
sw_status copy_steps(void *context, copier *copy, sw_error *error);

#endif
