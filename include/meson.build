# This file also makes build/include, which the uninstalled pkg-config files name and gfortran wants.
install_headers('stepwell.hpp')
