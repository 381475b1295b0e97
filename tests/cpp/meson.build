if not has_cpp or get_option('tests').disabled()
  subdir_done()
endif

# These programs run for an instant, and optimising them would take longer than all else.
quick_cpp = cpp17 + ['optimization=0']

test('cpp', executable('serial', 'serial.cpp', dependencies: stepwell_dep, override_options: quick_cpp))

if mpi_dep.found()
  executable(
    'scenes',
    'scenes.cpp',
    cpp_args: mpi_cpp_args,
    dependencies: stepwell_mpi_dep,
    override_options: quick_cpp,
  )
endif
