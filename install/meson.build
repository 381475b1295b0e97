# What only an installation needs: the CMake package and the man page.

libdir = get_option('prefix') / get_option('libdir')
cmake_values = {
  'VERSION': meson.project_version(),
  'INCLUDEDIR': fs.relative_to(get_option('prefix') / get_option('includedir'), libdir),
  'KIND': get_option('default_library') == 'static' ? 'STATIC' : 'SHARED',
  'SUFFIX': get_option('default_library') == 'static' ? 'a' : f'so.@soversion@',
  'HAS_MPI': mpi_dep.found().to_string('TRUE', 'FALSE'),
  'HAS_FORTRAN': is_variable('stepwell_fortran_dep').to_string('TRUE', 'FALSE'),
  'MPI_DEFINITIONS': ';'.join(mpi_definitions),
}
foreach name : ['stepwell-config.cmake', 'stepwell-config-version.cmake']
  configure_file(
    input: f'@name@.in',
    output: name,
    configuration: cmake_values,
    format: 'cmake@',
    install_dir: get_option('libdir') / 'cmake' / 'stepwell',
    install_tag: 'devel',
  )
endforeach

if meson.can_run_host_binaries()
  custom_target(
    output: 'stepwell.1',
    command: [find_program('python3'), files('man_page.py'), stepwell_command],
    capture: true,
    install: true,
    install_dir: get_option('mandir') / 'man1',
    install_tag: 'man',
  )
endif
