#pragma once

#include "IO.h"

namespace adios2 {

/* Owns IOs and operators. `configFile` is a run-time file, in XML or YAML, or empty. */
class ADIOS {
  public:
    ADIOS();
    ADIOS(const std::string &configFile);
    ADIOS(const std::string &configFile, const std::string &hostLanguage);
#if ADIOS2_USE_MPI
    ADIOS(MPI_Comm comm);
    ADIOS(const std::string &configFile, MPI_Comm comm);
    ADIOS(const std::string &configFile, MPI_Comm comm, const std::string &hostLanguage);
#endif
    ADIOS(ADIOS &&) = default;
    ADIOS &operator=(ADIOS &&) = default;

    explicit operator bool() const noexcept;

    IO DeclareIO(std::string name, ArrayOrdering order = ArrayOrdering::Auto);
    IO AtIO(std::string name);
    bool RemoveIO(std::string name);
    void RemoveAllIOs() noexcept;
    void FlushAll();

    Operator DefineOperator(std::string name, std::string type,
                            const Params &parameters = Params());
    Operator InquireOperator(std::string name);

    /* Hints for writing in the background, which Stepwell does not need. */
    void EnterComputationBlock() noexcept;
    void ExitComputationBlock() noexcept;

  protected:
    void CheckPointer(std::string hint);

  private:
    sw::adios::Adios &Core() const;
    std::shared_ptr<sw::adios::Adios> m_Adios;
};

} // namespace adios2
