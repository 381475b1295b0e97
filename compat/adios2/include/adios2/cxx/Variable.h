#pragma once

#include "Operator.h"
#include "Span.h"

namespace adios2 {

class Selection;

template <class T> class Variable {
  public:
    using Span = detail::Span<T>;

    /* One block. Value is set if IsValue is. */
    struct Info {
        Dims Start, Count;
        typename TypeInfo<T>::IOType Min{}, Max{}, Value{};
        int WriterID = 0;
        size_t BlockID = 0, Step = 0;
        bool IsReverseDims = false, IsValue = false;
        const T *Data() const; /* throws: it is for the Inline engine */
        const void *m_Unused = nullptr;
    };

    explicit operator bool() const noexcept;
    std::string Name() const;
    std::string Type() const;
    size_t Sizeof() const;
    adios2::ShapeID ShapeID() const;
    Dims Shape(size_t step = EngineCurrentStep) const;
    Dims Shape(ArrayOrdering layout, size_t step = EngineCurrentStep) const;
    Dims Shape(MemorySpace space, size_t step = EngineCurrentStep) const;
    size_t Steps() const;
    size_t StepsStart() const;

    void SetShape(const Dims &shape);
    void SetSelection(const Box<Dims> &selection);
    void SetMemorySelection(const Box<Dims> &memory = {{}, {}});
    void SetBlockSelection(size_t blockID);
    void SetStepSelection(const Box<size_t> &steps);
    Dims Start() const;
    Dims Count() const;
    size_t BlockID() const;
    size_t SelectionSize() const;
    size_t SelectionSize(const Selection &selection) const;

    size_t AddOperation(Operator op, const Params &parameters = Params());
    size_t AddOperation(const std::string &type, const Params &parameters = Params());
    std::vector<Operator> Operations() const;
    void RemoveOperations();

    T Min(size_t step = DefaultSizeT) const;
    T Max(size_t step = DefaultSizeT) const;
    std::pair<T, T> MinMax(size_t step = DefaultSizeT) const;
    std::vector<std::vector<Info>> AllStepsBlocksInfo();
    std::map<size_t, std::vector<Info>> AllStepsBlocksInfoMap() const;

    /* A get gives what is stored, whatever error is allowed. */
    void SetAccuracy(const Accuracy &accuracy);
    Accuracy GetAccuracy();
    void SetMemorySpace(MemorySpace space);
    MemorySpace GetMemorySpace();
    void StoreStatsOnly(bool only); /* true throws */

  private:
    friend struct sw::adios::Access;
    uint64_t m_Handle = 0;
};

template <class T> std::string ToString(const Variable<T> &variable);

} // namespace adios2
