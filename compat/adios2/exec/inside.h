/* Finds ADIOS2 in a program or a library that does not go through its C or C++ library. */
#ifndef ADIOS2_EXEC_INSIDE_H
#define ADIOS2_EXEC_INSIDE_H

#include <stdbool.h>

typedef struct adios2_inside {
    bool built_in;   /* It is linked statically. */
    bool calls_core; /* It calls libadios2_core itself, as ADIOS2's tools and Python package do. */
    bool needs_core; /* It names that library, perhaps without a use for it. */
} adios2_inside;

#define BUILT_IN_MESSAGE                                                                           \
    "%s has ADIOS2 built in, where it cannot be replaced. Use a build that links ADIOS2's shared " \
    "libraries, such as conda-forge's, or rebuild it with Stepwell as ADIOS2_ROOT"

/* All is false for what cannot be read, or is not ELF of this machine's kind. */
adios2_inside find_adios2_inside(const char *path, bool is_program);

#endif
