/* The handles, enums and structs of ADIOS2's C API. Built programs depend on these numbers. */
#ifndef ADIOS2_C_TYPES_H
#define ADIOS2_C_TYPES_H

#include "adios2/common/ADIOSConfig.h"

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct adios2_adios adios2_adios;
typedef struct adios2_attribute adios2_attribute;
typedef struct adios2_derived_variable adios2_derived_variable;
typedef struct adios2_engine adios2_engine;
typedef struct adios2_io adios2_io;
typedef struct adios2_operator adios2_operator;
typedef struct adios2_variable adios2_variable;

/* Each stands for the exception that the C++ API throws. */
typedef enum {
    adios2_error_none,
    adios2_error_invalid_argument,
    adios2_error_system_error,
    adios2_error_runtime_error,
    adios2_error_exception
} adios2_error;

typedef enum {
    adios2_false,
    adios2_true
} adios2_bool;

typedef enum {
    adios2_constant_dims_false,
    adios2_constant_dims_true
} adios2_constant_dims;

typedef enum {
    adios2_advance_step_false,
    adios2_advance_step_true
} adios2_advance_step;

typedef enum {
    adios2_type_unknown = -1,
    adios2_type_string,
    adios2_type_float,
    adios2_type_double,
    adios2_type_float_complex,
    adios2_type_double_complex,
    adios2_type_int8_t,
    adios2_type_int16_t,
    adios2_type_int32_t,
    adios2_type_int64_t,
    adios2_type_uint8_t,
    adios2_type_uint16_t,
    adios2_type_uint32_t,
    adios2_type_uint64_t,
    adios2_type_long_double
} adios2_type;

typedef enum {
    adios2_mode_undefined,
    adios2_mode_write,
    adios2_mode_read,
    adios2_mode_append,
    adios2_mode_deferred,
    adios2_mode_sync,
    adios2_mode_readRandomAccess
} adios2_mode;

typedef enum {
    adios2_step_mode_append,
    adios2_step_mode_update,
    adios2_step_mode_read
} adios2_step_mode;

typedef enum {
    adios2_step_status_other_error = -1,
    adios2_step_status_ok,
    adios2_step_status_not_ready,
    adios2_step_status_end_of_stream
} adios2_step_status;

typedef enum {
    adios2_shapeid_unknown = -1,
    adios2_shapeid_global_value,
    adios2_shapeid_global_array,
    adios2_shapeid_joined_array,
    adios2_shapeid_local_value,
    adios2_shapeid_local_array
} adios2_shapeid;

typedef enum {
    adios2_arrayordering_rowmajor,
    adios2_arrayordering_columnmajor,
    adios2_arrayordering_auto
} adios2_arrayordering;

typedef enum {
    adios2_memory_space_detect,
    adios2_memory_space_host
} adios2_memory_space;

static const size_t adios2_string_array_element_max_size = 4096;

/* As a variable's only dimension, it says that each put is one value. */
static const size_t adios2_local_value_dim = SIZE_MAX - 2;

union adios2_PrimitiveStdtypeUnion {
    int8_t int8;
    int16_t int16;
    int32_t int32;
    int64_t int64;
    uint8_t uint8;
    uint16_t uint16;
    uint32_t uint32;
    uint64_t uint64;
    float f;
    double d;
    long double ld;
    char *str;
};

typedef struct {
    int WriterID;
    size_t BlockID;
    size_t *Start, *Count; /* NULL where the variable has none */
    union adios2_PrimitiveStdtypeUnion MinUnion, MaxUnion, Value;
} adios2_blockinfo;

typedef struct {
    int Dims;
    size_t *Shape;
    int IsValue, IsReverseDims;
    size_t nblocks;
    adios2_blockinfo *BlocksInfo;
} adios2_varinfo;

#ifdef __cplusplus
}
#endif
#endif
