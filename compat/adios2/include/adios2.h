/* ADIOS2's C++ API, on Stepwell. It needs C++11.
 *
 * Every class has the size and the calling convention of ADIOS2's, and every function its mangled
 * name, so the same library serves programs that were built with either set of headers. */
#pragma once

#include "adios2/cxx/ADIOS.h"
#include "adios2/cxx/Query.h"
#include "adios2/cxx/Selection.h"
#include "adios2/cxx/fstream/ADIOS2fstream.h"
