module fortran_steps
  use, intrinsic :: iso_c_binding, only: c_char, c_double, c_int, c_null_char
  use stepwell
  implicit none (type, external)
  private
  public :: steps_in_fortran

contains

  function text(chars) result(string)
    ! allow(assumed-size)
    character(kind=c_char), intent(in) :: chars(*)
    character(len=:), allocatable :: string
    string = ""
    do while (chars(len(string) + 1) /= c_null_char)
      string = string // chars(len(string) + 1)
    end do
  end function text

  subroutine steps_in_fortran(path, params, steps) bind(C)
    ! allow(assumed-size)
    character(kind=c_char), intent(in) :: path(*), params(*)
    integer(c_int), intent(in), value :: steps
    real(c_double) :: field(0:9, 0:9), time
    type(sw_writer) :: writer
    type(sw_variable) :: variable
    integer :: i
    field = 0
    call sw_open(writer, text(path), params=text(params))
    call sw_define(writer, variable, "T", SW_FLOAT64, [8, 8])
    do i = 0, steps - 1
      time = i
      field(1, 1) = time
      call sw_begin_step(writer)
      call sw_put(writer, variable, field(1:8, 1:8))
      call sw_write(writer, "time", time)
      call sw_end_step(writer)
    end do
    call sw_close(writer)
  end subroutine steps_in_fortran

end module fortran_steps
