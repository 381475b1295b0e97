#include "base/types.h"

static const struct {
    const char *name;
    size_t size;
    sw_type number;
} types[] = {
    [SW_BOOL] = {"bool", 1, SW_UINT64},
    [SW_INT8] = {"int8", 1, SW_INT64},
    [SW_INT16] = {"int16", 2, SW_INT64},
    [SW_INT32] = {"int32", 4, SW_INT64},
    [SW_INT64] = {"int64", 8, SW_INT64},
    [SW_UINT8] = {"uint8", 1, SW_UINT64},
    [SW_UINT16] = {"uint16", 2, SW_UINT64},
    [SW_UINT32] = {"uint32", 4, SW_UINT64},
    [SW_UINT64] = {"uint64", 8, SW_UINT64},
    [SW_FLOAT16] = {"float16", 2, SW_FLOAT64},
    [SW_FLOAT32] = {"float32", 4, SW_FLOAT64},
    [SW_FLOAT64] = {"float64", 8, SW_FLOAT64},
    [SW_COMPLEX64] = {"complex64", 8, 0},
    [SW_COMPLEX128] = {"complex128", 16, 0},
    [SW_STRING] = {"string", sizeof(sw_string), 0},
    [SW_BYTES] = {"bytes", sizeof(sw_string), 0},
};

static size_t row(sw_type type) {
    return (size_t)type < sizeof types / sizeof *types ? (size_t)type : 0;
}

size_t sw_type_size(sw_type type) {
    return types[row(type)].size;
}

const char *sw_type_name(sw_type type) {
    return types[row(type)].name;
}

sw_type swi_number_type(sw_type type) {
    return types[row(type)].number;
}
