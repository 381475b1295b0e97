! Fills in a handle whose f2c has just been set. That is 0 after a failure, for which ADIOS2 has
! one code whatever the reason.
module sw_adios2_handles
  use sw_adios2_calls
  use sw_adios2_constants
  implicit none (type, external)
  private
  public :: code_for, describe_io, describe_operator, describe_attribute, describe_engine
  public :: define_attribute

contains

  pure integer function code_for(handle)
    integer(c_int64_t), intent(in) :: handle

    code_for = merge(adios2_error_none, adios2_error_exception, handle /= 0)
  end function code_for

  subroutine describe_io(io, ierr)
    type(adios2_io), intent(inout) :: io
    integer, intent(out) :: ierr
    character(len=:), allocatable :: text

    ierr = code_for(io%f2c)
    io%valid = ierr == 0
    if (.not. io%valid) return
    call fetch_text(c_engine_type, io%f2c, text, ierr)
    io%engine_type = text
  end subroutine describe_io

  subroutine describe_operator(op, name, ierr)
    type(adios2_operator), intent(inout) :: op
    character(len=*), intent(in) :: name
    integer, intent(out) :: ierr
    character(len=:), allocatable :: text

    ierr = code_for(op%f2c)
    if (ierr /= 0) return
    call fetch_text(c_operator_type, op%f2c, text, ierr)
    op = adios2_operator(op%f2c, .true., name, text)
  end subroutine describe_operator

  subroutine describe_attribute(attribute, ierr)
    type(adios2_attribute), intent(inout) :: attribute
    integer, intent(out) :: ierr
    character(len=:), allocatable :: name
    integer(c_int64_t) :: length
    integer :: type, is_value

    ierr = code_for(attribute%f2c)
    if (ierr == 0) call fetch_text(c_attribute_name, attribute%f2c, name, ierr)
    if (ierr == 0) ierr = c_attribute_type(type, attribute%f2c)
    if (ierr == 0) ierr = c_attribute_size(length, attribute%f2c)
    if (ierr == 0) ierr = c_attribute_is_value(is_value, attribute%f2c)
    if (ierr /= 0) return
    attribute = adios2_attribute(attribute%f2c, .true., is_value /= 0, name, type, int(length))
  end subroutine describe_attribute

  ! Without `length`, it is a single value.
  subroutine define_attribute(attribute, io, name, data, variable_name, separator, ierr, length)
    type(adios2_attribute), intent(inout) :: attribute
    type(adios2_io), intent(in) :: io
    character(len=*), intent(in) :: name, variable_name, separator
    type(buffer), intent(in) :: data
    integer, intent(out) :: ierr
    integer, optional, intent(in) :: length

    ierr = sw_adios2_define_attribute(attribute%f2c, io%f2c, c_text(name), data, length, &
      c_text(variable_name), c_text(separator))
    call describe_attribute(attribute, ierr)
  end subroutine define_attribute

  subroutine describe_engine(engine, name, mode, ierr)
    type(adios2_engine), intent(inout) :: engine
    character(len=*), intent(in) :: name
    integer, intent(in) :: mode
    integer, intent(out) :: ierr
    character(len=:), allocatable :: text

    ierr = code_for(engine%f2c)
    if (ierr /= 0) return
    call fetch_text(c_engine_get_type, engine%f2c, text, ierr)
    engine = adios2_engine(engine%f2c, .true., name, text, mode)
  end subroutine describe_engine
end module sw_adios2_handles
