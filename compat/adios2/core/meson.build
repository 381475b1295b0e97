adios2_core_lib = shared_library(
  'stepwell-adios2',
  'adios.cpp',
  'arrays.cpp',
  'attribute.cpp',
  'due_attributes.cpp',
  'engine.cpp',
  'gets.cpp',
  'old_bp.cpp',
  'puts.cpp',
  'reader.cpp',
  'scratch.cpp',
  'settings.cpp',
  'step_choice.cpp',
  'stored_attributes.cpp',
  'terms.cpp',
  'variable.cpp',
  'writer.cpp',
  dependencies: [stepwell_dep, required_deps['libcjson'], sqlite_dep],
  # As in a wheel. sqlite3.h heeds it, so without it ccache would compile these files twice.
  cpp_args: '-DNDEBUG',
  gnu_symbol_visibility: 'inlineshidden',
  soversion: soversion,
  install: true,
  install_rpath: '$ORIGIN',
)
# Its headers are named as in "core/adios.hpp".
adios2_core_dep = declare_dependency(
  link_with: adios2_core_lib,
  dependencies: stepwell_dep,
  include_directories: '..',
)
