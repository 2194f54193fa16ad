set(CHECKED_LEVEL -O1)
causald_unit_test(model trials)
add_test(NAME unit.model-pure COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/pure $<TARGET_FILE:trials> $<TARGET_FILE:estimate>)
set_tests_properties(unit.model-pure PROPERTIES LABELS unit)
