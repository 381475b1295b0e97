if not has_cpp
  subdir_done()
endif

with_fortran = is_variable('stepwell_fortran_dep')
bindings = executable(
  'bindings',
  'main.c',
  'steps.cpp',
  with_fortran ? 'steps.f90' : [],
  c_args: with_fortran ? '-DWITH_FORTRAN' : [],
  dependencies: [stepwell_dep, get_variable('stepwell_fortran_dep', [])],
  override_options: cpp17,
)

# The program compares what each binding stored.
test('bench-bindings', bindings, args: [meson.current_build_dir() / 'steps.sw', '3', '1'])
