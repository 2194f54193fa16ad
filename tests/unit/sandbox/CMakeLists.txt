add_executable(sandbox-child child/main.c)
target_link_libraries(sandbox-child PRIVATE sandbox)
causald_unit_test(sandbox sandbox)
add_dependencies(unit-sandbox sandbox-child)
