# The drop-in ADIOS2. It is installed in a folder of its own, so that it never hides a real one.
adios2_version = '2.12.1'
adios2_soversion = '2.12'
adios2_root = get_option('libdir') / 'stepwell' / 'adios2'
# From adios2_root/lib to its neighbours, and to libstepwell.
adios2_rpath = '$ORIGIN:$ORIGIN/../../..'

subdir('include/adios2/common')
subdir('core')
subdir('cxx')
subdir('c')
subdir('exec')

# A wheel has only what programs that are already built need.
if not get_option('python')
  subdir('fortran')
  subdir('cmake')
  subdir('tests')
endif
