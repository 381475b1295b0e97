# The C files read gfortran's descriptors, which are right from its version 12 on.
wanted = get_option('fortran')
if not add_languages('fortran', native: false, required: wanted)
  subdir_done()
endif
fc = meson.get_compiler('fortran')
if not wanted.require(
  fc.get_id() == 'gcc' and fc.version().version_compare('>=12'),
  error_message: 'the Fortran module needs gfortran 12 or later',
).allowed()
  subdir_done()
endif

# The C compiler may have another version of this header, or none.
header = 'ISO_Fortran_binding.h'
configure_file(
  input: run_command(fc.cmd_array(), f'-print-file-name=include/@header@', check: true).stdout().strip(),
  output: header,
  copy: true,
)

fortran_lib = library(
  'stepwell-fortran',
  'arguments.c',
  'buffer.c',
  'failure.c',
  'open.c',
  'read.c',
  'stepwell.f90',
  'write.c',
  fortran_args: '-std=f2018',
  c_args: [core_flags, '-fvisibility=hidden'],
  dependencies: stepwell_dep,
  soversion: soversion,
  install: true,
  install_rpath: '$ORIGIN',
)
fortran_libs = [fortran_lib]
if mpi_dep.found()
  fortran_libs = [
    library(
      'stepwell-fortran-mpi',
      'mpi.c',
      link_with: fortran_lib,
      dependencies: stepwell_mpi_dep,
      gnu_symbol_visibility: 'hidden',
      soversion: soversion,
      install: true,
      install_rpath: '$ORIGIN',
    ),
    fortran_lib,
  ]
endif

# Meson cannot install the module file that the library's build makes. This one has its own folder,
# because pkg-config leaves out -I/usr/include, and gfortran does not look there.
fortran_module = custom_target(
  input: 'stepwell.f90',
  output: 'stepwell.mod',
  command: [fc.cmd_array(), '-fsyntax-only', '-J', '@OUTDIR@', '@INPUT@'],
  install: true,
  install_dir: get_option('includedir') / 'stepwell-fortran',
  install_tag: 'devel',
)
stepwell_fortran_dep = declare_dependency(link_with: fortran_libs, sources: fortran_module)

pkgconfig.generate(
  name: 'stepwell-fortran',
  description: 'Stepwell for Fortran',
  libraries: fortran_libs,
  subdirs: 'stepwell-fortran',
)

# Only the example and the tests use MPI's Fortran modules, which may be another compiler's.
fortran_mpi_dep = dependency('mpi', language: 'fortran', required: false)
has_mpi_f08 = mpi_dep.found() and fc.compiles(
  'use mpi_f08\nend',
  name: 'mpi_f08',
  dependencies: fortran_mpi_dep,
)
assert(
  has_mpi_f08 or not (wanted.enabled() and get_option('mpi').enabled() and get_option('tests').enabled()),
  'the Fortran tests need the module mpi_f08',
)
