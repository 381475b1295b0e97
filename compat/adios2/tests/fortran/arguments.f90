! Arguments with which real ADIOS2 reads freed memory or overruns a buffer.
program arguments
  use, intrinsic :: iso_fortran_env, only: int64
  use adios2
  implicit none (type, external)
  type :: particle
    real :: x, y
  end type particle
  integer(int64), parameter :: zero(1) = 0, three(1) = 3
  type(adios2_adios) :: adios
  type(adios2_io) :: io
  type(adios2_engine) :: engine
  type(adios2_variable) :: numbers, text
  type(adios2_derived_variable) :: derived
  type(adios2_attribute) :: attribute
  type(particle), target :: particles(4)
  real, pointer :: ys(:)
  complex :: waves(3)
  real :: line(6), grid(3, 3), back(3)
  character(len=:), allocatable :: word
  character(len=3) :: words(3)
  character(len=5) :: short, shorts(2)
  integer :: ierr, i

  line = [1, 2, 3, 4, 5, 6]
  grid = reshape([(i, i = 1, 9)], [3, 3])
  waves = [(1, 7), (2, 8), (3, 9)]
  particles%x = 0
  particles%y = [10, 20, 30, 40]
  ys => particles%y
  word = "a longer text"
  words = ["one", "two", "six"]

  call adios2_init(adios, ierr)
  call adios2_declare_io(io, adios, "out", ierr)
  ! This engine takes the data of a deferred put as late as it may.
  call adios2_set_engine(io, "BP4", ierr)
  call adios2_define_variable(numbers, io, "numbers", adios2_type_real, 1, adios2_null_dims, &
    adios2_null_dims, three, adios2_constant_dims, ierr)
  call adios2_define_variable(text, io, "text", adios2_type_string, 1, [adios2_local_value_dim], &
    adios2_null_dims, adios2_null_dims, adios2_constant_dims, ierr)
  call adios2_open(engine, io, "arguments.bp", adios2_mode_write, ierr)
  call adios2_put(engine, numbers, line(6:1:-2), ierr)
  call adios2_put(engine, numbers, 2 * line(1:3), ierr)
  call adios2_put(engine, numbers, line([5, 1, 3]), adios2_mode_deferred, ierr)
  call adios2_put(engine, "numbers", grid(2:2, :), ierr)
  call adios2_put(engine, numbers, particles(:3)%y, ierr)
  call pass_on(grid(1::2, 3:1:-1), puts=.true.)
  call adios2_put(engine, numbers, aimag(waves), ierr)
  call adios2_put(engine, numbers, ys(2:), ierr)
  call adios2_put(engine, text, word, ierr)
  call adios2_put(engine, text, word(3:8), ierr)
  call adios2_put(engine, text, trim(words(2)) // "!", ierr)
  call adios2_put(engine, text, "", ierr)
  call adios2_define_attribute(attribute, io, "odd", line(1::2), 3, ierr)
  call adios2_define_attribute(attribute, io, "words", words(2:3), 2, ierr)

  call adios2_put(engine, numbers, line(1:2), ierr)
  print "(a, i2)", "too few:", ierr
  call adios2_put(engine, "numbers", [1, 2, 3], ierr)
  print "(a, i2)", "another type:", ierr
  call adios2_put(engine, "absent", line, ierr)
  print "(a, i2)", "no such name:", ierr
  call adios2_set_selection(numbers, 2, zero, three, ierr)
  print "(a, i2)", "too few dimensions:", ierr
  call adios2_define_attribute(attribute, io, "long", line, 7, ierr)
  print "(a, i2)", "too long:", ierr
  call adios2_define_derived_variable(derived, io, "twice", "2 * numbers", &
    adios2_derived_var_type_store_data, ierr)
  print "(a, 2l2)", "derived:", ierr /= 0, derived%valid
  call adios2_close(engine, ierr)

  call adios2_declare_io(io, adios, "in", ierr)
  call adios2_open(engine, io, "arguments.bp", adios2_mode_readRandomAccess, ierr)
  call adios2_inquire_variable(numbers, io, "numbers", ierr)
  do i = 0, 7
    call adios2_set_block_selection(numbers, int(i, int64), ierr)
    call adios2_get(engine, numbers, back, adios2_mode_sync, ierr)
    print "(a, 3i3)", "put:", nint(back)
  end do
  call adios2_get(engine, numbers, line(6:1:-2), ierr)
  call adios2_get(engine, "numbers", grid(2:2, :), ierr)
  call adios2_get(engine, numbers, particles(2:)%x, adios2_mode_deferred, ierr)
  call adios2_perform_gets(engine, ierr)
  print "(a, *(i3))", "got:", nint(line), nint(grid), nint(particles%x), nint(particles%y)
  grid = 0
  call pass_on(grid(1::2, 3:1:-1), puts=.false.)
  call adios2_get(engine, numbers, ys(:3), ierr)
  call adios2_perform_gets(engine, ierr)
  print "(a, *(i3))", "got:", nint(grid), nint(particles%x), nint(particles%y)
  call adios2_get(engine, numbers, back(1:2), ierr)
  print "(a, i2)", "no room:", ierr

  call adios2_inquire_variable(text, io, "text", ierr)
  do i = 0, 3
    call adios2_set_block_selection(text, int(i, int64), ierr)
    short = "#####"
    call adios2_get(engine, text, short, ierr)
    call adios2_get(engine, text, word, ierr=ierr)
    print "(5a)", "text: [", short, "] [", word, "]"
  end do
  call adios2_inquire_attribute(attribute, io, "odd", ierr)
  call adios2_attribute_data(line(2::2), attribute, ierr)
  print "(a, 3i3)", "odd:", nint(line(2::2))
  call adios2_attribute_data(line(1), attribute, ierr)
  print "(a, i2)", "no room:", ierr
  call adios2_inquire_attribute(attribute, io, "words", ierr)
  shorts = "#####"
  call adios2_attribute_data(shorts, attribute, ierr)
  print "(4a)", "words: [", shorts, "]"
  call adios2_close(engine, ierr)
  call adios2_finalize(adios, ierr)
  call adios2_finalize(adios, ierr)
  print "(a, i2)", "finalized twice:", ierr

contains

  ! Only at run time is it known whether `values` is contiguous.
  subroutine pass_on(values, puts)
    real, intent(inout) :: values(:, :)
    logical, intent(in) :: puts

    if (puts) then
      call adios2_put(engine, numbers, values, ierr)
    else
      call adios2_get(engine, numbers, values, ierr)
    end if
  end subroutine pass_on
end program arguments
