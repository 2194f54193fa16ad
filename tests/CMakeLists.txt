# Tests start in the order of their COST. First come the fuzzers and the scripts that profile nothing. Then those that profile run
# one at a time, while the guest, the unit tests and the style checks take only the CPU time that they leave idle. Those that
# need a quiet host come last, alone.
pkg_check_modules(CRITERION REQUIRED IMPORTED_TARGET criterion)

add_library(no_certificates OBJECT unit/no_certificates.c)
target_link_options(no_certificates INTERFACE LINKER:--export-dynamic-symbol=mbedtls_x509_crt_parse_file)

# causald_unit_test(NAME module...)
# One Criterion program from this folder's C files, linked to the modules' sanitized twins.
function(causald_unit_test name)
    file(GLOB sources CONFIGURE_DEPENDS *.c)
    list(TRANSFORM ARGN APPEND _checked OUTPUT_VARIABLE modules)
    add_executable(unit-${name} ${sources})
    target_link_libraries(unit-${name} PRIVATE common sanitizers no_certificates PkgConfig::CRITERION ${modules})
    target_compile_options(unit-${name} PRIVATE ${CHECKED_LEVEL} -Wno-missing-prototypes -Wno-shadow)
    target_compile_definitions(unit-${name} PRIVATE SOURCE_DIR="${PROJECT_SOURCE_DIR}" BUILD_DIR="${PROJECT_BINARY_DIR}")
    add_test(NAME unit.${name} COMMAND ${PROJECT_SOURCE_DIR}/tests/idle $<TARGET_FILE:unit-${name}>)
    set_tests_properties(unit.${name} PROPERTIES LABELS unit TIMEOUT 800 COST 2)
endfunction()

causald_subdirectories()
