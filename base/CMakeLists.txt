causald_module(base)
causald_subdirectories()
