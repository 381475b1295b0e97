/* VariableNT, and Variable<T>, which passes on to it what does not depend on T. */
#include "convert.hpp"

namespace adios2 {

namespace {

std::optional<uint64_t> if_given(size_t step) {
    return step == DefaultSizeT ? std::nullopt : std::optional(step);
}

[[noreturn]] void refuse_extremes(layer::Variable variable) {
    layer::raise(SW_E_ARGUMENT, "variable " + layer::quote(variable.name()) +
                                    " has no least or greatest value: its type is " +
                                    layer::type_name(variable.type()));
}

double to_double(layer::Variable variable, const layer::Element &element) {
    sw_type type = variable.type();
#define CONVERT(T)                                                                                 \
    if (type == type_of<T>())                                                                      \
        return static_cast<double>(layer::number_in<T>(element));
    ADIOS2_FOREACH_ATTRIBUTE_PRIMITIVE_STDTYPE_1ARG(CONVERT)
    refuse_extremes(variable);
}

VariableNT::T to_union(layer::Variable variable, const layer::Element &element) {
    if (variable.type() == SW_COMPLEX64 || variable.type() == SW_COMPLEX128)
        refuse_extremes(variable);
    if (variable.type() == SW_LONG_DOUBLE)
        layer::unsupported("the extremes of a long double in a VariableNT::T");
    VariableNT::T result{0};
    std::memcpy(static_cast<void *>(&result), element.bytes, sizeof result);
    return result;
}

} // namespace

VariableNT::operator bool() const noexcept {
    return bool(core(*this));
}
std::string VariableNT::Name() const {
    return core(*this).name();
}
std::string VariableNT::Type() const {
    return layer::type_name(core(*this).type());
}
size_t VariableNT::Sizeof() const {
    sw_type type = core(*this).type();
    return type == SW_STRING ? sizeof(std::string) : sw_type_size(type);
}
ShapeID VariableNT::ShapeID() const {
    return adios2::ShapeID(core(*this).kind());
}
Dims VariableNT::Shape(size_t step) const {
    return core(*this).shape(if_given(step));
}
size_t VariableNT::Steps() const {
    return core(*this).steps();
}
size_t VariableNT::StepsStart() const {
    Steps();  /* raises if there is no such variable */
    return 0; /* steps count from the first that holds the variable */
}
std::string ToString(const VariableNT &variable) {
    return "Variable<" + variable.Type() + ">(Name: \"" + variable.Name() + "\")";
}

void VariableNT::SetShape(const Dims &shape) {
    core(*this).set_shape(shape);
}
void VariableNT::SetSelection(const Box<Dims> &selection) {
    core(*this).select_box({selection.first, selection.second});
}
void VariableNT::SetMemorySelection(const Box<Dims> &memory) {
    core(*this).select_memory({memory.first, memory.second});
}
void VariableNT::SetMemorySpace(MemorySpace space) {
    if (space != MemorySpace::Detect && space != MemorySpace::Host)
        layer::unsupported("buffers in GPU memory");
    core(*this).hints().in_host_memory = space == MemorySpace::Host;
}
void VariableNT::SetBlockSelection(size_t blockID) {
    core(*this).select_block(blockID);
}
void VariableNT::SetStepSelection(const Box<size_t> &steps) {
    core(*this).select_steps(steps.first, steps.second);
}
Dims VariableNT::Start() const {
    return core(*this).box().start;
}
Dims VariableNT::Count() const {
    return core(*this).box().count;
}
size_t VariableNT::BlockID() const {
    return core(*this).selection().block.value_or(0);
}
size_t VariableNT::SelectionSize() const {
    return core(*this).size();
}

size_t VariableNT::AddOperation(Operator op, const Params &parameters) {
    const Params &defaults = op.Parameters();
    Params all = parameters;
    all.insert(defaults.begin(), defaults.end());
    return AddOperation(op.Type(), all);
}
size_t VariableNT::AddOperation(const std::string &type, const Params &parameters) {
    return core(*this).add_operation({type, parameters});
}
std::vector<Operator> VariableNT::Operations() const {
    std::vector<Operator> operators;
    for (layer::Operator handle : core(*this).operations())
        operators.push_back(Access::wrap_operator(handle));
    return operators;
}
void VariableNT::RemoveOperations() {
    core(*this).remove_operations();
}

VariableNT::T VariableNT::Min(size_t step) const {
    return MinMax(step).first;
}
VariableNT::T VariableNT::Max(size_t step) const {
    return MinMax(step).second;
}
std::pair<VariableNT::T, VariableNT::T> VariableNT::MinMax(size_t step) const {
    auto [min, max] = core(*this).extremes(if_given(step));
    return {to_union(core(*this), min), to_union(core(*this), max)};
}
double VariableNT::MinDouble(size_t step) const {
    return MinMaxDouble(step).first;
}
double VariableNT::MaxDouble(size_t step) const {
    return MinMaxDouble(step).second;
}
std::pair<double, double> VariableNT::MinMaxDouble(size_t step) const {
    auto [min, max] = core(*this).extremes(if_given(step));
    return {to_double(core(*this), min), to_double(core(*this), max)};
}

using layer::untyped;

/* A method of Variable<T> that only calls that of VariableNT. */
#define PASS_ON(Result, method, parameters, ...)                                                   \
    template <class T> Result Variable<T>::method parameters {                                     \
        return untyped(*this).method(__VA_ARGS__);                                                 \
    }
PASS_ON(std::string, Name, () const, )
PASS_ON(std::string, Type, () const, )
PASS_ON(size_t, Sizeof, () const, )
PASS_ON(ShapeID, ShapeID, () const, )
PASS_ON(Dims, Shape, (size_t step) const, step)
PASS_ON(Dims, Shape, (ArrayOrdering, size_t step) const, step)
PASS_ON(Dims, Shape, (MemorySpace, size_t step) const, step)
PASS_ON(size_t, Steps, () const, )
PASS_ON(size_t, StepsStart, () const, )
PASS_ON(void, SetShape, (const Dims &shape), shape)
PASS_ON(void, SetSelection, (const Box<Dims> &selection), selection)
PASS_ON(void, SetMemorySelection, (const Box<Dims> &memory), memory)
PASS_ON(void, SetMemorySpace, (MemorySpace space), space)
PASS_ON(void, SetBlockSelection, (size_t blockID), blockID)
PASS_ON(void, SetStepSelection, (const Box<size_t> &steps), steps)
PASS_ON(Dims, Start, () const, )
PASS_ON(Dims, Count, () const, )
PASS_ON(size_t, BlockID, () const, )
PASS_ON(size_t, SelectionSize, () const, )
PASS_ON(size_t, AddOperation, (Operator op, const Params &parameters), std::move(op), parameters)
PASS_ON(size_t, AddOperation, (const std::string &type, const Params &parameters), type, parameters)
PASS_ON(std::vector<Operator>, Operations, () const, )
PASS_ON(void, RemoveOperations, (), )

template <class T> Variable<T>::operator bool() const noexcept {
    return bool(core(*this));
}
template <class T> std::string ToString(const Variable<T> &variable) {
    return ToString(untyped(variable));
}
template <class T> size_t Variable<T>::SelectionSize(const Selection &selection) const {
    return core(*this).size(*Access::selection(selection));
}

template <class T> T Variable<T>::Min(size_t step) const {
    return MinMax(step).first;
}
template <class T> T Variable<T>::Max(size_t step) const {
    return MinMax(step).second;
}
template <class T> std::pair<T, T> Variable<T>::MinMax(size_t step) const {
    if (!std::is_same_v<T, typename TypeInfo<T>::ValueType>)
        refuse_extremes(core(*this));
    auto [min, max] = core(*this).extremes(if_given(step));
    return {layer::number_in<T>(min), layer::number_in<T>(max)};
}
template <class T> auto Variable<T>::AllStepsBlocksInfo() -> std::vector<std::vector<Info>> {
    std::vector<std::vector<Info>> steps(Steps());
    for (size_t i = 0; i < steps.size(); i++)
        layer::infos_of<Info, T>(core(*this).blocks_at(i), i).swap(steps[i]);
    return steps;
}
template <class T>
auto Variable<T>::AllStepsBlocksInfoMap() const -> std::map<size_t, std::vector<Info>> {
    return layer::infos_by_step<Info, T>(core(*this), false);
}

template <class T> void Variable<T>::SetAccuracy(const Accuracy &accuracy) {
    layer::Hints &hints = core(*this).hints();
    hints.norm = accuracy.norm;
    hints.relative = accuracy.relative;
}
template <class T> Accuracy Variable<T>::GetAccuracy() {
    const layer::Hints &hints = core(*this).hints();
    return {0, hints.norm, hints.relative};
}
template <class T> MemorySpace Variable<T>::GetMemorySpace() {
    return core(*this).hints().in_host_memory ? MemorySpace::Host : MemorySpace::Detect;
}
template <class T> void Variable<T>::StoreStatsOnly(bool only) {
    if (only)
        layer::unsupported("variables of which only the statistics are stored");
}
template <class T> const T *Variable<T>::Info::Data() const {
    layer::unsupported("the Inline engine's pointers");
}

#define INSTANTIATE(T)                                                                             \
    template class Variable<T>;                                                                    \
    template std::string ToString(const Variable<T> &);
ADIOS2_FOREACH_TYPE_1ARG(INSTANTIATE)
#undef INSTANTIATE

} // namespace adios2
