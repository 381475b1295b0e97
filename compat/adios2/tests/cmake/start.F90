! Prints whether ADIOS2 starts, and whether the build asked for MPI.
program start
  use adios2
  implicit none (type, external)
  type(adios2_adios) :: adios
  integer :: ierr

  call adios2_init(adios, ierr)
#if ADIOS2_USE_MPI
  print "(l1, a)", adios%valid, " 1"
#else
  print "(l1, a)", adios%valid, " 0"
#endif
  call adios2_finalize(adios, ierr)
end program start
