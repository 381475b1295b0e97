# Finds what no build can do without, and names all that is missing in one message.

installers = ['apt-get install', 'dnf install']

# By pkg-config name: the least version, then the package for each installer.
required_libraries = {
  'expat': ['2.2', 'libexpat1-dev', 'expat-devel'],
  'libcjson': ['1.7.13', 'libcjson-dev', 'cjson-devel'],
  'libdeflate': ['1.0', 'libdeflate-dev', 'libdeflate-devel'],
  'liblz4': ['1.8', 'liblz4-dev', 'lz4-devel'],
  'libsodium': ['1.0.16', 'libsodium-dev', 'libsodium-devel'],
  'libxxhash': ['0.8.1', 'libxxhash-dev', 'xxhash-devel'],
  'libzstd': ['1.4', 'libzstd-dev', 'libzstd-devel'],
  'yaml-0.1': ['0.2', 'libyaml-dev', 'libyaml-devel'],
}

required_deps = {}
missing = {}
foreach name, row : required_libraries
  found = dependency(name, version: '>=' + row[0], method: 'pkg-config', required: false)
  if not found.found() and name == 'libdeflate' # Older ones have no pkg-config file.
    found = cc.find_library('deflate', has_headers: 'libdeflate.h', required: false)
  endif
  if found.found()
    required_deps += {name: found}
  else
    missing += {name + ' >= ' + row[0]: [row[1], row[2]]}
  endif
endforeach

if missing.keys().length() > 0 and not find_program('pkg-config', required: false).found()
  missing += {'pkg-config': ['pkg-config', 'pkgconf-pkg-config']}
endif

# The C++ binding is only headers, so only the drop-in ADIOS2 and some tests need these.
has_cpp = add_languages('cpp', native: false, required: get_option('tests').enabled())
sqlite_dep = dependency('sqlite3', method: 'pkg-config', required: false)

if get_option('python')
  if not has_cpp
    missing += {'a C++ compiler': ['g++', 'gcc-c++']}
  endif
  if not sqlite_dep.found()
    missing += {'sqlite3': ['libsqlite3-dev', 'sqlite-devel']}
  endif
  python = import('python').find_installation(pure: false)
  if not cc.has_header('Python.h', dependencies: python.dependency(required: false))
    version = python.language_version()
    missing += {'Python.h': [f'python@version@-dev', f'python@version@-devel']}
  endif
endif

if missing.keys().length() > 0
  lines = ['Stepwell cannot be built without ' + ', '.join(missing.keys()) + '. Run one of:']
  foreach column : range(installers.length())
    command = '    ' + installers[column]
    foreach name, packages : missing
      command += ' ' + packages[column]
    endforeach
    lines += command
  endforeach
  lines += 'If they are installed in a place of their own, add it to PKG_CONFIG_PATH.'
  error('\n'.join(lines))
endif
