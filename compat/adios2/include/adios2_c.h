/* ADIOS2 2.12's C API, on Stepwell. Define ADIOS2_USE_MPI as 1 for the calls that take a
 * communicator; the CMake target adios2::c_mpi does.
 *
 * A call that fails prints the reason on stderr, and returns an adios2_error or NULL. Text that
 * comes with a size has no terminator; pass NULL for it to learn only the size. */
#ifndef ADIOS2_C_H
#define ADIOS2_C_H

#include "adios2/c/adios2_c_adios.h"
#include "adios2/c/adios2_c_attribute.h"
#include "adios2/c/adios2_c_engine.h"
#include "adios2/c/adios2_c_io.h"
#include "adios2/c/adios2_c_operator.h"
#include "adios2/c/adios2_c_variable.h"

#endif
