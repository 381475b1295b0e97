/* What Stepwell lacks. It is here so that programs link, and learn the cause when they use it. */
#include "convert.hpp"

namespace adios2 {

#define REFUSE(feature, ...)                                                                       \
    __VA_ARGS__ {                                                                                  \
        layer::unsupported(feature);                                                               \
    }
REFUSE("the metadata of a dataset as bytes", void Engine::GetMetadata(char **, size_t *) const)
REFUSE("the metadata of a dataset as bytes",
       Engine IO::Open(const std::string &, const char *, size_t))

REFUSE("queries", QueryWorker::QueryWorker(const std::string &, Engine &))
REFUSE("queries", void QueryWorker::GetResultCoverage(std::vector<size_t> &))
REFUSE("queries", void QueryWorker::GetResultCoverage(std::vector<Box<Dims>> &))
REFUSE("queries", void QueryWorker::GetResultCoverage(const Box<Dims> &, std::vector<Box<Dims>> &))

REFUSE("structs", StructDefinition IO::DefineStruct(const std::string &, size_t))
REFUSE("structs",
       VariableNT IO::DefineStructVariable(const std::string &, const StructDefinition &,
                                           const Dims &, const Dims &, const Dims &, bool))
REFUSE("structs", VariableNT IO::InquireStructVariable(const std::string &))
REFUSE("structs", VariableNT IO::InquireStructVariable(const std::string &, StructDefinition))
REFUSE("structs", size_t VariableNT::StructFields() const)
REFUSE("structs", std::string VariableNT::StructFieldName(size_t) const)
REFUSE("structs", size_t VariableNT::StructFieldOffset(size_t) const)
REFUSE("structs", DataType VariableNT::StructFieldType(size_t) const)
REFUSE("structs", size_t VariableNT::StructFieldElementCount(size_t) const)
REFUSE("structs", void VariableNT::SetReadStructDef(const StructDefinition &))
REFUSE("structs", void StructDefinition::AddField(const std::string &, size_t, DataType, size_t))
REFUSE("structs", std::string StructDefinition::Name(size_t) const)
REFUSE("structs", size_t StructDefinition::Offset(size_t) const)
REFUSE("structs", DataType StructDefinition::Type(size_t) const)
REFUSE("structs", size_t StructDefinition::ElementCount(size_t) const)

/* These may not throw. They describe the only definition that there is, the empty one. */
StructDefinition VariableNT::GetWriteStructDef() noexcept {
    return {};
}
StructDefinition VariableNT::GetReadStructDef() noexcept {
    return {};
}
void StructDefinition::Freeze() noexcept {
}
std::string StructDefinition::StructName() const noexcept {
    return {};
}
size_t StructDefinition::StructSize() const noexcept {
    return 0;
}
size_t StructDefinition::Fields() const noexcept {
    return 0;
}

} // namespace adios2
