causald_unit_test(protocols protocols labeller)
# Where ../libexec/causald is the build tree's.
set_target_properties(unit-protocols PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
