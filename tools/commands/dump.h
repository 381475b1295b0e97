/* stepwell dump finds and reads the values, and one of the formats below prints them. */
#ifndef TOOLS_DUMP_H
#define TOOLS_DUMP_H

#include "read/pieces.h"

/* A dump is a sequence of parts: the slice, in each picked step and each picked block. */
typedef struct dump_part {
    const sw_array_info *info;
    region wanted;
    int ndim; /* the axes that no index has dropped */
    int axes[SW_MAX_DIMS];
    uint64_t shape[SW_MAX_DIMS];
} dump_part;

typedef struct dump_plan {
    const char *name;
    const char *field;          /* or NULL */
    bool step_axis, block_axis; /* whether the parts are of several steps, and of several blocks */
    bool on_terminal;

    /* These are known from checking every part before the first is printed. */
    uint64_t steps, parts, elements;
    bool types_differ, shapes_differ, columns_differ;
    sw_type type;
    bool nests_text; /* Some part has a sequence of char or ucs4. */
    sw_layout layout;
    int array_ndim, ndim;
    uint64_t shape[SW_MAX_DIMS];
    size_t width; /* of the longest string, if the format measures that */

    const dump_part *part; /* the one being read */
} dump_plan;

/* The visitors' context is the plan. All but `values` may be NULL. */
typedef struct dump_format {
    const char *name;
    sw_status (*check)(const dump_plan *plan, sw_error *error);
    piece_visitor measure; /* sees all strings before `begin` */
    void (*begin)(const dump_plan *plan);
    void (*begin_part)(const dump_plan *plan);
    piece_visitor values;
} dump_format;

extern const dump_format text_format, csv_format, npy_format;

#endif
