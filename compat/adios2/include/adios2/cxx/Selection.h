#pragma once

#include "adios2/common/ADIOSTypes.h"

namespace adios2 {

/* What one Engine::Get reads, in place of the variable's own selection. Copies of a Selection
 * change together; the With methods make a separate one. */
class Selection {
  public:
    static Selection All();
    static Selection BoundingBox(const Dims &start, const Dims &count);
    static Selection BoundingBox(const Box<Dims> &box);
    static Selection Block(size_t blockID);

    Selection &SetBoundingBox(const Dims &start, const Dims &count);
    Selection &SetBoundingBox(const Box<Dims> &box);
    Selection &SetBlock(size_t blockID);
    Selection &SetSteps(size_t stepStart, size_t stepCount);
    Selection &SetSteps(const Box<size_t> &steps);
    Selection &SetMemory(const Dims &memoryStart, const Dims &memoryCount);
    Selection &SetMemory(const Box<Dims> &memory);
    Selection &SetAccuracy(const Accuracy &accuracy);
    Selection &SetAccuracy(double error, double norm = L2_norm, bool relative = false);
    Selection &ClearBlock();
    Selection &ClearMemory();
    void Clear();

    Selection WithBlock(size_t blockID) const;
    Selection WithSteps(size_t stepStart, size_t stepCount) const;
    Selection WithSteps(const Box<size_t> &steps) const;
    Selection WithMemory(const Dims &memoryStart, const Dims &memoryCount) const;
    Selection WithMemory(const Box<Dims> &memory) const;
    Selection WithAccuracy(const Accuracy &accuracy) const;
    Selection WithAccuracy(double error, double norm = L2_norm, bool relative = false) const;

    std::string ToString() const;

  private:
    friend struct sw::adios::Access;
    Selection();
    Selection Clone() const;
    std::shared_ptr<sw::adios::Request> m_Request;
};

} // namespace adios2
