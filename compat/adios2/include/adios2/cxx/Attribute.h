#pragma once

#include "adios2/common/ADIOSTypes.h"

namespace adios2 {

template <class T> class Attribute {
  public:
    explicit operator bool() const noexcept;
    std::string Name() const;
    std::string Type() const;
    std::vector<T> Data() const;
    bool IsValue() const; /* as opposed to an array, even of one element */

  private:
    friend struct sw::adios::Access;
    uint64_t m_Handle = 0;
};

template <class T> std::string ToString(const Attribute<T> &attribute);

} // namespace adios2
