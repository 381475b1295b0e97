# Not only for the tests: scripts/limited and bench/scale preload it too.
if not get_option('python')
  shared_module('limited', 'limited.c', name_prefix: '', dependencies: dependency('dl'))
endif

if get_option('tests').allowed()
  shared_module('remote.storage', 'remote.c', name_prefix: '', dependencies: stepwell_dep)
endif
