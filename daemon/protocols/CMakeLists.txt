causald_embed(route_words ${CMAKE_CURRENT_SOURCE_DIR}/route_words.txt)
causald_module(protocols LIBRARIES route_words)
causald_subdirectories()
