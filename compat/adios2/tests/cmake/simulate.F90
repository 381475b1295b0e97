! Each rank writes a column of T in two steps.
program simulate
  use, intrinsic :: iso_c_binding, only: c_int, c_int64_t
  use mpi
  use adios2
  implicit none (type, external)
  interface
    integer(c_int) function annotate(io) bind(C)
      import
      integer(c_int64_t), value :: io
    end function annotate
  end interface
  type(adios2_adios) :: adios
  type(adios2_io) :: io
  type(adios2_engine) :: engine
  type(adios2_variable) :: variable
  integer :: column(3), rank, ranks, step, ierr

  call MPI_Init(ierr)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierr)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, ierr)
  call adios2_init(adios, MPI_COMM_WORLD, ierr)
  call adios2_declare_io(io, adios, "heat", ierr)
  call adios2_define_variable(variable, io, "T", adios2_type_integer4, 2, &
    int([3, ranks], c_int64_t), int([0, rank], c_int64_t), int([3, 1], c_int64_t), .true., ierr)
  if (annotate(io%f2c) /= 0) error stop
  call adios2_open(engine, io, "heat.bp", adios2_mode_write, ierr)
  do step = 0, 1
    column = 100 * step + 10 * rank + [1, 2, 3]
    call adios2_begin_step(engine, ierr)
    call adios2_put(engine, variable, column, ierr)
    call adios2_end_step(engine, ierr)
  end do
  call adios2_close(engine, ierr)
  call adios2_finalize(adios, ierr)
  call MPI_Finalize(ierr)
end program simulate
