numpy_include = run_command(
  python,
  '-c', 'import numpy; print(numpy.get_include())',
  check: true,
).stdout().strip()
numpy_dep = declare_dependency(
  # As a flag, because Meson refuses an absolute folder in the source tree, such as a .venv.
  compile_args: ['-isystem', numpy_include, '-DNPY_NO_DEPRECATED_API=NPY_1_7_API_VERSION'],
)

extensions = {'adios2': [adios2_core_dep]}
foreach name : [
  'array',
  'attribute_store',
  'batch',
  'buffer',
  'columns',
  'convert',
  'dataset',
  'elements',
  'guard',
  'many',
  'name_list',
  'reader',
  'samples',
  'selection',
  'series',
  'writer',
]
  extensions += {name: [stepwell_dep]}
endforeach
if mpi_dep.found()
  extensions += {'mpi': [stepwell_dep, stepwell_mpi_dep]}
endif

foreach name, needs : extensions
  python.extension_module(
    f'_@name@',
    f'_@name@.pyx',
    dependencies: [needs, numpy_dep],
    cython_args: ['-Xauto_pickle=False'],
    # The generated C is not ours to keep free of warnings, and gains nothing from more optimisation.
    c_args: '-w',
    cpp_args: '-w',
    override_options: [
      'optimization=1',
      'werror=false',
      'cython_language=' + (name == 'adios2' ? 'cpp' : 'c'),
    ],
    subdir: 'stepwell',
    install: true,
  )
endforeach

# Editors read the stubs, so those of public names are installed with the docstrings.
foreach name : ['array', 'convert', 'dataset', 'samples', 'series', 'writer']
  declarations = import('fs').exists(f'_@name@.pxd') ? [f'_@name@.pxd'] : []
  custom_target(
    input: [f'_@name@.pyi', f'_@name@.pyx', declarations],
    output: f'_@name@.pyi',
    command: [python, files('../document_stub.py'), '@OUTPUT@', '@INPUT@'],
    install: true,
    install_dir: package_folder,
    install_tag: 'python-runtime',
  )
endforeach

python.install_sources(
  '__init__.py',
  '_adios2.pyi',
  '_arrow.py',
  '_attribute_store.pyi',
  '_attributes.py',
  '_batch.pyi',
  '_casting.py',
  '_columns.pyi',
  '_deferral.py',
  '_dims.py',
  '_display.py',
  '_errors.py',
  '_fields.py',
  '_gather.py',
  '_guard.pyi',
  '_jpeg.py',
  '_mpi.pyi',
  '_open.py',
  '_orphans.py',
  '_parallel.py',
  '_picks.py',
  '_pieces.py',
  '_reader.pyi',
  '_records.py',
  '_rows.py',
  '_selection.pyi',
  '_sequences.py',
  '_table.py',
  '_times.py',
  '_types.py',
  'py.typed',
  subdir: 'stepwell',
)

foreach package : ['_bp', '_commands', '_export', '_images', '_meshes', '_plot', '_xarray', 'adios2', 'vtk']
  install_subdir(
    package,
    exclude_directories: '__pycache__',
    install_dir: package_folder,
    install_tag: 'python-runtime',
  )
endforeach
