# The replay once more, as WebAssembly for the HTML report. Its C library is wasi-libc.
get_filename_component(sysroot ${WASI_LIBC}/../../.. ABSOLUTE)
set(target --target=wasm32-wasi --sysroot=${sysroot})
set(flags ${target} -std=gnu17 -O2 -mbulk-memory -Wall -Wextra ${WERROR})
file(GLOB sources CONFIGURE_DEPENDS *.c ${PROJECT_SOURCE_DIR}/model/replay/*.c)
foreach(source IN LISTS sources ITEMS ${PROJECT_SOURCE_DIR}/model/estimate.c)
    get_filename_component(name ${source} NAME_WE)
    add_custom_command(OUTPUT ${name}.o DEPENDS ${source} DEPFILE ${name}.d VERBATIM
        COMMAND ${CMAKE_C_COMPILER_LAUNCHER} ${CLANG} ${flags} -I${CMAKE_CURRENT_SOURCE_DIR}/include -I${PROJECT_SOURCE_DIR}
                -MD -MF ${name}.d -c ${source} -o ${name}.o)
    list(APPEND objects ${name}.o)
endforeach()

# A compiler cache does not see what the assembler includes, so the module becomes C.
add_custom_command(OUTPUT replayer.inc DEPENDS ${objects} VERBATIM
    COMMAND ${CLANG} ${target} -mexec-model=reactor -nodefaultlibs -Wl,--strip-all,--stack-first,-z,stack-size=1048576
            ${objects} -lc -o replayer.wasm
    COMMAND base64 replayer.wasm > replayer.base64
    COMMAND sed "s/.*/\"&\"/" replayer.base64 > replayer.inc
    COMMENT "Building the page's replay")
add_custom_target(replayer DEPENDS replayer.inc)
