# How the project's own libraries and programs are declared.

pkg_check_modules(GLIB REQUIRED IMPORTED_TARGET glib-2.0)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)

add_library(common INTERFACE)
target_include_directories(common INTERFACE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(common INTERFACE _GNU_SOURCE CAUSALD_VERSION="${PROJECT_VERSION}")
# RHEL 9 has GLib 2.68.
target_compile_definitions(common INTERFACE GLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_68 GLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_68)
target_compile_options(common INTERFACE -Wall -Wextra ${WERROR} -Wshadow -Wstrict-prototypes -Wmissing-prototypes)
target_link_libraries(common INTERFACE PkgConfig::GLIB PkgConfig::JANSSON m)
target_link_options(common INTERFACE LINKER:--as-needed)

add_library(sanitizers INTERFACE)
# Line numbers are enough for a report, and more debug information takes most of the time to compile.
target_compile_options(sanitizers INTERFACE -g1 -fsanitize=address,undefined -fno-sanitize-recover=all)
target_link_options(sanitizers INTERFACE -fsanitize=address,undefined)
# Most code takes longer to optimise than the tests take to run it. A folder with long computations sets its own.
set(CHECKED_LEVEL -O0)

# causald_module(NAME [SOURCES file...] [MODULES module...] [LIBRARIES library...])
# A static library of this folder's C files but main.c, unless SOURCES names them. Its twin
# NAME_checked, for the unit tests, is built under ASan and UBSan.
function(causald_module name)
    cmake_parse_arguments(ARG "" "" "SOURCES;MODULES;LIBRARIES" ${ARGN})
    if(NOT ARG_SOURCES)
        file(GLOB ARG_SOURCES CONFIGURE_DEPENDS *.c)
        list(FILTER ARG_SOURCES EXCLUDE REGEX "/main\\.c$")
    endif()
    add_library(${name} STATIC ${ARG_SOURCES})
    target_link_libraries(${name} PUBLIC common ${ARG_MODULES} ${ARG_LIBRARIES})

    list(TRANSFORM ARG_MODULES APPEND _checked)
    add_library(${name}_checked STATIC EXCLUDE_FROM_ALL ${ARG_SOURCES})
    target_link_libraries(${name}_checked PUBLIC common sanitizers ${ARG_MODULES} ${ARG_LIBRARIES})
    target_compile_options(${name}_checked PRIVATE ${CHECKED_LEVEL})
    set_target_properties(${name}_checked PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endfunction()

# causald_program(NAME FOLDER main.c module...)
# FOLDER is bin or libexec/causald, in the build tree and under the install prefix alike.
function(causald_program name folder main)
    add_executable(${name} ${main})
    target_link_libraries(${name} PRIVATE common ${ARGN})
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
    install(TARGETS ${name} RUNTIME DESTINATION ${folder})
endfunction()

# causald_embed(NAME FILE)
# A library with the file as the string `const char NAME[]`. A compiler cache would not see it behind .incbin.
function(causald_embed name file)
    add_custom_command(OUTPUT ${name}.c DEPENDS ${file} VERBATIM
        COMMAND od -An -v -to1 -w1024 ${file} > ${name}.c
        COMMAND sed -i "s/ /\\\\/g; s/.*/\"&\"/; 1s/^/const char ${name}[] = /; $s/$/;/" ${name}.c)
    add_library(${name} STATIC ${name}.c)
    set_target_properties(${name} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endfunction()

# Adds every folder below this one that has a CMakeLists.txt.
function(causald_subdirectories)
    file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
    foreach(list IN LISTS lists)
        get_filename_component(folder ${list} DIRECTORY)
        add_subdirectory(${folder})
    endforeach()
endfunction()

# causald_install_template(NAME.in FOLDER)
# Installs NAME with @CMAKE_INSTALL_PREFIX@ and @PROJECT_VERSION@ filled in. That happens only then, since
# `cmake --install --prefix` and the package each choose their own prefix.
function(causald_install_template template folder)
    cmake_path(GET template STEM LAST_ONLY name)
    install(CODE "
        set(PROJECT_VERSION ${PROJECT_VERSION})
        configure_file([[${CMAKE_CURRENT_SOURCE_DIR}/${template}]] [[${CMAKE_CURRENT_BINARY_DIR}/${name}]] @ONLY)")
    install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${name} DESTINATION ${folder})
endfunction()
