if not get_option('python')
  executable('many_ranks', 'many_ranks.c', 'simulation.c', dependencies: stepwell_dep)
endif
