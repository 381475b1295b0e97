#pragma once

#include <iostream>
#include <set>

#include "Attribute.h"
#include "Variable.h"

namespace adios2 {

/* The names of an IO that start with one path, seen as a folder. */
class Group {
  public:
    ~Group();
    Group(const Group &) = default;
    Group &operator=(const Group &) = default;

    std::string InquirePath();
    void setPath(std::string path);
    Group InquireGroup(std::string name);

    std::vector<std::string> AvailableGroups();
    std::vector<std::string> AvailableVariables();
    std::vector<std::string> AvailableAttributes();
    DataType VariableType(const std::string &name) const;
    DataType AttributeType(const std::string &name) const;
    template <class T> Variable<T> InquireVariable(const std::string &name);
    template <class T>
    Attribute<T> InquireAttribute(const std::string &name, const std::string &variableName = "",
                                  std::string separator = "/");

  private:
    friend struct sw::adios::Access;
    Group() = default;
    uint64_t m_Handle = 0;
};

} // namespace adios2
