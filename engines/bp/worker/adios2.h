/* The part of ADIOS2's C API that the worker calls, declared here so that building needs no ADIOS2.
 * Its handles are opaque, its enums are ints, and a call that gives an int gives 0 for success. */
#ifndef BP_WORKER_ADIOS2_H
#define BP_WORKER_ADIOS2_H

#include <stddef.h>

enum {
    MODE_READ = 2,
    MODE_SYNC = 5,
    MODE_RANDOM_ACCESS = 6,
    STEP_MODE_READ = 2,
    STEP_OK = 0,
    STEP_NOT_READY = 1,
    STEP_END_OF_STREAM = 2,
    SHAPE_LOCAL_ARRAY = 4
};

typedef union adios2_number {
    long double widest;
    char bytes[8];
} adios2_number;

typedef struct adios2_block {
    int writer;
    size_t id;
    size_t *start, *count;
    adios2_number min, max, value;
} adios2_block;

typedef struct adios2_blocks {
    int ndim;
    size_t *shape;
    int is_value, is_reversed;
    size_t count;
    adios2_block *blocks;
} adios2_blocks;

#define ADIOS2_CALLS(X)                                                                            \
    X(void *, init_serial, void)                                                                   \
    X(int, finalize, void *)                                                                       \
    X(void *, declare_io, void *, const char *)                                                    \
    X(int, set_engine, void *, const char *)                                                       \
    X(int, set_parameters, void *, const char *)                                                   \
    X(int, add_transport, size_t *, void *, const char *)                                          \
    X(int, set_transport_parameter, void *, size_t, const char *, const char *)                    \
    X(void *, open, void *, const char *, int)                                                     \
    X(int, close, void *)                                                                          \
    X(int, steps, size_t *, const void *)                                                          \
    X(int, begin_step, void *, int, float, int *)                                                  \
    X(int, end_step, void *)                                                                       \
    X(char **, available_variables, void *, size_t *)                                              \
    X(int, inquire_all_variables, void ***, size_t *, void *)                                      \
    X(void *, inquire_variable, void *, const char *)                                              \
    X(int, variable_type_string, char *, size_t *, const void *)                                   \
    X(int, variable_shapeid, int *, const void *)                                                  \
    X(int, variable_ndims, size_t *, const void *)                                                 \
    X(int, variable_shape, size_t *, const void *)                                                 \
    X(adios2_blocks *, inquire_blockinfo, void *, void *, size_t)                                  \
    X(void, free_blockinfo, adios2_blocks *)                                                       \
    X(int, set_step_selection, void *, size_t, size_t)                                             \
    X(int, set_block_selection, void *, size_t)                                                    \
    X(int, set_selection, void *, size_t, const size_t *, const size_t *)                          \
    X(int, selection_size, size_t *, const void *)                                                 \
    X(int, get, void *, void *, void *, int)                                                       \
    X(int, get_string, void *, void *, char *, size_t *)                                           \
    X(char **, available_attributes, void *, size_t *)                                             \
    X(void *, inquire_attribute, void *, const char *)                                             \
    X(int, attribute_type_string, char *, size_t *, const void *)                                  \
    X(int, attribute_is_value, int *, const void *)                                                \
    X(int, attribute_size, size_t *, const void *)                                                 \
    X(int, attribute_data, void *, size_t *, const void *)                                         \
    X(int, attribute_string_data, const void *, char *, size_t *)                                  \
    X(int, attribute_string_data_array, const void *, char **, size_t *)                           \
    X(int, remove_all_attributes, void *)

#define AS_MEMBER(result, name, ...) result (*name)(__VA_ARGS__); // NOLINT(bugprone-macro-*)
extern struct adios2_calls { ADIOS2_CALLS(AS_MEMBER) } adios2;

/* Fills `adios2`, or fails unless the library is ADIOS2's own and of a known version. */
void load_adios2(const char *library);

#endif
