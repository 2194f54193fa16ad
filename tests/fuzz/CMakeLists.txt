# causald_fuzzer(NAME [SOURCES file...] [MODULES module...])
# The libFuzzer program of NAME.c, which starts from the files in seeds/NAME. SOURCES, named from the
# project's root, are the code under test and are instrumented; MODULES supply the rest.
function(causald_fuzzer name)
    cmake_parse_arguments(ARG "" "" "SOURCES;MODULES" ${ARGN})
    list(TRANSFORM ARG_SOURCES PREPEND ${PROJECT_SOURCE_DIR}/)
    add_library(fuzzed-${name} OBJECT ${ARG_SOURCES})
    add_executable(fuzz-${name} ${name}.c $<TARGET_OBJECTS:fuzzed-${name}>)
    foreach(target fuzzed-${name} fuzz-${name})
        target_link_libraries(${target} PRIVATE common sanitizers ${ARG_MODULES})
        target_compile_options(${target} PRIVATE -fsanitize=fuzzer-no-link -include ${CMAKE_CURRENT_SOURCE_DIR}/entry.h)
        set_target_properties(${target} PROPERTIES
            C_COMPILER_LAUNCHER ${CMAKE_CURRENT_SOURCE_DIR}/as-clang C_LINKER_LAUNCHER ${CMAKE_CURRENT_SOURCE_DIR}/as-clang)
    endforeach()
    set_target_properties(fuzzed-${name} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
    target_link_options(fuzz-${name} PRIVATE -fsanitize=fuzzer)
    add_test(NAME fuzz.${name}
        COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run $<TARGET_FILE:fuzz-${name}> ${CMAKE_CURRENT_SOURCE_DIR}/seeds/${name})
    set_tests_properties(fuzz.${name} PROPERTIES LABELS fuzz COST 6)
endfunction()

# The product builds without libFuzzer. CI has it, and insists.
execute_process(COMMAND clang -print-file-name=libclang_rt.fuzzer-${CMAKE_SYSTEM_PROCESSOR}.a
    OUTPUT_VARIABLE libfuzzer OUTPUT_STRIP_TRAILING_WHITESPACE)
if(NOT EXISTS "${libfuzzer}")
    add_test(NAME fuzz COMMAND sh -c "echo 'SKIP: libclang-rt-dev is not installed'; test -z \"$CI\" && exit 77")
    set_tests_properties(fuzz PROPERTIES SKIP_RETURN_CODE 77)
    return()
endif()

causald_fuzzer(request MODULES control
    SOURCES base/wire.c base/options.c base/spec.c daemon/control/order.c daemon/control/cgroups.c)
causald_fuzzer(spec SOURCES base/spec.c cli/client/usage.c MODULES client)
causald_fuzzer(gpu_uri SOURCES base/gpu/uri.c MODULES base)
causald_fuzzer(gpu_bundle SOURCES daemon/gpu/decoder/bundle.c daemon/gpu/decoder/container.c MODULES gpu_decoder)
causald_fuzzer(unwind SOURCES daemon/symbols/reader/cfi.c daemon/symbols/reader/golang.c daemon/symbols/reader/ranges.c)
causald_fuzzer(python MODULES languages
    SOURCES daemon/languages/python/code.c daemon/languages/python/lines.c daemon/languages/python/python.c)
causald_fuzzer(scripts MODULES languages SOURCES daemon/languages/php/php.c daemon/languages/ruby/code.c)

file(GLOB hotspot_sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/daemon/languages/hotspot/*.c)
causald_fuzzer(hotspot SOURCES ${hotspot_sources} tests/unit/hotspot/model_jvm.c MODULES languages)

file(GLOB profile_sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
    ${PROJECT_SOURCE_DIR}/profile/*.c ${PROJECT_SOURCE_DIR}/analysis/*.c)
causald_fuzzer(profile SOURCES ${profile_sources} MODULES report)

file(GLOB forecast_sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
    ${PROJECT_SOURCE_DIR}/model/graph/*.c ${PROJECT_SOURCE_DIR}/model/replay/*.c ${PROJECT_SOURCE_DIR}/model/service/*.c)
causald_fuzzer(forecast SOURCES ${forecast_sources} profile/events.c tests/unit/forecast/chaos.c MODULES estimate profile)

file(GLOB node_sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/daemon/languages/node/*.c)
causald_fuzzer(node SOURCES ${node_sources} tests/unit/node/made_heap.c MODULES languages)
file(GLOB jit_sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/daemon/languages/jit/*.c)
causald_fuzzer(jit SOURCES ${jit_sources} daemon/languages/node/scripts.c MODULES languages)

file(GLOB protocols_sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/daemon/protocols/*.c)
causald_fuzzer(protocols SOURCES ${protocols_sources} tests/unit/protocols/traffic.c MODULES route_words)
