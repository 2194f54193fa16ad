add_subdirectory(samples)
causald_unit_test(symbols symbols symbols_frames)
pkg_check_modules(LIBDW REQUIRED IMPORTED_TARGET libdw)
target_link_libraries(unit-symbols PRIVATE PkgConfig::LIBDW)
add_dependencies(unit-symbols symbol-samples)
# Where ../libexec/causald is the build tree's.
set_target_properties(unit-symbols PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
