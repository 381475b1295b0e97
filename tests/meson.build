cmocka_dep = dependency('cmocka', required: get_option('tests'))
if not cmocka_dep.found() or not is_variable('stepwell_dep')
  subdir_done()
endif

# test_NAME.c, each run once.
serial_tests = [
]

# conformance/test_NAME.c, each run once for every parameter file engines/NAME.json below.
conformance_tests = [
]
conformance_engines = [
  'flush',
  'flush-small-zstd',
  'hold',
]

# test_NAME.c, run only by `meson test --suite slow`.
slow_tests = [
]

add_test_setup('default', exclude_suites: ['slow'], is_default: true)

support_needs = [
  stepwell_dep,
  cmocka_dep,
  dependency('threads'),
  cc.find_library('m', required: false),
]
support_dep = declare_dependency(
  link_with: static_library(
    'support',
    'support/check.c',
    'support/model.c',
    'support/model_check.c',
    'support/random.c',
    'support/scratch.c',
    'support/shortcuts.c',
    dependencies: support_needs,
  ),
  include_directories: 'support',
  dependencies: support_needs,
)

foreach name : serial_tests + slow_tests
  program = executable(f'test_@name@', f'test_@name@.c', dependencies: support_dep)
  test(name, program, suite: name in slow_tests ? 'slow' : 'serial', timeout: 300)
endforeach

foreach name : conformance_tests
  program = executable(f'test_@name@', f'conformance/test_@name@.c', dependencies: support_dep)
  foreach engine : conformance_engines
    config = files(f'engines/@engine@.json')
    test(f'@name@ on @engine@', program, args: config, suite: 'conformance', timeout: 300)
  endforeach
endforeach
