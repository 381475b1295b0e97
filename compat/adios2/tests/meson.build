# pytest builds these. This target only tells clang-tidy their flags.
static_library(
  'adios2-test-programs',
  'c/refusals.c',
  'c/tour.c',
  'cmake/annotate.c',
  'cmake/version.c',
  'fortran/partner.c',
  include_directories: '../include',
  build_by_default: false,
)
