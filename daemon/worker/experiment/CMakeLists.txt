causald_module(experiment MODULES analysis gpu trials recorder)
