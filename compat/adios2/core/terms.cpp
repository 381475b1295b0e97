#include "adios.hpp"
