! ADIOS2's constants and handles. Programs read the handles' components, so all are public.
module sw_adios2_constants
  use, intrinsic :: iso_fortran_env, only: int64
  implicit none (type, external)
  public
  private :: int64

  integer, parameter :: adios2_error_none = 0, adios2_error_invalid_argument = 1, &
    adios2_error_system_error = 2, adios2_error_runtime_error = 3, adios2_error_exception = 4
  integer, parameter :: adios2_found = 0, adios2_not_found = -1

  integer, parameter :: adios2_type_unknown = -1, adios2_type_string = 0, &
    adios2_type_character = 0, adios2_type_real = 1, adios2_type_real4 = 1, adios2_type_dp = 2, &
    adios2_type_double_precision = 2, adios2_type_real8 = 2, adios2_type_complex = 3, &
    adios2_type_complex4 = 3, adios2_type_complex_dp = 4, adios2_type_complex8 = 4, &
    adios2_type_integer1 = 5, adios2_type_integer2 = 6, adios2_type_integer4 = 7, &
    adios2_type_integer8 = 8
  integer, parameter :: adios2_string_array_element_max_size = 4096

  integer, parameter :: adios2_mode_undefined = 0, adios2_mode_write = 1, adios2_mode_read = 2, &
    adios2_mode_append = 3, adios2_mode_deferred = 4, adios2_mode_sync = 5, &
    adios2_mode_readRandomAccess = 6
  integer, parameter :: adios2_step_mode_append = 0, adios2_step_mode_update = 1, &
    adios2_step_mode_read = 2
  integer, parameter :: adios2_step_status_other_error = -1, adios2_step_status_ok = 0, &
    adios2_step_status_not_ready = 1, adios2_step_status_end_of_stream = 2
  integer, parameter :: adios2_memory_space_detect = 0, adios2_memory_space_host = 1, &
    adios2_memory_space_gpu = 2
  integer, parameter :: adios2_derived_var_type_metadata_only = 0, &
    adios2_derived_var_type_expression_string = 1, adios2_derived_var_type_store_data = 2

  logical, parameter :: adios2_constant_dims = .true., adios2_variable_dims = .false.
  logical, parameter :: adios2_advance_yes = .true., adios2_advance_no = .false.
  integer(int64), parameter :: adios2_null_dims(1) = [-1_int64], adios2_local_value_dim = -2_int64

  ! In each of these, f2c is the pointer of the C API.
  type :: adios2_adios
    integer(int64) :: f2c = 0
    logical :: valid = .false.
  end type adios2_adios

  type :: adios2_io
    integer(int64) :: f2c = 0
    logical :: valid = .false.
    character(len=15) :: engine_type = "BPFile"
  end type adios2_io

  type :: adios2_variable
    integer(int64) :: f2c = 0
    logical :: valid = .false.
    character(len=4096) :: name = ""
    integer :: type = adios2_type_unknown, ndims = -1
  end type adios2_variable

  type :: adios2_derived_variable
    integer(int64) :: f2c = 0
    logical :: valid = .false.
    character(len=4096) :: name = ""
    integer :: type = adios2_type_unknown
  end type adios2_derived_variable

  type :: adios2_attribute
    integer(int64) :: f2c = 0
    logical :: valid = .false., is_value = .false.
    character(len=4096) :: name = ""
    integer :: type = adios2_type_unknown, length = -1
  end type adios2_attribute

  type :: adios2_engine
    integer(int64) :: f2c = 0
    logical :: valid = .false.
    character(len=64) :: name = ""
    character(len=15) :: type = ""
    integer :: mode = adios2_mode_undefined
  end type adios2_engine

  type :: adios2_operator
    integer(int64) :: f2c = 0
    logical :: valid = .false.
    character(len=64) :: name = "", type = ""
  end type adios2_operator

  ! A list of names, which adios2_retrieve_names hands over and frees.
  type :: adios2_namestruct
    integer(int64) :: f2c = 0
    logical :: valid = .false.
    integer :: count = 0, max_name_len = 0
  end type adios2_namestruct
end module sw_adios2_constants
