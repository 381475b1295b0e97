/* The enums, constants and type traits of the C++ API. */
#pragma once

#include <limits>
#include <memory>
#include <ostream>
#include <stdexcept>
#include <type_traits>
#include <utility>

#include "ADIOSBaseTypes.h"
#include "ADIOSOperators.h"
#include "adios2/common/ADIOSConfig.h"

/* Stepwell's side of the classes. */
struct sw_comm;
namespace sw {
namespace adios {
struct Access;
class Adios;
struct Request;
struct Span;
class Stream;
} // namespace adios
} // namespace sw

namespace adios2 {

// clang-format off
enum class ArrayOrdering { RowMajor, ColumnMajor, Auto };
enum class DerivedVarType { StatsOnly, ExpressionString, StoreData };
enum class IOMode { Independent, Collective };
enum class MemorySpace { Detect, Host };
enum class Mode { Undefined, Write, Read, Append, ReadRandomAccess, Sync, Deferred };
enum class ReadMode { NonBlocking, Blocking };
enum class ReadMultiplexPattern { GlobalReaders, RoundRobin, FirstInFirstOut, OpenAllSteps };
enum class SelectionType { All, BoundingBox, WriteBlock };
enum class ShapeID { Unknown, GlobalValue, GlobalArray, JoinedArray, LocalValue, LocalArray };
enum class StepMode { Append, Update, Read };
enum class StepStatus { OK, NotReady, EndOfStream, OtherError };
enum class StreamOpenMode { Wait, NoWait };
enum class TimeUnit { Microseconds, Milliseconds, Seconds, Minutes, Hours };
// clang-format on

using std::int16_t;
using std::int32_t;
using std::int64_t;
using std::int8_t;
using std::size_t;
using std::uint16_t;
using std::uint32_t;
using std::uint64_t;
using std::uint8_t;
using cfloat = std::complex<float>;
using cdouble = std::complex<double>;
using Steps = size_t;
template <class T> using Box = std::pair<T, T>; /* start and count */

constexpr uint64_t MaxU64 = ~uint64_t(0);
constexpr size_t MaxSizeT = ~size_t(0);
constexpr size_t DefaultSizeT = MaxSizeT, EngineCurrentStep = MaxSizeT, UnknownStep = MaxSizeT;
constexpr size_t UnknownDim = 0;
constexpr uint64_t JoinedDim = MaxU64 - 1, LocalValueDim = MaxU64 - 2, IrregularDim = MaxU64 - 3;
constexpr bool ConstantDims = true, end_step = true, LocalValue = true, GlobalValue = false;
constexpr double L2_norm = 0, Linf_norm = std::numeric_limits<double>::infinity();
constexpr double UnknownTime = std::numeric_limits<double>::infinity();
constexpr char PathSeparator = '/';

/* ADIOS2's defaults, which programs may name. They are not Stepwell's. */
const std::string DefaultFileLibrary = "POSIX", DefaultTimeUnit = "Microseconds";
constexpr TimeUnit DefaultTimeUnitEnum = TimeUnit::Microseconds;
constexpr size_t DefaultInitialBufferSize = 16 << 10, DefaultMinDeferredSize = 4 << 20;
constexpr size_t DefaultMaxFileBatchSize = 2147381248;
constexpr uint64_t DefaultMaxBufferSize = MaxU64 - 1, DefaultBufferChunkSize = 128 << 20;
constexpr uint64_t DefaultMaxShmSize = 2 * DefaultMaxFileBatchSize;
constexpr float DefaultBufferGrowthFactor = 1.05F;

/* IOType is the type that T is stored as, and ValueType that of a complex number's parts. */
template <class T, class Enable = void> struct TypeInfo {
    using IOType = T;
    using ValueType = T;
};
template <class T> struct TypeInfo<std::complex<T>> {
    using IOType = std::complex<T>;
    using ValueType = T;
};
template <> struct TypeInfo<long long> {
    using IOType = int64_t;
    using ValueType = long long;
};
template <> struct TypeInfo<unsigned long long> {
    using IOType = uint64_t;
    using ValueType = unsigned long long;
};

/* Programs catch these. Stepwell loads no ADIOS2 plug-ins, and throws neither. */
struct PluginLoadFailure : std::runtime_error {
    PluginLoadFailure(const std::string &what, const std::string &library, const std::string &name)
        : std::runtime_error(what), m_PluginLibrary(library), m_PluginName(name) {
    }
    std::string m_PluginLibrary, m_PluginName;
};
struct MissingOperatorFailure : std::invalid_argument {
    MissingOperatorFailure(const std::string &what, const std::string &type)
        : std::invalid_argument(what), m_Operator(type) {
    }
    std::string m_Operator;
};

int TypeElementSize(DataType type); /* -1 unless it is a number */
bool TypeHasMinMax(DataType type);

std::string ToString(DataType type);
std::string ToString(IOMode value);
std::string ToString(MemorySpace value);
std::string ToString(Mode value);
std::string ToString(ReadMode value);
std::string ToString(ReadMultiplexPattern value);
std::string ToString(SelectionType value);
std::string ToString(ShapeID value);
std::string ToString(StepMode value);
std::string ToString(StepStatus value);
std::string ToString(StreamOpenMode value);
std::string ToString(TimeUnit value);
std::string ToString(const Dims &dims);
std::string ToString(const Box<Dims> &box);

template <class T, class = decltype(ToString(std::declval<T>()))>
std::ostream &operator<<(std::ostream &out, const T &value) {
    return out << ToString(value);
}

} // namespace adios2
