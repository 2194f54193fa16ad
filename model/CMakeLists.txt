set(CHECKED_LEVEL -O1)
causald_module(estimate)
causald_subdirectories()
