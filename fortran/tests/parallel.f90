! The module on any number of ranks, with both kinds of communicator. It writes in the current
! folder. With the argument "fail", the last rank makes a mistake and asks for no status.
program parallel
  use, intrinsic :: iso_fortran_env, only: int64
  use checks, only: expect, expect_failure
  use mpi_f08
  use stepwell
  implicit none (type, external)

  type(sw_writer) :: writer
  type(sw_reader) :: reader
  integer :: rank, ranks, status
  character(len=4) :: argument

  call sw_open_mpi(writer, MPI_COMM_WORLD, "early.sw", status=status)
  call expect_failure(status, SW_E_COMM, "between MPI_Init and MPI_Finalize")
  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)

  call sw_open_mpi(writer, MPI_COMM_WORLD, "typed.sw")
  call get_command_argument(1, argument)
  if (argument == "fail" .and. rank == ranks - 1) call sw_write(writer, "outside", 1)
  call write_parts()
  call sw_open_mpi(reader, MPI_COMM_WORLD, "typed.sw")
  call read_parts()
  call with_integers()
  call halves()
  call bad_opens()
  if (ranks > 1) call disagreements()
  call MPI_Finalize()

contains

  subroutine with_integers()
    use mpi, only: world => MPI_COMM_WORLD
    call sw_open_mpi(writer, world, "integer.sw")
    call write_parts()
    call sw_open_mpi(reader, world, "integer.sw")
    call read_parts()
  end subroutine with_integers

  ! The field is split along its first dimension, and on three ranks or more, some have none of it.
  subroutine write_parts()
    integer :: first, count, i, j, k, row
    integer, allocatable :: padded(:, :, :)
    call sw_split(2, ranks, rank, first, count)
    allocate (padded(first - 1:first + count, 0:4, 0:5), source=-1)
    do concurrent (i = first:first + count - 1, j = 1:3, k = 1:4)
      padded(i, j, k) = i + 2 * (j - 1) + 6 * (k - 1)
    end do
    call sw_begin_step(writer)
    call sw_write(writer, "field", padded(first:first + count - 1, 1:3, 1:4), [2, 3, 4], &
                  [first, 1, 1])
    call sw_write(writer, "rows", spread([rank, -rank], 2, rank + 1), layout=SW_JOINED)
    call sw_write(writer, "own", [rank], layout=SW_LOCAL)
    call sw_write(writer, "same", "on all ranks")
    call sw_end_step(writer)
    call sw_first_row(writer, "rows", row)
    call expect(row == rank * (rank + 1) / 2, "the first row")
    call sw_close(writer)
  end subroutine write_parts

  subroutine read_parts()
    integer :: field(2, 3, 4), own(1), i, j
    integer, allocatable :: rows(:, :)
    call sw_read(reader, "field", field)
    call expect(all(reshape(field, [24]) == [(i, i = 1, 24)]), "the field")
    call sw_load(reader, "rows", rows)
    call expect(all(rows(2, :) == [((-i, j = 0, i), i = 0, ranks - 1)]), "the rows")
    call sw_read(reader, "own", own, block=rank)
    call expect(own(1) == rank, "a rank's block")
    call sw_close(reader)
  end subroutine read_parts

  subroutine halves()
    type(MPI_Comm) :: half
    integer :: members, blocks
    character(len=:), allocatable :: path
    path = "half" // achar(iachar("0") + mod(rank, 2)) // ".sw"
    call MPI_Comm_split(MPI_COMM_WORLD, mod(rank, 2), 0, half)
    call MPI_Comm_size(half, members)
    call sw_open_mpi(writer, half, path)
    call sw_begin_step(writer)
    call sw_write(writer, "rank", rank, layout=SW_LOCAL)
    call sw_end_step(writer)
    call sw_close(writer)
    call sw_open_mpi(reader, half%MPI_VAL, path)
    call sw_inquire(reader, "rank", blocks=blocks)
    call expect(blocks == members, "a block from each member")
    call sw_close(reader)
    call MPI_Comm_free(half)
  end subroutine halves

  subroutine bad_opens()
    call sw_open_mpi(writer, 0_int64, "bad.sw", status=status)
    call expect_failure(status, SW_E_ARGUMENT, "comm must be an integer or type(MPI_Comm)")
    call sw_open_mpi(writer, MPI_COMM_NULL, "bad.sw", status=status)
    call expect_failure(status, SW_E_ARGUMENT, "the communicator is null")
    call sw_open_mpi(writer, MPI_COMM_WORLD, "bad.sw", restart_at=merge(-1, 0, rank == ranks - 1), &
                     status=status)
    call expect_failure(status, SW_E_ARGUMENT, "restart_at is -1")
  end subroutine bad_opens

  subroutine disagreements()
    call sw_open_mpi(writer, MPI_COMM_WORLD, "disagreements.sw")
    call sw_begin_step(writer)
    call sw_write(writer, "x", 1, [merge(7, 8, rank == 0), 2], [rank + 1, 1], [1, 1])
    call sw_end_step(writer, status)
    call expect_failure(status, SW_E_MISMATCH, "rank 0 put int32 of shape (7, 2) and rank 1 " // &
                        "put int32 of shape (8, 2)")
    call sw_begin_step(writer)
    if (rank == 1) then
      call sw_cancel_step(writer, "diverged at (1, 2)  ")
    else
      call sw_end_step(writer, status)
      call expect_failure(status, SW_E_CANCELLED, '"diverged at (1, 2)"')
    end if
    call sw_close(writer)
  end subroutine disagreements

end program parallel
