adios2_features = ['BP3', 'BP4', 'BP5', 'SST', 'BLOSC2', 'BZIP2', 'PNG', 'MGARD', 'SZ', 'ZFP']
adios2_features += mpi_dep.found() ? ['MPI'] : []
adios2_features += is_variable('hdf5_engine') ? ['HDF5'] : []
adios2_features += is_variable('stepwell_fortran_dep') ? ['FORTRAN'] : []

configure_file(
  input: 'ADIOSConfig.h.in',
  output: 'ADIOSConfig.h',
  configuration: {
    'VERSION': adios2_version,
    'MAJOR': adios2_version.split('.')[0],
    'MINOR': adios2_version.split('.')[1],
    'PATCH': adios2_version.split('.')[2],
    'FEATURE_MACROS': '#define ADIOS2_HAVE_' + '\n#define ADIOS2_HAVE_'.join(adios2_features),
    'FEATURE_LIST': '"' + '", "'.join(adios2_features) + '"',
  },
  install_dir: adios2_root / 'include/adios2/common',
  install_tag: 'devel',
)
