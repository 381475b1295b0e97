/* Turns Fortran's communicators into C's, for mpi.f90. */
#define ADIOS2_USE_MPI 1
#include <adios2_c.h>

adios2_adios *adios2_init_config_glue_mpi(const char *config_file, MPI_Comm comm,
                                          const char *language);

/* MPI_Comm_f2c may end a program whose MPI is not running; the C API refuses politely. */
static MPI_Comm convert(int comm) {
    int started = 0, ended = 0;
    MPI_Initialized(&started);
    MPI_Finalized(&ended);
    MPI_Comm converted = started && !ended ? MPI_Comm_f2c(comm) : MPI_COMM_NULL;
    return converted ? converted : MPI_COMM_NULL;
}

adios2_adios *sw_adios2_init_mpi(const char *config_file, int comm) {
    return adios2_init_config_glue_mpi(config_file, convert(comm), "Fortran");
}

adios2_engine *sw_adios2_open_mpi(adios2_io *io, const char *name, adios2_mode mode, int comm) {
    return adios2_open_new_comm(io, name, mode, convert(comm));
}
