foreach(check format shell layers warnings stacks tidy)
    add_test(NAME style.${check} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} COMMAND ../idle ./check ${check} ${PROJECT_BINARY_DIR})
    set_tests_properties(style.${check} PROPERTIES LABELS style TIMEOUT 1200 COST 1)
endforeach()
