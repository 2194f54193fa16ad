causald_subdirectories()
