adios2_package = {
  'VERSION': adios2_version,
  'MPI': 'MPI' in adios2_features ? 'TRUE' : 'FALSE',
  'Fortran': 'FORTRAN' in adios2_features ? 'TRUE' : 'FALSE',
}

# As ADIOS2's does, adios2-config gives MPI's flags too. Where MPI is part of the compiler, there are none.
foreach variable, wrapper : {'MPICC': 'mpicc', 'MPICXX': 'mpicxx', 'MPIFC': 'mpifort'}
  shown = run_command('sh', '-c', '"${' + variable + f':-@wrapper@}" -show', check: false)
  adios2_package += {variable: shown.returncode() == 0 ? shown.stdout().strip().replace('\'', '') : ''}
endforeach

foreach name : ['adios2-config.cmake', 'adios2-config-version.cmake']
  configure_file(
    input: name + '.in',
    output: name,
    configuration: adios2_package,
    install_dir: adios2_root / 'lib/cmake/adios2',
    install_tag: 'devel',
  )
  # CMake takes ADIOS2_DIR for the very folder of these files. With links, the root will do too.
  install_symlink(
    name,
    pointing_to: 'lib/cmake/adios2' / name,
    install_dir: adios2_root,
    install_tag: 'devel',
  )
endforeach

configure_file(
  input: 'adios2-config.in',
  output: 'adios2-config',
  configuration: adios2_package,
  install_dir: adios2_root / 'bin',
  install_mode: 'rwxr-xr-x',
  install_tag: 'devel',
)
