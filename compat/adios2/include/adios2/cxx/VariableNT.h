#pragma once

#include "Operator.h"

namespace adios2 {

/* Structs are not supported: IO::DefineStruct throws, so every definition is false and empty. */
class StructDefinition {
  public:
    explicit operator bool() const {
        return m_Handle != 0;
    }
    void AddField(const std::string &name, size_t offset, DataType type, size_t size = 1);
    void Freeze() noexcept;
    std::string StructName() const noexcept;
    size_t StructSize() const noexcept;
    size_t Fields() const noexcept;
    std::string Name(size_t index) const;
    size_t Offset(size_t index) const;
    DataType Type(size_t index) const;
    size_t ElementCount(size_t index) const;

  private:
    uint64_t m_Handle = 0;
};

/* A variable whose type is known only at run time. */
class VariableNT {
  public:
    union T {
        int8_t Int8;
        uint8_t UInt8;
        int16_t Int16;
        uint16_t UInt16;
        int32_t Int32;
        uint32_t UInt32;
        int64_t Int64;
        uint64_t UInt64;
        float Float;
        double Double;
        std::complex<float> Complex;
        std::complex<double> DComplex;
    };

    struct Info {
        Dims Start, Count;
        int WriterID = 0;
        size_t BlockID = 0, Step = 0;
        bool IsReverseDims = false, IsValue = false;
    };

    explicit operator bool() const noexcept;
    std::string Name() const;
    std::string Type() const;
    size_t Sizeof() const;
    adios2::ShapeID ShapeID() const;
    Dims Shape(size_t step = EngineCurrentStep) const;
    size_t Steps() const;
    size_t StepsStart() const;

    void SetShape(const Dims &shape);
    void SetSelection(const Box<Dims> &selection);
    void SetMemorySelection(const Box<Dims> &memory);
    void SetMemorySpace(MemorySpace space);
    void SetBlockSelection(size_t blockID);
    void SetStepSelection(const Box<size_t> &steps);
    Dims Start() const;
    Dims Count() const;
    size_t BlockID() const;
    size_t SelectionSize() const;

    size_t AddOperation(Operator op, const Params &parameters = Params());
    size_t AddOperation(const std::string &type, const Params &parameters = Params());
    std::vector<Operator> Operations() const;
    void RemoveOperations();

    T Min(size_t step = DefaultSizeT) const;
    T Max(size_t step = DefaultSizeT) const;
    std::pair<T, T> MinMax(size_t step = DefaultSizeT) const;
    double MinDouble(size_t step = DefaultSizeT) const;
    double MaxDouble(size_t step = DefaultSizeT) const;
    std::pair<double, double> MinMaxDouble(size_t step = DefaultSizeT) const;

    /* These throw, or give a definition that is false. */
    size_t StructFields() const;
    std::string StructFieldName(size_t index) const;
    size_t StructFieldOffset(size_t index) const;
    DataType StructFieldType(size_t index) const;
    size_t StructFieldElementCount(size_t index) const;
    StructDefinition GetWriteStructDef() noexcept;
    StructDefinition GetReadStructDef() noexcept;
    void SetReadStructDef(const StructDefinition &definition);

  private:
    friend struct sw::adios::Access;
    uint64_t m_Handle = 0;
};

std::string ToString(const VariableNT &variable);

} // namespace adios2
