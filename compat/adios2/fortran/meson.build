if not is_variable('stepwell_fortran_dep')
  subdir_done()
endif

# In the order in which they use each other.
adios2_fortran_sources = files(
  'constants.f90',
  'calls.f90',
  'handles.f90',
  'adios.f90',
  'engine.f90',
  'io.f90',
  'variable.f90',
)
# Expanded first, since Meson sees neither a change in an included file nor what that uses.
adios2_fortran_sources += custom_target(
  input: 'adios2.F90',
  output: 'adios2.f90',
  depend_files: 'typed.inc',
  command: [fc.cmd_array(), '-E', '@INPUT@', '-o', '@OUTPUT@'],
)
# These are compatible in source only, so they do not take the sonames of ADIOS2's.
adios2_fortran_options = {
  'include_directories': include_directories('../include'),
  'fortran_args': ['-std=f2018', '-ffree-line-length-none'],
  'override_options': ['optimization=1'],
  'soversion': soversion,
  'install': true,
  'install_dir': adios2_root / 'lib',
  'install_rpath': adios2_rpath,
}

adios2_fortran_lib = shared_library(
  'adios2_fortran',
  adios2_fortran_sources,
  'arguments.cpp',
  cpp_args: '-fvisibility=hidden',
  link_with: adios2_c_lib,
  dependencies: adios2_core_dep,
  kwargs: adios2_fortran_options,
)

if mpi_dep.found()
  shared_library(
    'adios2_fortran_mpi',
    'communicators.c',
    'mpi.f90',
    link_with: [adios2_fortran_lib, adios2_c_mpi_lib],
    dependencies: mpi_dep,
    kwargs: adios2_fortran_options,
  )
endif

# Meson cannot install the module file that the library's build makes. It holds all that it uses.
custom_target(
  input: adios2_fortran_sources,
  output: 'adios2.mod',
  command: [
    ['sh', '-c', '"$@" -J "$0" && mv "$0/adios2.mod" "$0/.."', '@PRIVATE_DIR@'],
    [fc.cmd_array(), '-fsyntax-only', '-ffree-line-length-none', '@INPUT@'],
  ],
  install: true,
  install_dir: adios2_root / 'include/adios2/fortran',
  install_tag: 'devel',
)
