/* What the bp engine and its worker say to each other.
 *
 * ADIOS2's library runs in a process of its own, the worker. It prints its errors, crashes on some
 * damaged files, brings its own HDF5, MPI and TLS libraries, and has the names of our drop-in. None
 * of that reaches the program. The worker takes requests on its standard input, which is a socket,
 * and answers there. It has one way to fail: it prints the cause and ends. */
#ifndef BP_PROTOCOL_H
#define BP_PROTOCOL_H

#include <stepwell.h>

typedef enum request_kind {
    /* Describe the steps from `step` up to `end`, or as many as there are. Each gives its variables
     * in name order, its new attributes, and END_OF_STEP. END_OF_SURVEY follows the last. */
    SURVEY,
    READ /* Send the bytes of a region, in row-major order. */
} request_kind;

typedef struct request {
    request_kind kind;
    uint64_t step, end;
    bool is_closed; /* no step is still to come */

    char name[SW_MAX_NAME + 1];
    uint64_t position; /* how many earlier steps hold the variable */
    uint64_t block, element_size;
    bool is_exposed; /* the block is all that its global array has in that place */
    int ndim;
    uint64_t block_start[SW_MAX_DIMS], block_count[SW_MAX_DIMS];
    uint64_t start[SW_MAX_DIMS], count[SW_MAX_DIMS], stride[SW_MAX_DIMS]; /* as in sw_region */
} request;

/* A block up to this size is read whole, so `is_exposed` does not matter. */
#define SMALL_BLOCK ((uint64_t)1 << 20)

typedef enum message_kind {
    READY, /* The library is loaded. */
    VARIABLE,
    ATTRIBUTE,
    OMITTED_VARIABLE, /* The content of these two is the reason, with its NUL. */
    OMITTED_ATTRIBUTE,
    END_OF_STEP,
    END_OF_SURVEY
} message_kind;

/* The name follows, with its NUL, and then the content. */
typedef struct message {
    uint64_t kind, name_size, size;
} message;

/* In a record, this stands for ADIOS2's char, whose sw_type the reader chooses. */
#define CHAR_TYPE 0

/* The shape follows, then the blocks, and then any values. */
typedef struct variable_record {
    uint64_t type, layout, ndim, blocks;
    uint64_t has_values; /* Each block is one element, which is in the record. */
    uint64_t value_size;
} variable_record;

/* The start and the count follow. */
typedef struct block_record {
    uint64_t rank;
    uint64_t has_range;
    char min[8], max[8]; /* elements of the variable's type */
} block_record;

static inline size_t size_of_block_record(uint64_t ndim) {
    return sizeof(block_record) + 2 * ndim * sizeof(uint64_t);
}

/* Numbers follow as they are. For strings, all sizes come first, and then all texts. */
typedef struct attribute_record {
    uint64_t type, ndim, count;
    uint64_t unused; /* aligns a long double */
} attribute_record;

/* Moves to the next row of a box, and returns whether there is one. */
static inline bool next_row(int ndim, const uint64_t *count, uint64_t *at) {
    for (int axis = ndim - 2; axis >= 0; axis--) {
        if (++at[axis] < count[axis])
            return true;
        at[axis] = 0;
    }
    return false;
}

#endif
