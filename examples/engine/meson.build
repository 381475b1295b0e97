# Built here only for the conformance suite and the linter. tests/ builds both as a user would.
logbook_engine = shared_module('logbook', 'logbook.c', name_prefix: '', dependencies: stepwell_dep)
executable('probe', 'tests/probe.c', dependencies: stepwell_dep, build_by_default: false)
logbook_folder = meson.current_build_dir()
