! The calls on an adios2_io's settings and names.
module sw_adios2_io_calls
  use, intrinsic :: iso_c_binding, only: c_loc
  use sw_adios2_calls
  use sw_adios2_constants
  use sw_adios2_handles
  implicit none (type, external)
  private
  public :: adios2_in_config_file, adios2_set_engine, adios2_io_engine_type, adios2_set_parameter
  public :: adios2_set_parameters, adios2_get_parameter, adios2_add_transport
  public :: adios2_set_transport_parameter, adios2_available_variables, adios2_available_attributes
  public :: adios2_retrieve_names, adios2_inquire_attribute, adios2_inquire_variable_attribute
  public :: adios2_attribute_name, adios2_remove_attribute, adios2_remove_variable
  public :: adios2_clear_parameters, adios2_remove_all_variables, adios2_remove_all_attributes
  public :: adios2_flush_all_engines

contains

  subroutine adios2_in_config_file(result, io, ierr)
    logical, intent(out) :: result
    type(adios2_io), intent(in) :: io
    integer, intent(out) :: ierr
    integer :: found

    found = 0
    ierr = c_in_config_file(found, io%f2c)
    result = found /= 0
  end subroutine adios2_in_config_file

  subroutine adios2_set_engine(io, engine_type, ierr)
    type(adios2_io), intent(inout) :: io
    character(len=*), intent(in) :: engine_type
    integer, intent(out) :: ierr

    ierr = c_set_engine(io%f2c, c_text(engine_type))
    if (ierr == 0) io%engine_type = engine_type
  end subroutine adios2_set_engine

  subroutine adios2_io_engine_type(type, io, ierr)
    character(len=:), allocatable, intent(out) :: type
    type(adios2_io), intent(in) :: io
    integer, intent(out) :: ierr

    call fetch_text(c_engine_type, io%f2c, type, ierr)
  end subroutine adios2_io_engine_type

  subroutine adios2_set_parameter(io, key, value, ierr)
    type(adios2_io), intent(in) :: io
    character(len=*), intent(in) :: key, value
    integer, intent(out) :: ierr

    ierr = c_set_parameter(io%f2c, c_text(key), c_text(value))
  end subroutine adios2_set_parameter

  subroutine adios2_set_parameters(io, parameters, ierr)
    type(adios2_io), intent(in) :: io
    character(len=*), intent(in) :: parameters
    integer, intent(out) :: ierr

    ierr = c_set_parameters(io%f2c, c_text(parameters))
  end subroutine adios2_set_parameters

  subroutine adios2_get_parameter(value, io, key, ierr)
    character(len=:), allocatable, intent(out) :: value
    type(adios2_io), intent(in) :: io
    character(len=*), intent(in) :: key
    integer, intent(out) :: ierr
    integer(c_int64_t) :: length

    length = 0
    ierr = c_get_parameter(size=length, io=io%f2c, key=c_text(key))
    allocate (character(len=length) :: value)
    if (ierr == 0) ierr = c_get_parameter(value, length, io%f2c, c_text(key))
  end subroutine adios2_get_parameter

  subroutine adios2_add_transport(transport_index, io, type, ierr)
    integer, intent(out) :: transport_index, ierr
    type(adios2_io), intent(in) :: io
    character(len=*), intent(in) :: type
    integer(c_int64_t) :: number

    number = -1
    ierr = c_add_transport(number, io%f2c, c_text(type))
    transport_index = int(number)
  end subroutine adios2_add_transport

  subroutine adios2_set_transport_parameter(io, transport_index, key, value, ierr)
    type(adios2_io), intent(in) :: io
    integer, intent(in) :: transport_index
    character(len=*), intent(in) :: key, value
    integer, intent(out) :: ierr

    ierr = c_set_transport_parameter(io%f2c, int(transport_index, c_int64_t), c_text(key), &
      c_text(value))
  end subroutine adios2_set_transport_parameter

  subroutine adios2_available_variables(io, namestruct, ierr)
    type(adios2_io), intent(in) :: io
    type(adios2_namestruct), intent(out) :: namestruct
    integer, intent(out) :: ierr

    ierr = sw_adios2_list_names(namestruct%f2c, io%f2c, 0, namestruct%count, &
      namestruct%max_name_len)
    namestruct%valid = ierr == 0
  end subroutine adios2_available_variables

  subroutine adios2_available_attributes(io, namestruct, ierr)
    type(adios2_io), intent(in) :: io
    type(adios2_namestruct), intent(out) :: namestruct
    integer, intent(out) :: ierr

    ierr = sw_adios2_list_names(namestruct%f2c, io%f2c, 1, namestruct%count, &
      namestruct%max_name_len)
    namestruct%valid = ierr == 0
  end subroutine adios2_available_attributes

  ! allow(assumed-size-character-intent)
  subroutine adios2_retrieve_names(namestruct, namelist, ierr)
    type(adios2_namestruct), intent(inout) :: namestruct
    character(len=*), contiguous, target, intent(inout) :: namelist(:)
    integer, intent(out) :: ierr

    ierr = sw_adios2_retrieve_names(namestruct%f2c, &
      buffer(c_loc(namelist), size(namelist), len(namelist), adios2_type_string, 1))
    namestruct%f2c = 0
    namestruct%valid = .false.
  end subroutine adios2_retrieve_names

  subroutine adios2_inquire_attribute(attribute, io, name, ierr)
    type(adios2_attribute), intent(out) :: attribute
    type(adios2_io), intent(in) :: io
    character(len=*), intent(in) :: name
    integer, intent(out) :: ierr

    attribute%f2c = c_inquire_attribute(io%f2c, c_text(name))
    attribute%length = 0
    call describe_attribute(attribute, ierr)
  end subroutine adios2_inquire_attribute

  subroutine adios2_inquire_variable_attribute(attribute, io, attribute_name, variable_name, &
      separator, ierr)
    type(adios2_attribute), intent(out) :: attribute
    type(adios2_io), intent(in) :: io
    character(len=*), intent(in) :: attribute_name, variable_name, separator
    integer, intent(out) :: ierr

    call adios2_inquire_attribute(attribute, io, &
      trim(variable_name) // trim(adjustl(separator)) // adjustl(attribute_name), ierr)
  end subroutine adios2_inquire_variable_attribute

  subroutine adios2_attribute_name(name, attribute, ierr)
    character(len=:), allocatable, intent(out) :: name
    type(adios2_attribute), intent(in) :: attribute
    integer, intent(out) :: ierr

    call fetch_text(c_attribute_name, attribute%f2c, name, ierr)
  end subroutine adios2_attribute_name

  subroutine adios2_remove_attribute(result, io, name, ierr)
    logical, intent(out) :: result
    type(adios2_io), intent(in) :: io
    character(len=*), intent(in) :: name
    integer, intent(out) :: ierr
    integer :: found

    found = 0
    ierr = c_remove_attribute(found, io%f2c, c_text(name))
    result = found /= 0
  end subroutine adios2_remove_attribute

  subroutine adios2_remove_variable(result, io, name, ierr)
    logical, intent(out) :: result
    type(adios2_io), intent(in) :: io
    character(len=*), intent(in) :: name
    integer, intent(out) :: ierr
    integer :: found

    found = 0
    ierr = c_remove_variable(found, io%f2c, c_text(name))
    result = found /= 0
    if (ierr == 0 .and. .not. result) ierr = adios2_error_exception
  end subroutine adios2_remove_variable

  subroutine adios2_clear_parameters(io, ierr)
    type(adios2_io), intent(in) :: io
    integer, intent(out) :: ierr

    ierr = c_clear_parameters(io%f2c)
  end subroutine adios2_clear_parameters

  subroutine adios2_remove_all_variables(io, ierr)
    type(adios2_io), intent(in) :: io
    integer, intent(out) :: ierr

    ierr = c_remove_all_variables(io%f2c)
  end subroutine adios2_remove_all_variables

  subroutine adios2_remove_all_attributes(io, ierr)
    type(adios2_io), intent(in) :: io
    integer, intent(out) :: ierr

    ierr = c_remove_all_attributes(io%f2c)
  end subroutine adios2_remove_all_attributes

  subroutine adios2_flush_all_engines(io, ierr)
    type(adios2_io), intent(in) :: io
    integer, intent(out) :: ierr

    ierr = c_flush_all_engines(io%f2c)
  end subroutine adios2_flush_all_engines
end module sw_adios2_io_calls
