/* The functions that take a communicator, which are a library of their own. */
#define ADIOS2_USE_MPI 1
#include "convert.hpp"

#include <stepwell_mpi.h>

namespace adios2 {

namespace {

layer::Comm duplicate(MPI_Comm comm) {
    sw_comm *result = nullptr;
    sw_error error;
    if (sw_comm_from_mpi(comm, &result, &error) != SW_OK)
        layer::raise(error);
    return layer::Comm(result);
}

} // namespace

ADIOS::ADIOS(MPI_Comm comm) : ADIOS("", comm) {
}
ADIOS::ADIOS(const std::string &configFile, MPI_Comm comm) : ADIOS(configFile, comm, "C++") {
}
ADIOS::ADIOS(const std::string &configFile, MPI_Comm comm, const std::string &hostLanguage)
    : m_Adios(std::make_shared<layer::Adios>(configFile, duplicate(comm),
                                             layer::is_column_major(hostLanguage))) {
}

Engine IO::Open(const std::string &name, Mode mode, MPI_Comm comm) {
    return Access::wrap<Engine>(core(*this).open(name, layer::Mode(mode), duplicate(comm)));
}

fstream::fstream(const std::string &name, openmode mode, MPI_Comm comm, std::string engineType) {
    open(name, mode, comm, std::move(engineType));
}
fstream::fstream(const std::string &name, openmode mode, MPI_Comm comm,
                 const std::string &configFile, std::string ioInConfigFile) {
    open(name, mode, comm, configFile, std::move(ioInConfigFile));
}
void fstream::open(const std::string &name, openmode mode, MPI_Comm comm, std::string engineType) {
    Start(name, mode, duplicate(comm).release(), engineType, "", name);
}
void fstream::open(const std::string &name, openmode mode, MPI_Comm comm, std::string configFile,
                   std::string ioInConfigFile) {
    Start(name, mode, duplicate(comm).release(), "", configFile, ioInConfigFile);
}

} // namespace adios2
