! Writes fortran.sw, and checks the datasets that its arguments name; see test_programs.py.
program exchange
  use, intrinsic :: iso_fortran_env, only: int64, real32, real64
  use stepwell
  implicit none (type, external)

  real(real64) :: field(4, 3, 2)
  character(len=100) :: path
  integer :: i, j, k

  do concurrent (i = 1:4, j = 1:3, k = 1:2)
    field(i, j, k) = (i - 1) + 10 * (j - 1) + 100 * (k - 1)
  end do
  call write_own()
  do i = 1, command_argument_count()
    call get_command_argument(i, path)
    call check()
  end do

contains

  subroutine write_own()
    type(sw_writer) :: writer
    type(sw_variable) :: variable
    call sw_open(writer, "fortran.sw")
    call sw_define(writer, variable, "field", SW_FLOAT64, shape(field), dims=["x", "y", "z"])
    call sw_set_attribute(writer, "units", "°C", variable)
    call sw_set_attribute(writer, "origin", [0.5_real64, 1.5_real64])
    call sw_begin_step(writer)
    call sw_put(writer, variable, field)
    call sw_write(writer, "ids", reshape([(int(i, int64), i = 1, 6)], [2, 3]), &
                  layout=SW_JOINED, dims=["end ", "edge"])
    call sw_write(writer, "wave", (1.0_real32, -2.0_real32))
    call sw_write(writer, "flags", [.true., .false.])
    call sw_write(writer, "species", ["H ", "He"])
    call sw_end_step(writer)
    call sw_close(writer)
  end subroutine write_own

  subroutine check()
    type(sw_reader) :: reader
    real(real64) :: found(4, 3, 2), origin(2)
    integer(int64), allocatable :: ids(:, :)
    complex(real32), allocatable :: wave
    logical :: flags(2)
    character(len=:), allocatable :: units, species(:), dims(:)
    call sw_open(reader, path)
    call sw_read(reader, "field", found)
    call sw_load(reader, "ids", ids)
    call sw_load(reader, "wave", wave)
    call sw_read(reader, "flags", flags)
    call sw_load(reader, "species", species)
    call sw_get_text(reader, "units", units, "field")
    call sw_get_text(reader, "stepwell.dims", dims, "field")
    call sw_get_attribute(reader, "origin", origin)
    call sw_close(reader)
    if (any(found /= field) .or. any(ids(2, :) /= [2, 4, 6])) error stop "arrays of " // path
    if (wave /= (1, -2) .or. .not. flags(1) .or. flags(2)) error stop "values of " // path
    if (any(species /= ["H ", "He"])) error stop "strings of " // path
    if (units /= "°C" .or. any(origin /= [0.5, 1.5])) error stop "attributes of " // path
    if (any(dims /= ["x", "y", "z"])) error stop "dims of " // path
    print "(a)", trim(path)
  end subroutine check

end program exchange
