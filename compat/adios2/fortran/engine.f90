! The calls on an adios2_engine, but for puts and gets. That with a communicator is in mpi.f90.
module sw_adios2_engine_calls
  use sw_adios2_calls
  use sw_adios2_constants
  use sw_adios2_handles
  implicit none (type, external)
  private
  public :: adios2_open, adios2_begin_step, adios2_close, adios2_current_step, adios2_steps
  public :: adios2_end_step, adios2_perform_puts, adios2_perform_gets, adios2_perform_data_write
  public :: adios2_flush, adios2_lock_writer_definitions, adios2_lock_reader_selections

  interface adios2_open
    module procedure open_engine

    module subroutine open_mpi(engine, io, name, adios2_mode, comm, ierr)
      type(adios2_engine), intent(out) :: engine
      type(adios2_io), intent(in) :: io
      character(len=*), intent(in) :: name
      integer, intent(in) :: adios2_mode, comm
      integer, intent(out) :: ierr
    end subroutine open_mpi
  end interface adios2_open

  interface adios2_begin_step
    module procedure begin, begin_with_mode, begin_with_status
  end interface adios2_begin_step

contains

  subroutine open_engine(engine, io, name, adios2_mode, ierr)
    type(adios2_engine), intent(out) :: engine
    type(adios2_io), intent(in) :: io
    character(len=*), intent(in) :: name
    integer, intent(in) :: adios2_mode
    integer, intent(out) :: ierr

    engine%f2c = c_open(io%f2c, c_text(name), adios2_mode)
    call describe_engine(engine, name, adios2_mode, ierr)
  end subroutine open_engine

  subroutine adios2_close(engine, ierr)
    type(adios2_engine), intent(inout) :: engine
    integer, intent(out) :: ierr

    ierr = c_close(engine%f2c)
    engine = adios2_engine(engine%f2c)
  end subroutine adios2_close

  subroutine begin(engine, ierr)
    type(adios2_engine), intent(in) :: engine
    integer, intent(out) :: ierr

    call begin_with_mode(engine, &
      merge(adios2_step_mode_read, adios2_step_mode_append, engine%mode == adios2_mode_read), ierr)
  end subroutine begin

  subroutine begin_with_mode(engine, step_mode, ierr)
    type(adios2_engine), intent(in) :: engine
    integer, intent(in) :: step_mode
    integer, intent(out) :: ierr
    integer :: status

    call begin_with_status(engine, step_mode, -1.0, status, ierr)
  end subroutine begin_with_mode

  subroutine begin_with_status(engine, step_mode, timeout_seconds, status, ierr)
    type(adios2_engine), intent(in) :: engine
    integer, intent(in) :: step_mode
    real(c_float), intent(in) :: timeout_seconds
    integer, intent(out) :: status, ierr

    ierr = c_begin_step(engine%f2c, step_mode, timeout_seconds, status)
  end subroutine begin_with_status

  subroutine adios2_current_step(current_step, engine, ierr)
    integer(c_int64_t), intent(out) :: current_step
    type(adios2_engine), intent(in) :: engine
    integer, intent(out) :: ierr

    current_step = -1
    ierr = c_current_step(current_step, engine%f2c)
  end subroutine adios2_current_step

  subroutine adios2_steps(steps, engine, ierr)
    integer(c_int64_t), intent(out) :: steps
    type(adios2_engine), intent(in) :: engine
    integer, intent(out) :: ierr

    steps = -1
    ierr = c_steps(steps, engine%f2c)
  end subroutine adios2_steps

  subroutine adios2_end_step(engine, ierr)
    type(adios2_engine), intent(in) :: engine
    integer, intent(out) :: ierr

    ierr = c_end_step(engine%f2c)
  end subroutine adios2_end_step

  subroutine adios2_perform_puts(engine, ierr)
    type(adios2_engine), intent(in) :: engine
    integer, intent(out) :: ierr

    ierr = c_perform_puts(engine%f2c)
  end subroutine adios2_perform_puts

  subroutine adios2_perform_gets(engine, ierr)
    type(adios2_engine), intent(in) :: engine
    integer, intent(out) :: ierr

    ierr = c_perform_gets(engine%f2c)
  end subroutine adios2_perform_gets

  subroutine adios2_perform_data_write(engine, ierr)
    type(adios2_engine), intent(in) :: engine
    integer, intent(out) :: ierr

    ierr = c_perform_data_write(engine%f2c)
  end subroutine adios2_perform_data_write

  subroutine adios2_flush(engine, ierr)
    type(adios2_engine), intent(in) :: engine
    integer, intent(out) :: ierr

    ierr = c_flush(engine%f2c)
  end subroutine adios2_flush

  subroutine adios2_lock_writer_definitions(engine, ierr)
    type(adios2_engine), intent(in) :: engine
    integer, intent(out) :: ierr

    ierr = c_lock_writer_definitions(engine%f2c)
  end subroutine adios2_lock_writer_definitions

  subroutine adios2_lock_reader_selections(engine, ierr)
    type(adios2_engine), intent(in) :: engine
    integer, intent(out) :: ierr

    ierr = c_lock_reader_selections(engine%f2c)
  end subroutine adios2_lock_reader_selections
end module sw_adios2_engine_calls
