/* A random dataset that exists only in memory, as the independent answer for property tests. It is
 * a pure function of its seed, so every rank knows what all the others put. */
#ifndef SUPPORT_MODEL_H
#define SUPPORT_MODEL_H

#include "random.h"

#define MODEL_DIMS 4
#define MODEL_BLOCKS 12
#define MODEL_NAMES 6

typedef struct model {
    uint64_t seed;
    int ranks;
} model;

typedef struct model_block {
    int rank;
    uint64_t start[MODEL_DIMS], count[MODEL_DIMS];
    uint64_t seed; /* of its random_elements */
} model_block;

typedef struct model_variable {
    const char *name;
    sw_type type;
    sw_layout layout;
    int ndim;
    uint64_t shape[MODEL_DIMS];
    uint64_t fill_seed; /* 0: no fill value */
    int64_t tag;        /* its attribute "tag" */
    bool has_whole_block;
    size_t block_count;               /* 0: the step does not hold the variable */
    model_block blocks[MODEL_BLOCKS]; /* by rank, then in the order put */
} model_variable;

/* Variable number `index` of MODEL_NAMES, which are in byte order. */
model_variable model_variable_at(model dataset, uint64_t step, size_t index);

uint64_t element_count(int ndim, const uint64_t *count);

/* The place of element number `element` of a selection in a row-major array of `shape`. `stride`
 * may be NULL. */
uint64_t place_in_array(int ndim, const uint64_t *shape, const uint64_t *start,
                        const uint64_t *count, const uint64_t *stride, uint64_t element);

/* Collective. Writes steps until there are `end`, from varied memory layouts, and with flushes and
 * cancelled steps between. */
void model_write(model dataset, sw_writer *writer, uint64_t end);

/* Compares the steps from `first` to before `end` with the model: descriptions, blocks, coverage
 * and random selections. */
void model_check(model dataset, sw_reader *reader, uint64_t first, uint64_t end);

/* Compares each name's series and newest step, for a dataset that is the model throughout. */
void model_check_series(model dataset, sw_reader *reader);

#endif
