! Heat spreading through a plate whose top edge is kept hot. It gives the same bits as heat.c, and
! either can restart from the other. Here T(column, row) is what C and Python call T[row][column].
!
!     mpifort heat.f90 -o heat $(pkg-config --cflags --libs stepwell-fortran)
!     mpirun -n 4 ./heat --steps 50 plate.sw [io.json]
!     mpirun -n 3 ./heat --steps 80 --restart plate.sw [io.json]
!
! No call asks for a status, so any failure prints its message and stops the job.
program heat
  use, intrinsic :: iso_fortran_env, only: error_unit, int64, real64
  use mpi_f08
  use stepwell
  implicit none (type, external)

  real(real64), parameter :: hot = 400, cold = 280
  real(real64), parameter :: diffusion = 0.125_real64 ! per iteration; at most 0.25 is stable
  integer, parameter :: iterations_per_step = 20

  character(len=4096) :: path, config
  integer :: rows, columns, steps
  logical :: restart

  type(MPI_Comm) :: comm
  integer :: rank, ranks, first_row, own_rows
  real(real64), allocatable :: t(:, :) ! this rank's rows, inside a border of ghost cells
  integer(int64) :: iteration

  call MPI_Init()
  call find_own_ranks()
  call read_arguments()
  if (restart) then
    call restore_plate()
  else
    call make_cold_plate()
  end if
  call simulate()
  call MPI_Finalize()

contains

  ! ---- The simulation ----

  subroutine make_cold_plate()
    if (rows < ranks) call die("each rank needs at least one row")
    call sw_split(rows, ranks, rank, first_row, own_rows)
    allocate (t(0:columns + 1, 0:own_rows + 1), source=cold)
    if (rank == 0) t(:, 0) = hot
    iteration = 0
  end subroutine make_cold_plate

  subroutine iterate()
    integer :: above, below
    above = merge(rank - 1, MPI_PROC_NULL, rank > 0)
    below = merge(rank + 1, MPI_PROC_NULL, rank < ranks - 1)
    call MPI_Sendrecv(t(:, 1), size(t, 1), MPI_REAL8, above, 0, t(:, own_rows + 1), size(t, 1), &
                      MPI_REAL8, below, 0, comm, MPI_STATUS_IGNORE)
    call MPI_Sendrecv(t(:, own_rows), size(t, 1), MPI_REAL8, below, 0, t(:, 0), size(t, 1), &
                      MPI_REAL8, above, 0, comm, MPI_STATUS_IGNORE)
    ! The parentheses fix the order of the sums, and with it the last bits.
    associate (m => columns, n => own_rows)
      t(1:m, 1:n) = t(1:m, 1:n) + diffusion * ((((t(1:m, 0:n - 1) + t(1:m, 2:n + 1)) &
                    + t(0:m - 1, 1:n)) + t(2:m + 1, 1:n)) - 4 * t(1:m, 1:n))
    end associate
    iteration = iteration + 1
  end subroutine iterate

  ! ---- Input and output ----

  ! The plate as of the last step.
  subroutine restore_plate()
    type(sw_reader) :: reader
    integer :: plate(2)
    integer(int64) :: step
    call sw_open_mpi(reader, comm, path, config=config)
    call sw_inquire(reader, "T", shape=plate, found_step=step)
    columns = plate(1)
    rows = plate(2)
    call make_cold_plate()
    call sw_read(reader, "T", t(1:columns, 1:own_rows), step, start=[1, first_row])
    call sw_read(reader, "iteration", iteration, step)
    call sw_close(reader)
  end subroutine restore_plate

  subroutine simulate()
    type(sw_writer) :: writer
    type(sw_variable) :: temperature
    integer(int64) :: first, last
    integer :: i
    call sw_open_mpi(writer, comm, path, merge(SW_APPEND, SW_REPLACE, restart), config=config)
    first = sw_step(writer)
    ! The step just read may have been taken back by restart_at, or lost in a power cut.
    if (iteration /= first * iterations_per_step) then
      call die("the dataset now ends at an earlier step; restart again to continue from there")
    end if
    call sw_define(writer, temperature, "T", SW_FLOAT64, [columns, rows])
    call sw_set_attribute(writer, "units", "K", temperature)
    call sw_set_attribute(writer, "title", "Heat in a plate")
    do while (sw_step(writer) < steps)
      do i = 1, iterations_per_step
        call iterate()
      end do
      call sw_begin_step(writer)
      call sw_put(writer, temperature, t(1:columns, 1:own_rows), start=[1, first_row])
      call sw_write(writer, "iteration", iteration)
      call sw_end_step(writer)
    end do
    last = sw_step(writer)
    call sw_close(writer)
    if (rank == 0) print "(2a, i0, a, i0, a)", trim(path), ": wrote ", last - first, " of its ", &
      last, " steps"
  end subroutine simulate

  ! ---- The job and its command line ----

  ! The job may run other programs too, such as a reader: mpirun -n 4 A : -n 2 B.
  subroutine find_own_ranks()
    integer(MPI_ADDRESS_KIND) :: number
    logical :: known
    call MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_APPNUM, number, known)
    if (.not. known) number = 0
    call MPI_Comm_split(MPI_COMM_WORLD, int(number), 0, comm)
    call MPI_Comm_rank(comm, rank)
    call MPI_Comm_size(comm, ranks)
  end subroutine find_own_ranks

  subroutine read_arguments()
    character(len=len(path)) :: word
    integer :: at
    path = ""
    config = ""
    rows = 256
    columns = 256
    steps = 50
    restart = .false.
    at = 0
    do while (at < command_argument_count())
      at = at + 1
      call get_command_argument(at, word)
      if (word == "--rows") then
        call read_number(at, rows)
      else if (word == "--columns") then
        call read_number(at, columns)
      else if (word == "--steps") then
        call read_number(at, steps)
      else if (word == "--restart") then
        restart = .true.
      else if (word(1:1) == "-" .or. config /= "") then
        call show_usage()
      else if (path == "") then
        path = word
      else
        config = word
      end if
    end do
    if (path == "") call show_usage()
  end subroutine read_arguments

  subroutine read_number(at, number)
    integer, intent(inout) :: at
    integer, intent(out) :: number
    character(len=8) :: word
    integer :: failure
    at = at + 1
    call get_command_argument(at, word, status=failure)
    if (failure /= 0 .or. word == "" .or. verify(trim(word), "0123456789") > 0) call show_usage()
    read (word, *) number
    if (number < 1) call show_usage()
  end subroutine read_number

  subroutine show_usage()
    if (rank == 0) write (error_unit, "(a)") &
      "usage: heat [--rows N] [--columns N] [--steps N] [--restart] DATASET [PARAMETER_FILE]"
    call MPI_Finalize()
    stop 2, quiet=.true.
  end subroutine show_usage

  subroutine die(message)
    character(len=*), intent(in) :: message
    write (error_unit, "(2a)") "heat: ", message
    call MPI_Abort(MPI_COMM_WORLD, 1)
  end subroutine die

end program heat
