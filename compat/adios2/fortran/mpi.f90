! The calls that take a communicator. They are a library apart, so serial programs need no MPI.
! allow(assumed-size)
submodule (sw_adios2_adios_calls) init_on_ranks
  implicit none (type, external)

  interface
    integer(c_int64_t) function sw_adios2_init_mpi(config_file, comm) bind(C)
      import
      character(kind=c_char), intent(in) :: config_file(*)
      integer(c_int), value :: comm
    end function sw_adios2_init_mpi
  end interface

contains

  module procedure init_mpi
    call init_config_mpi(adios, "", comm, ierr)
  end procedure init_mpi

  module procedure init_config_mpi
    adios%f2c = sw_adios2_init_mpi(c_text(config_file), comm)
    ierr = code_for(adios%f2c)
    adios%valid = ierr == 0
  end procedure init_config_mpi
end submodule init_on_ranks

! allow(assumed-size)
submodule (sw_adios2_engine_calls) open_on_ranks
  implicit none (type, external)

  interface
    integer(c_int64_t) function sw_adios2_open_mpi(io, name, mode, comm) bind(C)
      import
      integer(c_int64_t), value :: io
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int), value :: mode, comm
    end function sw_adios2_open_mpi
  end interface

contains

  module procedure open_mpi
    engine%f2c = sw_adios2_open_mpi(io%f2c, c_text(name), adios2_mode, comm)
    call describe_engine(engine, name, adios2_mode, ierr)
  end procedure open_mpi
end submodule open_on_ranks
