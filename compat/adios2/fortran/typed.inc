! The body of a module with the calls that take data of one type: ELEMENT, whose code is TYPE_CODE.
  use, intrinsic :: iso_c_binding
  use sw_adios2_calls
  use sw_adios2_constants
  use sw_adios2_handles
  implicit none (type, external)
  private

  public :: adios2_put
  interface adios2_put
    module procedure put, put_with_launch, put_named, put_named_with_launch
  end interface adios2_put

  public :: adios2_get
  interface adios2_get
    module procedure get, get_with_launch, get_named, get_named_with_launch
  end interface adios2_get

  public :: adios2_define_attribute
  interface adios2_define_attribute
    module procedure define_value, define_value_of, define_value_with_separator
    module procedure define_array, define_array_of, define_array_with_separator
  end interface adios2_define_attribute

  public :: adios2_attribute_data
  interface adios2_attribute_data
    module procedure attribute_data
  end interface adios2_attribute_data

#ifndef TEXT
  public :: adios2_variable_min
  interface adios2_variable_min
    module procedure least
  end interface adios2_variable_min

  public :: adios2_variable_max
  interface adios2_variable_max
    module procedure greatest
  end interface adios2_variable_max

  public :: adios2_allocate
  interface adios2_allocate
    module procedure allocate_array
  end interface adios2_allocate
#endif

contains

  subroutine put(engine, variable, data, ierr)
    type(adios2_engine), intent(in) :: engine
    type(adios2_variable), intent(in) :: variable
    ELEMENT, contiguous, target, intent(in) :: data(..)
    integer, intent(out) :: ierr

    ierr = sw_adios2_put(engine%f2c, variable%f2c, data=BUFFER(data))
  end subroutine put

  subroutine put_with_launch(engine, variable, data, launch, ierr)
    type(adios2_engine), intent(in) :: engine
    type(adios2_variable), intent(in) :: variable
    ELEMENT, contiguous, target, intent(in) :: data(..)
    integer, intent(in) :: launch
    integer, intent(out) :: ierr

    ierr = sw_adios2_put(engine%f2c, variable%f2c, data=BUFFER(data), launch=launch)
  end subroutine put_with_launch

  subroutine put_named(engine, name, data, ierr)
    type(adios2_engine), intent(in) :: engine
    character(len=*), intent(in) :: name
    ELEMENT, contiguous, target, intent(in) :: data(..)
    integer, intent(out) :: ierr

    ierr = sw_adios2_put(engine%f2c, 0_c_int64_t, c_text(name), BUFFER(data))
  end subroutine put_named

  subroutine put_named_with_launch(engine, name, data, launch, ierr)
    type(adios2_engine), intent(in) :: engine
    character(len=*), intent(in) :: name
    ELEMENT, contiguous, target, intent(in) :: data(..)
    integer, intent(in) :: launch
    integer, intent(out) :: ierr

    ierr = sw_adios2_put(engine%f2c, 0_c_int64_t, c_text(name), BUFFER(data), launch)
  end subroutine put_named_with_launch

  subroutine get(engine, variable, data, ierr)
    type(adios2_engine), intent(in) :: engine
    type(adios2_variable), intent(in) :: variable
    ELEMENT, contiguous, target, intent(inout) :: data(..)
    integer, intent(out) :: ierr

    ierr = sw_adios2_get(engine%f2c, variable%f2c, data=BUFFER(data))
  end subroutine get

  subroutine get_with_launch(engine, variable, data, launch, ierr)
    type(adios2_engine), intent(in) :: engine
    type(adios2_variable), intent(in) :: variable
    ELEMENT, contiguous, target, intent(inout) :: data(..)
    integer, intent(in) :: launch
    integer, intent(out) :: ierr

    ierr = sw_adios2_get(engine%f2c, variable%f2c, data=BUFFER(data), launch=launch)
  end subroutine get_with_launch

  subroutine get_named(engine, name, data, ierr)
    type(adios2_engine), intent(in) :: engine
    character(len=*), intent(in) :: name
    ELEMENT, contiguous, target, intent(inout) :: data(..)
    integer, intent(out) :: ierr

    ierr = sw_adios2_get(engine%f2c, 0_c_int64_t, c_text(name), BUFFER(data))
  end subroutine get_named

  subroutine get_named_with_launch(engine, name, data, launch, ierr)
    type(adios2_engine), intent(in) :: engine
    character(len=*), intent(in) :: name
    ELEMENT, contiguous, target, intent(inout) :: data(..)
    integer, intent(in) :: launch
    integer, intent(out) :: ierr

    ierr = sw_adios2_get(engine%f2c, 0_c_int64_t, c_text(name), BUFFER(data), launch)
  end subroutine get_named_with_launch

  subroutine define_value(attribute, io, name, value, ierr)
    type(adios2_attribute), intent(out) :: attribute
    type(adios2_io), intent(in) :: io
    character(len=*), intent(in) :: name
    ELEMENT, target, intent(in) :: value
    integer, intent(out) :: ierr

    call define_attribute(attribute, io, name, BUFFER(value), "", "", ierr)
  end subroutine define_value

  subroutine define_value_of(attribute, io, name, value, variable_name, ierr)
    type(adios2_attribute), intent(out) :: attribute
    type(adios2_io), intent(in) :: io
    character(len=*), intent(in) :: name, variable_name
    ELEMENT, target, intent(in) :: value
    integer, intent(out) :: ierr

    call define_attribute(attribute, io, name, BUFFER(value), variable_name, "/", ierr)
  end subroutine define_value_of

  subroutine define_value_with_separator(attribute, io, name, value, variable_name, separator, ierr)
    type(adios2_attribute), intent(out) :: attribute
    type(adios2_io), intent(in) :: io
    character(len=*), intent(in) :: name, variable_name, separator
    ELEMENT, target, intent(in) :: value
    integer, intent(out) :: ierr

    call define_attribute(attribute, io, name, BUFFER(value), variable_name, separator, ierr)
  end subroutine define_value_with_separator

  subroutine define_array(attribute, io, name, data, length, ierr)
    type(adios2_attribute), intent(out) :: attribute
    type(adios2_io), intent(in) :: io
    character(len=*), intent(in) :: name
    ELEMENT, contiguous, target, intent(in) :: data(:)
    integer, intent(in) :: length
    integer, intent(out) :: ierr

    call define_attribute(attribute, io, name, BUFFER(data), "", "", ierr, length)
  end subroutine define_array

  subroutine define_array_of(attribute, io, name, data, length, variable_name, ierr)
    type(adios2_attribute), intent(out) :: attribute
    type(adios2_io), intent(in) :: io
    character(len=*), intent(in) :: name, variable_name
    ELEMENT, contiguous, target, intent(in) :: data(:)
    integer, intent(in) :: length
    integer, intent(out) :: ierr

    call define_attribute(attribute, io, name, BUFFER(data), variable_name, "/", ierr, length)
  end subroutine define_array_of

  subroutine define_array_with_separator(attribute, io, name, data, length, variable_name, &
      separator, ierr)
    type(adios2_attribute), intent(out) :: attribute
    type(adios2_io), intent(in) :: io
    character(len=*), intent(in) :: name, variable_name, separator
    ELEMENT, contiguous, target, intent(in) :: data(:)
    integer, intent(in) :: length
    integer, intent(out) :: ierr

    call define_attribute(attribute, io, name, BUFFER(data), variable_name, separator, ierr, length)
  end subroutine define_array_with_separator

  subroutine attribute_data(data, attribute, ierr)
    ELEMENT, contiguous, target, intent(inout) :: data(..)
    type(adios2_attribute), intent(in) :: attribute
    integer, intent(out) :: ierr

    ierr = sw_adios2_attribute_data(attribute%f2c, BUFFER(data))
  end subroutine attribute_data

#ifndef TEXT
  subroutine least(minimum, variable, ierr)
    ELEMENT, target, intent(out) :: minimum
    type(adios2_variable), intent(in) :: variable
    integer, intent(out) :: ierr

    ierr = sw_adios2_extreme(variable%f2c, 0, BUFFER(minimum))
  end subroutine least

  subroutine greatest(maximum, variable, ierr)
    ELEMENT, target, intent(out) :: maximum
    type(adios2_variable), intent(in) :: variable
    integer, intent(out) :: ierr

    ierr = sw_adios2_extreme(variable%f2c, 1, BUFFER(maximum))
  end subroutine greatest

  subroutine allocate_array(array, shp, ierr)
    ELEMENT, allocatable, intent(out) :: array(..)
    integer(c_int64_t), intent(in) :: shp(*)
    integer, intent(out) :: ierr

    select rank (array)
    rank (1)
      allocate (array(shp(1)), stat=ierr)
    rank (2)
      allocate (array(shp(1), shp(2)), stat=ierr)
    rank (3)
      allocate (array(shp(1), shp(2), shp(3)), stat=ierr)
    rank (4)
      allocate (array(shp(1), shp(2), shp(3), shp(4)), stat=ierr)
    rank (5)
      allocate (array(shp(1), shp(2), shp(3), shp(4), shp(5)), stat=ierr)
    rank (6)
      allocate (array(shp(1), shp(2), shp(3), shp(4), shp(5), shp(6)), stat=ierr)
    rank default
      ierr = adios2_error_invalid_argument
    end select
  end subroutine allocate_array
#endif
#undef ELEMENT
#undef TYPE_CODE
