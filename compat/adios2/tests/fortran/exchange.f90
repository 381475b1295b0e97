! Prints the array "rows" of in.bp, and a piece of it. Writes "columns" to out.bp, in two blocks.
program exchange
  use, intrinsic :: iso_fortran_env, only: int16, int64
  use adios2
  implicit none (type, external)
  type(adios2_adios) :: adios
  type(adios2_io) :: io
  type(adios2_engine) :: engine
  type(adios2_variable) :: variable
  type(adios2_attribute) :: attribute
  integer(int64), allocatable :: lengths(:)
  integer(int64) :: i, j, k
  integer(int16), allocatable :: rows(:, :, :)
  integer(int16) :: columns(2, 3, 4), piece(2)
  character(len=12) :: text
  integer :: ierr, ndims

  call adios2_init(adios, ierr)
  call adios2_declare_io(io, adios, "in", ierr)
  call adios2_open(engine, io, "in.bp", adios2_mode_readRandomAccess, ierr)
  call adios2_inquire_variable(variable, io, "rows", ierr)
  call adios2_variable_shape(lengths, ndims, variable, ierr)
  call adios2_allocate(rows, lengths, ierr)
  call adios2_get(engine, variable, rows, ierr)
  call adios2_set_selection(variable, 3, int([3, 1, 1], int64), int([1, 2, 1], int64), ierr)
  call adios2_get(engine, variable, piece, ierr)
  text = ""
  call adios2_get(engine, "text", text, ierr)
  call adios2_close(engine, ierr)
  print "(*(i0, :, 1x))", lengths
  print "(*(i0, :, 1x))", rows
  print "(*(i0, :, 1x))", piece
  print "(3a)", "[", text, "]"

  do concurrent (i = 1:2, j = 1:3, k = 1:4)
    columns(i, j, k) = int(100 * i + 10 * j + k, int16)
  end do
  call adios2_declare_io(io, adios, "out", ierr)
  call adios2_open(engine, io, "out.bp", adios2_mode_write, ierr)
  call adios2_define_variable(variable, io, "columns", adios2_type_integer2, 3, &
    shape(columns, int64), int([0, 0, 0], int64), shape(columns, int64), .false., ierr)
  do i = 1, 2
    call adios2_set_selection(variable, 3, [i - 1, 0_int64, 0_int64], int([1, 3, 4], int64), ierr)
    call adios2_put(engine, variable, columns(i:i, :, :), adios2_mode_sync, ierr)
  end do
  call adios2_define_attribute(attribute, io, "axes", ["x  ", "yy ", "zzz"], 3, "columns", ierr)
  call adios2_define_variable(variable, io, "text", adios2_type_string, ierr)
  call adios2_put(engine, variable, text, ierr)
  call adios2_close(engine, ierr)
  call adios2_finalize(adios, ierr)
end program exchange
