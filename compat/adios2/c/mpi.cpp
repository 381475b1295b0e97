/* The calls that take a communicator, in a library of their own. */
#define ADIOS2_USE_MPI 1
#include <stepwell_mpi.h>

#include "binding.hpp"

using namespace sw::adios;
using namespace sw::adios::c;

static Comm duplicate(MPI_Comm comm) {
    sw_comm *own = nullptr;
    sw_error error;
    if (sw_comm_from_mpi(comm, &own, &error) != SW_OK)
        raise(error);
    return Comm(own);
}

extern "C" SW_API adios2_adios *adios2_init_config_glue_mpi(const char *config_file, MPI_Comm comm,
                                                            const char *language) {
    return make([&] { return start(config_file, duplicate(comm), language); }, "adios2_init");
}

adios2_adios *adios2_init_config_mpi(const char *config_file, MPI_Comm comm) {
    return adios2_init_config_glue_mpi(config_file, comm, "C");
}

adios2_adios *adios2_init_mpi(MPI_Comm comm) {
    return adios2_init_config_mpi("", comm);
}

adios2_engine *adios2_open_new_comm(adios2_io *io, const char *name, adios2_mode mode,
                                    MPI_Comm comm) {
    return make([&] {
        return pointer_to<adios2_engine>(core(io).open(GIVEN(name), core(mode), duplicate(comm)));
    });
}
