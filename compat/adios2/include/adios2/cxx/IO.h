#pragma once

#include "Engine.h"
#include "Group.h"

#if ADIOS2_USE_MPI
#include <mpi.h>
#endif

namespace adios2 {

/* Settings, variables and attributes, for the engines that it opens. What is inquired is false if
 * there is none of that name and type. */
class IO {
  public:
    explicit operator bool() const noexcept;
    std::string Name() const;
    bool InConfigFile() const;

    void SetEngine(std::string type);
    std::string EngineType() const;
    void SetParameter(std::string key, std::string value);
    void SetParameters(const Params &parameters = Params());
    void SetParameters(const std::string &parameters); /* "key=value, key=value" */
    void ClearParameters();
    Params Parameters() const;
    size_t AddTransport(std::string type, const Params &parameters = Params());
    void SetTransportParameter(size_t transport, std::string key, std::string value);
    void AddOperation(const std::string &variable, const std::string &type,
                      const Params &parameters = Params());

    template <class T>
    Variable<T> DefineVariable(const std::string &name, const Dims &shape = Dims(),
                               const Dims &start = Dims(), const Dims &count = Dims(),
                               bool constantDims = false);
    VariableNT DefineVariable(DataType type, const std::string &name, const Dims &shape = Dims(),
                              const Dims &start = Dims(), const Dims &count = Dims(),
                              bool constantDims = false);
    template <class T> Variable<T> InquireVariable(const std::string &name);
    VariableNT InquireVariable(const std::string &name);
    std::string VariableType(const std::string &name) const;
    DataType InquireVariableType(const std::string &name) const noexcept;
    std::map<std::string, Params> AvailableVariables(bool namesOnly = false);
    bool RemoveVariable(const std::string &name);
    void RemoveAllVariables();

    template <class T>
    Attribute<T> DefineAttribute(const std::string &name, const T &value,
                                 const std::string &variableName = "", std::string separator = "/",
                                 bool allowModification = false);
    template <class T>
    Attribute<T> DefineAttribute(const std::string &name, const T *data, size_t size,
                                 const std::string &variableName = "", std::string separator = "/",
                                 bool allowModification = false);
    template <class T>
    Attribute<T> InquireAttribute(const std::string &name, const std::string &variableName = "",
                                  std::string separator = "/");
    std::string AttributeType(const std::string &name) const;
    std::map<std::string, Params> AvailableAttributes(const std::string &variableName = "",
                                                      std::string separator = "/",
                                                      bool fullNameKeys = false);
    bool RemoveAttribute(const std::string &name);
    void RemoveAllAttributes();

    Group InquireGroup(char delimiter = '/');

    Engine Open(const std::string &name, Mode mode);
#if ADIOS2_USE_MPI
    Engine Open(const std::string &name, Mode mode, MPI_Comm comm);
#endif
    void FlushAll();

    /* These throw. */
    Engine Open(const std::string &name, const char *metadata, size_t size);
    StructDefinition DefineStruct(const std::string &name, size_t size);
    VariableNT DefineStructVariable(const std::string &name, const StructDefinition &definition,
                                    const Dims &shape = Dims(), const Dims &start = Dims(),
                                    const Dims &count = Dims(), bool constantDims = false);
    VariableNT InquireStructVariable(const std::string &name);
    VariableNT InquireStructVariable(const std::string &name, StructDefinition definition);

  private:
    friend struct sw::adios::Access;
    uint64_t m_Handle = 0;
};

std::string ToString(const IO &io);

} // namespace adios2
