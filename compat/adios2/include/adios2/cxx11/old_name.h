/* Installed under each name that a header had up to ADIOS2 2.10. */
#include <adios2.h>
