/* Each of these calls a macro once for every type of a family. STDTYPE names each stored type once;
 * TYPE has C++'s own integer types, of which two may be stored alike. */
#pragma once

#include "ADIOSTypes.h"

// clang-format off
#define ADIOS2_FOREACH_CHAR_TYPE_1ARG(M) M(char) M(signed char) M(unsigned char)
#define ADIOS2_FOREACH_COMPLEX_PRIMITIVE_TYPE_1ARG(M) M(float) M(double) M(long double)
#define ADIOS2_FOREACH_NUMERIC_TYPE_1ARG(M) \
    M(short) M(unsigned short) M(int) M(unsigned int) \
    M(long int) M(long long int) M(unsigned long int) M(unsigned long long int) \
    ADIOS2_FOREACH_COMPLEX_PRIMITIVE_TYPE_1ARG(M) M(std::complex<float>) M(std::complex<double>)
#define ADIOS2_FOREACH_PRIMITIVE_TYPE_1ARG(M) \
    ADIOS2_FOREACH_CHAR_TYPE_1ARG(M) ADIOS2_FOREACH_NUMERIC_TYPE_1ARG(M)
#define ADIOS2_FOREACH_TYPE_1ARG(M) M(std::string) ADIOS2_FOREACH_PRIMITIVE_TYPE_1ARG(M)
#define ADIOS2_FOREACH_ATTRIBUTE_PRIMITIVE_TYPE_1ARG(M) ADIOS2_FOREACH_PRIMITIVE_TYPE_1ARG(M)
#define ADIOS2_FOREACH_ATTRIBUTE_TYPE_1ARG(M) ADIOS2_FOREACH_TYPE_1ARG(M)

#define ADIOS2_FOREACH_ATTRIBUTE_PRIMITIVE_STDTYPE_1ARG(M) \
    M(char) M(int8_t) M(int16_t) M(int32_t) M(int64_t) \
    M(uint8_t) M(uint16_t) M(uint32_t) M(uint64_t) ADIOS2_FOREACH_COMPLEX_PRIMITIVE_TYPE_1ARG(M)
#define ADIOS2_FOREACH_PRIMITIVE_STDTYPE_1ARG(M) \
    ADIOS2_FOREACH_ATTRIBUTE_PRIMITIVE_STDTYPE_1ARG(M) \
    M(std::complex<float>) M(std::complex<double>)
#define ADIOS2_FOREACH_STDTYPE_1ARG(M) M(std::string) ADIOS2_FOREACH_PRIMITIVE_STDTYPE_1ARG(M)
#define ADIOS2_FOREACH_ATTRIBUTE_STDTYPE_1ARG(M) ADIOS2_FOREACH_STDTYPE_1ARG(M)

/* The second argument is one word for the type. PRIMITVE is ADIOS2's spelling. */
#define ADIOS2_FOREACH_MINMAX_STDTYPE_2ARGS(M) \
    M(int8_t, int8) M(uint8_t, uint8) M(int16_t, int16) M(uint16_t, uint16) \
    M(int32_t, int32) M(uint32_t, uint32) M(int64_t, int64) M(uint64_t, uint64) \
    M(float, float) M(double, double) M(long double, ldouble)
#define ADIOS2_FOREACH_PRIMITVE_STDTYPE_2ARGS(M) \
    M(char, char) ADIOS2_FOREACH_MINMAX_STDTYPE_2ARGS(M) \
    M(std::complex<float>, cfloat) M(std::complex<double>, cdouble)
#define ADIOS2_FOREACH_STDTYPE_2ARGS(M) \
    M(std::string, string) ADIOS2_FOREACH_PRIMITVE_STDTYPE_2ARGS(M)
#define ADIOS2_FOREACH_ATTRIBUTE_STDTYPE_2ARGS(M) ADIOS2_FOREACH_STDTYPE_2ARGS(M)
// clang-format on
