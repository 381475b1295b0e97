if not get_option('python')
  subdir_done()
endif

add_languages('cython', native: false)
package_folder = python.get_install_dir() / 'stepwell'

subdir('stepwell')
python.install_sources('_stepwell_command.py')
