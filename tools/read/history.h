/* Summing up each variable over all the steps that hold it. */
#ifndef TOOLS_HISTORY_H
#define TOOLS_HISTORY_H

#include "cli/patterns.h"

typedef struct history {
    const char *name;
    uint64_t count, first, last; /* steps */
    bool type_varies, shape_varies;
    sw_range range;
    bool joined;                       /* in any step */
    uint64_t rows, first_row, end_row; /* of those steps */

    /* As in the first step. */
    sw_type type;
    sw_layout layout;
    int ndim;
    uint64_t shape[SW_MAX_DIMS];
} history;

/* Steps must come in order. A range that would take reading all the data stays unknown. */
sw_status history_add(history *past, const sw_array *array, sw_error *error);

/* `status` and *error tell of a failure to read something; `past` is then NULL. */
typedef sw_status (*history_visitor)(void *context, const history *past, sw_status status,
                                     sw_error *error);

/* Visits the picked names in order. */
sw_status visit_histories(sw_reader *reader, patterns *picked, history_visitor visit, void *context,
                          sw_error *error);

#endif
