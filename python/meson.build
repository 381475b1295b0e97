if not get_option('python')
  subdir_done()
endif

add_languages('cython', native: false)
python = import('python').find_installation(pure: false)
package_folder = python.get_install_dir() / 'stepwell'

subdir('stepwell')
python.install_sources('_stepwell_command.py')
