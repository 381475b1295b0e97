/* The object that owns a program's IOs and operators. */
#ifndef ADIOS2_C_ADIOS_H
#define ADIOS2_C_ADIOS_H

#include "adios2_c_types.h"

#if ADIOS2_USE_MPI
#include <mpi.h>
#endif

#ifdef __cplusplus
extern "C" {
#endif

adios2_adios *adios2_init_serial(void);
adios2_adios *adios2_init_config_serial(const char *config_file);

#if ADIOS2_USE_MPI
adios2_adios *adios2_init_mpi(MPI_Comm comm);
adios2_adios *adios2_init_config_mpi(const char *config_file, MPI_Comm comm);
#define adios2_init(comm) adios2_init_mpi(comm)
#define adios2_init_config(config_file, comm) adios2_init_config_mpi(config_file, comm)
#else
#define adios2_init() adios2_init_serial()
#define adios2_init_config(config_file) adios2_init_config_serial(config_file)
#endif

adios2_error adios2_finalize(adios2_adios *adios);

adios2_io *adios2_declare_io(adios2_adios *adios, const char *name);
adios2_io *adios2_declare_io_order(adios2_adios *adios, const char *name,
                                   adios2_arrayordering order);
adios2_io *adios2_at_io(adios2_adios *adios, const char *name);
adios2_error adios2_remove_io(adios2_bool *result, adios2_adios *adios, const char *name);
adios2_error adios2_remove_all_ios(adios2_adios *adios);
adios2_error adios2_flush_all(adios2_adios *adios);

adios2_operator *adios2_define_operator(adios2_adios *adios, const char *name, const char *type);
adios2_operator *adios2_inquire_operator(adios2_adios *adios, const char *name);

/* Hints, which Stepwell does not need. */
adios2_error adios2_enter_computation_block(adios2_adios *adios);
adios2_error adios2_exit_computation_block(adios2_adios *adios);

#ifdef __cplusplus
}
#endif
#endif
