! The calls on an adios2_adios. Those with a communicator are in mpi.f90.
module sw_adios2_adios_calls
  use sw_adios2_calls
  use sw_adios2_constants
  use sw_adios2_handles
  implicit none (type, external)
  private
  public :: adios2_init, adios2_finalize, adios2_declare_io, adios2_at_io, adios2_remove_io
  public :: adios2_define_operator, adios2_inquire_operator, adios2_remove_all_ios
  public :: adios2_flush_all, adios2_enter_computation_block, adios2_exit_computation_block

  interface adios2_init
    module procedure init, init_config

    module subroutine init_mpi(adios, comm, ierr)
      type(adios2_adios), intent(out) :: adios
      integer, intent(in) :: comm
      integer, intent(out) :: ierr
    end subroutine init_mpi

    module subroutine init_config_mpi(adios, config_file, comm, ierr)
      type(adios2_adios), intent(out) :: adios
      character(len=*), intent(in) :: config_file
      integer, intent(in) :: comm
      integer, intent(out) :: ierr
    end subroutine init_config_mpi
  end interface adios2_init

contains

  subroutine init(adios, ierr)
    type(adios2_adios), intent(out) :: adios
    integer, intent(out) :: ierr

    call init_config(adios, "", ierr)
  end subroutine init

  subroutine init_config(adios, config_file, ierr)
    type(adios2_adios), intent(out) :: adios
    character(len=*), intent(in) :: config_file
    integer, intent(out) :: ierr

    adios%f2c = c_init_config_glue_serial(c_text(config_file), c_text("Fortran"))
    ierr = code_for(adios%f2c)
    adios%valid = ierr == 0
  end subroutine init_config

  subroutine adios2_finalize(adios, ierr)
    type(adios2_adios), intent(inout) :: adios
    integer, intent(out) :: ierr

    ierr = c_finalize(adios%f2c)
    adios = adios2_adios()
  end subroutine adios2_finalize

  subroutine adios2_declare_io(io, adios, io_name, ierr)
    type(adios2_io), intent(inout) :: io
    type(adios2_adios), intent(in) :: adios
    character(len=*), intent(in) :: io_name
    integer, intent(out) :: ierr

    io%f2c = c_declare_io(adios%f2c, c_text(io_name))
    call describe_io(io, ierr)
  end subroutine adios2_declare_io

  subroutine adios2_at_io(io, adios, io_name, ierr)
    type(adios2_io), intent(out) :: io
    type(adios2_adios), intent(in) :: adios
    character(len=*), intent(in) :: io_name
    integer, intent(out) :: ierr

    io%f2c = c_at_io(adios%f2c, c_text(io_name))
    call describe_io(io, ierr)
  end subroutine adios2_at_io

  subroutine adios2_remove_io(result, adios, name, ierr)
    logical, intent(out) :: result
    type(adios2_adios), intent(in) :: adios
    character(len=*), intent(in) :: name
    integer, intent(out) :: ierr
    integer :: found

    found = 0
    ierr = c_remove_io(found, adios%f2c, c_text(name))
    result = found /= 0
  end subroutine adios2_remove_io

  subroutine adios2_define_operator(op, adios, op_name, op_type, ierr)
    type(adios2_operator), intent(out) :: op
    type(adios2_adios), intent(in) :: adios
    character(len=*), intent(in) :: op_name, op_type
    integer, intent(out) :: ierr

    op%f2c = c_define_operator(adios%f2c, c_text(op_name), c_text(op_type))
    call describe_operator(op, op_name, ierr)
  end subroutine adios2_define_operator

  subroutine adios2_inquire_operator(op, adios, op_name, ierr)
    type(adios2_operator), intent(out) :: op
    type(adios2_adios), intent(in) :: adios
    character(len=*), intent(in) :: op_name
    integer, intent(out) :: ierr

    op%f2c = c_inquire_operator(adios%f2c, c_text(op_name))
    call describe_operator(op, op_name, ierr)
  end subroutine adios2_inquire_operator

  subroutine adios2_remove_all_ios(adios, ierr)
    type(adios2_adios), intent(in) :: adios
    integer, intent(out) :: ierr

    ierr = c_remove_all_ios(adios%f2c)
  end subroutine adios2_remove_all_ios

  subroutine adios2_flush_all(adios, ierr)
    type(adios2_adios), intent(in) :: adios
    integer, intent(out) :: ierr

    ierr = c_flush_all(adios%f2c)
  end subroutine adios2_flush_all

  subroutine adios2_enter_computation_block(adios, ierr)
    type(adios2_adios), intent(in) :: adios
    integer, intent(out) :: ierr

    ierr = c_enter_computation_block(adios%f2c)
  end subroutine adios2_enter_computation_block

  subroutine adios2_exit_computation_block(adios, ierr)
    type(adios2_adios), intent(in) :: adios
    integer, intent(out) :: ierr

    ierr = c_exit_computation_block(adios%f2c)
  end subroutine adios2_exit_computation_block
end module sw_adios2_adios_calls
