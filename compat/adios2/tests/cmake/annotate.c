/* Works on the handle of an IO that Fortran has declared. */
#include <adios2_c.h>

int annotate(adios2_io *io) {
    return !adios2_define_variable_attribute(io, "units", adios2_type_string, "K", "T", "/");
}
