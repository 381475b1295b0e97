/* Prints the version macros, and whether the build asked for MPI. */
#include <adios2_c.h>

#include <stdio.h>

int main(void) {
    printf("%d.%d %d\n", ADIOS2_VERSION_MAJOR, ADIOS2_VERSION_MINOR, ADIOS2_USE_MPI);
    return adios2_finalize(adios2_init_serial());
}
