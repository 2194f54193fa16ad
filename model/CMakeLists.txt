causald_module(estimate)
causald_subdirectories()
