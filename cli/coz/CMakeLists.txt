# Preloaded into users' programs, so it links to nothing but libc.
add_library(causald-coz SHARED preload.c)
target_include_directories(causald-coz PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_definitions(causald-coz PRIVATE _GNU_SOURCE)
target_compile_options(causald-coz PRIVATE $<TARGET_PROPERTY:common,INTERFACE_COMPILE_OPTIONS>)
set_target_properties(causald-coz PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/causald)
install(TARGETS causald-coz LIBRARY DESTINATION libexec/causald)

install(FILES ${PROJECT_SOURCE_DIR}/include/causal.h TYPE INCLUDE)
