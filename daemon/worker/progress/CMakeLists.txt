causald_module(progress MODULES location estimate)
