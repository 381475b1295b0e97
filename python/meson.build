if not get_option('python')
  subdir_done()
endif

add_languages('cython', native: false)
package_folder = python.get_install_dir() / 'stepwell'

subdir('stepwell')

python.extension_module(
  '_stepwell_command',
  '_stepwell_command.pyx',
  dependencies: command_dep,
  c_args: '-w',
  override_options: ['optimization=1', 'werror=false'],
  install: true,
)
