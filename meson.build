project(
  'stepwell',
  'c',
  version: '1.0.0',
  license: 'Apache-2.0',
  meson_version: '>=1.3',
  default_options: [
    'c_std=c11',
    'cpp_std=c++17',
    'warning_level=3',
    'buildtype=release',
    'default_library=both',
    'pkgconfig.relocatable=true',
  ],
)

cc = meson.get_compiler('c')
fs = import('fs')
add_project_arguments(
  '-D_GNU_SOURCE',
  cc.get_supported_arguments('-Wshadow', '-Wstrict-prototypes', '-Wformat=2', '-Wvla'),
  language: 'c',
)
# Meson leaves these checks out of a wheel. With them, it has the very code that build/ has.
add_project_arguments('-D_GLIBCXX_ASSERTIONS=1', language: 'cpp')

# Of both libraries. It rises only if programs that were linked before would break.
soversion = 1

public_include = include_directories('include')
subdir('install/prerequisites')
mpi_dep = dependency('mpi', language: 'c', required: get_option('mpi'))

subdir('compat')
subdir('engines')
subdir('lib')
subdir('engines/bp')
subdir('engines/hdf5')
subdir('tools')

if not get_option('python')
  subdir('fortran')
endif
drop_in = get_option('adios2').require(
  has_cpp and sqlite_dep.found(),
  error_message: 'the drop-in ADIOS2 needs a C++ compiler and SQLite',
)
if drop_in.allowed() or get_option('python')
  subdir('compat/adios2')
endif
subdir('python')

summary(
  {'MPI': mpi_dep.found(), 'HDF5': is_variable('hdf5_engine'), 'JPEG': turbojpeg_dep.found(), 'S3 and HTTP': has_http},
  bool_yn: true,
)

# A wheel holds nothing of the rest.
if get_option('python')
  subdir_done()
endif

summary('Drop-in ADIOS2', drop_in.allowed(), bool_yn: true)
summary('Fortran', is_variable('stepwell_fortran_dep'), bool_yn: true)

subdir('include')
subdir('install')
subdir('examples/heat')
subdir('examples/gray_scott')
subdir('examples/engine')
subdir('bench/flatness')
subdir('bench/scaling')
subdir('tests')
subdir('mpi_tests')
subdir('tests/cpp')
subdir('fortran/tests')
subdir('tests/faults')
subdir('tests/limited')
subdir('fuzz')
subdir('bench')
subdir('bench/bindings')
