/* A history sums up one variable over all the steps that hold it, for ls. */
#ifndef TOOLS_HISTORY_H
#define TOOLS_HISTORY_H

#include "cli/patterns.h"

typedef struct history {
    const char *name;
    uint64_t count, first, last; /* of the steps that hold it */
    uint64_t shown_from;         /* A removal hides the steps before this. */
    bool type_varies, shape_varies;
    bool has_no_range; /* Its types cannot share one. */
    sw_range range;
    double error;                      /* the greatest */
    bool jpeg;                         /* in any step */
    bool joined;                       /* in any step */
    uint64_t rows, first_row, end_row; /* of those steps */

    /* These are as in the first step. */
    sw_type type;
    sw_layout layout;
    int ndim;
    uint64_t shape[SW_MAX_DIMS];
} history;

/* Adds the next step's array. The range stays unknown if finding it would mean reading all data. */
sw_status history_add(history *past, const sw_array *array, sw_error *error);

/* If something could not be read, `past` is NULL, and `status` and *error say why. */
typedef sw_status (*history_visitor)(void *context, const history *past, sw_status status,
                                     sw_error *error);

/* Visits the picked names in order. */
sw_status visit_histories(sw_reader *reader, patterns *picked, history_visitor visit, void *context,
                          sw_error *error);

#endif
