! ADIOS2's Fortran API, on Stepwell.
!
! The calls that take data have one module for each type, with any rank. Assumed type would do with
! one, but gfortran 12 then rejects or garbles arguments that ADIOS2 accepts, such as a(indices) and
! trim(text). The compiler may pass a temporary copy, of an expression or of particles%x, and a
! procedure cannot tell. So every put and get is done at once, as ADIOS2's rules allow.

#define BUFFER(x) \
  buffer(c_loc(x), product(shape(x, c_int64_t)), storage_size(x, c_int64_t) / 8, TYPE_CODE, rank(x))

module sw_adios2_integer1_calls
#define ELEMENT integer(c_int8_t)
#define TYPE_CODE adios2_type_integer1
#include "typed.inc"
end module sw_adios2_integer1_calls

module sw_adios2_integer2_calls
#define ELEMENT integer(c_int16_t)
#define TYPE_CODE adios2_type_integer2
#include "typed.inc"
end module sw_adios2_integer2_calls

module sw_adios2_integer4_calls
#define ELEMENT integer(c_int32_t)
#define TYPE_CODE adios2_type_integer4
#include "typed.inc"
end module sw_adios2_integer4_calls

module sw_adios2_integer8_calls
#define ELEMENT integer(c_int64_t)
#define TYPE_CODE adios2_type_integer8
#include "typed.inc"
end module sw_adios2_integer8_calls

module sw_adios2_real4_calls
#define ELEMENT real(c_float)
#define TYPE_CODE adios2_type_real4
#include "typed.inc"
end module sw_adios2_real4_calls

module sw_adios2_real8_calls
#define ELEMENT real(c_double)
#define TYPE_CODE adios2_type_real8
#include "typed.inc"
end module sw_adios2_real8_calls

module sw_adios2_complex4_calls
#define ELEMENT complex(c_float_complex)
#define TYPE_CODE adios2_type_complex4
#include "typed.inc"
end module sw_adios2_complex4_calls

module sw_adios2_complex8_calls
#define ELEMENT complex(c_double_complex)
#define TYPE_CODE adios2_type_complex8
#include "typed.inc"
end module sw_adios2_complex8_calls

module sw_adios2_string_calls
#define TEXT
#define ELEMENT character(len=*)
#define TYPE_CODE adios2_type_string
#include "typed.inc"
end module sw_adios2_string_calls

module adios2
  use sw_adios2_constants
  use sw_adios2_adios_calls
  use sw_adios2_io_calls
  use sw_adios2_variable_calls
  use sw_adios2_engine_calls
  use sw_adios2_integer1_calls
  use sw_adios2_integer2_calls
  use sw_adios2_integer4_calls
  use sw_adios2_integer8_calls
  use sw_adios2_real4_calls
  use sw_adios2_real8_calls
  use sw_adios2_complex4_calls
  use sw_adios2_complex8_calls
  use sw_adios2_string_calls
  implicit none (type, external)
  public
end module adios2
