#pragma once

#include "adios2/common/ADIOSMacros.h"

namespace adios2 {

/* A compressor, with its parameters. */
class Operator {
  public:
    explicit operator bool() const noexcept;
    std::string Type() const noexcept;
    void SetParameter(std::string key, std::string value);
    Params &Parameters() const;

  private:
    friend struct sw::adios::Access;
    uint64_t m_Handle = 0; /* ADIOS2's header leaves this unset while the type is empty */
    std::string m_Type;
};

} // namespace adios2
