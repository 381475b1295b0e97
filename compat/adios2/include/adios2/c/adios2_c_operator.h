/* A kind of compression, which adios2_add_operation gives to a variable. */
#ifndef ADIOS2_C_OPERATOR_H
#define ADIOS2_C_OPERATOR_H

#include "adios2_c_types.h"

#ifdef __cplusplus
extern "C" {
#endif

adios2_error adios2_operator_type(char *type, size_t *size, const adios2_operator *op);

#ifdef __cplusplus
}
#endif
#endif
