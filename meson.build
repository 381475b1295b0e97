project(
  'stepwell',
  'c',
  version: '0.1.0',
  license: 'Apache-2.0',
  meson_version: '>=1.1',
  default_options: ['c_std=c11', 'warning_level=3', 'buildtype=release', 'default_library=both'],
)

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  cc.get_supported_arguments('-Wshadow', '-Wstrict-prototypes', '-Wformat=2', '-Wvla'),
  language: 'c',
)

public_include = include_directories('include')
mpi_dep = dependency('mpi', language: 'c', required: get_option('mpi'))

subdir('engines')
subdir('lib')
subdir('examples/heat')
subdir('engines/hdf5')
subdir('examples/engine')
subdir('bench/flatness')
subdir('bench/scaling')
subdir('tests')
subdir('mpi_tests')
subdir('tests/faults')
subdir('tests/limited')
subdir('fuzz')
subdir('python')
subdir('tools')
subdir('bench')
