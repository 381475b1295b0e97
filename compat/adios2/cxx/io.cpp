/* ADIOS, IO, Operator and Attribute. */
#include "convert.hpp"

layer::Value layer::value_of(sw_type type, const void *data, size_t count, bool single) {
    if (!data && count > 0)
        raise(SW_E_ARGUMENT, "an attribute's data is a null pointer");
    if (type != SW_STRING)
        return Value::of_numbers(type, data, count, single);
    const auto *texts = static_cast<const std::string *>(data);
    return Value::of_texts({texts, texts + count}, single);
}

namespace adios2 {

namespace {

template <class Object> std::string type_name_of(Object object) {
    return object.number ? layer::type_name(object.type()) : "";
}

[[gnu::noinline]] layer::Variable define(IO io, const std::string &name, sw_type type,
                                         const Dims &shape, const Dims &start, const Dims &count,
                                         bool constant) {
    if (type == SW_STRING && shape != Dims{LocalValueDim} && !(shape.empty() && count.empty()))
        layer::raise(SW_E_ARGUMENT, "variable " + layer::quote(name) +
                                        ": a string is a global or a local value, not an array");
    return core(io).define_variable(name, type, shape, start, count, constant);
}

[[gnu::noinline]] layer::Attribute define(IO io, const std::string &name, sw_type type,
                                          const void *data, size_t count, bool single,
                                          const std::string &variable, const std::string &separator,
                                          bool modifiable) {
    return core(io).define_attribute(name, layer::value_of(type, data, count, single), variable,
                                     separator, modifiable);
}

[[gnu::noinline]] std::string describe(layer::Attribute attribute) {
    return "Attribute<" + layer::type_name(attribute.type()) + ">(Name: \"" + attribute.name() +
           "\")";
}

} // namespace

ADIOS::ADIOS() : ADIOS("", "C++") {
}
ADIOS::ADIOS(const std::string &configFile) : ADIOS(configFile, "C++") {
}
ADIOS::ADIOS(const std::string &configFile, const std::string &hostLanguage)
    : m_Adios(std::make_shared<layer::Adios>(configFile, nullptr,
                                             layer::is_column_major(hostLanguage))) {
}

layer::Adios &ADIOS::Core() const {
    if (!m_Adios)
        layer::raise(SW_E_ARGUMENT, "the ADIOS has been moved from");
    return *m_Adios;
}
void ADIOS::CheckPointer(std::string) {
    Core();
}
ADIOS::operator bool() const noexcept {
    return m_Adios != nullptr;
}

IO ADIOS::DeclareIO(std::string name, ArrayOrdering order) {
    std::optional<bool> column_major;
    if (order != ArrayOrdering::Auto)
        column_major = order == ArrayOrdering::ColumnMajor;
    return Access::wrap<IO>(Core().declare_io(name, column_major));
}
IO ADIOS::AtIO(std::string name) {
    return Access::wrap<IO>(Core().at_io(name));
}
bool ADIOS::RemoveIO(std::string name) {
    return Core().remove_io(name);
}
void ADIOS::RemoveAllIOs() noexcept {
    if (m_Adios)
        m_Adios->remove_all_ios();
}
void ADIOS::FlushAll() {
    Core().flush_all();
}
Operator ADIOS::DefineOperator(std::string name, std::string type, const Params &parameters) {
    return Access::wrap_operator(Core().define_operator(name, {std::move(type), parameters}));
}
Operator ADIOS::InquireOperator(std::string name) {
    return Access::wrap_operator(Core().inquire_operator(name));
}
void ADIOS::EnterComputationBlock() noexcept {
}
void ADIOS::ExitComputationBlock() noexcept {
}

Operator::operator bool() const noexcept {
    return !m_Type.empty();
}
std::string Operator::Type() const noexcept {
    return m_Type;
}
void Operator::SetParameter(std::string key, std::string value) {
    Parameters()[std::move(key)] = std::move(value);
}
Params &Operator::Parameters() const {
    return core(*this).operation().parameters;
}

IO::operator bool() const noexcept {
    return bool(core(*this));
}
std::string IO::Name() const {
    return core(*this).name();
}
bool IO::InConfigFile() const {
    return core(*this).in_config_file();
}
std::string ToString(const IO &io) {
    return "IO(Name: \"" + io.Name() + "\")";
}

void IO::SetEngine(std::string type) {
    core(*this).set_engine(type);
}
std::string IO::EngineType() const {
    return core(*this).engine_type();
}
void IO::SetParameter(std::string key, std::string value) {
    core(*this).parameters()[std::move(key)] = std::move(value);
}
void IO::SetParameters(const Params &parameters) {
    for (const auto &[key, value] : parameters)
        SetParameter(key, value);
}
void IO::SetParameters(const std::string &parameters) {
    core(*this).set_parameters(parameters);
}
void IO::ClearParameters() {
    core(*this).parameters().clear();
}
Params IO::Parameters() const {
    return core(*this).parameters();
}
size_t IO::AddTransport(std::string type, const Params &parameters) {
    return core(*this).add_transport(type, parameters);
}
void IO::SetTransportParameter(size_t transport, std::string key, std::string value) {
    core(*this).set_transport_parameter(transport, key, value);
}
void IO::AddOperation(const std::string &variable, const std::string &type,
                      const Params &parameters) {
    core(*this).add_operation(variable, {type, parameters});
}

template <class T>
Variable<T> IO::DefineVariable(const std::string &name, const Dims &shape, const Dims &start,
                               const Dims &count, bool constantDims) {
    return Access::wrap<Variable<T>>(
        define(*this, name, type_of<T>(), shape, start, count, constantDims));
}
VariableNT IO::DefineVariable(DataType type, const std::string &name, const Dims &shape,
                              const Dims &start, const Dims &count, bool constantDims) {
    return Access::wrap<VariableNT>(
        define(*this, name, layer::stored_type(type), shape, start, count, constantDims));
}
template <class T> Variable<T> IO::InquireVariable(const std::string &name) {
    return Access::wrap<Variable<T>>(if_type(core(*this).inquire_variable(name), type_of<T>()));
}
VariableNT IO::InquireVariable(const std::string &name) {
    return Access::wrap<VariableNT>(core(*this).inquire_variable(name));
}
std::string IO::VariableType(const std::string &name) const {
    return type_name_of(core(*this).inquire_variable(name));
}
/* ADIOS2's signature leaves no way to report a failure but to end the program. */
// NOLINTNEXTLINE(bugprone-exception-escape)
DataType IO::InquireVariableType(const std::string &name) const noexcept {
    return data_type_of(core(*this).inquire_variable(name));
}
std::map<std::string, Params> IO::AvailableVariables(bool namesOnly) {
    return core(*this).available_variables(namesOnly);
}
bool IO::RemoveVariable(const std::string &name) {
    return core(*this).remove_variable(name);
}
void IO::RemoveAllVariables() {
    core(*this).remove_all_variables();
}

template <class T>
Attribute<T> IO::DefineAttribute(const std::string &name, const T &value,
                                 const std::string &variableName, std::string separator,
                                 bool allowModification) {
    return Access::wrap<Attribute<T>>(define(*this, name, type_of<T>(), &value, 1, true,
                                             variableName, separator, allowModification));
}
template <class T>
Attribute<T> IO::DefineAttribute(const std::string &name, const T *data, size_t size,
                                 const std::string &variableName, std::string separator,
                                 bool allowModification) {
    return Access::wrap<Attribute<T>>(define(*this, name, type_of<T>(), data, size, false,
                                             variableName, separator, allowModification));
}
template <class T>
Attribute<T> IO::InquireAttribute(const std::string &name, const std::string &variableName,
                                  std::string separator) {
    return Access::wrap<Attribute<T>>(
        if_type(core(*this).inquire_attribute(name, variableName, separator), type_of<T>()));
}
std::string IO::AttributeType(const std::string &name) const {
    return type_name_of(core(*this).inquire_attribute(name));
}
std::map<std::string, Params> IO::AvailableAttributes(const std::string &variableName,
                                                      std::string separator, bool fullNameKeys) {
    return core(*this).available_attributes(variableName, separator, fullNameKeys);
}
bool IO::RemoveAttribute(const std::string &name) {
    return core(*this).remove_attribute(name);
}
void IO::RemoveAllAttributes() {
    core(*this).remove_all_attributes();
}

Engine IO::Open(const std::string &name, Mode mode) {
    return Access::wrap<Engine>(core(*this).open(name, layer::Mode(mode)));
}
void IO::FlushAll() {
    core(*this).flush_all();
}

template <class T> Attribute<T>::operator bool() const noexcept {
    return bool(core(*this));
}
template <class T> std::string Attribute<T>::Name() const {
    return core(*this).name();
}
template <class T> std::string Attribute<T>::Type() const {
    return layer::type_name(core(*this).type());
}
template <class T> std::vector<T> Attribute<T>::Data() const {
    return layer::elements_of<T>(core(*this));
}
template <class T> bool Attribute<T>::IsValue() const {
    return core(*this).value().single;
}
template <class T> std::string ToString(const Attribute<T> &attribute) {
    return describe(core(attribute));
}

#define INSTANTIATE(T)                                                                             \
    template class Attribute<T>;                                                                   \
    template std::string ToString(const Attribute<T> &);                                           \
    template Variable<T> IO::DefineVariable(Text, const Dims &, const Dims &, const Dims &, bool); \
    template Variable<T> IO::InquireVariable(Text);                                                \
    template Attribute<T> IO::DefineAttribute(Text, const T &, Text, std::string, bool);           \
    template Attribute<T> IO::DefineAttribute(Text, const T *, size_t, Text, std::string, bool);   \
    template Attribute<T> IO::InquireAttribute(Text, Text, std::string);
ADIOS2_FOREACH_TYPE_1ARG(INSTANTIATE)
#undef INSTANTIATE

} // namespace adios2
