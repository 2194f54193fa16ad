causald_module(experiment MODULES gpu trials recorder)
add_dependencies(experiment causald-analyst)
add_dependencies(experiment_checked causald-analyst)
