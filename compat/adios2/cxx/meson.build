# The functions only pass their arguments on, for 17 types. These halve the time to compile them.
adios2_cxx_overrides = ['unity=on', 'unity_size=8', 'b_lundef=false']
if get_option('optimization') in ['2', '3']
  adios2_cxx_overrides += 'optimization=1'
endif

adios2_cxx_options = {
  'include_directories': '../include',
  'override_options': adios2_cxx_overrides,
  'cpp_args': '-fno-semantic-interposition',
  'link_args': '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map',
  'link_depends': 'exports.map',
  'version': adios2_version,
  'soversion': adios2_soversion,
  'install': true,
  'install_dir': adios2_root / 'lib',
  'install_rpath': adios2_rpath,
}

adios2_cxx_lib = shared_library(
  'adios2_cxx',
  'engine.cpp',
  'fstream.cpp',
  'group.cpp',
  'io.cpp',
  'refused.cpp',
  'types.cpp',
  'variable.cpp',
  dependencies: adios2_core_dep,
  kwargs: adios2_cxx_options,
)

if mpi_dep.found()
  adios2_cxx_mpi_lib = shared_library(
    'adios2_cxx_mpi',
    'mpi.cpp',
    dependencies: [
      adios2_core_dep,
      stepwell_mpi_dep,
      declare_dependency(compile_args: ('-D' + ' -D'.join(mpi_definitions)).split()),
    ],
    link_with: adios2_cxx_lib,
    kwargs: adios2_cxx_options,
  )
endif

install_data('../include/adios2.h', install_dir: adios2_root / 'include', install_tag: 'devel')
foreach folder : ['common', 'cxx']
  install_subdir(
    '../include/adios2' / folder,
    exclude_files: ['meson.build', 'ADIOSConfig.h.in'],
    install_dir: adios2_root / 'include/adios2',
    install_tag: 'devel',
  )
endforeach
foreach name : 'ADIOS ADIOSView Attribute Engine Group IO Operator Query Types Variable VariableNT fstream/ADIOS2fstream'.split()
  install_data(
    '../include/adios2/cxx11/old_name.h',
    rename: name + '.h',
    install_dir: adios2_root / 'include/adios2/cxx11',
    install_tag: 'devel',
  )
endforeach
