/* The names of types and enums, and Selection. A real ADIOS2 in the same process calls these
 * functions in place of its own, so they must answer exactly as it does. */
#include "convert.hpp"

#include <sstream>

using adios2::DataType;

namespace {

/* In the order of DataType, from Int8 on. */
const sw_type fixed_types[] = {SW_INT8,        SW_INT16,     SW_INT32,      SW_INT64,   SW_UINT8,
                               SW_UINT16,      SW_UINT32,    SW_UINT64,     SW_FLOAT32, SW_FLOAT64,
                               SW_LONG_DOUBLE, SW_COMPLEX64, SW_COMPLEX128, SW_STRING};

std::string join(const adios2::Dims &dims, const char *separator) {
    std::string text;
    for (size_t length : dims)
        text += (text.empty() ? "" : separator) + std::to_string(length);
    return "{" + text + "}";
}

template <class Enum>
std::string name_in(const std::string &type, Enum value,
                    std::initializer_list<const char *> names) {
    auto index = static_cast<size_t>(value);
    return index < names.size() ? type + "::" + names.begin()[index] : "ToString: Unknown " + type;
}

} // namespace

sw_type layer::stored_type(DataType type) {
    if (type == DataType::Char)
        return char_type();
    if (type == DataType::Struct)
        unsupported("structs");
    if (type < DataType::Int8 || type > DataType::String)
        raise(SW_E_ARGUMENT, "a variable needs a type");
    return fixed_types[static_cast<size_t>(type) - 1];
}

DataType layer::data_type(sw_type type) {
    for (size_t i = 0; i < std::size(fixed_types); i++)
        if (fixed_types[i] == type)
            return static_cast<DataType>(i + 1);
    return type == char_type() ? DataType::Char : DataType::None;
}

const layer::Selection *Access::selection(const adios2::Selection &selection) {
    if (!selection.m_Request)
        raise(SW_E_ARGUMENT, "the Selection has been moved from");
    return &selection.m_Request->selection;
}

namespace adios2 {

template <class T> std::string GetType() noexcept {
    return layer::type_name(type_of<T>());
}
#define INSTANTIATE(T) template std::string GetType<T>() noexcept;
ADIOS2_FOREACH_TYPE_1ARG(INSTANTIATE)
#undef INSTANTIATE

int TypeElementSize(DataType type) {
    return type > DataType::None && type < DataType::String ? int(GetDataTypeSize(type)) : -1;
}

bool TypeHasMinMax(DataType type) {
    return type > DataType::None && type <= DataType::LongDouble;
}

std::string ToString(DataType type) {
    if (type <= DataType::None || type >= DataType::Struct)
        return type == DataType::Struct ? "struct" : "";
    return layer::type_name(layer::stored_type(type));
}

#define NAMES(Enum, ...)                                                                           \
    std::string ToString(Enum value) {                                                             \
        return name_in(#Enum, value, {__VA_ARGS__});                                               \
    }
NAMES(IOMode, "Independent", "Collective")
NAMES(MemorySpace, "Detect", "Host")
NAMES(Mode, "Undefined", "Write", "Read", "Append", "ReadRandomAccess", "Sync", "Deferred")
NAMES(ReadMode, "NonBlocking", "Blocking")
NAMES(ReadMultiplexPattern, "GlobalReaders", "RoundRobin", "FirstInFirstOut", "OpenAllSteps")
NAMES(SelectionType, "All", "BoundingBox", "WriteBlock")
NAMES(ShapeID, "Unknown", "GlobalValue", "GlobalArray", "JoinedArray", "LocalValue", "LocalArray")
NAMES(StepMode, "Append", "Update", "Read")
NAMES(StepStatus, "OK", "NotReady", "EndOfStream", "OtherError")
NAMES(StreamOpenMode, "Wait", "NoWait")
NAMES(TimeUnit, "Microseconds", "Milliseconds", "Seconds", "Minutes", "Hours")

std::string ToString(const Dims &dims) {
    return join(dims, ",");
}

std::string ToString(const Box<Dims> &box) {
    return "{" + ToString(box.first) + "," + ToString(box.second) + "}";
}

Selection::Selection() : m_Request(std::make_shared<layer::Request>()) {
}

Selection Selection::Clone() const {
    Selection clone;
    *clone.m_Request = *m_Request;
    return clone;
}

Selection Selection::All() {
    return {};
}
Selection Selection::BoundingBox(const Dims &start, const Dims &count) {
    return All().SetBoundingBox(start, count);
}
Selection Selection::BoundingBox(const Box<Dims> &box) {
    return All().SetBoundingBox(box);
}
Selection Selection::Block(size_t blockID) {
    return All().SetBlock(blockID);
}

Selection &Selection::SetBoundingBox(const Dims &start, const Dims &count) {
    m_Request->selection.box = {start, count};
    return *this;
}
Selection &Selection::SetBoundingBox(const Box<Dims> &box) {
    return SetBoundingBox(box.first, box.second);
}
Selection &Selection::SetBlock(size_t blockID) {
    m_Request->selection.block = blockID;
    return *this;
}
Selection &Selection::SetSteps(size_t stepStart, size_t stepCount) {
    m_Request->selection.first_step = stepStart;
    m_Request->selection.steps = stepCount;
    return *this;
}
Selection &Selection::SetSteps(const Box<size_t> &steps) {
    return SetSteps(steps.first, steps.second);
}
Selection &Selection::SetMemory(const Dims &memoryStart, const Dims &memoryCount) {
    m_Request->selection.memory = {memoryStart, memoryCount};
    return *this;
}
Selection &Selection::SetMemory(const Box<Dims> &memory) {
    return SetMemory(memory.first, memory.second);
}
Selection &Selection::SetAccuracy(const Accuracy &accuracy) {
    m_Request->accuracy = accuracy;
    return *this;
}
Selection &Selection::SetAccuracy(double error, double norm, bool relative) {
    return SetAccuracy({error, norm, relative});
}
Selection &Selection::ClearBlock() {
    m_Request->selection.block.reset();
    return *this;
}
Selection &Selection::ClearMemory() {
    m_Request->selection.memory.reset();
    return *this;
}
void Selection::Clear() {
    *m_Request = {};
}

Selection Selection::WithBlock(size_t blockID) const {
    return Clone().SetBlock(blockID);
}
Selection Selection::WithSteps(size_t stepStart, size_t stepCount) const {
    return Clone().SetSteps(stepStart, stepCount);
}
Selection Selection::WithSteps(const Box<size_t> &steps) const {
    return Clone().SetSteps(steps);
}
Selection Selection::WithMemory(const Dims &memoryStart, const Dims &memoryCount) const {
    return Clone().SetMemory(memoryStart, memoryCount);
}
Selection Selection::WithMemory(const Box<Dims> &memory) const {
    return Clone().SetMemory(memory);
}
Selection Selection::WithAccuracy(const Accuracy &accuracy) const {
    return Clone().SetAccuracy(accuracy);
}
Selection Selection::WithAccuracy(double error, double norm, bool relative) const {
    return Clone().SetAccuracy(error, norm, relative);
}

std::string Selection::ToString() const {
    const auto &[selection, accuracy] = *m_Request;
    auto spell = [](const layer::Box &box) {
        return " start=" + join(box.start, ", ") + " count=" + join(box.count, ", ");
    };
    std::ostringstream text;
    text << "Selection(" << (selection.box ? "BoundingBox" + spell(*selection.box) : "All");
    if (selection.block)
        text << ", block " << *selection.block;
    if (selection.first_step != 0 || selection.steps != 1)
        text << ", steps=[" << selection.first_step << ", " << selection.steps << "]";
    if (selection.memory)
        text << ", memory" << spell(*selection.memory);
    if (accuracy.error != 0)
        text << ", accuracy={" << accuracy.error << ", " << accuracy.norm
             << (accuracy.relative ? ", relative}" : ", absolute}");
    return text.str() + ")";
}

} // namespace adios2
