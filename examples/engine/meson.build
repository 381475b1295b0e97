# Built here only for the conformance suite. tests/ builds it as a user would.
logbook_engine = shared_module('logbook', 'logbook.c', name_prefix: '', dependencies: stepwell_dep)
logbook_folder = meson.current_build_dir()
