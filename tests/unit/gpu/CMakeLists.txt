causald_unit_test(gpu gpu_pure gpu_decoder)
# One folder below the build's top, so that it finds libexec/causald as the programs do.
set_target_properties(unit-gpu PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
add_dependencies(unit-gpu gpu-fixtures causald-gpu-decoder causald-gpu-debugger)
