! Built against the installed library by scripts/check_install, with no word of MPI.
program serial
  use stepwell
  implicit none (type, external)
  type(sw_writer) :: writer
  call sw_open(writer, "installed.sw")
  call sw_begin_step(writer)
  call sw_write(writer, "x", 0.25)
  call sw_end_step(writer)
  call sw_close(writer)
end program serial
