/* Element types, dimensions and parameters. */
#pragma once

#include <complex>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <numeric>
#include <string>
#include <vector>

namespace adios2 {

enum class DataType {
    None,
    Int8,
    Int16,
    Int32,
    Int64,
    UInt8,
    UInt16,
    UInt32,
    UInt64,
    Float,
    Double,
    LongDouble,
    FloatComplex,
    DoubleComplex,
    String,
    Char,
    Struct
};

using Dims = std::vector<size_t>;
using Params = std::map<std::string, std::string>;
using vParams = std::vector<std::pair<std::string, Params>>;

struct Accuracy {
    double error;
    double norm;
    bool relative;
};

/* 0 for a type without a fixed size. */
inline size_t GetDataTypeSize(DataType type) noexcept {
    const size_t sizes[] = {0, 1, 2, 4, 8, 1, 2, 4, 8, 4, 8, sizeof(long double), 8, 16, 0, 1};
    return type < DataType::Struct ? sizes[static_cast<size_t>(type)] : 0;
}

inline size_t GetTotalSize(const Dims &dimensions, size_t elementSize = 1) noexcept {
    for (size_t length : dimensions)
        elementSize *= length;
    return elementSize;
}

} // namespace adios2
