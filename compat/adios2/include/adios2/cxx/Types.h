#pragma once

#include "Variable.h"

namespace adios2 {

/* The name that Variable::Type and IO::VariableType have for T. */
template <class T> std::string GetType() noexcept;

} // namespace adios2
